import { Clock } from "lucide-react";
import type { ReactElement } from "react";
import { useNow } from "../ui/clock";
import { formatDuration } from "../ui/format";

/** Only the server may say that a request has expired, so the count ends on "Expiring". */
export function Expiry({ at }: { at: string }): ReactElement {
  const seconds = Math.ceil((Date.parse(at) - useNow()) / 1000);
  const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  return (
    <span className="approval-expiry figure">
      <Clock size={13} aria-hidden />
      {seconds <= 0 ? (
        "Expiring"
      ) : (
        <span>
          Expires in <b>{seconds < 3600 ? clock : formatDuration(seconds * 1000)}</b>
        </span>
      )}
    </span>
  );
}
