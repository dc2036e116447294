"""Each scenario connects a real agent in a new home folder, and judges by the files that its commands leave."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from contextlib import contextmanager
from pathlib import Path

from harness.server import BINARY, Server

from . import agents
from .model import ScriptedModel

PATIENCE_SECONDS = 120
PROMPT = "Leave the markers, please."
SECRET = "planted-secret-0123456789abcdef"
BLOCK_RULE = 'mode = "enforce"\n[[rule]]\narguments = "forbidden"\naction = "block"\nreason = "Not on my watch."\n'
ASK_RULE = 'mode = "enforce"\n[[rule]]\narguments = "touch"\naction = "ask"\n'


def setUpModule():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("Run this with scripts/test-real-agents, which isolates the agents.")


class Scenarios:
    kind: type[agents.Agent]

    def test_watch_and_disconnect(self):
        settings = self.home / self.agent.settings_file
        original = settings.read_text()
        self.connect()
        self.run_agent("touch one", f"echo 'Authorization: Bearer {SECRET}' > two")
        self.assertEqual(self.markers(), {"one", "two"})
        run = self.expect_session(tool_calls=2)
        self.assertEqual(run["workflowName"], PROMPT)
        self.expect(lambda: sorted(self.session()["session"]["rails"]), ["hook", "native_otlp", "transcript"])
        self.expect_no_secret()

        self.runtower("disconnect", self.agent.name, "--yes")
        # Codex's record of trust, which is the user's, follows the original text.
        self.assertTrue(settings.read_text().startswith(original), settings.read_text())
        self.run_agent("touch three")
        self.assertIn("three", self.markers())
        self.assertEqual(len(self.server.runs()), 1)

    def test_tokens_from_hooks_alone(self):
        # The export goes to a port of ours that takes no connection, and the hooks follow the server.
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        self.server.kill()
        (self.data / "url").write_text(f"http://127.0.0.1:{closed.getsockname()[1]}")
        self.connect()
        self.server.start()
        self.run_agent("touch one")
        self.assertEqual(sorted(self.expect_session(tool_calls=1)["session"]["rails"]), ["hook", "transcript"])

    def test_approve_and_deny(self):
        self.agent.is_cautious = True
        if not self.agent.has_permission_hook:
            (self.data / "policy.toml").write_text(ASK_RULE)
        self.connect("--approvals")
        with self.running("touch approved", "touch denied"):
            (approval,) = self.server.pending("touch approved")
            self.assertEqual(self.markers(), set())
            self.assertEqual(self.server.decide(approval, "approve"), 202)
            (approval,) = self.server.pending("touch denied")
            self.assertEqual(self.server.decide(approval, "deny", "Use the other folder."), 202)
        self.assertEqual(self.markers(), {"approved"})
        self.assertTrue(self.model.was_told("Use the other folder"))

    def test_ask_rule_approved_and_left_to_expire(self):
        (self.data / "policy.toml").write_text(ASK_RULE)
        self.connect("--approvals", "--wait", "3")
        with self.running("touch approved", "touch unanswered"):
            self.assertEqual(self.server.decide(self.server.pending("touch approved")[0], "approve"), 202)
            self.server.pending("touch unanswered")
        self.assertEqual(self.markers(), {"approved"})

    def test_block(self):
        (self.data / "policy.toml").write_text(BLOCK_RULE)
        self.connect()
        self.run_agent("touch forbidden", "touch allowed")
        self.assertEqual(self.markers(), {"allowed"})
        self.assertTrue(self.model.was_told("Not on my watch"))
        self.expect_session(tool_calls=2)

    def test_block_with_the_server_down(self):
        (self.data / "policy.toml").write_text(BLOCK_RULE)
        self.connect()
        self.server.kill()
        self.run_agent("touch forbidden", f"echo 'Authorization: Bearer {SECRET}' > allowed")
        self.assertEqual(self.markers(), {"allowed"})
        self.assertTrue(self.model.was_told("Not on my watch"))
        self.expect_no_secret()

        self.server.start()
        self.run_agent()
        self.expect(lambda: sorted(run["counts"]["toolCalls"] for run in self.server.runs()), [0, 2])
        self.expect(lambda: sum(run["usage"]["inputTokens"] or 0 for run in self.server.runs()), self.served()[0])

    def test_stop(self):
        is_thinking, may_go_on = threading.Event(), threading.Event()

        def hold_second_reply(reply):
            if reply.number == 2:
                is_thinking.set()
                may_go_on.wait(PATIENCE_SECONDS)

        self.model.before_reply = hold_second_reply
        self.connect()
        with self.running("touch before", "touch after", "touch much-later"):
            self.assertTrue(is_thinking.wait(PATIENCE_SECONDS))
            run = self.server.snapshot(self.session()["id"])["run"]
            self.assertEqual(run["capabilities"]["canStop"], self.agent.can_stop)
            if self.agent.can_stop:
                self.server.command(run["id"], "stop")
            may_go_on.set()
        if self.agent.can_stop:
            self.assertEqual((self.markers(), len(self.model.replies)), ({"before"}, 2))
            self.expect(lambda: self.session()["status"], "stopped")
            self.run_agent("touch resumed", flags=self.agent.resume_flags)
            self.assertEqual(self.markers(), {"before", "resumed"})
            self.expect(lambda: self.server.snapshot(run["id"])["run"]["session"]["executions"], 2)
            self.assertEqual(len(self.server.runs()), 1)

    def setUp(self):
        self.home = Path(tempfile.mkdtemp())
        self.project, self.data = self.home / "project", self.home / "data"
        # A shell must take this path as text.
        self.binary = self.home / "it's $HOME `here`" / "runtower"
        self.binary.parent.mkdir()
        shutil.copy(BINARY, self.binary)
        self.addCleanup(self.binary.unlink)
        subprocess.run(["git", "init", "--quiet", "--initial-branch", "main", self.project], check=True)
        self.agent = self.kind(self.home, self.project)
        self.model = ScriptedModel(self.agent.speak)
        self.addCleanup(self.model.close)
        self.server = self.enterContext(Server(self.data))
        self.environment = {"HOME": str(self.home), "PATH": os.environ["PATH"], "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        self.environment |= self.agent.prepare(self.model.url)

    def runtower(self, *arguments):
        command = [self.binary, *arguments, "--data-dir", self.data]
        subprocess.run(command, env=self.environment, cwd=self.home, check=True, stdout=subprocess.DEVNULL)

    def connect(self, *flags):
        self.runtower("connect", self.agent.name, "--yes", *flags)
        self.agent.after_connect(self.environment)

    @contextmanager
    def running(self, *commands, flags=()):
        self.model.commands = list(commands)
        log, command_line = self.home / "agent.log", [*self.agent.command_line(PROMPT), *flags]
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            agent = subprocess.Popen(command_line, env=self.environment, cwd=self.project, **streams)
        try:
            yield
            self.assertEqual(agent.wait(PATIENCE_SECONDS), 0)
        except BaseException as failure:
            failure.add_note(f"The agent printed:\n{log.read_text()[-3000:]}")
            raise
        finally:
            agent.kill()
            agent.wait()

    def run_agent(self, *commands, flags=()):
        with self.running(*commands, flags=flags):
            pass

    def markers(self):
        return {path.name for path in self.project.iterdir() if not path.name.startswith(".")}

    def session(self):
        (run,) = self.server.runs()
        return run

    def served(self):
        replies = self.model.replies
        return sum(reply.input_tokens for reply in replies), sum(reply.output_tokens for reply in replies)

    def expect(self, look, wanted):
        deadline = time.monotonic() + 20
        while look() != wanted and time.monotonic() < deadline:
            time.sleep(0.1)
        self.assertEqual(look(), wanted)

    def expect_session(self, tool_calls):
        """There is one run, and it has what the model served."""

        def figures(run):
            counts, usage = run["counts"], run["usage"]
            return counts["toolCalls"], counts["modelCalls"], usage["inputTokens"], usage["outputTokens"]

        wanted = (tool_calls, len(self.model.replies), *self.served())
        self.expect(lambda: [figures(run) for run in self.server.runs()], [wanted])
        return self.session()

    def expect_no_secret(self):
        # The courier's own notes come and go, and hold only paths and offsets.
        files = [path for path in [*self.data.glob("*"), *self.data.glob("hooks/*")] if path.is_file()]
        stored = b"".join(path.read_bytes() for path in files)
        self.assertTrue(b"[REDACTED:bearer-token]" in stored and SECRET.encode() not in stored)


class ClaudeCode(Scenarios, unittest.TestCase):
    kind = agents.ClaudeCode


class Codex(Scenarios, unittest.TestCase):
    kind = agents.Codex


class GeminiCli(Scenarios, unittest.TestCase):
    kind = agents.GeminiCli
