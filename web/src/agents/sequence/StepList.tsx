import { defaultRangeExtractor, useVirtualizer } from "@tanstack/react-virtual";
import {
  type KeyboardEvent,
  type ReactElement,
  useEffect,
  useId,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import type { Query } from "../../api/client";
import type { LifecycleGraph, Step } from "../../api/schema.gen";
import { formatDuration, formatTime, visibleText } from "../../ui/format";
import { useMediaQuery } from "../../ui/use-media-query";
import { CLASSES, ClassIcon, OutcomeMark } from "../marks";
import { usePlace } from "../place";
import { Trouble } from "../Trouble";
import { useSteps } from "../use-scoped";
import { NO_DATA } from "../wording";
import { StepDetails, StepDialog } from "./StepDetails";
import { hasOutcome, stepTitle } from "./StepSummary";
import { describeParent } from "./step-facts";
import { type LoadedSteps, withPage } from "./step-window";

const BLOCK_ROWS = 100;
const PAGE_KEY_ROWS = 15;

/** Must be mounted anew for another query or scope. */
export function StepList({ query, graph }: { query: Query; graph: LifecycleGraph | null }): ReactElement {
  const id = useId();
  const isNarrow = useMediaQuery("(max-width: 1100px)");
  const rowPx = isNarrow ? 48 : 28;
  const scrollerRef = useRef<HTMLDivElement>(null);
  const [loaded, setLoaded] = useState<LoadedSteps>();
  const [chosenKey, setChosenKey] = useState<string>();
  const [isOpen, setOpen] = useState(false);
  const items = loaded?.items ?? [];
  const names = useMemo(() => agentNames(graph, loaded?.items ?? []), [graph, loaded]);
  const active = Math.max(
    0,
    items.findIndex((step) => step.key === chosenKey),
  );
  const virtualizer = useVirtualizer({
    count: items.length,
    getScrollElement: () => scrollerRef.current,
    estimateSize: () => rowPx,
    overscan: 8,
    // The active row stays mounted, as the list names it to a screen reader.
    rangeExtractor: (range) => [...new Set([...defaultRangeExtractor(range), active])].sort((a, b) => a - b),
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: the new height is the reason to measure.
  useLayoutEffect(() => virtualizer.measure(), [rowPx]);

  const firstShown = virtualizer.range?.startIndex ?? 0;
  const cursor = items[Math.floor(firstShown / BLOCK_ROWS) * BLOCK_ROWS - 1]?.key;
  const result = useSteps(usePlace(), { ...query, cursor, limit: 2 * BLOCK_ROWS });
  const page = result.isPlaceholderData ? undefined : result.data;
  useEffect(() => {
    if (page === undefined) return;
    setLoaded((old) => withPage(old, cursor, page));
    // The first step stays the chosen one when newer ones come before it.
    setChosenKey((key) => key ?? page.items.at(0)?.key);
  }, [page, cursor]);

  const drawn = useRef(items);
  useLayoutEffect(() => {
    // Steps that arrive above the reader must not move what is being read.
    const scroller = scrollerRef.current;
    if (scroller !== null && scroller.scrollTop > 0 && drawn.current !== items) {
      const was = Math.floor(scroller.scrollTop / rowPx);
      const now = items.findIndex((step) => step.key === drawn.current[was]?.key);
      if (now >= 0 && now !== was) scroller.scrollTop += (now - was) * rowPx;
    }
    drawn.current = items;
  });

  const onKeyDown = (event: KeyboardEvent): void => {
    const moves = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: PAGE_KEY_ROWS,
      PageUp: -PAGE_KEY_ROWS,
      Home: -active,
      End: items.length,
      Enter: 0,
    };
    const distance: number | undefined = moves[event.key as keyof typeof moves];
    if (distance === undefined) return;
    event.preventDefault();
    const index = Math.max(0, Math.min(active + distance, items.length - 1));
    setChosenKey(items[index].key);
    setOpen(event.key === "Enter");
    virtualizer.scrollToIndex(index);
  };
  const choose = (step: Step): void => {
    setChosenKey(step.key);
    setOpen(true);
  };
  const step = items[active];
  return (
    <>
      {(loaded === undefined || result.error) && <Trouble what="The sequence" result={result} />}
      {loaded?.items.length === 0 && (
        <div className="panel-empty">
          <b>{NO_DATA}</b>
          <p>No step matches these filters.</p>
        </div>
      )}
      {step && (
        <div className="sequence">
          <div
            ref={scrollerRef}
            role="listbox"
            aria-label="Steps"
            aria-activedescendant={`${id}-${active}`}
            tabIndex={0}
            className="steps"
            onKeyDown={onKeyDown}
          >
            <div style={{ height: virtualizer.getTotalSize() }}>
              {virtualizer.getVirtualItems().map(({ index, start }) => (
                // biome-ignore lint/a11y/useKeyWithClickEvents: the list takes the keys.
                // biome-ignore lint/a11y/useFocusableInteractive: and keeps the focus.
                <div
                  key={items[index].key}
                  id={`${id}-${index}`}
                  role="option"
                  aria-selected={index === active}
                  aria-posinset={index + 1}
                  aria-setsize={loaded?.hasMore ? -1 : items.length}
                  style={{ top: start, height: rowPx }}
                  onClick={() => choose(items[index])}
                >
                  <Line step={items[index]} names={names} isRaw={query.raw === true} />
                </div>
              ))}
            </div>
          </div>
          {!isNarrow && (
            // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it.
            <section className="step-pane" aria-label="The chosen step" tabIndex={0}>
              <StepDetails key={step.key} step={step} isRaw={query.raw === true} />
            </section>
          )}
          {isNarrow && isOpen && <StepDialog step={step} onClose={() => setOpen(false)} />}
        </div>
      )}
    </>
  );
}

/** By agent id. A filter may leave out an agent's steps, and the activity of all agents has no graph. */
function agentNames(graph: LifecycleGraph | null, steps: readonly Step[]): ReadonlyMap<string, string> {
  const names = new Map(steps.map(({ ids }) => [ids.agentId, ids.agentName]));
  for (const { agent } of graph?.nodes ?? []) if (agent) names.set(agent.id, agent.name);
  return names;
}

function Line({
  step,
  names,
  isRaw,
}: {
  step: Step;
  names: ReadonlyMap<string, string>;
  isRaw: boolean;
}): ReactElement {
  const { ids, correlation, relationship } = step;
  const link = relationship && describeParent(relationship, names);
  const source = isRaw && correlation ? `${correlation.event.source_rail} ${correlation.event.event_name}` : undefined;
  const milliseconds = String(new Date(step.at).getMilliseconds()).padStart(3, "0");
  return (
    <>
      <span className="step-time">
        {formatTime(step.at)}.{milliseconds}
      </span>
      <span className="step-agent">
        <span className="truncate">{visibleText(ids.agentName)}</span>
        {Boolean(ids.depth) && <span className="quiet">depth {ids.depth}</span>}
        <span className="quiet">#{step.sequence}</span>
      </span>
      <span className="named">
        <ClassIcon of={step.class} />
        <span className="visually-hidden">{CLASSES[step.class][0]}</span>
        <span className={step.class === "other" ? "step-minor" : undefined}>{stepTitle(step)}</span>
        <span className="quiet">{visibleText(source ?? link ?? step.summary ?? "")}</span>
        {hasOutcome(step) && step.outcome !== "completed" && <OutcomeMark outcome={step.outcome} of={step.class} />}
      </span>
      <span className="step-duration">{step.durationMs != null && formatDuration(step.durationMs)}</span>
    </>
  );
}
