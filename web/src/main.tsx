import "@fontsource-variable/inter/wght.css";
import "@fontsource-variable/jetbrains-mono/wght.css";
import "./ui/tokens.css";
import "./ui/base.css";
import "./ui/controls.css";
import { createRoot } from "react-dom/client";
import { readBearer } from "./api/bearer";
import { App } from "./app/App";
import { reloadWhenBearerChanges, signInFromLink } from "./app/sign-in";
import { followTheme } from "./app/theme";

// Not a top-level await: lazy chunks import from this module, and would wait for it.
async function start(root: HTMLElement): Promise<void> {
  followTheme();
  const signInProblem = await signInFromLink();
  reloadWhenBearerChanges();
  createRoot(root).render(<App signedIn={readBearer() !== null} signInProblem={signInProblem} />);
}

void start(document.getElementById("root") as HTMLElement);
