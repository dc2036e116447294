import type { ReactElement, ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { ExactText } from "./ExactText";
import "./markdown.css";

interface SyntaxNode {
  type: string;
  value?: string;
  children?: SyntaxNode[];
}

/** The parser recurses once for each level of quoting, listing or emphasis. */
const NESTED_TOO_DEEP = /^(?:[ \t]{0,4}(?:>|[-+*] |\d+[.)] )){40}|[*_[]{100}/m;

const COMPONENTS: Components = {
  span: ({ children }) => <ExactText text={String(children)} />,
  a: ({ href, children }) =>
    href ? (
      <a href={href} title={href} target="_blank" rel="noopener noreferrer nofollow">
        {children}
      </a>
    ) : (
      children
    ),
  img: ({ alt }) => (
    <span className="quiet">
      [Image not fetched
      <ExactText text={alt ? `: ${alt}` : ""} />]
    </span>
  ),
  input: ({ checked }) => <code>{checked ? "[x]" : "[ ]"}</code>,
  // A message's headings are no part of the page's outline.
  ...Object.fromEntries(["h1", "h2", "h3", "h4", "h5", "h6"].map((tag) => [tag, Heading])),
};

/** Never makes HTML from the text and never fetches anything. */
export function Markdown({ text, fallback }: { text: string; fallback: ReactElement }): ReactElement {
  // Markdown has no way to hold a NUL.
  if (text.includes("\0") || NESTED_TOO_DEEP.test(text)) return fallback;
  return (
    <div className="markdown">
      <ReactMarkdown
        remarkPlugins={[remarkGfm]}
        rehypePlugins={[() => wrapText]}
        components={COMPONENTS}
        urlTransform={(url) => (/^(https?:\/\/|mailto:)/i.test(url) ? url : undefined)}
      >
        {text}
      </ReactMarkdown>
    </div>
  );
}

function Heading({ children }: { children?: ReactNode }): ReactElement {
  return <p className="markdown-heading">{children}</p>;
}

/** Puts all text, raw HTML included, in spans, which are drawn as exact text. */
function wrapText(root: SyntaxNode): void {
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    node.children = node.children?.map((child) => {
      if (child.children) pending.push(child);
      if (child.value === undefined || /^\n*$/.test(child.value)) return child;
      return { type: "element", tagName: "span", properties: {}, children: [{ type: "text", value: child.value }] };
    });
  }
}
