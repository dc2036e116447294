import { useEffect, useState } from "react";
import type { PayloadResponse } from "../../api/schema.gen";
import { loadPages, type PayloadAddress } from "./pages";

interface PayloadState {
  readonly pages: readonly PayloadResponse[];
  readonly isLoading: boolean;
  readonly error?: unknown;
}

/** Pages stay while more, or a newer content version, load. Remount the caller for any other change of address. */
export function usePayload(address: PayloadAddress): PayloadState & { loadMore: () => void; retry: () => void } {
  const { runId, spanId, kind, contentVersion, redactionVersion } = address;
  // An object, so that asking for the same count again is a new attempt.
  const [wanted, setWanted] = useState({ count: 1 });
  const [state, setState] = useState<PayloadState>({ pages: [], isLoading: true });
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    setState((last) => (last.isLoading ? last : { pages: last.pages, isLoading: true }));
    loadPages({ runId, spanId, kind, contentVersion, redactionVersion }, wanted.count, signal).then(
      (pages) => signal.aborted || setState({ pages, isLoading: false }),
      (error: unknown) => signal.aborted || setState(({ pages }) => ({ pages, isLoading: false, error })),
    );
    return () => controller.abort();
  }, [runId, spanId, kind, contentVersion, redactionVersion, wanted]);
  return {
    ...state,
    loadMore: () => setWanted({ count: state.pages.length + 1 }),
    retry: () => setWanted({ ...wanted }),
  };
}
