import { ArrowDown, ArrowUp } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";
import { formatCount } from "./format";
import { useWidth } from "./use-width";
import "./data-table.css";

export interface DataColumn<Row> {
  readonly name: string;
  readonly cell: (row: Row) => ReactNode;
  /** In pixels. Columns without one share what is left. */
  readonly width?: number;
  /** Aligned at its start. Other columns hold figures. */
  readonly isText?: boolean;
  readonly sorted?: "ascending" | "descending";
  readonly onSort?: () => void;
}

interface DataTableProps<Row> {
  readonly label: string;
  readonly rows: readonly Row[];
  readonly rowKey: (row: Row) => string;
  /** The first names the row. */
  readonly columns: readonly DataColumn<Row>[];
  /** How many rows show until the reader asks for more. */
  readonly firstRows?: number;
  readonly isCurrent?: (row: Row) => boolean;
}

const MORE_ROWS = 100;
const LEAST_SHARED_PX = 110;

/** Where its columns do not fit, each row becomes a few wrapped lines, so that nothing is hidden or scrolls sideways. */
export function DataTable<Row>(props: DataTableProps<Row>): ReactElement {
  const { label, rows, rowKey, columns, firstRows = Number.POSITIVE_INFINITY, isCurrent } = props;
  const [extra, setExtra] = useState(0);
  const shown = firstRows + extra;
  const neededPx = columns.reduce((sum, { width }) => sum + (width ?? LEAST_SHARED_PX), 0);
  const [widthPx, ref] = useWidth();
  const isWrapped = (widthPx || innerWidth) < neededPx;
  return (
    <div ref={ref} className={`data-table ${isWrapped ? "wrapped" : ""}`}>
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ name, width, isText, sorted, onSort }, index) => (
              <th
                key={name}
                scope="col"
                aria-sort={sorted}
                className={alignment(isText, index)}
                style={isWrapped ? undefined : { width }}
              >
                {onSort ? (
                  <button type="button" onClick={onSort}>
                    {name}
                    {sorted === "ascending" && <ArrowUp size={12} aria-hidden />}
                    {sorted === "descending" && <ArrowDown size={12} aria-hidden />}
                  </button>
                ) : (
                  name
                )}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row) => (
            <tr key={rowKey(row)} aria-current={isCurrent?.(row) || undefined}>
              {columns.map(({ name, cell, isText }, index) =>
                index === 0 ? (
                  <th key={name} scope="row" className="text">
                    {cell(row)}
                  </th>
                ) : (
                  <td key={name} data-label={name} className={alignment(isText, index)}>
                    {cell(row)}
                  </td>
                ),
              )}
            </tr>
          ))}
        </tbody>
      </table>
      <ShowMore left={rows.length - shown} onClick={() => setExtra(extra + MORE_ROWS)} />
    </div>
  );
}

export function ShowMore({ left, onClick }: { left: number; onClick: () => void }): ReactElement | null {
  if (left <= 0) return null;
  return (
    <p className="panel-foot">
      <button type="button" className="link-button" onClick={onClick}>
        Show more ({formatCount(left)} left)
      </button>
    </p>
  );
}

function alignment(isText: boolean | undefined, index: number): string | undefined {
  return isText || index === 0 ? "text" : undefined;
}
