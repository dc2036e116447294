import { ChevronDown, ChevronRight } from "lucide-react";
import { memo, type ReactElement } from "react";
import { formatCount, plural } from "../../ui/format";
import { ExactText } from "../text/ExactText";
import { clipText, literalPattern } from "../text/segments";
import { childrenOf, type OutlineRow, parentOf, STRING_PREVIEW } from "./outline";
import type { JsonNode } from "./parse";

/** Deeper rows share this indent, so that their text keeps some room on a phone. */
const MOST_INDENTS = 10;
const GLIMPSE_MEMBERS = 4;
const GLIMPSE_CHARACTERS = 44;

interface JsonRowProps extends OutlineRow {
  readonly id: string;
  readonly isOpen: boolean;
  readonly isActive: boolean;
  /** For `earlier` and `later`: how many children they stand for. */
  readonly omitted: number;
  readonly highlight: string;
}

export const JsonRow = memo(function JsonRow(props: JsonRowProps): ReactElement {
  const { role, node, depth, id, isOpen, isActive, omitted, highlight } = props;
  const style = { paddingLeft: 16 + Math.min(depth, MOST_INDENTS) * 14 };
  const siblings = childrenOf(parentOf(node) ?? node).length;
  const comma = node.parent && node.index < siblings - 1 ? "," : "";
  if (role === "end") {
    return (
      <div className="json-row" style={style} aria-hidden>
        {node.unfinished ? "… the rest is not loaded" : brackets(node)[1] + comma}
      </div>
    );
  }
  const opens = role === "value" && canOpen(node);
  const Arrow = isOpen ? ChevronDown : ChevronRight;
  return (
    // biome-ignore lint/a11y/useFocusableInteractive: the tree holds the focus and names its active row.
    <div
      id={id}
      role="treeitem"
      className={opens || role !== "value" ? "json-row opens" : "json-row"}
      style={style}
      aria-level={depth + 1}
      aria-posinset={role === "value" ? node.index + 1 : undefined}
      aria-setsize={role === "value" && node.parent ? siblings : undefined}
      aria-expanded={opens ? isOpen : undefined}
      aria-selected={isActive}
    >
      {opens && <Arrow size={12} aria-hidden />}
      {role === "value" ? (
        <>
          {depth > 0 && node.key !== undefined && (
            <span>
              "<ExactText text={node.key} highlight={highlight} />
              {'": '}
            </span>
          )}
          <Value node={node} isOpen={isOpen} highlight={highlight} />
          {!(isOpen && childrenOf(node).length > 0) && comma}
        </>
      ) : (
        <span className="json-note link-button">
          Show {role} ({formatCount(omitted)} more)
        </span>
      )}
    </div>
  );
});

export function canOpen(node: JsonNode): boolean {
  return childrenOf(node).length > 0 || (node.kind === "string" && preview(node.text).length < node.text.length);
}

function Value({ node, isOpen, highlight }: { node: JsonNode; isOpen: boolean; highlight: string }): ReactElement {
  const children = childrenOf(node);
  if (children.length > 0 || node.kind === "object" || node.kind === "array") {
    const [opening, closing] = brackets(node);
    const size = plural(children.length, "item");
    return (
      <>
        {children.length === 0 ? opening + closing : isOpen ? opening : `${opening}…${closing}`}
        {!isOpen && children.length > 0 && (
          <span className="json-note">
            {" "}
            <ExactText text={opening === "{" ? glimpse(children) : size} />
          </span>
        )}
        {node.kind === "string" && <span className="json-note"> in a string</span>}
      </>
    );
  }
  const shown = isOpen || node.kind === "literal" ? node.text : excerpt(node.text, highlight);
  const quote = node.kind === "string" && !/^\[REDACTED:[\w.-]+\]$/.test(node.text) ? '"' : "";
  return (
    <>
      <span className="json-value">
        {quote}
        <ExactText text={shown} highlight={highlight} />
        {shown === node.text && !node.unfinished ? quote : "…"}
      </span>
      {shown !== node.text && <span className="json-note"> {plural(node.text.length, "character")}</span>}
    </>
  );
}

/** The first members of a folded object, enough to tell it from its siblings. */
function glimpse(members: readonly JsonNode[]): string {
  const whole = members
    .slice(0, GLIMPSE_MEMBERS)
    .map(({ key, text }) => (text === "" ? key : `${key}: ${clipText(text, GLIMPSE_CHARACTERS, 1)}`))
    .join(", ");
  const shown = clipText(whole, GLIMPSE_CHARACTERS, 1);
  return shown === whole && members.length <= GLIMPSE_MEMBERS ? shown : `${shown}…`;
}

function preview(text: string): string {
  return clipText(text, STRING_PREVIEW.characters, STRING_PREVIEW.lines);
}

/** The start of a long string, or else the place where the searched text is. */
function excerpt(text: string, highlight: string): string {
  const start = preview(text);
  const found = highlight === "" || start === text ? -1 : text.search(literalPattern(highlight));
  if (found === -1 || found + highlight.length <= start.length) return start;
  return `…${clipText(text.slice(Math.max(0, found - 60)), STRING_PREVIEW.characters)}`;
}

function brackets(node: JsonNode): readonly [string, string] {
  const kind = node.kind === "string" ? childrenOf(node)[0]?.parent?.kind : node.kind;
  return kind === "object" ? ["{", "}"] : ["[", "]"];
}
