import {
  ChevronLeft,
  ChevronRight,
  CircleX,
  DatabaseZap,
  Hand,
  Info,
  type LucideIcon,
  Repeat2,
  RotateCw,
  Timer,
  TrendingUp,
} from "lucide-react";
import { type ReactElement, useState } from "react";
import type { Finding, FindingKind } from "../api/schema.gen";
import { useAddress } from "../app/router";
import { ExactText } from "../inspector/text/ExactText";
import { IconButton } from "../ui/Button";
import { visibleText } from "../ui/format";
import { Skeleton } from "../ui/Skeleton";
import { useInsights } from "./use-insights";
import "./findings.css";

const ICONS: Readonly<Record<FindingKind, LucideIcon>> = {
  firstFailure: CircleX,
  criticalPath: Timer,
  waitingForPeople: Hand,
  repeatedCall: Repeat2,
  retryStorm: RotateCw,
  contextGrowth: TrendingUp,
  cacheMiss: DatabaseZap,
};

interface FindingsBarProps {
  readonly runId: string;
  readonly sequence: number;
  readonly onSelect: (spanId: string) => void;
}

/** One line of fixed height in every state, so that the tree under it never moves. */
export function FindingsBar({ runId, sequence, onSelect }: FindingsBarProps): ReactElement {
  const { data, error, refetch } = useInsights(runId, sequence);
  const selectedId = useAddress().query.get("span") ?? "";
  const [openedKey, setOpenedKey] = useState<string>();
  return (
    <section className="findings" aria-label="Findings">
      {data?.findings.map((finding) => {
        const key = `${finding.kind} ${finding.spanIds[0]}`;
        const position = key === openedKey ? finding.spanIds.indexOf(selectedId) : -1;
        const open = (at: number): void => {
          const spanId = finding.spanIds.at(at % finding.spanIds.length);
          setOpenedKey(key);
          if (spanId !== undefined) onSelect(spanId);
        };
        return <Chip key={key} finding={finding} position={position} onOpen={open} />;
      })}
      {data?.findings.length === 0 && <span className="quiet">No findings</span>}
      {!data && !error && <Skeleton width={260} height={24} />}
      {error && (
        <button type="button" className="link-button" onClick={() => refetch()}>
          Findings could not be loaded. Try again
        </button>
      )}
    </section>
  );
}

interface ChipProps {
  readonly finding: Finding;
  /** Which of its spans is open, or -1. */
  readonly position: number;
  readonly onOpen: (position: number) => void;
}

function Chip({ finding: { kind, severity, title, detail, spanIds }, position, onOpen }: ChipProps): ReactElement {
  const Icon = ICONS[kind] ?? Info;
  const hue = kind === "firstFailure" ? "failure-mark" : `finding-${kind === "waitingForPeople" ? "people" : severity}`;
  return (
    <div className={position === -1 ? "finding" : "finding opened"}>
      <button type="button" className="finding-text" title={visibleText(detail)} onClick={() => onOpen(0)}>
        <Icon size={13} className={hue} aria-hidden />
        <b>{title}</b>{" "}
        <span className="quiet truncate">
          <ExactText text={detail} />
        </span>
      </button>
      {position !== -1 && spanIds.length > 1 && (
        <>
          <IconButton
            className="small"
            icon={ChevronLeft}
            label="Previous span of this finding"
            onClick={() => onOpen(position - 1)}
          />
          <span className="figure" role="status">
            {position + 1} of {spanIds.length}
          </span>
          <IconButton
            className="small"
            icon={ChevronRight}
            label="Next span of this finding"
            onClick={() => onOpen(position + 1)}
          />
        </>
      )}
    </div>
  );
}
