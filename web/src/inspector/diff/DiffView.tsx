import { type ReactElement, useState } from "react";
import { formatCount } from "../../ui/format";
import { ExactText } from "../text/ExactText";
import type { FileEdit } from "./file-edits";
import "./diff.css";

const FIRST_LINES = 60;
const LINES_PER_STEP = 1000;

export function DiffView({ edit: { path, lines } }: { edit: FileEdit }): ReactElement {
  const [shown, setShown] = useState(FIRST_LINES);
  const count = (sign: string): string => formatCount(lines.filter((line) => line.sign === sign).length);
  return (
    <div className="diff mono">
      <div className="diff-head">
        <span>
          <ExactText text={path ?? "Change"} />
        </span>
        <span className="quiet">{`+${count("+")} −${count("-")}`}</span>
      </div>
      {lines.slice(0, shown).map(({ sign, text }, index) => {
        const Line = sign === "+" ? "ins" : sign === "-" ? "del" : "div";
        return (
          <Line key={index} className={sign === "@" ? "diff-line quiet" : "diff-line"}>
            <span className="diff-sign">{sign === "@" ? "" : sign}</span>
            <span className="exact-block">
              <ExactText text={text} />
            </span>
          </Line>
        );
      })}
      {shown < lines.length && (
        <button type="button" className="link-button" onClick={() => setShown(shown + LINES_PER_STEP)}>
          Show more ({formatCount(lines.length - shown)} lines left)
        </button>
      )}
    </div>
  );
}
