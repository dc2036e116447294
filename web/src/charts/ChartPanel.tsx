import { type ReactElement, type ReactNode, useState } from "react";
import { Choice } from "../ui/Choice";
import { Panel } from "../ui/Panel";
import "./charts.css";

interface ChartPanelProps {
  readonly title: string;
  readonly note?: ReactNode;
  /** Shown with the chart only. */
  readonly tools?: ReactNode;
  /** The same figures as the chart. */
  readonly table: ReactNode;
  /** Takes the place of both forms. */
  readonly empty?: ReactNode;
  readonly children: ReactNode;
}

export function ChartPanel({ title, note, tools, table, empty, children }: ChartPanelProps): ReactElement {
  const [form, setForm] = useState<"chart" | "table">("chart");
  if (empty) return <Panel title={title}>{empty}</Panel>;
  const controls = (
    <>
      {form === "chart" && tools}
      <Choice label={`Form of ${title}`} options={{ chart: "Chart", table: "Table" }} value={form} onChange={setForm} />
    </>
  );
  return (
    <Panel title={title} note={note} tools={controls}>
      {form === "chart" ? children : table}
    </Panel>
  );
}
