import { useEffect, useRef, useState } from "react";

/** Follows `value` at most once in `intervalMs`. The first change passes at once, and the last is never lost. */
export function useThrottled<Value>(value: Value, intervalMs: number): Value {
  const [passed, setPassed] = useState(value);
  const passedAtMs = useRef(Number.NEGATIVE_INFINITY);
  useEffect(() => {
    if (Object.is(value, passed)) return;
    const pass = (): void => {
      passedAtMs.current = performance.now();
      setPassed(value);
    };
    const waitMs = passedAtMs.current + intervalMs - performance.now();
    if (waitMs <= 0) return pass();
    const timer = setTimeout(pass, waitMs);
    return () => clearTimeout(timer);
  }, [value, passed, intervalMs]);
  return passed;
}
