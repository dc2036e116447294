import { Bell } from "lucide-react";
import type { ReactElement } from "react";
import { Button } from "../ui/Button";
import { useStore } from "../ui/store";
import { chooseNotifications, notifyChoice } from "./notify";

export function NotifyButton(): ReactElement {
  const choice = useStore(notifyChoice);
  if (choice === "blocked") return <span className="quiet">This browser blocks notifications</span>;
  if (choice === "unavailable") return <span className="quiet">Notifications are not available here</span>;
  return (
    <Button icon={Bell} aria-pressed={choice === "on"} onClick={() => chooseNotifications(choice !== "on")}>
      Notify me
    </Button>
  );
}
