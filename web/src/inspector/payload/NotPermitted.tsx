import { Lock } from "lucide-react";
import type { ReactElement } from "react";
import { Notice } from "../../ui/Notice";

export function NotPermitted(): ReactElement {
  return <Notice icon={Lock}>Your access does not include inputs and outputs.</Notice>;
}
