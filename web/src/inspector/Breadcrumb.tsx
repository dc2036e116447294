import { ChevronRight } from "lucide-react";
import { Fragment, type ReactElement } from "react";
import type { SpanDetail } from "../api/schema.gen";
import { formatDuration } from "../ui/format";
import { KIND_LABELS } from "../ui/KindIcon";
import { Status } from "../ui/Status";
import { SpanDuration } from "./SpanDuration";
import { ExactText } from "./text/ExactText";

const NEAREST_ANCESTORS = 3;

export function Breadcrumb({ detail, onSelect }: { detail: SpanDetail; onSelect: (id: string) => void }): ReactElement {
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
        {isCall && " call"}, <SpanDuration span={span} />
        {firstTokenMs != null && `, first token after ${formatDuration(firstTokenMs)}`}
      </span>
      {span.status !== "completed" && <Status status={span.status} />}
    </nav>
  );
}
