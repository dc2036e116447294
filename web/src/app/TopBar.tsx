import { CircleHelp, Search, Settings, TowerControl } from "lucide-react";
import type { ReactElement } from "react";
import { useSession } from "../api/queries";
import { inbox } from "../approvals/inbox";
import { showOverlay } from "../commands/overlays";
import { keyName } from "../commands/registry";
import { chooseNotifications, notifyChoice } from "../notifications/notify";
import { Button, IconButton } from "../ui/Button";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu";
import { useStore } from "../ui/store";
import { ProjectSwitcher } from "./ProjectSwitcher";
import { Link, navigate, useAddress } from "./router";
import { signOut } from "./sign-in";
import { chooseTheme, type Theme, useChosenTheme } from "./theme";
import "./app.css";

const THEME_LABELS: readonly [Theme, string][] = [
  ["system", "System theme"],
  ["light", "Light theme"],
  ["dark", "Dark theme"],
];

export function TopBar({ signedIn }: { signedIn: boolean }): ReactElement {
  const { path } = useAddress();
  const chosen = useChosenTheme();
  const pending = useStore(inbox).page?.total ?? 0;
  const notifying = useStore(notifyChoice);
  return (
    <header className="top-bar">
      <Link href="/runs" className="brand">
        <TowerControl size={18} aria-hidden />
        <span>Runtower</span>
      </Link>
      {signedIn && (
        <nav aria-label="Main">
          <Link href="/runs" aria-current={path.startsWith("/runs") ? "page" : undefined}>
            Runs
          </Link>
          <Link href="/agents" aria-current={/^\/(agents|activity)/.test(path) ? "page" : undefined}>
            Agents
          </Link>
          <Link href="/approvals" aria-current={path === "/approvals" ? "page" : undefined}>
            Approvals {pending > 0 && <span className="pending-count figure">{pending > 99 ? "99+" : pending}</span>}
          </Link>
        </nav>
      )}
      <div className="top-bar-tools">
        {signedIn && (
          <>
            <ProjectSwitcher />
            <Button
              icon={Search}
              className="palette-trigger"
              aria-label="Search runs and commands"
              onClick={() => showOverlay("palette")}
            >
              <span>Search runs and commands</span>
              <kbd aria-hidden>{keyName("Mod+k")}</kbd>
            </Button>
            <IconButton
              icon={CircleHelp}
              className="key-help-trigger"
              label="Keyboard shortcuts"
              onClick={() => showOverlay("keys")}
            />
          </>
        )}
        <Menu label="Settings" icon={Settings} align="end">
          {THEME_LABELS.map(([theme, label]) => (
            <MenuItem key={theme} kind="radio" checked={theme === chosen} onSelect={() => chooseTheme(theme)}>
              {label}
            </MenuItem>
          ))}
          {signedIn && (
            <>
              <MenuSeparator />
              {(notifying === "on" || notifying === "off") && (
                <MenuItem
                  kind="checkbox"
                  checked={notifying === "on"}
                  onSelect={() => chooseNotifications(notifying === "off")}
                >
                  Notifications
                </MenuItem>
              )}
              <MenuItem onSelect={() => showOverlay("diagnostics")}>Diagnostics</MenuItem>
              <AccountItems />
            </>
          )}
        </Menu>
      </div>
    </header>
  );
}

function AccountItems(): ReactElement {
  const session = useSession();
  return (
    <>
      {session?.canAdminister && <MenuItem onSelect={() => navigate("/settings")}>Tokens and projects</MenuItem>}
      <MenuSeparator />
      {session && <div className="signed-in-as">Signed in as {session.name}</div>}
      <MenuItem onSelect={signOut}>Sign out</MenuItem>
    </>
  );
}
