import type { UseQueryResult } from "@tanstack/react-query";
import { Hourglass } from "lucide-react";
import type { ReactElement } from "react";
import { ApiError } from "../api/client";
import { LoadFailure, Notice } from "../ui/Notice";
import { SkeletonLines } from "../ui/Skeleton";

/** Why an answer is missing or stale; nothing while it is current. `what` starts a sentence. */
export function Trouble({ what, result }: { what: string; result: UseQueryResult<unknown> }): ReactElement | null {
  const { data, error, refetch } = result;
  if (error instanceof ApiError && error.status === 503)
    return (
      <Notice icon={Hourglass} role="alert">
        {error.message} This page keeps trying.
      </Notice>
    );
  if (error) return <LoadFailure what={what} error={error} onRetry={refetch} />;
  return data === undefined ? <SkeletonLines label={`Loading ${what.toLowerCase()}`} lines={4} /> : null;
}
