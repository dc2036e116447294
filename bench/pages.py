"""Steps that measure the pages in Chromium. page.mjs drives the browser."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

from inputs import workload
from servers import Result, Runtower, Server


def in_browser(server: Server, spans: int, mode: str) -> Result:
    bodies, truth = workload("giant", spans)
    bodies = server.prepare(bodies)
    # Room for the spans that the live steps add.
    server.start(RUNTOWER_MAX_SPANS_PER_RUN=str(2 * spans + 100_000))
    stored, _ = server.wait_for(server.post(bodies, connections=1)["accepted_spans"])
    server.wait_until_idle()
    job = {
        "mode": mode,
        "server": server.name,
        "url": server.page_url(truth["first_trace_id"]),
        "signIn": server.json("/api/v1/sign-in-link")["url"] if isinstance(server, Runtower) else None,
        "ingestUrl": server.ingest_url,
        "truth": truth | {"start_unix_nano": str(truth["start_unix_nano"])},
    }
    return {"stored_spans": stored, **drive(job)}


def list_pages(server: Runtower) -> Result:
    """The pages that are about more than one run, on whatever the server holds."""
    agent = server.json("/api/v1/agents")["items"][0]["agent"]["id"]
    link = server.json("/api/v1/sign-in-link")["url"]
    return drive({"mode": "lists", "server": server.name, "url": server.url, "signIn": link, "agent": agent})


def drive(job: Result) -> Result:
    script = str(Path(__file__).with_name("page.mjs"))
    return dict(json.loads(subprocess.check_output(["node", script], input=json.dumps(job).encode())))
