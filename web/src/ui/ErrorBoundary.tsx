import { TriangleAlert } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Button } from "./Button";
import { EmptyState } from "./EmptyState";

/** Keeps a fault in one panel, or code that could not be fetched, from blanking the rest of the page. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override render(): ReactNode {
    if (!this.state.failed) return this.props.children;
    return (
      <EmptyState icon={TriangleAlert} title="This view could not be shown">
        <p>The server may have stopped or been upgraded since this page was opened.</p>
        <Button onClick={() => location.reload()}>Reload the page</Button>
      </EmptyState>
    );
  }
}
