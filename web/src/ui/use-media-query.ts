import { useMemo, useSyncExternalStore } from "react";

/** The width at which the style sheets switch to the phone layout. */
export const PHONE = "(max-width: 760px)";

export function useMediaQuery(query: string): boolean {
  const [subscribe, matches] = useMemo(() => {
    const media = matchMedia(query);
    const listen = (listener: () => void): (() => void) => {
      media.addEventListener("change", listener);
      return () => media.removeEventListener("change", listener);
    };
    return [listen, () => media.matches];
  }, [query]);
  return useSyncExternalStore(subscribe, matches);
}
