"""The manual's fenced blocks, and a reader's folder to run them in."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import PATIENCE_SECONDS, REPOSITORY
from .agent import Agent
from .server import BINARY, TOKEN

DEFAULT_URL = "http://127.0.0.1:4318"
NODE_PACKAGES = {
    "runtower": "sdk/typescript",
    "@opentelemetry": "sdk/typescript/node_modules/@opentelemetry",
    # Beside the provider, so that both use one copy of OpenTelemetry's API, as they do in a reader's project.
    "ai": "sdk/typescript/node_modules/ai",
    "@ai-sdk": "examples/vercel-ai/node_modules/@ai-sdk",
}


@dataclass(frozen=True)
class Snippet:
    page: str
    language: str
    text: str


def snippets(page):
    fenced = re.findall(r"^( *)```(\w*).*\n((?s:.*?))^\1```", (REPOSITORY / page).read_text(), re.MULTILINE)
    return [Snippet(page, language, text) for _, language, text in fenced]


def snippet(page, holding):
    """The page's one block that holds this text."""
    [found] = [block for block in snippets(page) if holding in block.text]
    return found


class Reader:
    """Someone who pastes from the manual, with `runtower` and the packages installed. Only the port differs."""

    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        (folder / "node_modules").mkdir()
        for name, path in NODE_PACKAGES.items():
            (folder / "node_modules" / name).symlink_to(REPOSITORY / path)
        (folder / "bin").mkdir()
        (folder / "bin/runtower").symlink_to(Path(BINARY).resolve())
        self.environment = {
            "HOME": str(folder),
            "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
            "RUNTOWER_URL": server.url,
            "RUNTOWER_TOKEN": TOKEN,
        }

    def shell(self, text, **variables):
        """Returns what the lines print. Each must succeed."""
        command, environment = ["sh", "-ec", text.replace(DEFAULT_URL, self.server.url)], self.environment | variables
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=environment,
            input="",
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def exported(self, *blocks):
        """The variables that the blocks' `export` lines set."""
        lines = re.findall(r"^export .*\n", "".join(block.text for block in blocks), re.MULTILINE)
        before, after = (set(self.shell(f"{script}env").splitlines()) for script in ("", "".join(lines)))
        return dict(line.split("=", 1) for line in after - before)

    def start(self, name, *parts, **environment):
        """Starts the parts as one program."""
        (self.folder / name).write_text("\n".join(parts).replace(DEFAULT_URL, self.server.url))
        return Agent(str(self.folder / name), HOME=str(self.folder), **environment)
