import { CircleSlash, EyeOff, Hourglass } from "lucide-react";
import type { ReactElement } from "react";
import type { PayloadKind, Span } from "../../api/schema.gen";
import { Notice } from "../../ui/Notice";
import { PanelSection } from "../PanelSection";
import { NotPermitted } from "../payload/NotPermitted";
import { PayloadView } from "../payload/PayloadView";
import type { SpanInspectorProps } from "../SpanInspector";
import { ExactText } from "../text/ExactText";

export interface PayloadSectionProps
  extends Pick<SpanInspectorProps, "redactionVersion" | "canReadPayloads" | "streamedText" | "onSelect"> {
  readonly span: Span;
  readonly kind: PayloadKind;
}

/** A span's input or output, or the reason why there is none to show. */
export function PayloadSection(props: PayloadSectionProps): ReactElement {
  const { span, kind, redactionVersion, canReadPayloads, streamedText, onSelect } = props;
  const reference = kind === "input" ? span.inputRef : span.outputRef;
  const title = sectionTitle(span, kind);
  if (canReadPayloads && reference?.redaction === "redacted") {
    const { contentVersion } = reference;
    return (
      <PayloadView
        key={`${kind} ${redactionVersion}`}
        address={{ runId: span.runId, spanId: span.id, kind, contentVersion, redactionVersion }}
        title={title}
        prose={span.kind === "agent" || span.kind === "model" || span.kind === "retrieval"}
        onSelect={onSelect}
      />
    );
  }
  const isAwaited = kind === "output" && (span.status === "running" || span.status === "pending");
  if (canReadPayloads && isAwaited && streamedText) {
    return (
      <PanelSection title={title} note="Streaming, not stored">
        <p className="exact-block streamed-text">
          <ExactText text={streamedText} />
        </p>
      </PanelSection>
    );
  }
  return (
    <PanelSection title={title}>
      {!canReadPayloads ? (
        <NotPermitted />
      ) : reference ? (
        <Notice icon={EyeOff}>The sender hid this {kind}.</Notice>
      ) : isAwaited ? (
        <Notice icon={Hourglass}>No output yet. The span has not ended.</Notice>
      ) : (
        <Notice icon={CircleSlash}>
          No {kind} was sent.{span.kind === "model" && " Many instrumentations send content only when it is turned on."}
        </Notice>
      )}
    </PanelSection>
  );
}

function sectionTitle({ kind: spanKind }: Span, kind: PayloadKind): string {
  if (spanKind === "tool") return kind === "input" ? "Arguments" : "Result";
  if (kind === "input") return "Input";
  return spanKind === "model" ? "Output of this call" : "Output";
}
