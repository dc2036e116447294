import { navigate } from "../app/router";
import { Store } from "../ui/store";

/** `blocked` is the browser's refusal. `unavailable` is a browser without them, as on plain HTTP beyond localhost. */
export type NotifyChoice = "on" | "off" | "blocked" | "unavailable";

const STORAGE_KEY = "runtower.notify";

export const notifyChoice = new Store<NotifyChoice>(readChoice());
window.addEventListener("storage", () => notifyChoice.set(readChoice()));

export async function chooseNotifications(wanted: boolean): Promise<void> {
  if (wanted && (await Notification.requestPermission()) === "granted") localStorage.setItem(STORAGE_KEY, "on");
  else localStorage.removeItem(STORAGE_KEY);
  notifyChoice.set(readChoice());
}

/** It may show on a locked screen, so `text` must hold nothing that an agent wrote. Tabs that share a `tag` show one. */
export function notify(text: string, { tag, href }: { tag: string; href: string }): void {
  if (readChoice() !== "on") return;
  try {
    const notification = new Notification("Runtower", { body: text, tag });
    notification.onclick = () => {
      window.focus();
      navigate(href);
      notification.close();
    };
  } catch {
    // Chrome on Android grants the permission, and then lets only a service worker use it.
    notifyChoice.set("unavailable");
  }
}

function readChoice(): NotifyChoice {
  if (!("Notification" in window) || !isSecureContext) return "unavailable";
  if (Notification.permission === "denied") return "blocked";
  return Notification.permission === "granted" && localStorage.getItem(STORAGE_KEY) === "on" ? "on" : "off";
}
