import { createRoot } from "react-dom/client";
import { startReporting } from "../diagnostics/reporting";
import { DropTarget } from "../import/DropTarget";
import { App } from "./App";
import { followTheme } from "./theme";

export function mount(signedIn: boolean, signInProblem: string | undefined): void {
  followTheme();
  if (signedIn) startReporting();
  createRoot(document.getElementById("root") as HTMLElement).render(
    <>
      <App signedIn={signedIn} signInProblem={signInProblem} />
      {signedIn && <DropTarget />}
    </>,
  );
}
