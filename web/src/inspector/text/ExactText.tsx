import { Lock } from "lucide-react";
import { memo, type ReactElement, type ReactNode } from "react";
import { nameHidden, type Segment, segmentText } from "./segments";
import "./text.css";

interface ExactTextProps {
  readonly text: string;
  /** Marked wherever it occurs, in any letter case. */
  readonly highlight?: string;
}

/** A sender's text with nothing concealed: unseen characters are named, and redaction markers become chips. */
export const ExactText = memo(function ExactText({ text, highlight }: ExactTextProps): ReactElement {
  return <>{segmentText(text, highlight).map(drawSegment)}</>;
});

function drawSegment(segment: Segment, position: number): ReactNode {
  switch (segment.kind) {
    case "plain":
      return segment.text;
    case "match":
      return <mark key={position}>{segment.text}</mark>;
    case "hidden":
      return (
        <span key={position} className="hidden-character" title="Invisible or control characters">
          {nameHidden(segment.text)}
        </span>
      );
    case "masked":
      return (
        <span key={position} className="masked-chip" title={`Removed by the redaction rule ${segment.rule}`}>
          <Lock size={11} aria-hidden />
          {segment.rule === "reasoning" ? "Reasoning withheld" : `Masked: ${segment.rule}`}
        </span>
      );
  }
}
