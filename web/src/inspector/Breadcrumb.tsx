import { ChevronRight } from "lucide-react";
import { Fragment, type ReactElement } from "react";
import type { SpanDetail } from "../api/schema.gen";
import { formatDuration } from "../ui/format";
import { KIND_LABELS } from "../ui/KindIcon";
import { StateMark } from "../ui/SpanState";
import { SpanDuration, type SpanProgress } from "./SpanDuration";
import { ExactText } from "./text/ExactText";

const NEAREST_ANCESTORS = 3;

interface BreadcrumbProps extends SpanProgress {
  readonly detail: SpanDetail;
  readonly onSelect: (id: string) => void;
}

export function Breadcrumb({ detail, state, lastWorkAtMs, onSelect }: BreadcrumbProps): ReactElement {
  const { span, ancestors, firstTokenMs } = detail;
  const isCall = span.kind === "model" || span.kind === "tool";
  return (
    <nav aria-label="Ancestors" className="inspector-crumbs">
      {ancestors.length > NEAREST_ANCESTORS && <span>…</span>}
      {ancestors.slice(-NEAREST_ANCESTORS).map(({ id, label }) => (
        <Fragment key={id}>
          <button type="button" className="truncate" onClick={() => onSelect(id)}>
            <ExactText text={label || id} />
          </button>
          <ChevronRight size={12} aria-hidden />
        </Fragment>
      ))}
      <span>
        {span.kind === "custom" ? "Span" : (KIND_LABELS[span.kind] ?? "Span")}
        {isCall && " call"}, <SpanDuration {...{ span, state, lastWorkAtMs }} />
        {firstTokenMs != null && `, first token after ${formatDuration(firstTokenMs)}`}
      </span>
      {state && <StateMark state={state} />}
    </nav>
  );
}
