"""Steps that time what an admin does: the jobs on a whole store, and setting up. Times are in milliseconds."""

from __future__ import annotations

import time
from contextlib import closing
from functools import partial

from commands import lasting_command, timed_command
from ingest import check_totals, seal
from inputs import workload
from postgres import OnPostgres
from queries import p95, timed
from servers import Result, Runtower, check


def jobs(server: Runtower, spans: int) -> Result:
    """Each is a whole command on a sealed store of `fleet` spans, whose totals are checked afterwards."""
    bodies, truth = workload("fleet", spans)
    server.start()
    server.post(bodies)
    seal(server, spans)
    once, scratch = partial(timed_command, server, repeats=1), server.data.parent

    result = {"doctor_ms": timed_command(server, "doctor", says=f"{truth['runs']} runs"), "rebuild_ms": once("rebuild")}
    check_totals(server, truth)
    result["backup_ms"] = once("backup", "backup.db")
    with closing(Runtower(scratch / "restored")) as restored:
        result["restore_ms"] = timed_command(restored, "restore", "backup.db", repeats=1)
        with closing(OnPostgres(scratch / "migrated")) as migrated:
            target = ("--database-url", migrated.database_url)
            result["migrate_ms"] = timed_command(restored, "migrate", *target, repeats=1)
            for copy in (restored, migrated):
                copy.start()
                copy.wait_until_idle()
                check_totals(copy, truth)
    result["redact_ms"] = redact(server)
    check_totals(server, truth)

    runs = server.runs()
    result["delete_run_ms"] = once("delete", "--run", runs[0]["id"])
    result["delete_session_ms"] = once("delete", "--session", runs[-1]["sessionId"])
    left = {run["id"] for run in runs[1:] if run["sessionId"] != runs[-1]["sessionId"]}
    check("runs", {run["id"] for run in server.runs()}, left)
    result["delete_project_ms"] = once("delete", "--project", "default")
    check("runs", server.runs(), [])
    return result


def redact(server: Runtower) -> float:
    """Under a new rule, so that every run is rewritten."""
    settings, word = server.data / "runtower.toml", "timed out"
    search = f"/api/v1/search?q={word.replace(' ', '+')}"
    check("hits before", bool(server.json(search)["items"]), True)

    def restart(text: str) -> None:
        server.kill()
        settings.write_text(text)
        server.start()
        server.wait_until_idle()

    restart(f"[[redaction.rules]]\nname = 'leak'\npattern = '{word}'\n")
    milliseconds = timed_command(server, "redact", repeats=1)
    # Without the rule, answers show what is on the disk.
    restart("")
    check("hits after", server.json(search)["items"], [])
    return milliseconds


def setup(server: Runtower, _: int) -> Result:
    """Commands and requests whose work does not grow with the store."""
    server.start()
    command, once = partial(timed_command, server), partial(timed_command, server, repeats=1)
    (server.data / "policy.toml").write_text("[[rule]]\ntool = 'Bash'\naction = 'block'\n" * 10)
    settings = server.data.parent / ".claude" / "settings.json"

    result = {"connect_ms": once("connect", "claude-code", "--yes")}
    check("hooks", "PreToolUse" in settings.read_text(), True)
    result["disconnect_ms"] = once("disconnect", "claude-code", "--yes")
    check("hooks", settings.exists() and "PreToolUse" in settings.read_text(), False)
    result |= {
        "policy_check_ms": command("policy", "check", says="10 rules"),
        "open_ms": command("open", "--no-open", says="#code="),
        "openapi_ms": command("openapi", says="/api/v1/agent-runs"),
        "token_create_ms": once("token", "create", "screen", "--role", "viewer"),
        "token_list_ms": command("token", "list", says="screen"),
        "token_expire_ms": once("token", "expire", "screen", "--in", "1d"),
    }
    check("expiries", [bool(token["expiresAt"]) for token in server.json("/api/v1/tokens")["items"]], [True])
    result["token_revoke_ms"] = once("token", "revoke", "screen")
    check("tokens", server.json("/api/v1/tokens")["items"], [])
    return result | {
        "sign_in_and_out_ms": p95([sign_in_and_out(server) for _ in range(20)]),
        "readyz_ms": timed(server, ["/readyz"] * 20),
        "client_metrics_ms": p95([post_client_metrics(server) for _ in range(20)]),
        "metrics_ms": timed(server, ["/metrics"] * 20, says="long_task"),
        "demo_to_first_run_ms": demo(server),
    }


def post_client_metrics(server: Runtower) -> float:
    began = time.perf_counter()
    server.request("/api/v1/client-metrics", {"samples": [{"name": "long_task_ms", "value": 60}] * 100})
    return (time.perf_counter() - began) * 1000


def demo(server: Runtower) -> float:
    began = time.perf_counter()
    with lasting_command(server, "demo"):
        while not server.runs():
            check("a run within 10 s", time.perf_counter() - began < 10, True)
            time.sleep(0.001)
        return round((time.perf_counter() - began) * 1000, 1)


def sign_in_and_out(server: Runtower) -> float:
    code = server.json("/api/v1/sign-in-link")["url"].partition("#code=")[2]
    began = time.perf_counter()
    bearer = {"Authorization": f"Bearer {server.json('/api/v1/sign-in', {'code': code})['token']}"}
    check("may operate", b'"canOperate":true' in server.send("/api/v1/session", None, bearer), True)
    server.send("/api/v1/session", None, bearer, "DELETE")
    return (time.perf_counter() - began) * 1000
