"""Drives a real Gemini CLI against GeminiAPI, as driver.py drives Claude Code."""

import json

from tests.rig.base import FAKE_KEY, BaseAgent, BaseRig, shorten
from tests.rig.gemini_api import GeminiAPI
from tests.rig.mock_api import tool


class GeminiAgent(BaseAgent):
    def save_transcripts(self, folder):
        """The newest conversation, with its subagents. Older versions save one JSON document, and not lines."""
        files = [*self.rig.config.glob("tmp/*/chats/session-*.json*")]
        if not files:
            return
        newest = self.pinned_transcript or max(files, key=lambda file: file.stat().st_mtime)
        _copy_slim(newest, folder / f"transcript{newest.suffix}")
        for file in newest.parent.glob(f"{newest.stem[-8:]}*/*.json*"):
            (folder / "subagents").mkdir(exist_ok=True)
            _copy_slim(file, folder / "subagents" / file.name)


class GeminiRig(BaseRig):
    kind, prompt, api_class, agent_class = "gemini", r"Type your message", GeminiAPI, GeminiAgent
    dialog = r"● +1\. "

    def shell_call(self, command, **extra):
        described = {"description": "Run the test suite" if "pytest" in command else "Run a command", **extra}
        return tool("run_shell_command", command=command, **described)

    risky_call = shell_call

    def read_call(self, name):
        return tool("read_file", file_path=name)

    def write_call(self, name, body):
        return tool("write_file", file_path=name, content=body)

    def edit_call(self, name, old, new):
        return tool("replace", file_path=name, instruction="Change it", old_string=old, new_string=new)

    def ask_first(self, **sections):
        self.configure(tools={"allowed": []}, **sections)

    def ask_first_with_mcp(self, server):
        self.ask_first(mcpServers={"shop": server})

    def mcp_call(self, **arguments):
        return tool("mcp_shop_restock", **arguments)

    def parallel_risky_calls(self, *commands):
        """The blocks of one response that asks leave for all of them at once."""
        return [self.risky_call(command) for command in commands]

    def last_message(self):
        """The text that ends the latest request to the API."""
        return "".join(part.get("text", "") for part in self.api.last_request["contents"][-1]["parts"])

    def imitate_macos_sandbox(self):
        """Returns the variables with which it relaunches itself as under `-s` on macOS. Nothing is confined."""
        stand_ins = {
            "sandbox-exec": 'while [ "$1" = -D ] || [ "$1" = -f ]; do shift 2; done\nexec "$@"',
            "getconf": 'echo "$TMPDIR"',
        }
        for name, body in stand_ins.items():
            (self.work / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
            (self.work / "bin" / name).chmod(0o755)
        return {"GEMINI_SANDBOX": "sandbox-exec"}

    def client_environment(self):
        return {"GEMINI_API_KEY": FAKE_KEY, "GOOGLE_GEMINI_BASE_URL": self.api.url}

    def configure(self, trusted=True, **sections):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"name": "gemini-2.5-pro", "disableLoopDetection": True},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"useRipgrep": False, "allowed": ["run_shell_command", "write_file", "replace", "write_todos"]},
        }
        for name, section in (*self.base_settings.items(), *sections.items()):
            settings[name] = {**settings.get(name, {}), **section}
        (self.config / "settings.json").write_text(json.dumps(settings))
        (self.config / "trustedFolders.json").write_text(
            json.dumps({str(self.project): "TRUST_FOLDER"} if trusted else {})
        )


def _copy_slim(source, target):
    """Copy a log, shortening only the client's own preamble and what it keeps in order to draw a tool."""
    if source.suffix == ".json":
        target.write_text(json.dumps(json.loads(source.read_text(), object_hook=_slim), ensure_ascii=False, indent=2))
        return
    records = (json.loads(line, object_hook=_slim) for line in source.read_text().splitlines())
    target.write_text("".join(json.dumps(each, ensure_ascii=False, separators=(",", ":")) + "\n" for each in records))


def _slim(fields):
    if "displayName" in fields:
        drawn = {"resultDisplay": "[cut]"} if isinstance(fields.get("resultDisplay"), list) else {}
        return {**fields, "description": shorten(fields.get("description")), **drawn}
    return shorten(fields) if str(fields.get("text")).startswith("<session_context>") else fields
