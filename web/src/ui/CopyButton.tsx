import { Check, Copy, type LucideIcon } from "lucide-react";
import { type ReactElement, useEffect, useState } from "react";
import { announce } from "./announcer";
import { IconButton } from "./Button";

interface CopyButtonProps {
  /** A function, for text that is costly to make. */
  readonly text: string | (() => string);
  readonly label: string;
  readonly icon?: LucideIcon;
}

export function CopyButton({ text, label, icon = Copy }: CopyButtonProps): ReactElement {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [copied]);
  const copy = async (): Promise<void> => setCopied(await copyText(typeof text === "string" ? text : text()));
  return <IconButton className="small" icon={copied ? Check : icon} label={label} onClick={copy} />;
}

export async function copyText(text: string): Promise<boolean> {
  const copied = await (navigator.clipboard?.writeText(text).then(
    () => true,
    () => false,
  ) ?? copyByCommand(text));
  announce(copied ? "Copied" : "The browser did not allow copying");
  return copied;
}

/** The clipboard API is missing over plain HTTP on any host but localhost. */
function copyByCommand(text: string): boolean {
  const fill = (event: ClipboardEvent): void => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return copied;
}
