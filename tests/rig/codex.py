"""Drives a real Codex CLI against CodexAPI, as driver.py drives Claude Code."""

import json

from tests.rig.base import FAKE_KEY, BaseAgent, BaseRig, shorten
from tests.rig.codex_api import CodexAPI
from tests.rig.mock_api import tool

# A model that each release knows and does not offer to replace.
MODELS = (((0, 170), "gpt-6.2-sol"), ((0, 150), "gpt-5.5"), ((0,), "gpt-5.4"))


class CodexAgent(BaseAgent):
    def save_transcripts(self, folder):
        """The newest conversation, with the subagents that name it."""
        files = sorted(self.rig.config.glob("sessions/*/*/*/*.jsonl"), key=lambda file: file.stat().st_mtime)
        headers = {file: json.loads(file.read_text().partition("\n")[0])["payload"] for file in files}
        own = [file for file in files if not isinstance(headers[file]["source"], dict)]
        if not own:
            return
        _copy_slim(own[-1], folder / "transcript.jsonl")
        for file in files:
            if headers[own[-1]]["id"] in json.dumps(headers[file]["source"]):
                (folder / "subagents").mkdir(exist_ok=True)
                _copy_slim(file, folder / "subagents" / file.name)


class CodexRig(BaseRig):
    kind, prompt, api_class, agent_class = "codex", r"(?msi)^› .*^  gpt-", CodexAPI, CodexAgent
    dialog = r"› 1\. "

    @property
    def runs_scripts(self):
        """Its current models call most tools from a script."""
        return self.release >= (0, 170)

    def call(self, name, **arguments):
        if not self.runs_scripts:
            return tool(name, **arguments)
        return tool("exec", raw=f"text(await tools.{name}({json.dumps(arguments.get('raw', arguments))}));")

    def shell_call(self, command, **extra):
        return self.call("exec_command", **{"cmd": command, "yield_time_ms": 30000, **extra})

    def read_call(self, name):
        return self.shell_call(f"sed -n '1,200p' {name}")

    def write_call(self, name, body):
        added = "".join(f"+{line}\n" for line in body.splitlines())
        return self.call("apply_patch", raw=f"*** Begin Patch\n*** Add File: {name}\n{added}*** End Patch")

    def edit_call(self, name, old, new):
        return self.call(
            "apply_patch", raw=f"*** Begin Patch\n*** Update File: {name}\n@@\n-{old}\n+{new}\n*** End Patch"
        )

    def risky_call(self, command):
        return self.shell_call(command, sandbox_permissions="require_escalated", justification="May I run this?")

    def ask_first(self, **settings):
        self.configure(sandbox_mode="read-only", **settings)

    def ask_first_with_mcp(self, server):
        self.ask_first(tables=f"[mcp_servers.shop]\n{_toml(server)}")

    def mcp_call(self, **arguments):
        return self.call("mcp__shop__restock", **arguments)

    def parallel_risky_calls(self, *commands):
        """The blocks of one response that asks leave for all of them at once."""
        calls = [self.risky_call(command) for command in commands]
        if not self.runs_scripts:
            return calls
        started = (call["input"]["raw"].removeprefix("text(await ").removesuffix(");") for call in calls)
        return [tool("exec", raw=f"await Promise.all([{', '.join(started)}]);")]

    def last_message(self):
        """The text that ends the latest request to the API."""
        last = self.api.last_request["input"][-1]
        return "".join(part.get("text", "") for part in last.get("content", ()))

    def client_environment(self):
        return {"MOCK_API_KEY": FAKE_KEY}

    def configure(self, trusted=True, retries=0, tables="", **settings):
        """By default commands run unasked and with no sandbox of the client's own, which cannot nest in ours."""
        settings = {
            "model": next(model for since, model in MODELS if self.release >= since),
            "model_provider": "mock",
            "model_reasoning_summary": "auto",
            "check_for_update_on_startup": False,
            "approval_policy": "on-request",
            "sandbox_mode": "danger-full-access",
            "allow_login_shell": False,
            **self.base_settings,
            **settings,
        }
        provider = {
            "name": "Mock",
            "base_url": f"{self.api.url}/v1",
            "env_key": "MOCK_API_KEY",
            "request_max_retries": 0,
            "stream_max_retries": retries,
        }
        trust = f'[projects."{self.project}"]\ntrust_level = "trusted"\n' * trusted
        body = f"{_toml(settings)}[model_providers.mock]\n{_toml(provider)}{trust}{tables}"
        (self.config / "config.toml").write_text(body)


def _toml(table):
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items() if value is not None)


def _copy_slim(source, target):
    """Copy a log, shortening only the records that hold the client's own prompts and settings."""
    lines = source.read_text().split("\n")
    for index, line in enumerate(lines[:-1]):
        record = json.loads(line)
        payload = record["payload"]
        if record["type"] in ("world_state", "compacted") or payload.get("role") == "developer" or "tools" in payload:
            record["payload"] = {key: value for key, value in payload.items() if not isinstance(value, dict | list)}
        elif payload.get("type") == "thread_settings_applied":
            kept = ("model", "service_tier")
            payload["thread_settings"] = {key: each for key, each in payload["thread_settings"].items() if key in kept}
        elif record["type"] in ("event_msg", "response_item") and payload.get("role") != "user":
            continue
        lines[index] = json.dumps(shorten(record), ensure_ascii=False, separators=(",", ":"))
    target.write_text("\n".join(lines))
