"""Steps that measure the run page in Chromium. page.mjs drives the browser."""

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
    output = subprocess.check_output(
        ["node", str(Path(__file__).with_name("page.mjs"))], input=json.dumps(job).encode()
    )
    return {"stored_spans": stored, **json.loads(output)}
