import { ArrowDown } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";
import type { SpanKind } from "../api/schema.gen";
import { ExactText } from "../inspector/text/ExactText";
import { Button } from "../ui/Button";
import { formatCount } from "../ui/format";
import { KIND_LABELS, KindIcon } from "../ui/KindIcon";
import "../ui/figure-table.css";

export interface Column<Row> {
  readonly name: string;
  /** `null` if it was not reported. */
  readonly value: (row: Row) => number | null;
  readonly draw: (row: Row) => ReactNode;
}

interface FigureTableProps<Row> {
  readonly title: string;
  readonly kind: SpanKind;
  readonly rows: readonly Row[];
  readonly columns: readonly Column<Row>[];
  /** The name of the column to sort by at first. */
  readonly sortedBy: string;
  readonly onOpen?: (row: Row) => void;
}

const ROWS_PER_STEP = 50;

/** Largest first, with a bar under each name for the figure that the table is sorted by. */
export function FigureTable<Row extends { name: string }>(props: FigureTableProps<Row>): ReactElement | null {
  const { title, kind, rows, columns, onOpen } = props;
  const [sortedBy, setSortedBy] = useState(props.sortedBy);
  const [shown, setShown] = useState(ROWS_PER_STEP);
  const size = (row: Row): number => columns.find((column) => column.name === sortedBy)?.value(row) ?? -1;
  const sorted = rows.toSorted((first, second) => size(second) - size(first));
  if (sorted[0] === undefined) return null;
  const largest = size(sorted[0]);
  return (
    <section className={`kind-${kind}`}>
      <h2>{title}</h2>
      <div className="breakdown-table">
        <table className="figure-table" aria-label={title}>
          <thead>
            <tr>
              <th scope="col">{KIND_LABELS[kind]}</th>
              {columns.map(({ name }) => (
                <th key={name} scope="col" aria-sort={name === sortedBy ? "descending" : undefined}>
                  <button type="button" onClick={() => setSortedBy(name)}>
                    {name === sortedBy && <ArrowDown size={12} aria-hidden />}
                    {name}
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {sorted.slice(0, shown).map((row) => (
              <tr key={row.name}>
                <th scope="row">
                  <div className="breakdown-name">
                    <KindIcon kind={kind} />
                    {onOpen ? (
                      <button type="button" title="Go to span" onClick={() => onOpen(row)}>
                        <ExactText text={row.name} />
                      </button>
                    ) : (
                      <span>
                        <ExactText text={row.name} />
                      </span>
                    )}
                  </div>
                  {size(row) > 0 && (
                    <div className="breakdown-bar" style={{ width: `${(100 * size(row)) / largest}%` }} />
                  )}
                </th>
                {columns.map(({ name, draw }) => (
                  <td key={name}>{draw(row)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {shown < rows.length && (
        <Button onClick={() => setShown(shown + ROWS_PER_STEP)}>
          Show more ({formatCount(rows.length - shown)} left)
        </Button>
      )}
    </section>
  );
}
