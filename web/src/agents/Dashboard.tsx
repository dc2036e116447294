import { SearchX } from "lucide-react";
import { type ReactElement, type ReactNode, useEffect, useMemo, useRef } from "react";
import type { AgentView } from "../api/schema.gen";
import { navigate, useAddress } from "../app/router";
import { useCommands } from "../commands/registry";
import { copyText } from "../ui/CopyButton";
import { EmptyState } from "../ui/EmptyState";
import { ErrorBoundary } from "../ui/ErrorBoundary";
import { Tabs, tabPanelProps } from "../ui/Tabs";
import { Attention } from "./Attention";
import { Headline } from "./Headline";
import { Age } from "./marks";
import { Analytics } from "./panels/Analytics";
import { CoveragePanels } from "./panels/CoveragePanels";
import { Decisions } from "./panels/Decisions";
import { Traces } from "./panels/Traces";
import { hereHref, usePlace } from "./place";
import { isNarrowed, WidenButton } from "./ScopeBar";
import { SequenceSection } from "./sequence/SequenceSection";
import { NO_DATA } from "./wording";

const SECTIONS = [
  { id: "overview", label: "Overview" },
  { id: "sequence", label: "Sequence" },
  { id: "decisions", label: "Decisions" },
  { id: "analytics", label: "Analytics" },
  { id: "traces", label: "Traces" },
  { id: "coverage", label: "Coverage" },
] as const;

type SectionId = (typeof SECTIONS)[number]["id"];

const PANEL_ID = "agent-section";

interface DashboardProps {
  readonly view: AgentView;
  /** The figures are still those of the previous scope. */
  readonly isOutdated: boolean;
  readonly overview: ReactNode;
}

/** What one agent's page and the activity of all agents have in common. */
export function Dashboard({ view, isOutdated, overview }: DashboardProps): ReactElement {
  const place = usePlace();
  const named = useAddress().query.get("view") ?? (place.scope.trace ? "traces" : undefined);
  const shown = SECTIONS.find(({ id }) => id === named)?.id ?? "overview";
  const show = (id: SectionId): void => navigate(hereHref(place, { view: id }), { replace: true });
  useCommands(
    useMemo(
      () => [
        ...SECTIONS.map(({ id, label }) => ({
          group: "Agent",
          title: `Show the ${label.toLowerCase()}`,
          run: () => navigate(hereHref(place, { view: id })),
        })),
        { group: "Agent", title: "Copy a link to this page", run: () => void copyText(location.href) },
      ],
      [place],
    ),
  );
  const panelRef = useRef<HTMLDivElement>(null);
  const before = useRef(shown);
  useEffect(() => {
    // The link that led here has gone with its section, and may have been far down the page.
    if (before.current !== shown && document.activeElement === document.body) {
      panelRef.current?.focus({ preventScroll: true });
      panelRef.current?.closest("main")?.scrollTo({ top: 0 });
    }
    before.current = shown;
  }, [shown]);

  return (
    <>
      <Attention runs={view.runs} />
      <Headline view={view} />
      <div className="agent-sections">
        <Tabs label="Sections" tabs={SECTIONS} selected={shown} onSelect={show} panelId={PANEL_ID} />
      </div>
      <div ref={panelRef} className="panels" tabIndex={-1} aria-busy={isOutdated} {...tabPanelProps(PANEL_ID, shown)}>
        <ErrorBoundary key={shown}>
          {!view.hasData && <NoData view={view} />}
          {view.hasData && shown === "overview" && overview}
          {view.hasData && shown === "sequence" && <SequenceSection view={view} />}
          {view.hasData && shown === "decisions" && <Decisions view={view} />}
          {view.hasData && shown === "analytics" && <Analytics view={view} />}
          {shown === "traces" && <Traces view={view} />}
          {shown === "coverage" && <CoveragePanels view={view} />}
        </ErrorBoundary>
      </div>
    </>
  );
}

function NoData({ view: { agent } }: { view: AgentView }): ReactElement {
  const narrowed = isNarrowed(usePlace().scope);
  return (
    <EmptyState icon={SearchX} title={NO_DATA}>
      <p>
        {narrowed ? "Nothing matches this time range and these filters." : "No agent has reported anything yet."}
        {agent && (
          <>
            {" "}
            This agent was last seen <Age at={agent.lastSeenAt} />.
          </>
        )}
      </p>
      {narrowed && <WidenButton />}
    </EmptyState>
  );
}
