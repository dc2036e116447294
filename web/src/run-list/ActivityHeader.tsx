import { Table2 } from "lucide-react";
import { type ReactElement, useState } from "react";
import { chosenProject } from "../api/chosen-project";
import { getJson } from "../api/client";
import type { RunActivity } from "../api/schema.gen";
import { ImportButton } from "../import/ImportButton";
import { IconButton } from "../ui/Button";
import { formatCount } from "../ui/format";
import { LoadFailure } from "../ui/Notice";
import { Skeleton } from "../ui/Skeleton";
import { useLiveQuery } from "../ui/use-live-query";
import { ActivityTable } from "./ActivityTable";
import { sumBuckets, timedBuckets } from "./activity";
import { ConnectButton } from "./ConnectButton";
import { ValueFilter } from "./FilterBar";
import { isNarrowed, type RunFilters } from "./filters";
import { Histogram } from "./Histogram";
import { LiveMark } from "./LiveMark";
import { TimeMenu } from "./TimeMenu";
import { filterQuery } from "./time-window";

interface ActivityHeaderProps {
  readonly filters: RunFilters;
  readonly projects: readonly string[];
  readonly version: number;
  /** The list could not be refreshed, whatever the connection says. */
  readonly isStale: boolean;
}

export function ActivityHeader({ filters, projects, version, isStale }: ActivityHeaderProps): ReactElement {
  const [showsTable, setShowsTable] = useState(false);
  const { data, error, refetch } = useLiveQuery({
    queryKey: ["run-activity", filters],
    version,
    intervalMs: 500,
    keepPrevious: true,
    load: (signal) => getJson<RunActivity>("/run-activity", { query: filterQuery(filters), signal }),
  });
  const buckets = data && timedBuckets(data);
  return (
    <>
      <div className="run-list-title">
        <h1>Runs</h1>
        {data && (
          <span className="quiet figure">
            {formatCount(data.total)} {isNarrowed(filters) ? "matching" : "in all"}
          </span>
        )}
        <LiveMark isStale={isStale} />
        <div className="run-list-tools">
          {buckets &&
            Object.entries(sumBuckets(buckets)).map(([part, count]) => (
              <span key={part} className="run-legend figure">
                <span className={`runs-${part}`} />
                {formatCount(count)} {part}
              </span>
            ))}
          <IconButton
            icon={Table2}
            label="Show activity as a table"
            disabled={!data}
            onClick={() => setShowsTable(true)}
          />
          {((projects.length > 1 && chosenProject() === null) || filters.projectId) && (
            <ValueFilter label="Project" name="projectId" values={projects} filters={filters} />
          )}
          <TimeMenu filters={filters} />
          <ConnectButton />
          <ImportButton />
        </div>
      </div>
      <div className="run-activity">
        {error && !(isStale && buckets) ? (
          <LoadFailure what="The activity chart" error={error} onRetry={refetch} />
        ) : buckets ? (
          <Histogram buckets={buckets} />
        ) : (
          <Skeleton width="100%" height={66} />
        )}
      </div>
      {showsTable && buckets && <ActivityTable buckets={buckets} onClose={() => setShowsTable(false)} />}
    </>
  );
}
