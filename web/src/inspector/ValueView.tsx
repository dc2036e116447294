import { memo, type ReactElement, useMemo, useState } from "react";
import { DiffView } from "./diff/DiffView";
import { type EditArguments, editsInArguments, editsInPatch } from "./diff/file-edits";
import { JsonTree } from "./json/JsonTree";
import { type JsonNode, parseJson } from "./json/parse";
import { LongText } from "./text/LongText";
import "./value.css";

interface ValueViewProps {
  /** JSON text or plain text. */
  readonly text: string;
  /** Names the value to a screen reader, as in "Arguments of bash". */
  readonly label: string;
  /** The text is only the start of the value. */
  readonly isPrefix?: boolean;
  /** Text that is not JSON is prose, not program output. */
  readonly prose?: boolean;
}

/** Arguments, a result or any other value, in the form that suits it: a diff, a JSON tree or text. */
export const ValueView = memo(function ValueView(props: ValueViewProps): ReactElement {
  // What is open belongs to one text.
  return <Value key={props.text} {...props} />;
});

function Value({ text, label, isPrefix = false, prose = false }: ValueViewProps): ReactElement {
  const { structure, plain, changes, othersRoot } = useMemo(() => read(text, isPrefix), [text, isPrefix]);
  const [asSent, setAsSent] = useState(false);
  return (
    <div className="value">
      {changes && !asSent ? (
        <>
          {changes.edits.map((edit, index) => (
            <DiffView key={index} edit={edit} />
          ))}
          {othersRoot && <JsonTree root={othersRoot} label={`${label}, apart from the edit`} characters={0} />}
        </>
      ) : structure ? (
        <JsonTree root={structure} label={label} characters={text.length} />
      ) : (
        <LongText text={plain} prose={prose} />
      )}
      {changes && (
        <button type="button" className="link-button" onClick={() => setAsSent(!asSent)}>
          {asSent ? "Show as a diff" : "Show as sent"}
        </button>
      )}
    </div>
  );
}

interface Reading {
  readonly structure?: JsonNode;
  readonly plain: string;
  readonly changes?: EditArguments;
  readonly othersRoot?: JsonNode;
}

function read(text: string, isPrefix: boolean): Reading {
  const root = parseJson(text, isPrefix);
  if (root?.kind === "object" || root?.kind === "array") {
    const changes = editsInArguments(root);
    if (!changes?.others.length) return { structure: root, plain: text, changes };
    const othersRoot: JsonNode = { ...root, children: [] };
    for (const [index, member] of changes.others.entries()) {
      othersRoot.children.push({ ...member, parent: othersRoot, index });
    }
    return { structure: root, plain: text, changes, othersRoot };
  }
  const plain = root?.kind === "string" ? root.text : text;
  const edits = editsInPatch(plain);
  return { plain, changes: edits && { edits, others: [] } };
}
