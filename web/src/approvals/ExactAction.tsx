import { memo, type ReactElement, useMemo, useState } from "react";
import { parseStructure } from "../inspector/json/parse";
import { printJson } from "../inspector/json/print";
import { ExactText } from "../inspector/text/ExactText";
import { clipText } from "../inspector/text/segments";
import { Button } from "../ui/Button";
import { CopyButton } from "../ui/CopyButton";
import { plural } from "../ui/format";

/** More than this at once would freeze the page. */
const CHARACTERS_AT_ONCE = 50_000;
const KEY = /^ *"(?:[^"\\]|\\.)*": /;

/** What will run, with nothing folded and no scroller of its own: all of it stands before the buttons. */
export const ExactAction = memo(function ExactAction(props: { action: string; tool?: string | null }): ReactElement {
  const { action, tool } = props;
  const json = useMemo(() => {
    const structure = parseStructure(action);
    return structure && printJson(structure);
  }, [action]);
  const text = json ?? action;
  const [limit, setLimit] = useState(CHARACTERS_AT_ONCE);
  const shown = clipText(text, limit);
  return (
    <div className="approval-action">
      <div>
        <b>Exact arguments</b>
        <code>
          <ExactText text={tool ?? ""} />
        </code>
        <CopyButton label="Copy the arguments" text={text} />
      </div>
      <pre className="exact-block">
        {json === undefined ? <ExactText text={shown} /> : shown.split("\n").map(drawLine)}
      </pre>
      {shown.length < text.length && (
        <p className="approval-unshown">
          {plural(text.length - shown.length, "more character is", "more characters are")} not shown yet.
          <Button onClick={() => setLimit(limit * 4)}>Show more</Button>
        </p>
      )}
    </div>
  );
});

/** Key and value are isolated, so that right-to-left text cannot swap them. */
function drawLine(line: string, index: number): ReactElement {
  const key = KEY.exec(line)?.[0] ?? "";
  return (
    <span key={index}>
      {index > 0 && "\n"}
      <bdi dir="ltr" className="quiet">
        <ExactText text={key} />
      </bdi>
      <bdi dir="ltr">
        <ExactText text={line.slice(key.length)} />
      </bdi>
    </span>
  );
}
