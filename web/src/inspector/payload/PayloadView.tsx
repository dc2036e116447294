import { CircleSlash, Scissors } from "lucide-react";
import { type ReactElement, useMemo } from "react";
import { ApiError } from "../../api/client";
import type { PayloadContent } from "../../api/schema.gen";
import { Button } from "../../ui/Button";
import { CopyButton } from "../../ui/CopyButton";
import { formatBytes, formatCount, plural } from "../../ui/format";
import { LoadFailure, Notice } from "../../ui/Notice";
import { SkeletonLines } from "../../ui/Skeleton";
import { Chat } from "../chat/Chat";
import { messageText } from "../chat/message-text";
import { readableText } from "../json/print";
import { PanelSection } from "../PanelSection";
import { StoredImage } from "../StoredImage";
import { MarkdownToggle } from "../text/MarkdownToggle";
import { ValueView } from "../ValueView";
import { DocumentList } from "./DocumentList";
import { DownloadButton } from "./DownloadButton";
import { NotPermitted } from "./NotPermitted";
import { joinPages, type PayloadAddress, payloadPath } from "./pages";
import { usePayload } from "./use-payload";

interface PayloadViewProps {
  readonly address: PayloadAddress;
  readonly title: string;
  /** Text in it was written for people, not printed by a program. */
  readonly prose: boolean;
  readonly onSelect: (spanId: string) => void;
}

export function PayloadView({ address, title, prose, onSelect }: PayloadViewProps): ReactElement {
  const { kind } = address;
  const { pages, isLoading, error, loadMore, retry } = usePayload(address);
  const payload = useMemo(() => joinPages(pages), [pages]);
  const problem = error !== undefined && <Problem kind={kind} error={error} onRetry={retry} />;
  const first = pages[0];
  if (first === undefined) {
    return (
      <PanelSection title={title}>{problem || <SkeletonLines label={`Loading the ${kind}`} lines={3} />}</PanelSection>
    );
  }

  const hasMore = Boolean(pages.at(-1)?.nextCursor);
  const download = { path: `${payloadPath(address)}/download`, query: { kind }, fileName: `${address.spanId}-${kind}` };
  const tools = (
    <>
      {(payload.format === "messages" || payload.format === "documents" || (prose && payload.format === "text")) && (
        <MarkdownToggle />
      )}
      <CopyButton
        label={hasMore ? `Copy the loaded part of the ${kind}` : `Copy ${kind}`}
        text={() => asText(payload)}
      />
      <DownloadButton {...download} label={`Download ${kind}`} iconOnly />
    </>
  );
  const note = first.messageCount == null ? formatBytes(first.byteSize) : plural(first.messageCount, "message");
  return (
    <PanelSection title={title} note={note} tools={tools}>
      {payload.format === "messages" ? (
        <Chat
          messages={payload.content}
          unchanged={first.unchangedMessages ?? 0}
          numbered={kind === "input"}
          onSelect={onSelect}
        />
      ) : payload.format === "documents" ? (
        <DocumentList documents={payload.content} />
      ) : (
        <ValueView text={payload.content} label={title} isPrefix={hasMore} prose={prose} />
      )}
      {pages
        .flatMap((page) => page.images)
        .map((dataUrl, index) => (
          <StoredImage key={index} dataUrl={dataUrl} />
        ))}
      {problem}
      {(hasMore || pages.at(-1)?.truncated) && (
        <Notice
          icon={Scissors}
          actions={
            <>
              {hasMore && <Button onClick={loadMore}>{isLoading ? "Loading…" : "Load more"}</Button>}
              <DownloadButton {...download} label="Download all" />
            </>
          }
        >
          Truncated: {hasMore ? `only the first ${loadedAmount(payload)}` : "only a part"} of{" "}
          {formatBytes(first.byteSize)} loaded.
        </Notice>
      )}
    </PanelSection>
  );
}

function Problem({ kind, error, onRetry }: { kind: string; error: unknown; onRetry: () => void }): ReactElement {
  if (error instanceof ApiError && error.status === 403) return <NotPermitted />;
  if (error instanceof ApiError && error.code === "NO_PAYLOAD") {
    return <Notice icon={CircleSlash}>No {kind} was sent.</Notice>;
  }
  return <LoadFailure what={`The ${kind}`} error={error} onRetry={onRetry} />;
}

function loadedAmount({ format, content }: PayloadContent): string {
  return typeof content === "string"
    ? formatBytes(new Blob([content]).size)
    : `${formatCount(content.length)} ${format}`;
}

function asText(payload: PayloadContent): string {
  switch (payload.format) {
    case "messages":
      return payload.content.map((message) => `${message.role}: ${messageText(message)}`).join("\n\n");
    case "documents":
      return payload.content.map((document) => document.text).join("\n\n");
    case "json":
      return readableText(payload.content);
    case "text":
      return payload.content;
  }
}
