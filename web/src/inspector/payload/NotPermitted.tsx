import { Lock } from "lucide-react";
import type { ReactElement } from "react";
import { savedRun } from "../../api/saved-run";
import { Notice } from "../../ui/Notice";

export function NotPermitted(): ReactElement {
  return <Notice icon={Lock}>{savedRun ? "This export" : "Your access"} does not include inputs and outputs.</Notice>;
}
