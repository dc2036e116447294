import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Search } from "lucide-react";
import { type KeyboardEvent, type ReactElement, type ReactNode, useEffect, useState } from "react";
import { flushSync } from "react-dom";
import { agentPath } from "../agents/agent-path";
import { getJson } from "../api/client";
import type { AgentDirectory, AgentRun, DirectoryItem, RunPage } from "../api/schema.gen";
import { navigate, runHref } from "../app/router";
import { searchFor } from "../search/search-for";
import { serverNow } from "../ui/clock";
import { Modal } from "../ui/Dialog";
import { formatTime, visibleText } from "../ui/format";
import { runViewStatus, Status } from "../ui/Status";
import { useThrottled } from "../ui/use-throttled";
import { allCommands, keyName } from "./registry";

interface Choice {
  readonly key: string;
  readonly title: string;
  readonly detail?: string;
  readonly end: ReactNode;
  readonly run: () => void;
}

const RUNS_SHOWN = 6;
const AGENTS_SHOWN = 3;

export function Palette({ onClose }: { onClose: () => void }): ReactElement {
  const [text, setText] = useState("");
  // By key, so that runs which arrive late do not move the highlight to another choice.
  const [highlightedKey, setHighlightedKey] = useState<string>();
  const choices = useChoices(text.trim());
  const highlighted = Math.max(
    0,
    choices.findIndex((choice) => choice.key === highlightedKey),
  );

  useEffect(() => {
    document.getElementById(`palette-choice-${highlighted}`)?.scrollIntoView({ block: "nearest" });
  }, [highlighted]);

  const choose = (choice: Choice): void => {
    // Closing gives focus back, and must be over before the command moves it.
    flushSync(onClose);
    choice.run();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.nativeEvent.isComposing) return;
    event.preventDefault();
    if (step === 0) choose(choices[highlighted]);
    else setHighlightedKey(choices.at((highlighted + step) % choices.length)?.key);
  };

  return (
    <Modal label="Command palette" onClose={onClose}>
      <div className="palette-field">
        <Search size={16} aria-hidden />
        <input
          role="combobox"
          aria-label="Search runs and commands"
          aria-expanded
          aria-controls="palette-choices"
          aria-activedescendant={`palette-choice-${highlighted}`}
          placeholder="Search runs and commands"
          autoComplete="off"
          spellCheck={false}
          value={text}
          onChange={(event) => {
            setText(event.target.value);
            setHighlightedKey(undefined);
          }}
          onKeyDown={onKeyDown}
        />
        <kbd>Esc</kbd>
      </div>
      <div id="palette-choices" role="listbox" aria-label="Choices" className="palette-choices">
        {choices.map((choice, index) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents: the field above takes the keys.
          <div
            key={choice.key}
            id={`palette-choice-${index}`}
            role="option"
            tabIndex={-1}
            aria-selected={index === highlighted}
            onPointerMove={() => setHighlightedKey(choice.key)}
            onClick={() => choose(choice)}
          >
            <span className="truncate">{choice.title}</span>
            <span className="palette-detail truncate">{choice.detail}</span>
            {choice.end}
          </div>
        ))}
      </div>
    </Modal>
  );
}

/** Never empty: any text can be searched for in payloads. */
function useChoices(text: string): Choice[] {
  const q = useThrottled(text, 120);
  const runs = useQuery({
    queryKey: ["palette-runs", q],
    queryFn: ({ signal }) => getJson<RunPage>("/agent-runs", { query: { q, limit: RUNS_SHOWN }, signal }),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const agents = useQuery({
    queryKey: ["palette-agents", q],
    queryFn: ({ signal }) =>
      getJson<AgentDirectory>("/agents", { query: { q, groupByName: true, limit: AGENTS_SHOWN }, signal }),
    enabled: q !== "",
    gcTime: 0,
  });
  const words = text.toLowerCase().split(/\s+/);
  const commands = allCommands()
    .filter(({ title, keysOnly }) => !keysOnly && words.every((word) => title.toLowerCase().includes(word)))
    .map(({ title, keys, run }) => ({ key: title, title, end: keys && <kbd>{keyName(keys[0])}</kbd>, run }));
  // Runs found for earlier text must not be what a quick Enter opens.
  const found = q === text && !runs.isPlaceholderData ? (runs.data?.items ?? []) : [];
  // Agents wait for the runs above them, so that the first choice does not depend on which answer came first.
  const named = q === text && !runs.isFetching ? (agents.data?.items ?? []) : [];
  const payloads = { key: "payloads", title: `Search payloads for “${text}”`, end: null, run: () => searchFor(text) };
  return [...commands, ...found.map(runChoice), ...named.map(agentChoice), ...(text === "" ? [] : [payloads])];
}

function runChoice(run: AgentRun): Choice {
  return {
    key: `${run.projectId}/${run.id}`,
    title: visibleText(run.workflowName),
    detail: `${formatTime(run.startedAt)}  ${visibleText(run.firstPrompt ?? "")}`,
    end: <Status status={runViewStatus(run, serverNow())} />,
    run: () => navigate(runHref(run.id, { projectId: run.projectId === "default" ? undefined : run.projectId })),
  };
}

function agentChoice({ agent }: DirectoryItem): Choice {
  return {
    key: `agent ${agent.projectId}/${agent.id}`,
    title: `Go to the agent ${visibleText(agent.name)}`,
    detail: visibleText(agent.service ?? agent.connector),
    end: null,
    run: () => navigate(agentPath(agent.id)),
  };
}
