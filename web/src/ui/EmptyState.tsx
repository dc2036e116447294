import type { LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

interface EmptyStateProps {
  readonly icon: LucideIcon;
  readonly title: string;
  /** 1 where this is the whole page. */
  readonly level?: 1 | 2;
  readonly children?: ReactNode;
}

export function EmptyState({ icon: Icon, title, level = 2, children }: EmptyStateProps): ReactElement {
  const Heading = level === 1 ? "h1" : "h2";
  return (
    <div className="empty-state">
      <Icon size={24} strokeWidth={1.5} aria-hidden />
      <Heading>{title}</Heading>
      {children}
    </div>
  );
}
