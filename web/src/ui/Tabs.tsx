import type { LucideIcon } from "lucide-react";
import type { KeyboardEvent, ReactElement, ReactNode } from "react";

export interface Tab<Id extends string> {
  readonly id: Id;
  readonly label: ReactNode;
  readonly icon?: LucideIcon;
}

interface TabsProps<Id extends string> {
  readonly label: string;
  readonly tabs: readonly Tab<Id>[];
  readonly selected: Id;
  readonly onSelect: (id: Id) => void;
  /** The id of the panel, which takes `tabPanelProps`. */
  readonly panelId: string;
  readonly variant?: "underlined" | "segmented";
}

export function Tabs<Id extends string>({
  label,
  tabs,
  selected,
  onSelect,
  panelId,
  variant = "underlined",
}: TabsProps<Id>): ReactElement {
  const move = (event: KeyboardEvent<HTMLElement>): void => {
    const current = tabs.findIndex((tab) => tab.id === selected);
    const target = { ArrowRight: current + 1, ArrowLeft: current - 1, Home: 0, End: -1 }[event.key];
    const tab = target === undefined ? undefined : tabs.at(target % tabs.length);
    if (tab === undefined || event.altKey) return;
    event.preventDefault();
    onSelect(tab.id);
    document.getElementById(`${panelId}-${tab.id}`)?.focus();
  };
  return (
    <div role="tablist" aria-label={label} className={`tabs ${variant}`} onKeyDown={move}>
      {tabs.map(({ id, label: text, icon: Icon }) => (
        <button
          key={id}
          type="button"
          role="tab"
          id={`${panelId}-${id}`}
          aria-selected={id === selected}
          aria-controls={panelId}
          tabIndex={id === selected ? 0 : -1}
          onClick={() => onSelect(id)}
        >
          {Icon && <Icon size={14} aria-hidden />}
          {text}
        </button>
      ))}
    </div>
  );
}

export function tabPanelProps(
  panelId: string,
  selected: string,
): { id: string; role: "tabpanel"; "aria-labelledby": string } {
  return { id: panelId, role: "tabpanel", "aria-labelledby": `${panelId}-${selected}` };
}
