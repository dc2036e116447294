import { type ReactElement, useEffect, useRef } from "react";
import { useChanges } from "../api/changes";
import { getJson } from "../api/client";
import type { AgentRun, RunPage } from "../api/schema.gen";
import { relatedRunHref } from "../control/RunProgress";
import { useStore } from "../ui/store";
import { useLiveQuery } from "../ui/use-live-query";
import { notify, notifyChoice } from "./notify";
import { sessionNews } from "./session-news";

const MOST_WATCHED = 200;

/** Tells a user who opted in that a coding agent has finished, or needs them. */
export function SessionWatcher(): ReactElement | null {
  return useStore(notifyChoice) === "on" ? <Watching /> : null;
}

function Watching(): null {
  const { data } = useLiveQuery({
    queryKey: ["running-sessions"],
    version: useChanges().backgroundRunsVersion,
    intervalMs: 1500,
    load: (signal) =>
      getJson<RunPage>("/agent-runs", { query: { status: "running,waiting", limit: MOST_WATCHED }, signal }),
  });
  const before = useRef<readonly AgentRun[]>(undefined);
  useEffect(() => {
    if (data === undefined) return;
    for (const { run, text } of before.current ? sessionNews(before.current, data) : [])
      notify(text, { tag: `${run.id}/${run.session?.prompts}/${text}`, href: relatedRunHref(run, run.id) });
    before.current = data.items;
  }, [data]);
  return null;
}
