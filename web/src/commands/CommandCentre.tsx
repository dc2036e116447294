import { type ReactElement, useEffect } from "react";
import { navigate } from "../app/router";
import { signOut } from "../app/sign-in";
import { chooseTheme } from "../app/theme";
import { DiagnosticsPanel } from "../diagnostics/DiagnosticsPanel";
import { ConnectDialog } from "../run-list/ConnectDialog";
import { KeyHelp } from "./KeyHelp";
import { showOverlay, useOverlay } from "./overlays";
import { Palette } from "./Palette";
import { type Command, runKey, useCommands } from "./registry";
import "./commands.css";

const group = "Everywhere";

const SHELL_COMMANDS: readonly Command[] = [
  { group, title: "Search runs and commands", keys: ["Mod+k"], keysOnly: true, run: () => showOverlay("palette") },
  { group, title: "Go to runs", run: () => navigate("/runs") },
  { group, title: "Go to agents", run: () => navigate("/agents") },
  { group, title: "Go to agent activity", run: () => navigate("/activity") },
  { group, title: "Go to approvals", run: () => navigate("/approvals") },
  { group, title: "Connect an agent", run: () => showOverlay("connect") },
  { group, title: "Show keyboard shortcuts", keys: ["?"], run: () => showOverlay("keys") },
  { group, title: "Show diagnostics", run: () => showOverlay("diagnostics") },
  { group, title: "Use the light theme", run: () => chooseTheme("light") },
  { group, title: "Use the dark theme", run: () => chooseTheme("dark") },
  { group, title: "Use the system theme", run: () => chooseTheme("system") },
  { group, title: "Sign out", run: signOut },
];

/** Listens for page-wide keys, and shows the overlay that is open. */
export function CommandCentre(): ReactElement | null {
  useCommands(SHELL_COMMANDS);
  useEffect(() => {
    const listen = (event: KeyboardEvent): void => runKey(event, "page");
    window.addEventListener("keydown", listen);
    return () => window.removeEventListener("keydown", listen);
  }, []);
  const overlay = useOverlay();
  if (overlay === undefined) return null;
  const Overlay = { palette: Palette, keys: KeyHelp, diagnostics: DiagnosticsPanel, connect: ConnectDialog }[overlay];
  return <Overlay onClose={() => showOverlay(undefined)} />;
}
