import type { Command } from "../commands/registry";
import type { RunFeed } from "../run/feed";
import type { TraceView } from "../run/trace-view";
import type { RowWindow } from "../trace/row-window";
import { traceCommands } from "../trace/trace-commands";
import { copyText } from "../ui/CopyButton";
import { focusInspector } from "./InspectorPane";

export type RunViewName = "tree" | "conversation" | "graph" | "breakdown";

interface RunControls {
  readonly feed: RunFeed;
  readonly view: TraceView;
  readonly rowWindow: RowWindow;
  readonly showView: (name: RunViewName) => void;
  readonly focusSearch: () => void;
}

export function runCommands({ feed, view, rowWindow, showView, focusSearch }: RunControls): Command[] {
  const inspectAndFocus = (): void => {
    view.inspect(view.active);
    focusInspector();
  };
  const onSpans: Omit<Command, "group">[] = [
    { title: "Jump to the next error", keys: ["e"], run: () => view.jumpToFailure(1) },
    { title: "Jump to the previous error", keys: ["E"], run: () => view.jumpToFailure(-1) },
    { title: "Go to the inspector", keys: ["i"], run: inspectAndFocus },
    { title: "Close the inspector", keys: ["Escape"], run: () => view.change({ inspecting: false }) },
  ];
  const onTree = [
    ...onSpans.map((command): Command => ({ ...command, group: "Run", scope: "trace" })),
    ...traceCommands(view, rowWindow),
  ];
  const onRun: Omit<Command, "group">[] = [
    { title: "Search spans", keys: ["/"], run: focusSearch },
    { title: "Show the tree", run: () => showView("tree") },
    { title: "Show the conversation", run: () => showView("conversation") },
    { title: "Show the graph", run: () => showView("graph") },
    { title: "Show the breakdown", run: () => showView("breakdown") },
    { title: "Copy the run id", run: () => void copyText(view.document.run.id) },
    { title: "Copy a link to this page", run: () => void copyText(location.href) },
    { title: "Reconnect to the run", run: () => feed.retry() },
  ];
  // From the palette, a command on the tree may be chosen while another view is shown.
  const withTreeShown = (command: Command): Command => ({
    ...command,
    run: () => {
      showView("tree");
      command.run();
    },
  });
  return [...onRun.map((command) => ({ ...command, group: "Run" })), ...onTree.map(withTreeShown)];
}
