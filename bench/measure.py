"""Run the benchmark's steps, each on a fresh server and data folder, and print what they measured."""

from __future__ import annotations

import argparse
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import commands
import correlation
import ingest
import operating
import pages
import queries
import shapes
import steering
import streams
import transports
import watching
from postgres import OnPostgres
from servers import CACHE, Jaeger, Result, Runtower, Server


@dataclass
class Step:
    measure: Callable[[Any, int], Result]
    size: int
    # Jaeger keeps every span in memory, so it gets fewer. None where it has nothing to compare.
    jaeger_size: int | None = None
    repeats: int = 1
    server: type[Runtower] = Runtower


STEPS = {
    "start": Step(ingest.start, 0, 0, repeats=3),
    "fleet": Step(partial(ingest.ingest, shape="fleet"), 300_000, 20_000, repeats=3),
    "lean": Step(partial(ingest.ingest, shape="lean"), 1_000_000, 100_000, repeats=3),
    "crash": Step(ingest.crash, 20_000, 20_000),
    "transports": Step(transports.transports, 20_000),
    "conventions": Step(transports.conventions, 5_000),
    "logs": Step(transports.logs, 20_000),
    "open-runs": Step(partial(shapes.trace_shape, shape=shapes.open_runs), 10_000),
    "wide": Step(partial(shapes.trace_shape, shape=shapes.wide), 100_000),
    "chain": Step(partial(shapes.trace_shape, shape=shapes.chain), 10_000),
    "conversation": Step(partial(shapes.trace_shape, shape=shapes.conversation), 500),
    "large-results": Step(partial(shapes.trace_shape, shape=shapes.large_results), 200),
    "session": Step(shapes.session, 20_000),
    "transcript": Step(shapes.transcript, 40_000),
    "open": Step(partial(pages.in_browser, mode="open"), 10_000, 10_000),
    "open-large": Step(partial(pages.in_browser, mode="open"), 100_000, 100_000),
    "live": Step(partial(pages.in_browser, mode="live"), 100),
    "scroll": Step(partial(pages.in_browser, mode="scroll"), 100_000),
    "million": Step(partial(pages.in_browser, mode="end"), 1_000_000),
    "queries": Step(queries.queries, 1_000_000),
    "postgres-fleet": Step(partial(ingest.ingest, shape="fleet"), 300_000, server=OnPostgres),
    "postgres-queries": Step(queries.queries, 1_000_000, server=OnPostgres),
    "postgres-decision": Step(queries.decision, 200, server=OnPostgres),
    "decision": Step(queries.decision, 200),
    "steering": Step(steering.steering, 100),
    "steering-large": Step(steering.steering, 100_000),
    "streams": Step(streams.streams, 100),
    "streams-large": Step(streams.streams, 100_000),
    "listener": Step(streams.listener, 100_000, repeats=3),
    "correlation": Step(correlation.correlation, 200),
    "correlation-large": Step(correlation.correlation, 20_000),
    "jobs": Step(operating.jobs, 20_000),
    "jobs-large": Step(operating.jobs, 200_000),
    "setup": Step(operating.setup, 0),
    "commands": Step(commands.commands, 100),
    "commands-large": Step(commands.commands, 100_000),
    "hook": Step(watching.hook, 1_000),
    "sdks": Step(watching.sdks, 0),
}


def once(kind: type[Server], step: Step, size: int) -> Result:
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        server = kind(Path(scratch) / "data")
        try:
            return step.measure(server, size)
        finally:
            server.close()


def medians(results: list[Result]) -> Result:
    return {name: statistics.median(result[name] for result in results) for name in results[0]}


def side_by_side(step: Step, size: int | None) -> tuple[Result, Result]:
    """The two take turns, so that a machine whose speed drifts is the same for both."""
    ours, theirs = [], []
    for _ in range(step.repeats):
        ours.append(once(step.server, step, size or step.size))
        theirs.append({} if step.jaeger_size is None else once(Jaeger, step, size or step.jaeger_size))
    return medians(ours), medians(theirs)


def report(title: str, ours: Result, theirs: Result) -> None:
    print(f"\n{title:32}{'Runtower':>12}{'Jaeger':>12}{'Ratio':>8}")
    for name, value in ours.items():
        other = theirs.get(name)
        ratio = f"{value / other:.2f}" if other and name not in ("stored_spans", "cpu_s") else ""
        print(f"  {name:30}{value:>12,}{'' if other is None else f'{other:,}':>12}{ratio:>8}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP[:SPANS]", help=f"{', '.join(STEPS)}; all by default")
    for asked in parser.parse_args().steps or STEPS:
        name, _, size = asked.partition(":")
        if name not in STEPS:
            parser.error(f"there is no step {name}")
        report(asked, *side_by_side(STEPS[name], int(size) if size else None))


if __name__ == "__main__":
    main()
