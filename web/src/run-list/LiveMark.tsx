import { WifiOff } from "lucide-react";
import type { ReactElement } from "react";
import { reconnectChanges, useChanges } from "../api/changes";

/** Claims to be live only while new runs really would appear. */
export function LiveMark({ isStale = false }: { isStale?: boolean }): ReactElement {
  const { connection } = useChanges();
  return (
    <span className="status" role="status">
      {connection === "reconnecting" ? (
        <>
          <WifiOff size={13} aria-hidden />
          Reconnecting
          <button type="button" className="link-button" onClick={reconnectChanges}>
            Retry now
          </button>
        </>
      ) : isStale ? (
        "Not up to date"
      ) : connection === "live" ? (
        <>
          <span className="live-dot" />
          Live
        </>
      ) : (
        "Connecting"
      )}
    </span>
  );
}
