"""One request for an operator's decision. Every way in which it can go wrong ends in `NotApproved`."""

import asyncio
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from opentelemetry.trace import SpanContext, format_span_id, format_trace_id

from ._connection import connection
from ._run import current_run
from ._transport import Refused, Unreachable

HOLD_SECONDS = 30
PAUSE_SECONDS = 0.2
# A server that never took the request gets this long. One that did gets until the request expires.
ASK_SECONDS = 0.5
STOP_SECONDS = 2.0


class NotApproved(Exception):
    """A gated function did not run. The message is written for the model to read.

    `status` is `denied`, `expired`, `cancelled`, `unavailable` (no usable answer from the server) or `changed`.
    """

    def __init__(self, tool: str, status: str, reason: str | None) -> None:
        super().__init__(tool, status, reason)
        self.tool, self.status, self.reason = tool, status, reason

    def __str__(self) -> str:
        return f"{self.tool} was not run (approval {self.status})" + (f": {self.reason}" if self.reason else ".")


class Approval:
    def __init__(self, span: SpanContext, tool: str, prompt: str, action: object, expires_in_seconds: float) -> None:
        self._tool, self._expires_in_seconds, self._run = tool, expires_in_seconds, current_run.get()
        self._transport, self._is_withdrawn = connection().transport, threading.Event()
        self._was_cut_off = False
        # With tracing switched off there is no trace, and the request is a run of its own.
        run_id = format_trace_id(span.trace_id) if span.is_valid else secrets.token_hex(16)
        approval_id = secrets.token_hex(16)
        self._all_path = f"/runs/{run_id}/approvals"
        self._path = f"{self._all_path}/{approval_id}"
        self._request = {
            "id": approval_id,
            "spanId": format_span_id(span.span_id) if span.is_valid else None,
            "tool": tool,
            "prompt": prompt,
            "action": action,
            "expiresInSeconds": expires_in_seconds,
        }

    def wait(self) -> None:
        """Returns only if the request was approved."""
        try:
            answer = self._outcome()
        except (Unreachable, Refused) as error:
            problem = "could not be reached" if isinstance(error, Unreachable) else "refused the request"
            self._withdraw()
            raise NotApproved(self._tool, "unavailable", f"Runtower {problem} ({error})") from error
        except BaseException:
            self._withdraw()
            raise
        if answer["status"] == "cancelled" and self._run and self._run.is_stoppable:
            # A stop cancels the request, and that news can overtake the stop itself.
            self._run.was_stopped(within_seconds=STOP_SECONDS)
        if answer["status"] != "approved":
            raise NotApproved(self._tool, answer["status"], answer.get("reason"))

    async def wait_async(self) -> None:
        outcome: Future[None] = Future()
        outcome.set_running_or_notify_cancel()

        def wait() -> None:
            try:
                self.wait()
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)

        # Not the loop's executor: waiting calls would use up its threads, and it delays the exit.
        threading.Thread(target=wait, name="runtower-approval", daemon=True).start()
        try:
            await asyncio.wrap_future(outcome)
        except asyncio.CancelledError:
            self._withdraw()
            raise

    def _outcome(self) -> dict[str, Any]:
        expiry = time.monotonic() + self._expires_in_seconds
        answer = self._insist(time.monotonic() + ASK_SECONDS, "POST", self._all_path, self._request)
        while answer["status"] == "pending":
            if self._is_withdrawn.is_set():
                # The withdrawal may have overtaken the request.
                return self._insist(0, "DELETE", self._path)
            answer = self._insist(expiry, "GET", f"{self._path}?wait={HOLD_SECONDS}", held_seconds=HOLD_SECONDS)
        if answer["status"] == "approved" and self._was_cut_off and self._run and self._run.is_stoppable:
            # The operator may have approved and then stopped the run while this process could hear neither.
            self._repeat(expiry, connection().lease.catch_up)
        return answer

    def _insist(
        self, deadline: float, method: str, path: str, body: object = None, held_seconds: float = 0
    ) -> dict[str, Any]:
        answer = self._repeat(deadline, lambda: self._transport.control(method, path, body, held_seconds=held_seconds))
        if not (isinstance(answer, dict) and "status" in answer):
            raise Refused(200, b"with an answer that has no status")
        return answer

    def _repeat(self, deadline: float, request: Callable[[], object]) -> object:
        while True:
            try:
                return request()
            except Unreachable:
                self._was_cut_off = True
                if time.monotonic() >= deadline or self._is_withdrawn.wait(PAUSE_SECONDS):
                    raise

    def _withdraw(self) -> None:
        def delete() -> None:
            with suppress(Unreachable, Refused):
                self._transport.control("DELETE", self._path)

        if not self._is_withdrawn.is_set():
            self._is_withdrawn.set()
            threading.Thread(target=delete, name="runtower-withdrawal", daemon=True).start()
