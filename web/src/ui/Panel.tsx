import { type ReactElement, type ReactNode, useId } from "react";
import "./panel.css";

interface PanelProps {
  readonly title: string;
  /** A few quiet words after the title. */
  readonly note?: ReactNode;
  readonly tools?: ReactNode;
  readonly children: ReactNode;
}

export function Panel({ title, note, tools, children }: PanelProps): ReactElement {
  const id = useId();
  return (
    <section className="panel" aria-labelledby={id}>
      <div className="panel-head">
        <h2 id={id}>{title}</h2>
        {note && <p className="quiet">{note}</p>}
        {tools && <div className="panel-tools">{tools}</div>}
      </div>
      {children}
    </section>
  );
}
