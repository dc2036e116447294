import { ChevronDown, ChevronUp } from "lucide-react";
import { type ReactElement, useState } from "react";
import { IconButton } from "../../ui/Button";
import { formatCount } from "../../ui/format";
import { SearchField } from "../../ui/SearchField";
import { findNodes } from "./outline";
import type { JsonNode } from "./parse";

interface JsonSearchProps {
  readonly root: JsonNode;
  readonly text: string;
  readonly onChange: (text: string) => void;
  readonly onReveal: (node: JsonNode) => void;
}

export function JsonSearch({ root, text, onChange, onReveal }: JsonSearchProps): ReactElement {
  const [{ matches, current }, setFound] = useState({ matches: [] as JsonNode[], current: 0 });
  const show = (nodes: JsonNode[], position: number): void => {
    const wrapped = (position + nodes.length) % Math.max(1, nodes.length);
    setFound({ matches: nodes, current: wrapped });
    if (nodes[wrapped]) onReveal(nodes[wrapped]);
  };
  const step = (by: number): void => show(matches, current + by);
  return (
    <div className="json-search">
      <SearchField
        label="Find in JSON"
        value={text}
        onChange={(typed) => {
          onChange(typed);
          show(findNodes(root, typed), 0);
        }}
        onKeyDown={(event) => {
          if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
          // The first Escape clears the field, and must not also close the inspector.
          if (event.key === "Escape" && text !== "") event.stopPropagation();
        }}
      >
        <span role="status" className="figure">
          {text !== "" && (matches.length === 0 ? "No matches" : `${current + 1} of ${formatCount(matches.length)}`)}
        </span>
      </SearchField>
      <IconButton icon={ChevronUp} label="Previous match" disabled={matches.length < 2} onClick={() => step(-1)} />
      <IconButton icon={ChevronDown} label="Next match" disabled={matches.length < 2} onClick={() => step(1)} />
    </div>
  );
}
