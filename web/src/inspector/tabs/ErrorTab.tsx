import { CircleSlash } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { SpanDetail } from "../../api/schema.gen";
import { CopyButton } from "../../ui/CopyButton";
import { Notice } from "../../ui/Notice";
import { Status } from "../../ui/Status";
import { PanelSection } from "../PanelSection";
import { ExactText } from "../text/ExactText";
import { LongText } from "../text/LongText";

/** `children` is what the span was given. It comes before the stack trace, as it more often explains the failure. */
export function ErrorTab({ detail, children }: { detail: SpanDetail; children: ReactNode }): ReactElement {
  const { span, errorText, stackTrace } = detail;
  const text = errorText || span.error?.message;
  if (span.status !== "failed" && !text) return <Notice icon={CircleSlash}>This span reported no error.</Notice>;
  return (
    <>
      <div className="error-card">
        <div className="error-card-head">
          <Status status={span.status} />
          <code>
            <ExactText text={span.error?.code ?? ""} />
          </code>
          {span.error?.retryable && <span className="tag">May pass on a retry</span>}
          {text && <CopyButton label="Copy error" text={text} />}
        </div>
        {text ? <LongText text={text} previewLines={8} /> : <p>The sender gave no message.</p>}
      </div>
      {children}
      {stackTrace && (
        <PanelSection title="Stack trace" tools={<CopyButton label="Copy stack trace" text={stackTrace} />}>
          <div className="value">
            <LongText text={stackTrace} />
          </div>
        </PanelSection>
      )}
    </>
  );
}
