"""A background thread that sends what has gathered, and backs off while the server is away."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from ._transport import Unreachable

GATHER_SECONDS = 0.02
LONGEST_PAUSE_SECONDS = 1.0
# A server that failed the last attempt gets one more short chance at a flush.
FAILING_FLUSH_SECONDS = 0.2

log = logging.getLogger("runtower")


class Worker:
    def __init__(self, name: str, send: Callable[[], None]) -> None:
        self._name, self._send = name, send
        self._has_work, self._hurry = threading.Event(), threading.Event()
        self._flushes: list[threading.Event] = []
        self._unstarted = threading.Lock()
        self._is_failing = self._has_warned = False

    def wake(self) -> None:
        if self._has_work.is_set():
            return
        self._has_work.set()
        if self._unstarted.acquire(blocking=False):
            # An interpreter that is shutting down starts no threads.
            with suppress(RuntimeError):
                threading.Thread(target=self._work, name=f"runtower-{self._name}", daemon=True).start()

    def flush(self, timeout_seconds: float) -> bool:
        """Waits for one more attempt to send, and says whether it succeeded."""
        if not self._unstarted.locked():
            return True
        attempted = threading.Event()
        self._flushes.append(attempted)
        self._hurry.set()
        self._has_work.set()
        timeout_seconds = min(timeout_seconds, FAILING_FLUSH_SECONDS) if self._is_failing else timeout_seconds
        return attempted.wait(timeout_seconds) and not self._is_failing

    def _work(self) -> None:
        pause = GATHER_SECONDS
        while self._has_work.wait():
            self._hurry.wait(pause)
            self._hurry.clear()
            self._has_work.clear()
            flushes = [self._flushes.pop() for _ in range(len(self._flushes))]
            self._is_failing = not self._attempt()
            if self._is_failing:
                self._has_work.set()
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS) if self._is_failing else GATHER_SECONDS
            for attempted in flushes:
                attempted.set()

    def _attempt(self) -> bool:
        try:
            self._send()
        except Exception as error:
            # An absent server is ordinary. A refusal is a mistake in the settings, and is said once.
            is_news = not isinstance(error, Unreachable) and not self._has_warned
            self._has_warned |= is_news
            log.log(logging.WARNING if is_news else logging.DEBUG, "runtower could not send %s: %s", self._name, error)
            return False
        return True
