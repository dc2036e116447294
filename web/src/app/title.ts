import { useEffect } from "react";

let pageTitle = "";
let count = 0;

/** Titles end up in the browser's history, so they must hold no prompt or payload. */
export function useTitle(title: string): void {
  useEffect(() => {
    pageTitle = `${title} · `;
    writeTitle();
  }, [title]);
}

/** The number of pending approvals, which leads every page's title. */
export function setTitleCount(pending: number): void {
  count = pending;
  writeTitle();
}

function writeTitle(): void {
  document.title = `${count > 0 ? `(${count}) ` : ""}${pageTitle}Runtower`;
}
