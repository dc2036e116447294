import type { ReactElement } from "react";
import { Dialog } from "../ui/Dialog";
import { formatCount, formatTime } from "../ui/format";
import type { TimedBucket } from "./activity";
import { filterByTime } from "./TimeMenu";
import "../ui/figure-table.css";

/** The histogram as a table, newest first. */
export function ActivityTable(props: { buckets: readonly TimedBucket[]; onClose: () => void }): ReactElement {
  const { buckets, onClose } = props;
  const choose = ({ fromMs, toMs }: TimedBucket): void => {
    filterByTime(fromMs, toMs);
    onClose();
  };
  return (
    <Dialog label="Runs by start time" onClose={onClose}>
      <table className="figure-table">
        <thead>
          <tr>
            {["Started", "Failed", "Waiting", "Others"].map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {buckets
            .filter((bucket) => bucket.total > 0)
            .reverse()
            .map((bucket) => (
              <tr key={bucket.fromMs}>
                <th scope="row">
                  <button type="button" className="link-button" onClick={() => choose(bucket)}>
                    {formatTime(bucket.fromMs)} to {formatTime(bucket.toMs)}
                  </button>
                </th>
                <td>{formatCount(bucket.failed)}</td>
                <td>{formatCount(bucket.waiting)}</td>
                <td>{formatCount(bucket.others)}</td>
              </tr>
            ))}
        </tbody>
      </table>
    </Dialog>
  );
}
