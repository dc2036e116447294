import { type KeyboardEvent, type MouseEvent, type ReactElement, useEffect, useId, useMemo, useState } from "react";
import { copyText } from "../../ui/CopyButton";
import { canOpen, JsonRow } from "./JsonRow";
import { JsonSearch } from "./JsonSearch";
import {
  childrenOf,
  extended,
  type OutlineRow,
  openAtFirst,
  outlineRows,
  parentOf,
  revealed,
  toggled,
} from "./outline";
import type { JsonNode } from "./parse";
import { copyableValue } from "./print";
import "./json.css";

const SEARCHABLE_FROM_CHARACTERS = 600;
const LARGE_FROM_CHARACTERS = 32_000;

interface JsonTreeProps {
  /** Its rows are told apart by identity, so give the tree a new `key` with a new root. */
  readonly root: JsonNode;
  readonly label: string;
  /** The length of the text that it was read from. */
  readonly characters: number;
}

/** Draws only what is open, a hundred siblings at a time. */
export function JsonTree({ root, label, characters }: JsonTreeProps): ReactElement {
  const id = useId();
  const [open, setOpen] = useState(() => openAtFirst(root, characters >= LARGE_FROM_CHARACTERS));
  const [active, setActive] = useState<Pick<OutlineRow, "role" | "node">>();
  const [searched, setSearched] = useState("");
  const rows = useMemo(() => outlineRows(root, open), [root, open]);
  const activeIndex = Math.max(
    0,
    rows.findIndex((row) => row.node === active?.node && row.role === active.role),
  );
  useEffect(() => {
    if (active) document.getElementById(`${id}-${activeIndex}`)?.scrollIntoView({ block: "nearest" });
  }, [id, active, activeIndex]);

  const activate = ({ role, node }: OutlineRow): void => {
    const stretch = open.get(node);
    if (stretch && (role === "earlier" || role === "later")) {
      setOpen(extended(open, node, role));
      setActive({ role: "value", node: childrenOf(node)[role === "later" ? stretch.to : stretch.from - 1] ?? node });
      return;
    }
    setActive({ role: "value", node });
    if (role === "value" && canOpen(node)) setOpen(toggled(open, node));
  };

  const click = (event: MouseEvent<HTMLElement>): void => {
    const element = (event.target as Element).closest(".json-row");
    const row = element && rows[[...event.currentTarget.children].indexOf(element)];
    // A drag that selects text is not a click on its row.
    if (row && row.role !== "end" && getSelection()?.isCollapsed !== false) activate(row);
  };

  const press = (event: KeyboardEvent): void => {
    const row = rows[activeIndex];
    if (row === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    const isItem = (other: OutlineRow): boolean => other.role !== "end";
    const move = (to: typeof active): void => setActive(to ?? row);
    const down = (): void => move(rows.slice(activeIndex + 1).find(isItem));
    const isOpen = row.role === "value" && open.has(row.node) && canOpen(row.node);
    const parent = row.role === "value" ? parentOf(row.node) : row.node;
    const action = {
      ArrowDown: down,
      ArrowUp: () => move(rows.slice(0, activeIndex).findLast(isItem)),
      ArrowRight: () => (isOpen ? down() : activate(row)),
      ArrowLeft: () => (isOpen ? activate(row) : move(parent && { role: "value", node: parent })),
      Home: () => move(rows[0]),
      End: () => move(rows.findLast(isItem)),
      Enter: () => activate(row),
      " ": () => activate(row),
      c: () => copyText(copyableValue(row.node)),
    }[event.key];
    if (action === undefined) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  };

  const reveal = (node: JsonNode): void => {
    setOpen(revealed(open, node));
    setActive({ role: "value", node });
  };
  return (
    <div className="json">
      {characters >= SEARCHABLE_FROM_CHARACTERS && (
        <JsonSearch root={root} text={searched} onChange={setSearched} onReveal={reveal} />
      )}
      <div
        role="tree"
        aria-label={label}
        aria-activedescendant={`${id}-${activeIndex}`}
        tabIndex={0}
        className={searched === "" ? "json-tree mono" : "json-tree mono searching"}
        onClick={click}
        onKeyDown={press}
      >
        {rows.map((row, index) => {
          const stretch = open.get(row.node);
          const later = row.role === "later" ? childrenOf(row.node).length - (stretch?.to ?? 0) : 0;
          return (
            <JsonRow
              key={index}
              {...row}
              id={`${id}-${index}`}
              isOpen={stretch !== undefined}
              isActive={index === activeIndex}
              omitted={row.role === "earlier" ? (stretch?.from ?? 0) : later}
              highlight={searched}
            />
          );
        })}
      </div>
    </div>
  );
}
