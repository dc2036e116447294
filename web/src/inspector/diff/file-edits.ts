import type { JsonNode } from "../json/parse";
import { type DiffLine, diffLines } from "./line-diff";

export interface FileEdit {
  readonly path: string | undefined;
  readonly lines: readonly DiffLine[];
}

export interface EditArguments {
  readonly edits: readonly FileEdit[];
  /** The arguments that the diffs do not show, so that none is hidden from the reader. */
  readonly others: readonly JsonNode[];
}

const OLD_KEY = /^(old_?(string|str|text))$/i;
const NEW_KEY = /^(new_?(string|str|text))$/i;
const PATH_KEY = /^(file_?path|path|file|file_?name|target_file)$/i;
const PATCH_FILE = /^\*\*\* (?:Add|Update|Delete) File: (.+)/;
const HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;

/** Finds the file edits in a tool's arguments, by their shape and never by the tool's name. */
export function editsInArguments(root: JsonNode): EditArguments | undefined {
  if (root.kind !== "object" || root.unfinished) return undefined;
  const path = stringMember(root, PATH_KEY);
  const single = replacement(root, path?.text);
  const edits = single ? [single.edit] : [];
  const shown = new Set(single?.members);
  for (const member of root.children) {
    if (shown.has(member)) continue;
    const found = member.kind === "string" ? editsInPatch(member.text) : editsInList(member, path?.text);
    if (found === undefined) continue;
    for (const edit of found) edits.push(edit);
    shown.add(member);
  }
  if (path && edits.some((edit) => edit.path === path.text)) shown.add(path);
  return edits.length === 0 ? undefined : { edits, others: root.children.filter((member) => !shown.has(member)) };
}

/** Reads a unified diff, or the text that `apply_patch` takes. Lines that are no change are kept as notes. */
export function editsInPatch(text: string): FileEdit[] | undefined {
  const isApplyPatch = /^\s*\*\*\* Begin Patch\r?\n/.test(text);
  if (!isApplyPatch && !(/^(diff --git |--- |Index: |@@ -)/.test(text) && /^@@ -\d/m.test(text))) return undefined;
  const edits: { path: string | undefined; lines: DiffLine[] }[] = [];
  let edit: (typeof edits)[number] | undefined;
  const begin = (path?: string): (typeof edits)[number] => {
    const begun = { path, lines: [] };
    edits.push(begun);
    return begun;
  };
  // A hunk says how many lines it has, which tells a removed "-- comment" from the next file's header.
  let [oldLeft, newLeft] = [0, 0];
  for (const line of text.replace(/^\s+|\n$/g, "").split("\n")) {
    const sign = line[0] ?? " ";
    const file = isApplyPatch ? PATCH_FILE.exec(line) : null;
    if (file) {
      edit = begin(file[1]);
      if (!line.startsWith("*** Update")) edit.lines.push({ sign: "@", text: line });
    } else if (isApplyPatch && /^\*\*\* (Begin|End) Patch\r?$/.test(line)) {
      edit = undefined;
    } else if ((isApplyPatch || oldLeft > 0 || newLeft > 0) && (sign === "+" || sign === "-" || sign === " ")) {
      edit ??= begin();
      edit.lines.push({ sign, text: line.slice(1) });
      if (sign !== "+") oldLeft -= 1;
      if (sign !== "-") newLeft -= 1;
    } else {
      const startsFile = /^(diff --git|---) /.test(line) && edit?.lines.some((other) => HUNK.test(other.text));
      if (edit === undefined || startsFile) edit = begin();
      const hunk = HUNK.exec(line);
      if (hunk) [oldLeft, newLeft] = [Number(hunk[1] ?? 1), Number(hunk[2] ?? 1)];
      const named = /^(?:---|\+\+\+) (?:[ab]\/)?([^\t\r]+)/.exec(line)?.[1];
      if (named !== undefined && named !== "/dev/null") edit.path = named;
      // Models miscount their hunks, so a change after a hunk's stated end is still a change.
      const isChange = named === undefined && (sign === "+" || sign === "-" || sign === " ");
      edit.lines.push(isChange ? { sign, text: line.slice(1) } : { sign: "@", text: line });
    }
  }
  return edits.length === 0 ? undefined : edits;
}

function editsInList(list: JsonNode, path: string | undefined): FileEdit[] | undefined {
  if (list.kind !== "array" || list.children.length === 0) return undefined;
  const edits: FileEdit[] = [];
  for (const item of list.children) {
    const ownPath = stringMember(item, PATH_KEY);
    const found = replacement(item, ownPath?.text ?? path);
    const others = item.children.filter((member) => member !== ownPath && !found?.members.includes(member));
    if (found === undefined || others.some((member) => member.kind === "object" || member.kind === "array")) {
      return undefined;
    }
    const notes = others.map((member): DiffLine => ({ sign: "@", text: `${member.key}: ${member.text}` }));
    edits.push({ path: found.edit.path, lines: [...notes, ...found.edit.lines] });
  }
  return edits;
}

function replacement(node: JsonNode, path: string | undefined): { edit: FileEdit; members: JsonNode[] } | undefined {
  const [before, after] = [stringMember(node, OLD_KEY), stringMember(node, NEW_KEY)];
  return before && after && { edit: { path, lines: diffLines(before.text, after.text) }, members: [before, after] };
}

function stringMember(node: JsonNode, key: RegExp): JsonNode | undefined {
  return node.children.find((member) => member.kind === "string" && key.test(member.key ?? ""));
}
