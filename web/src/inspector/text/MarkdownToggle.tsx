import type { ReactElement } from "react";
import { Button } from "../../ui/Button";
import { chooseMarkdown, useMarkdownChoice } from "./markdown-choice";

export function MarkdownToggle(): ReactElement {
  const chosen = useMarkdownChoice();
  return (
    <Button variant="plain" className="markdown-toggle" aria-pressed={chosen} onClick={() => chooseMarkdown(!chosen)}>
      Markdown
    </Button>
  );
}
