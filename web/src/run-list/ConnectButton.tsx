import { Plug } from "lucide-react";
import type { ReactElement } from "react";
import { showOverlay } from "../commands/overlays";
import { Button } from "../ui/Button";
import { PHONE, useMediaQuery } from "../ui/use-media-query";

export function ConnectButton(): ReactElement {
  const isPhone = useMediaQuery(PHONE);
  return (
    <Button icon={Plug} aria-label="Connect an agent" onClick={() => showOverlay("connect")}>
      {isPhone ? "Connect" : "Connect an agent"}
    </Button>
  );
}
