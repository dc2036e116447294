"""How each agent is pointed at the scripted model and run without a terminal."""

import json
import subprocess

from .model import CLOSING_WORDS


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Agent:
    name: str
    # Relative to the home folder.
    settings_file: str
    can_stop = True
    resume_flags: tuple[str, ...]
    # Without a hook for its own prompts, only an `ask` rule reaches the page.
    has_permission_hook = True

    def __init__(self, home, project):
        self.home, self.project = home, project
        # Whether the agent's own rules want a person's consent to a shell command.
        self.is_cautious = False

    def after_connect(self, environment):
        """What the user has to do by hand."""


class ClaudeCode(Agent):
    name = "claude-code"
    settings_file = ".claude/settings.json"
    resume_flags = ("--continue",)

    def prepare(self, model_url):
        save(self.home / self.settings_file, '{\n  "env": {\n    "DISABLE_AUTOUPDATER": "1"\n  }\n}\n')
        return {
            "ANTHROPIC_BASE_URL": model_url,
            "ANTHROPIC_API_KEY": "unused",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def command_line(self, prompt):
        allowed = [] if self.is_cautious else ["--allowedTools", "Bash"]
        return ["claude", *allowed, "--model", "sonnet", "--permission-mode", "manual", "-p", prompt]

    def speak(self, request, reply):
        if reply.command:
            block = {"type": "tool_use", "id": f"toolu_{reply.number}", "name": "Bash", "input": {}}
            content = {"type": "input_json_delta", "partial_json": json.dumps({"command": reply.command})}
        else:
            block, content = {"type": "text", "text": ""}, {"type": "text_delta", "text": CLOSING_WORDS}
        message = {"id": f"msg_{reply.number}", "type": "message", "role": "assistant", "content": []}
        message |= {"model": request["model"], "usage": {"input_tokens": reply.input_tokens, "output_tokens": 0}}
        ending = {"stop_reason": "tool_use" if reply.command else "end_turn"}
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": content},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": {"output_tokens": reply.output_tokens}},
            {"type": "message_stop"},
        ]


class Codex(Agent):
    name = "codex"
    settings_file = ".codex/config.toml"
    can_stop = False

    def prepare(self, model_url):
        settings = f"""\
# A comment that must survive.
model_provider = "scripted"
approval_policy = "on-request"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }}

[model_providers.scripted]
name = "scripted"
wire_api = "responses"
base_url = "{model_url}/v1"
env_key = "SCRIPTED_KEY"
"""
        save(self.home / self.settings_file, settings)
        return {"SCRIPTED_KEY": "unused"}

    def after_connect(self, environment):
        """Trusts the hooks, which a user does in Codex's review screen."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        questions = {
            "initialize": {"clientInfo": {"name": "runtower-tests", "version": "0"}},
            "hooks/list": {"cwds": [str(self.project)]},
        }
        with subprocess.Popen(["codex", "app-server"], env=environment, cwd=self.project, text=True, **pipes) as codex:
            for number, (method, params) in enumerate(questions.items()):
                print(json.dumps({"id": number, "method": method, "params": params}), file=codex.stdin, flush=True)
                while (answer := json.loads(codex.stdout.readline())).get("id") != number:
                    pass
            codex.communicate()
        with (self.home / self.settings_file).open("a") as settings:
            for hook in answer["result"]["data"][0]["hooks"]:
                assert hook["trustStatus"] != "trusted", "connect must leave trust to the user"
                settings.write(f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def command_line(self, prompt):
        return ["codex", "exec", prompt]

    def speak(self, request, reply):
        if reply.command:
            arguments = {"cmd": reply.command}
            if self.is_cautious:
                arguments |= {"sandbox_permissions": "require_escalated", "justification": "It needs the network."}
            script = f"text(await tools.exec_command({json.dumps(arguments)}))"
            item = {"type": "custom_tool_call", "call_id": f"call_{reply.number}", "name": "exec", "input": script}
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": CLOSING_WORDS}]}
        usage = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
        response = {"id": f"resp_{reply.number}", "usage": usage | {"total_tokens": sum(usage.values())}}
        return [
            {"type": "response.created", "response": {"id": response["id"]}},
            {"type": "response.output_item.done", "item": item | {"id": f"item_{reply.number}"}},
            {"type": "response.completed", "response": response},
        ]


class GeminiCli(Agent):
    name = "gemini-cli"
    settings_file = ".gemini/settings.json"
    resume_flags = ("--resume", "latest")
    has_permission_hook = False

    def prepare(self, model_url):
        settings = """\
{
  // A comment that must survive.
  "general": { "enableAutoUpdate": false },
  "privacy": { "usageStatisticsEnabled": false },
  "security": { "auth": { "selectedType": "gemini-api-key" } }
}
"""
        save(self.home / self.settings_file, settings)
        save(self.home / ".gemini/trustedFolders.json", json.dumps({str(self.project): "TRUST_FOLDER"}))
        return {"GOOGLE_GEMINI_BASE_URL": model_url, "GEMINI_API_KEY": "unused"}

    def command_line(self, prompt):
        # In any other mode, a run without a terminal has no shell tool.
        return ["gemini", "--model", "gemini-2.5-pro", "--approval-mode", "yolo", "-p", prompt]

    def speak(self, request, reply):
        call = {"functionCall": {"name": "run_shell_command", "args": {"command": reply.command}}}
        content = {"role": "model", "parts": [call if reply.command else {"text": CLOSING_WORDS}]}
        usage = {"promptTokenCount": reply.input_tokens, "candidatesTokenCount": reply.output_tokens}
        return [
            {
                "responseId": f"resp_{reply.number}",
                "candidates": [{"content": content, "finishReason": "STOP"}],
                "usageMetadata": usage | {"totalTokenCount": sum(usage.values())},
            }
        ]
