import { useLayoutEffect } from "react";

/** One thing that a person can do. Keys, the palette and the key help all read this one list. */
export interface Command {
  readonly title: string;
  readonly group: string;
  /** `KeyboardEvent.key` values, after `Mod+` for Ctrl or Cmd. The first is the one shown. */
  readonly keys?: readonly string[];
  /** Keys of the `trace` scope act only while the tree has focus. */
  readonly scope?: "page" | "trace";
  /** For movement, which makes no sense from the palette. */
  readonly keysOnly?: boolean;
  readonly run: () => void;
}

type KeyPress = Pick<
  KeyboardEvent,
  "key" | "ctrlKey" | "metaKey" | "altKey" | "target" | "preventDefault" | "defaultPrevented" | "getModifierState"
>;

const registered = new Set<readonly Command[]>();

/** Offers the commands while the caller is mounted. */
export function useCommands(commands: readonly Command[]): void {
  useLayoutEffect(() => {
    registered.add(commands);
    return () => void registered.delete(commands);
  }, [commands]);
}

/** Those of the open page come before those of the shell around it. */
export function allCommands(): Command[] {
  return [...registered].reverse().flat();
}

export function runKey(press: KeyPress, scope: "page" | "trace"): void {
  // Many layouts type brackets with AltGr, which Windows reports as Ctrl and Alt.
  const altGraph = press.getModifierState("AltGraph");
  if (press.defaultPrevented || (press.altKey && !altGraph && !/^[[\]]$/.test(press.key))) return;
  const modified = (press.ctrlKey || press.metaKey) && !altGraph;
  const target = press.target instanceof Element ? press.target : undefined;
  if (!modified && target?.closest("input:not([type=checkbox]), textarea, select, [contenteditable], dialog")) return;
  const key = modified ? `Mod+${press.key}` : press.key;
  const command = allCommands().find(
    (candidate) => (candidate.scope ?? "page") === scope && candidate.keys?.includes(key),
  );
  if (command === undefined) return;
  press.preventDefault();
  command.run();
}

const KEY_NAMES: Readonly<Record<string, string>> = {
  ArrowUp: "↑",
  ArrowDown: "↓",
  ArrowLeft: "←",
  ArrowRight: "→",
  PageUp: "Page Up",
  PageDown: "Page Down",
  Escape: "Esc",
};

export function keyName(key: string): string {
  if (key.startsWith("Mod+"))
    return `${/Mac|iPhone|iPad/.test(navigator.platform) ? "⌘" : "Ctrl"} ${key.slice(4).toUpperCase()}`;
  return KEY_NAMES[key] ?? (/^[A-Z]$/.test(key) ? `Shift ${key}` : key.length === 1 ? key.toUpperCase() : key);
}
