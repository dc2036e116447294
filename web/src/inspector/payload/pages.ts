import { readBearer, subscribeToBearer } from "../../api/bearer";
import { apiPath, request, runPath } from "../../api/client";
import type { PayloadContent, PayloadKind, PayloadResponse } from "../../api/schema.gen";
import { record } from "../../diagnostics/metrics";
import { ByteCache } from "./byte-cache";

export interface PayloadAddress {
  readonly runId: string;
  readonly spanId: string;
  readonly kind: PayloadKind;
  readonly contentVersion: number;
  readonly redactionVersion: number;
}

const CACHE_BYTES = 32 * 1024 * 1024;
/** The most pages fetched unasked to get past a folded history to the messages that are new. */
const MOST_FOLDED_PAGES = 32;

const cache = new ByteCache<PayloadResponse>(CACHE_BYTES);
let cachedFor = readBearer();
subscribeToBearer(() => {
  if (readBearer() !== cachedFor) cache.clear();
  cachedFor = readBearer();
});

export function payloadPath({ runId, spanId }: PayloadAddress): string {
  return runPath(runId, `/spans/${encodeURIComponent(spanId)}/payload`);
}

/** At least `count` pages, if there are as many. */
export async function loadPages(
  address: PayloadAddress,
  count: number,
  signal: AbortSignal,
): Promise<PayloadResponse[]> {
  const pages = [await loadPage(address, undefined, signal)];
  for (let cursor = pages[0]?.nextCursor; cursor; cursor = pages.at(-1)?.nextCursor) {
    const { format, content } = joinPages(pages);
    const allFolded = format === "messages" && content.length <= (pages[0]?.unchangedMessages ?? 0);
    if (pages.length >= count && !(allFolded && pages.length < MOST_FOLDED_PAGES)) break;
    pages.push(await loadPage(address, cursor, signal));
  }
  return pages;
}

export function joinPages(pages: readonly PayloadContent[]): PayloadContent {
  const format = pages[0]?.format ?? "text";
  const contents = pages.map((page) => page.content);
  return {
    format,
    content: format === "json" || format === "text" ? contents.join("") : contents.flat(),
  } as PayloadContent;
}

async function loadPage(
  address: PayloadAddress,
  cursor: string | undefined,
  signal: AbortSignal,
): Promise<PayloadResponse> {
  const query = { kind: address.kind, cursor };
  // The request's address names the project, run, span, kind and page.
  const key = `${apiPath(payloadPath(address), query)} ${address.contentVersion} ${address.redactionVersion}`;
  const cached = cache.get(key);
  if (cached) return cached;
  record("payload_requests", 1);
  try {
    const text = await (await request(payloadPath(address), { query, signal })).text();
    const page: PayloadResponse = JSON.parse(text);
    // Strings take up to two bytes a character in memory.
    cache.set(key, page, text.length * 2);
    record("payload_cache_bytes", cache.bytes);
    if (page.truncated && cursor === undefined) record("payload_truncations", 1);
    return page;
  } catch (error) {
    if (!signal.aborted) record("payload_errors", 1);
    throw error;
  }
}
