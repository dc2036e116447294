import { useQuery } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { type ReactElement, useEffect } from "react";
import { chosenProject } from "../api/chosen-project";
import { getJson } from "../api/client";
import { useSession } from "../api/queries";
import type { AgentRun, RunPage } from "../api/schema.gen";
import { Link, navigate, runHref, useAddress } from "../app/router";
import { EmptyState } from "../ui/EmptyState";
import { formatTime, visibleText } from "../ui/format";
import { LoadFailure } from "../ui/Notice";
import { projectInLink } from "../ui/project-query";
import { SkeletonLines } from "../ui/Skeleton";

const MOST_READ = 100;
const MOST_OFFERED = 8;

/** Goes to the one run whose id starts with `prefix`, or says why there is not one. */
export function RunsByPrefix({ prefix }: { prefix: string }): ReactElement {
  const { query } = useAddress();
  const projectId = query.get("projectId") ?? chosenProject();
  const projects = useSession()?.projects;
  const { data, error, refetch } = useQuery({
    queryKey: ["runs-by-prefix", prefix, projectId],
    queryFn: ({ signal }) =>
      getJson<RunPage>("/agent-runs", { query: { q: prefix, projectId, limit: MOST_READ }, signal }),
    gcTime: 0,
  });
  // The filter also matches names, prompts and the middle of an id.
  const runs = data?.items.filter((run) => run.id.startsWith(prefix)) ?? [];
  const isAll = data?.nextCursor === null;
  const hrefOf = (run: AgentRun): string =>
    runHref(run.id, { ...Object.fromEntries(query), projectId: projectInLink(run.projectId, projects) });
  const onlyHref = isAll && runs.length === 1 ? hrefOf(runs[0]) : undefined;
  useEffect(() => {
    if (onlyHref !== undefined) navigate(onlyHref, { replace: true });
  }, [onlyHref]);
  if (error) return <LoadFailure what="The run" error={error} onRetry={refetch} />;
  if (data === undefined || onlyHref !== undefined) return <SkeletonLines label="Looking for the run" />;
  const isUnknown = isAll && runs.length === 0;
  return (
    <EmptyState icon={SearchX} title={isUnknown ? "There is no such run" : "Which run?"} level={1}>
      <p role="alert">
        {isUnknown
          ? `No run${projectId ? ` of the project ${visibleText(projectId)}` : ""} has an id that starts with ${prefix}.`
          : `More than one run matches ${prefix}. Give more of the id.`}
      </p>
      {runs.slice(0, MOST_OFFERED).map((run) => (
        <Link key={`${run.projectId}/${run.id}`} href={hrefOf(run)}>
          {visibleText(run.workflowName)}, started {formatTime(run.startedAt)}
        </Link>
      ))}
      <Link href="/runs" className="button">
        See all runs
      </Link>
    </EmptyState>
  );
}
