"""Tells the server which runs this process can stop or retry, and waits for such a command."""

import secrets
import threading
from collections.abc import Callable
from typing import Any

from ._transport import Transport, Unreachable
from ._worker import Worker

HOLD_SECONDS = 20
MOST_RETRYABLE = 100


class Lease:
    def __init__(self, transport: Transport) -> None:
        self._transport, self._path = transport, f"/leases/{secrets.token_hex(16)}"
        self._lock = threading.Lock()
        # From the function that stops some work to its run: several pieces of work can share a trace.
        self._stops: dict[Callable[[], None], str] = {}
        self._retries: dict[str, Callable[[str], None]] = {}
        self._received: list[dict[str, str]] = []
        self._is_stale = False
        self._hang_up: Callable[[], None] | None = None
        self._worker = Worker("its lease", self._renew)

    def offer_stop(self, run_id: str, stop: Callable[[], None]) -> None:
        with self._lock:
            if stop not in self._stops:
                self._stops[stop] = run_id
                self._note_change()

    def withdraw_stop(self, stop: Callable[[], None]) -> None:
        with self._lock:
            if self._stops.pop(stop, None):
                self._note_change()

    def offer_retry(self, run_id: str, retry: Callable[[str], None]) -> None:
        with self._lock:
            self._retries[run_id] = retry
            if len(self._retries) > MOST_RETRYABLE:
                del self._retries[next(iter(self._retries))]
            self._note_change()

    def catch_up(self) -> None:
        """Obeys the commands that are waiting at the server, without the background thread's pause."""
        with self._lock:
            body = {**self._offers(), "received": [], "waitSeconds": 0}
        try:
            for command in self._transport.control("PUT", self._path, body)["commands"]:
                self._obey(command)
        finally:
            # This request may have overtaken a newer one.
            with self._lock:
                self._note_change()

    def release(self, timeout_seconds: float) -> None:
        with self._lock:
            if not (self._stops or self._retries or self._received or self._is_stale):
                return
            self._stops.clear()
            self._retries.clear()
            self._note_change()
        self._worker.flush(timeout_seconds)

    def _offers(self) -> dict[str, list[str]]:
        return {"stoppable": list(set(self._stops.values())), "retryable": list(self._retries)}

    def _note_change(self) -> None:
        self._is_stale = True
        if self._hang_up:
            self._hang_up()
        self._worker.wake()

    def _renew(self) -> None:
        # A change goes out in a request that is never cut short, so that a busy process still hears commands.
        self._exchange(0)
        while not self._is_stale and (self._stops or self._retries):
            try:
                self._exchange(HOLD_SECONDS)
            except Unreachable:
                if not self._is_stale:
                    raise

    def _exchange(self, wait_seconds: float) -> None:
        with self._lock:
            if not wait_seconds:
                self._is_stale = False
            received = list(self._received)
            body = {**self._offers(), "received": received, "waitSeconds": wait_seconds}
        hold = self._hold if wait_seconds else None
        try:
            answer = self._transport.control("PUT", self._path, body, held_seconds=wait_seconds, on_connected=hold)
        finally:
            self._hang_up = None
        del self._received[: len(received)]
        for command in answer["commands"]:
            self._obey(command)

    def _hold(self, hang_up: Callable[[], None]) -> None:
        with self._lock:
            self._hang_up = hang_up
            if self._is_stale:
                hang_up()

    def _obey(self, command: dict[str, Any]) -> None:
        run_id = command["runId"]
        with self._lock:
            self._received.append({"runId": run_id, "commandId": command["commandId"]})
            stops = [stop for stop, run in self._stops.items() if run == run_id and command["type"] == "stop"]
            # Taking the handler out is what makes a command that is sent again harmless.
            retry = self._retries.pop(run_id, None) if command["type"] == "retry" else None
            self._note_change()
        for stop in stops:
            stop()
        if retry:
            retry(command["newRunId"])
