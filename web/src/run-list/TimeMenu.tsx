import { Clock } from "lucide-react";
import { type FormEvent, type ReactElement, useState } from "react";
import { replaceQuery } from "../app/router";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { formatTime } from "../ui/format";
import { Menu, MenuItem, MenuSeparator } from "../ui/Menu";
import type { RunFilters } from "./filters";
import { WINDOWS } from "./time-window";

/** The times go into the address as fixed instants, so a shared link shows the same runs. */
export function filterByTime(fromMs?: number, toMs?: number): void {
  const instant = (ms?: number): string | undefined =>
    ms === undefined || Number.isNaN(ms) ? undefined : new Date(ms).toISOString();
  replaceQuery({ from: instant(fromMs), to: instant(toMs), last: undefined });
}

export function TimeMenu({ filters: { from, to, last } }: { filters: RunFilters }): ReactElement {
  const [choosing, setChoosing] = useState(false);
  const submit = (event: FormEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    filterByTime(Date.parse(String(form.get("from"))), Date.parse(String(form.get("to"))));
    setChoosing(false);
  };
  return (
    <>
      <Menu
        label="Time"
        text={WINDOWS.get(last ?? "")?.name ?? describeRange(from, to)}
        icon={Clock}
        engaged={Boolean(from || to || last)}
        align="end"
      >
        <MenuItem kind="radio" checked={!from && !to && !last} onSelect={() => filterByTime()}>
          All time
        </MenuItem>
        {[...WINDOWS].map(([value, { name }]) => (
          <MenuItem
            key={value}
            kind="radio"
            checked={value === last}
            onSelect={() => replaceQuery({ last: value, from: undefined, to: undefined })}
          >
            {name}
          </MenuItem>
        ))}
        <MenuSeparator />
        <MenuItem onSelect={() => setChoosing(true)}>Choose times…</MenuItem>
      </Menu>
      {choosing && (
        <Dialog label="Runs that started" onClose={() => setChoosing(false)}>
          <form className="time-form" onSubmit={submit}>
            <label>
              At or after <input type="datetime-local" name="from" step={1} defaultValue={localValue(from)} />
            </label>
            <label>
              Before <input type="datetime-local" name="to" step={1} defaultValue={localValue(to)} />
            </label>
            <Button type="submit" variant="primary">
              Apply
            </Button>
          </form>
        </Dialog>
      )}
    </>
  );
}

function describeRange(from: string | undefined, to: string | undefined): string {
  if ([from, to].some((time) => time && Number.isNaN(Date.parse(time)))) return "Invalid time";
  if (from && to) return `${formatTime(from)} to ${formatTime(to)}`;
  if (from) return `Since ${formatTime(from)}`;
  return to ? `Before ${formatTime(to)}` : "All time";
}

/** The field wants the viewer's wall-clock time, with no zone. */
function localValue(instant = ""): string {
  const date = new Date(instant);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}
