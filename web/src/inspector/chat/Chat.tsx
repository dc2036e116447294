import { ChevronDown, ChevronRight } from "lucide-react";
import { type ReactElement, useState } from "react";
import type { Message } from "../../api/schema.gen";
import { Button } from "../../ui/Button";
import { plural } from "../../ui/format";
import { MessageView } from "./MessageView";

const MESSAGES_PER_STEP = 50;

interface ChatProps {
  readonly messages: readonly Message[];
  /** How many leading messages the previous call already had. They start folded. */
  readonly unchanged?: number;
  readonly numbered?: boolean;
  readonly onSelect: (spanId: string) => void;
}

export function Chat({ messages, unchanged = 0, numbered = false, onSelect }: ChatProps): ReactElement {
  const [unfolded, setUnfolded] = useState(false);
  const Arrow = unfolded ? ChevronDown : ChevronRight;
  return (
    <div className="chat">
      {unchanged > 0 && (
        <button type="button" className="chat-fold" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
          <Arrow size={12} aria-hidden />
          {plural(unchanged, "message")} unchanged since the previous call
        </button>
      )}
      {unfolded && <Messages messages={messages.slice(0, unchanged)} firstNumber={1} onSelect={onSelect} />}
      <Messages
        messages={messages.slice(unchanged)}
        firstNumber={numbered ? unchanged + 1 : undefined}
        onSelect={onSelect}
      />
    </div>
  );
}

function Messages(props: Pick<ChatProps, "messages" | "onSelect"> & { firstNumber?: number }): ReactElement {
  const { messages, firstNumber, onSelect } = props;
  const [shown, setShown] = useState(MESSAGES_PER_STEP);
  return (
    <>
      {messages.slice(0, shown).map((message, index) => (
        <MessageView key={index} message={message} number={firstNumber && firstNumber + index} onSelect={onSelect} />
      ))}
      {shown < messages.length && (
        <Button onClick={() => setShown(shown + MESSAGES_PER_STEP)}>
          Show more ({plural(messages.length - shown, "message")} left)
        </Button>
      )}
    </>
  );
}
