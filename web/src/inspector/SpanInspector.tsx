import type { ReactElement, ReactNode, Ref } from "react";

export type InspectorTab = "overview" | "input" | "output" | "error" | "attributes" | "events" | "raw";

export interface SpanInspectorProps {
  readonly runId: string;
  readonly spanId: string;
  readonly revision: number;
  readonly redactionVersion: number;
  readonly canReadPayloads: boolean;
  readonly streamedText: string | undefined;
  readonly tab: InspectorTab | undefined;
  readonly onTabChange: (tab: InspectorTab) => void;
  readonly onSelect: (spanId: string, tab?: InspectorTab) => void;
  /** Absent at the first row. */
  readonly onPrevious: (() => void) | undefined;
  /** Absent at the last row. */
  readonly onNext: (() => void) | undefined;
  readonly onClose: () => void;
  /** For a heading with `tabIndex={-1}` that is there from the first render, so that it can take focus. */
  readonly headingRef: Ref<HTMLHeadingElement>;
  readonly children?: ReactNode;
}

export function SpanInspector({ spanId, headingRef }: SpanInspectorProps): ReactElement {
  return (
    <h2 ref={headingRef} tabIndex={-1}>
      {spanId}
    </h2>
  );
}
