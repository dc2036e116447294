import { Box, Brain, type LucideIcon, MessageSquare, Scissors, Settings2, User, Wrench } from "lucide-react";
import { memo, type ReactElement, useMemo } from "react";
import type { Message, Part } from "../../api/schema.gen";
import { CopyButton } from "../../ui/CopyButton";
import { Notice } from "../../ui/Notice";
import { parseStructure } from "../json/parse";
import { StoredImage } from "../StoredImage";
import { ExactText } from "../text/ExactText";
import { LongText } from "../text/LongText";
import { ValueView } from "../ValueView";
import { messageText } from "./message-text";
import { ToolCard } from "./ToolCard";
import "./chat.css";

const ROLES = new Map<string, readonly [string, LucideIcon, string]>([
  ["system", ["System", Settings2, "kind-custom"]],
  ["user", ["User", User, "kind-custom"]],
  ["assistant", ["Assistant", Box, "kind-model"]],
  ["tool", ["Tool result", Wrench, "kind-tool"]],
]);

const ENDINGS: readonly (readonly [RegExp, string])[] = [
  [/^(tool|function)[_-]?(calls?|use)$/i, "Ended with a tool call"],
  [/^(length|max_(output_)?tokens)$/i, "Cut off at the token limit"],
  [/^content[_-]filter$/i, "Stopped by a content filter"],
  [/^(stop|end_turn|completed)$/i, ""],
];

interface MessageViewProps {
  readonly message: Message;
  /** Its place in the call's input, from 1. */
  readonly number?: number;
  readonly onSelect: (spanId: string) => void;
}

export const MessageView = memo(function MessageView({ message, number, onSelect }: MessageViewProps): ReactElement {
  const { parts, finishReason } = message;
  // Some providers carry tool results in a user's message.
  const role = parts.length > 0 && parts.every((part) => part.type === "toolResult") ? "tool" : message.role;
  const [word, Icon, hue] = ROLES.get(role) ?? [role || "Message", MessageSquare, "kind-custom"];
  const ending = finishReason && (ENDINGS.find(([form]) => form.test(finishReason))?.[1] ?? `Ended: ${finishReason}`);
  return (
    <div className="message">
      <span className={`message-icon kind-icon ${hue}`}>
        <Icon size={12} aria-hidden />
      </span>
      <div className="message-head">
        <b className="truncate">
          <ExactText text={word} />
        </b>
        <span className="quiet truncate">
          <ExactText text={number === undefined ? (ending ?? "") : `Message ${number}`} />
        </span>
        <CopyButton label="Copy message" text={() => messageText(message)} />
      </div>
      <div className="message-parts">
        {parts.length === 0 && <span className="quiet">No content was sent.</span>}
        {parts.map((part, index) => (
          <PartView key={index} part={part} onSelect={onSelect} />
        ))}
        {message.truncated && <Notice icon={Scissors}>This message is cut short. The download has all of it.</Notice>}
      </div>
    </div>
  );
});

function PartView({ part, onSelect }: { part: Part; onSelect: (spanId: string) => void }): ReactElement {
  switch (part.type) {
    case "text":
      return <TextPart text={part.text} />;
    case "reasoning":
      return <Notice icon={Brain}>The model reasoned here. Its reasoning is withheld.</Notice>;
    case "toolCall":
    case "toolResult":
      return <ToolCard part={part} onSelect={onSelect} />;
    case "image":
      return <StoredImage dataUrl={part.dataUrl} />;
    default:
      // A newer server may send kinds of part that this page does not know.
      return <ValueView text={part.json ?? JSON.stringify(part)} label="Message part" />;
  }
}

function TextPart({ text }: { text: string }): ReactElement {
  const isStructured = useMemo(() => parseStructure(text) !== undefined, [text]);
  return isStructured ? <ValueView text={text} label="Message content" /> : <LongText text={text} prose />;
}
