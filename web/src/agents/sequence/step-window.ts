import type { Step, StepPage } from "../../api/schema.gen";

export interface LoadedSteps<Item = Step> {
  readonly items: readonly Item[];
  readonly hasMore: boolean;
}

/**
 * Lays a fresh page over the steps after `cursor`. So a long list is kept current only where it is being read, and a
 * refresh costs one request however far the reader has scrolled.
 */
export function withPage<Item extends Pick<Step, "key">>(
  loaded: LoadedSteps<Item> | undefined,
  cursor: string | undefined,
  page: Pick<StepPage, "nextCursor"> & { items: readonly Item[] },
): LoadedSteps<Item> {
  const old = loaded?.items ?? [];
  const from = cursor === undefined ? 0 : old.findIndex((step) => step.key === cursor) + 1;
  if (loaded !== undefined && cursor !== undefined && from === 0) return loaded;
  const lastKey = page.items.at(-1)?.key;
  // Old steps follow only where the page reaches them. Otherwise there might be a gap before them.
  const reached = page.nextCursor === null ? -1 : old.findIndex((step) => step.key === lastKey);
  const tail = reached < from ? [] : old.slice(reached + 1);
  return {
    items: [...old.slice(0, from), ...page.items, ...tail],
    hasMore: tail.length > 0 ? (loaded?.hasMore ?? false) : page.nextCursor !== null,
  };
}
