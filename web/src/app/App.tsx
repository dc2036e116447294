import { QueryClientProvider } from "@tanstack/react-query";
import { Compass } from "lucide-react";
import { lazy, type ReactElement, Suspense, useEffect, useRef } from "react";
import { queryClient } from "../api/queries";
import { ApprovalStrip } from "../approvals/ApprovalStrip";
import { InboxWatcher } from "../approvals/inbox";
import { CommandCentre } from "../commands/CommandCentre";
import { SessionWatcher } from "../notifications/SessionWatcher";
import { runIdIn } from "../run/snapshot-request";
import { RunPage } from "../run-page/RunPage";
import { Announcements } from "../ui/announcer";
import { EmptyState } from "../ui/EmptyState";
import { ErrorBoundary } from "../ui/ErrorBoundary";
import { Link, useAddress } from "./router";
import { SignedOutPage } from "./SignedOutPage";
import { TopBar } from "./TopBar";
import { useTitle } from "./title";

const RunListPage = lazy(async () => ({ default: (await import("../run-list/RunListPage")).RunListPage }));
const InboxPage = lazy(async () => ({ default: (await import("../approvals/InboxPage")).InboxPage }));
const SearchPage = lazy(async () => ({ default: (await import("../search/SearchPage")).SearchPage }));
const DirectoryPage = lazy(async () => ({ default: (await import("../agents/DirectoryPage")).DirectoryPage }));
const ActivityPage = lazy(async () => ({ default: (await import("../agents/ActivityPage")).ActivityPage }));
const SettingsPage = lazy(async () => ({ default: (await import("../settings/SettingsPage")).SettingsPage }));
const AgentPage = lazy(async () => ({ default: (await import("../agents/AgentPage")).AgentPage }));

export function App({ signedIn, signInProblem }: { signedIn: boolean; signInProblem?: string }): ReactElement {
  const { path } = useAddress();
  const mainRef = useRef<HTMLElement>(null);
  const shownPath = useRef(path);
  useEffect(() => {
    // The link that was followed has gone with the old page. The next Tab should start in the new one.
    if (shownPath.current !== path && document.activeElement === document.body) mainRef.current?.focus();
    shownPath.current = path;
  }, [path]);
  return (
    <QueryClientProvider client={queryClient}>
      <TopBar signedIn={signedIn} />
      <main ref={mainRef} tabIndex={-1}>
        <ErrorBoundary key={path}>
          <Suspense>{signedIn ? <Page /> : <SignedOutPage problem={signInProblem} />}</Suspense>
        </ErrorBoundary>
      </main>
      {signedIn && <CommandCentre />}
      {signedIn && <InboxWatcher />}
      {signedIn && <SessionWatcher />}
      <Announcements />
    </QueryClientProvider>
  );
}

function Page(): ReactElement {
  const { path, query } = useAddress();
  if (/^\/(runs|sign-in)?$/.test(path))
    return (
      <RunListPage>
        <ApprovalStrip />
      </RunListPage>
    );
  if (path === "/approvals") return <InboxPage />;
  if (path === "/settings") return <SettingsPage />;
  if (path === "/search") return <SearchPage />;
  if (path === "/agents") return <DirectoryPage />;
  if (path === "/activity") return <ActivityPage />;
  const agentId = agentIdIn(path);
  if (agentId !== undefined) return <AgentPage key={agentId} agentId={agentId} />;
  const runId = runIdIn(path);
  if (runId !== undefined) return <RunPage key={`${runId} ${query.get("projectId")}`} runId={runId} />;
  return <NoSuchPage />;
}

function NoSuchPage(): ReactElement {
  useTitle("No such page");
  return (
    <EmptyState icon={Compass} title="There is no such page" level={1}>
      <Link href="/runs" className="button">
        See all runs
      </Link>
    </EmptyState>
  );
}

function agentIdIn(path: string): string | undefined {
  const encoded = /^\/agents\/([^/]+)$/.exec(path)?.[1];
  try {
    return encoded && decodeURIComponent(encoded);
  } catch {
    return undefined;
  }
}
