import type { ReactElement } from "react";
import { request, runPath } from "../../api/client";
import type { Span } from "../../api/schema.gen";
import { CopyButton } from "../../ui/CopyButton";
import { LoadFailure } from "../../ui/Notice";
import { SkeletonLines } from "../../ui/Skeleton";
import { useLiveQuery } from "../../ui/use-live-query";
import { PanelSection } from "../PanelSection";
import { DownloadButton } from "../payload/DownloadButton";
import { ValueView } from "../ValueView";

export function RawTab({ span, redactionVersion }: { span: Span; redactionVersion: number }): ReactElement {
  const path = runPath(span.runId, `/spans/${span.id}/raw`);
  const { data, error, refetch } = useLiveQuery({
    queryKey: ["raw", path, redactionVersion],
    version: span.revision,
    intervalMs: 1000,
    load: async (signal) => (await request(path, { signal })).text(),
  });
  const tools = data !== undefined && (
    <>
      <CopyButton label="Copy source records" text={data} />
      <DownloadButton path={path} fileName={`${span.id}-raw`} label="Download source records" iconOnly />
    </>
  );
  return (
    <PanelSection title="Source records" note="OTLP JSON, redacted" tools={tools}>
      {error && <LoadFailure what="The source records" error={error} onRetry={refetch} />}
      {data !== undefined && <ValueView text={data} label="Source records" />}
      {data === undefined && !error && <SkeletonLines label="Loading the source records" />}
    </PanelSection>
  );
}
