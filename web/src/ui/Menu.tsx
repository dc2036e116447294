import { Check, ChevronDown, type LucideIcon } from "lucide-react";
import {
  type KeyboardEvent,
  type ReactElement,
  type ReactNode,
  type ToggleEvent,
  useId,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { Button, IconButton } from "./Button";

interface MenuProps {
  readonly label: string;
  /** The button's text. Without it the button shows its icon alone, or else the label. */
  readonly text?: ReactNode;
  readonly icon?: LucideIcon;
  /** Tints the button, for a filter that is in force. */
  readonly engaged?: boolean;
  readonly align?: "start" | "end";
  readonly children: ReactNode;
}

const EDGE_PX = 8;

export function Menu({ label, text, icon, engaged = false, align = "start", children }: MenuProps): ReactElement {
  const id = useId();
  const buttonRef = useRef<HTMLButtonElement>(null);
  const menuRef = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState(false);

  useLayoutEffect(() => {
    const menu = menuRef.current;
    if (!open || !menu || !buttonRef.current) return;
    const anchor = buttonRef.current.getBoundingClientRect();
    const left = align === "start" ? anchor.left : anchor.right - menu.offsetWidth;
    menu.style.left = `${Math.max(EDGE_PX, Math.min(left, innerWidth - menu.offsetWidth - EDGE_PX))}px`;
    const top = Math.max(EDGE_PX, Math.min(anchor.bottom + 4, innerHeight - 200));
    menu.style.top = `${top}px`;
    menu.style.maxHeight = `${Math.min(420, innerHeight - top - EDGE_PX)}px`;
    menu.querySelector("button")?.focus();
  }, [open, align]);

  const trigger = {
    ref: buttonRef,
    popoverTarget: id,
    className: engaged ? "engaged" : "",
    "aria-haspopup": "menu",
    "aria-expanded": open,
    onKeyDown: (event: KeyboardEvent): void => {
      if (event.key !== "ArrowDown") return;
      event.preventDefault();
      buttonRef.current?.click();
    },
  } as const;
  return (
    <>
      {icon !== undefined && text === undefined ? (
        <IconButton icon={icon} label={label} {...trigger} />
      ) : (
        <Button icon={icon} {...trigger}>
          <span className="truncate">{text ?? label}</span>
          <ChevronDown size={12} aria-hidden />
        </Button>
      )}
      <div
        ref={menuRef}
        id={id}
        popover="auto"
        role="menu"
        aria-label={label}
        className="menu"
        style={{ visibility: open ? "visible" : "hidden" }}
        onToggle={(event: ToggleEvent) => setOpen(event.newState === "open")}
        onKeyDown={moveFocus}
      >
        {open && children}
      </div>
    </>
  );
}

interface MenuItemProps {
  /** A checkbox leaves the menu open, so that several can be ticked. */
  readonly kind?: "action" | "radio" | "checkbox";
  readonly checked?: boolean;
  readonly onSelect: () => void;
  readonly children: ReactNode;
}

export function MenuItem({ kind = "action", checked = false, onSelect, children }: MenuItemProps): ReactElement {
  const semantics = kind === "action" ? { role: "menuitem" } : { role: `menuitem${kind}`, "aria-checked": checked };
  return (
    <button
      type="button"
      className="menu-item"
      {...semantics}
      onClick={(event) => {
        if (kind !== "checkbox") event.currentTarget.closest<HTMLElement>("[popover]")?.hidePopover();
        onSelect();
      }}
    >
      <span className="menu-check">{checked && <Check size={14} aria-hidden />}</span>
      {children}
    </button>
  );
}

export function MenuSeparator(): ReactElement {
  return <hr />;
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  // No key pressed in a menu is also a shortcut of the page behind it.
  event.stopPropagation();
  if (event.key === "Tab") event.currentTarget.hidePopover();
  const items = [...event.currentTarget.querySelectorAll("button")];
  const current = items.indexOf(document.activeElement as HTMLButtonElement);
  const target = { ArrowDown: current + 1, ArrowUp: current - 1, Home: 0, End: -1 }[event.key];
  if (target !== undefined) {
    event.preventDefault();
    items.at(target % items.length)?.focus();
  } else if (/^\S$/.test(event.key)) {
    const following = [...items.slice(current + 1), ...items];
    following.find((item) => item.textContent?.toLowerCase().startsWith(event.key.toLowerCase()))?.focus();
  }
}
