import { useEffect } from "react";

/** Titles end up in the browser's history, so they must hold no prompt or payload. */
export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Runtower`;
  }, [title]);
}
