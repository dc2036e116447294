import type { Message, Part } from "../../api/schema.gen";
import { readableText } from "../json/print";

/** A message as plain text, for the clipboard. */
export function messageText(message: Message): string {
  return message.parts.map(partText).join("\n\n");
}

function partText(part: Part): string {
  switch (part.type) {
    case "text":
      return /^\s*[[{]/.test(part.text) ? readableText(part.text) : part.text;
    case "reasoning":
      return "[Reasoning withheld]";
    case "toolCall":
      return `${part.name} ${readableText(part.arguments)}`;
    case "toolResult":
      return readableText(part.result);
    case "image":
      return "[Image]";
    case "other":
      return readableText(part.json);
  }
}
