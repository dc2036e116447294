import type { ReactElement } from "react";
import type { SpanDetail } from "../api/schema.gen";
import { formatCost, formatCount, NOT_REPORTED, totalTokens } from "../ui/format";

interface TokenClass {
  readonly name: string;
  readonly swatch: string;
  readonly tokens: number | null;
  readonly usd: number | undefined;
}

/** A call's tokens by price class. The classes never overlap, so they add up to the total. */
export function UsageCard({ detail }: { detail: SpanDetail }): ReactElement | null {
  const { span, costBreakdown: costs } = detail;
  const usage = span.usage ?? detail.reportedUsage;
  if (!usage && !span.cost) return null;
  const [input, read, write] = [usage?.inputTokens, usage?.cacheReadTokens, usage?.cacheWriteTokens];
  const classes: TokenClass[] = [
    {
      // Without cache figures, nothing says that the input was uncached.
      name: read == null && write == null ? "Input" : "Uncached input",
      swatch: "input",
      tokens: input == null ? null : Math.max(0, input - (read ?? 0) - (write ?? 0)),
      usd: costs?.uncachedInputUsd,
    },
    ...(read == null ? [] : [{ name: "Cache read", swatch: "read", tokens: read, usd: costs?.cacheReadUsd }]),
    ...(write ? [{ name: "Cache write", swatch: "write", tokens: write, usd: costs?.cacheWriteUsd }] : []),
    { name: "Output", swatch: "output", tokens: usage?.outputTokens ?? null, usd: costs?.outputUsd },
  ];
  const total = totalTokens(usage);
  const notes = [
    usage?.reasoningTokens ? `Output includes ${formatCount(usage.reasoningTokens)} reasoning tokens.` : "",
    usage && !span.usage ? "As this span reported them. Totals count these tokens once, on other spans." : "",
    span.usage && !span.cost ? "No price is known for this model." : "",
  ].join(" ");
  return (
    <div className="usage-card">
      <div className="usage-bar" aria-hidden>
        {classes.map(({ swatch, tokens }) =>
          tokens ? <span key={swatch} className={`swatch-${swatch}`} style={{ flexGrow: tokens }} /> : null,
        )}
      </div>
      <dl>
        {classes.map(({ name, swatch, tokens, usd }) => (
          <div key={swatch}>
            <dt>
              <span className={`swatch swatch-${swatch}`} />
              {name}
            </dt>
            <Amount tokens={tokens} usd={tokens === null ? undefined : usd} />
          </div>
        ))}
        <div>
          <dt>{span.cost ? `Tokens, ${span.cost.estimated ? "est." : "reported"} cost` : "Tokens"}</dt>
          <Amount tokens={total} usd={span.cost?.usd} />
        </div>
      </dl>
      {notes.trim() !== "" && <p className="quiet">{notes}</p>}
    </div>
  );
}

function Amount({ tokens, usd }: { tokens: number | null; usd: number | undefined }): ReactElement {
  return (
    <dd className="figure">
      {tokens === null ? <span className="quiet">{NOT_REPORTED}</span> : <b>{formatCount(tokens)}</b>}{" "}
      {usd !== undefined && <span className="quiet">{formatCost(usd)}</span>}
    </dd>
  );
}
