"""An agent in a process of its own, with nothing in its environment but what the test gives it."""

import queue
import shutil
import subprocess
import sys
import threading

from . import PATIENCE_SECONDS, REPOSITORY


class Agent:
    def __init__(self, script, *arguments, **environment):
        program = sys.executable if script.endswith(".py") else shutil.which("node")
        self.process = subprocess.Popen(
            [program, REPOSITORY / script, *arguments],
            env={"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self.lines, self._unread = [], queue.Queue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def say(self, line):
        print(line, file=self.process.stdin, flush=True)

    def hear(self, text):
        """Waits for the next line of output that holds this text."""
        while (line := self._unread.get(timeout=PATIENCE_SECONDS)) is not None:
            if text in line:
                return line
        raise AssertionError(f"the agent exited without saying {text!r}")

    def finish(self):
        """Closes the agent's input and waits for it to exit by itself."""
        self.process.stdin.close()
        status = self.process.wait(PATIENCE_SECONDS)
        self._reader.join()
        assert status == 0

    def _read(self):
        for line in self.process.stdout:
            # pytest shows this when a test fails.
            print("agent:", line, end="")
            self.lines.append(line.rstrip())
            self._unread.put(line)
        self._unread.put(None)
