import type { ReactElement } from "react";
import { Dialog } from "../ui/Dialog";
import { allCommands, keyName } from "./registry";

export function KeyHelp({ onClose }: { onClose: () => void }): ReactElement {
  const commands = allCommands().filter((command) => command.keys !== undefined);
  const groups = [...new Set(commands.map((command) => command.group))];
  return (
    <Dialog label="Keyboard shortcuts" className="wide" onClose={onClose}>
      <div className="fact-columns">
        {groups.map((group) => (
          <section key={group}>
            <h3>{group}</h3>
            <dl>
              {commands
                .filter((command) => command.group === group)
                .map(({ title, keys = [] }) => (
                  <div key={title}>
                    <dt>{title}</dt>
                    <dd>
                      <kbd>{keyName(keys[0])}</kbd>
                    </dd>
                  </div>
                ))}
            </dl>
          </section>
        ))}
      </div>
      {commands.some((command) => command.scope === "trace") && (
        <p className="dialog-note">
          Letters, digits and arrows act while the tree has focus. In the search box, Enter and Shift Enter step through
          the matches.
        </p>
      )}
    </Dialog>
  );
}
