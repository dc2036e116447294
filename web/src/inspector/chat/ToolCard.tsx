import { ArrowRight } from "lucide-react";
import { type ReactElement, useMemo } from "react";
import type { Part } from "../../api/schema.gen";
import { KindIcon } from "../../ui/KindIcon";
import { Status } from "../../ui/Status";
import { parseStructure } from "../json/parse";
import { ExactText } from "../text/ExactText";
import { ValueView } from "../ValueView";

interface ToolCardProps {
  readonly part: Extract<Part, { type: "toolCall" | "toolResult" }>;
  readonly onSelect: (spanId: string) => void;
}

const INLINE_CHARACTERS = 90;

/** A call that a model asked for, or the result that it was given. */
export function ToolCard({ part, onSelect }: ToolCardProps): ReactElement {
  const isCall = part.type === "toolCall";
  const text = isCall ? part.arguments : part.result;
  const inline = useMemo(() => (isCall ? inlineArguments(text) : undefined), [isCall, text]);
  const { spanId, id } = part;
  const name = part.name || "Tool";
  return (
    <div className="tool-card">
      <div className="tool-card-head">
        <KindIcon kind="tool" />
        <span className="tool-card-title">
          <b>
            <ExactText text={name} />
          </b>{" "}
          {inline !== undefined && (
            <code>
              <span className="quiet">
                <ExactText text={inline.key} />
              </span>{" "}
              <ExactText text={inline.value} />
            </code>
          )}
        </span>
        {!isCall && part.failed && <Status status="failed" />}
        {spanId ? (
          <button type="button" className="go-to-span" title={id ?? undefined} onClick={() => onSelect(spanId)}>
            Go to span
            <ArrowRight size={12} aria-hidden />
          </button>
        ) : (
          id && (
            <code className="quiet truncate">
              <ExactText text={id} />
            </code>
          )
        )}
      </div>
      {inline === undefined && <ValueView text={text} label={`${isCall ? "Arguments" : "Result"} of ${name}`} />}
    </div>
  );
}

/** No argument, or one short one, needs no more than the card's first line. */
function inlineArguments(text: string): { key: string; value: string } | undefined {
  const root = text.length <= INLINE_CHARACTERS ? parseStructure(text) : undefined;
  if (root?.kind !== "object" || root.children.length > 1) return undefined;
  const only = root.children[0];
  if (only === undefined) return { key: "no arguments", value: "" };
  if (only.kind === "object" || only.kind === "array" || only.text.includes("\n")) return undefined;
  return { key: `${only.key}:`, value: only.kind === "string" ? `"${only.text}"` : only.text };
}
