import type { ReactElement, ReactNode } from "react";

interface PanelSectionProps {
  readonly title: string;
  readonly note?: string;
  readonly tools?: ReactNode;
  readonly children: ReactNode;
}

export function PanelSection({ title, note, tools, children }: PanelSectionProps): ReactElement {
  return (
    <section className="panel-section">
      <div className="panel-section-head">
        <h3>{title}</h3>
        {note && <span className="figure">{note}</span>}
        <span className="panel-section-rule" />
        {tools}
      </div>
      {children}
    </section>
  );
}
