import { useEffect, useState } from "react";

const PAUSE_MS = 150;

/** Follows typed text once the typing pauses. Clearing it passes at once. */
export function useSettledText(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), text === "" ? 0 : PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
