import { lazy, type ReactElement, Suspense, useMemo, useState } from "react";
import { formatCount, plural } from "../../ui/format";
import { ExactText } from "./ExactText";
import { useMarkdownChoice } from "./markdown-choice";
import { clipText } from "./segments";

const Markdown = lazy(async () => ({ default: (await import("./Markdown")).Markdown }));

const PREVIEW_CHARACTERS = 2400;
/** The most text that one click lays out, so that no click stalls the page. */
const STEP_CHARACTERS = 100_000;
const MARKDOWN_CHARACTERS = 30_000;

interface LongTextProps {
  readonly text: string;
  /** Prose is set in the reading face, and as Markdown if the user chose that. */
  readonly prose?: boolean;
  readonly previewLines?: number;
}

/** Text of any size: its start, and a button for the rest. */
export function LongText({ text, prose = false, previewLines = 24 }: LongTextProps): ReactElement {
  const [steps, setSteps] = useState(0);
  const wantsMarkdown = useMarkdownChoice();
  const shown = useMemo(
    () => (steps === 0 ? clipText(text, PREVIEW_CHARACTERS, previewLines) : clipText(text, steps * STEP_CHARACTERS)),
    [text, steps, previewLines],
  );
  const isCut = shown.length < text.length;
  const plain = (
    <div className={prose ? "exact-block" : "exact-block mono"}>
      {text === "" ? <span className="quiet">Empty text</span> : <ExactText text={shown} />}
      {isCut && <span className="quiet"> …</span>}
    </div>
  );
  return (
    <div className="long-text">
      {prose && wantsMarkdown && shown !== "" && shown.length <= MARKDOWN_CHARACTERS ? (
        <Suspense fallback={plain}>
          <Markdown text={shown} fallback={plain} />
        </Suspense>
      ) : (
        plain
      )}
      {(isCut || steps > 0) && (
        <button type="button" className="link-button" onClick={() => setSteps(isCut ? steps + 1 : 0)}>
          {isCut ? moreLabel(text, shown.length, steps) : "Show less"}
        </button>
      )}
    </div>
  );
}

function moreLabel(text: string, shownLength: number, steps: number): string {
  if (text.length > (steps + 1) * STEP_CHARACTERS) {
    return `Show more (${formatCount(text.length - shownLength)} characters left)`;
  }
  const lines = text.trimEnd().split("\n").length;
  return `Show all ${lines > 4 ? plural(lines, "line") : plural(text.length, "character")}`;
}
