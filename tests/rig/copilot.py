"""Drives a real GitHub Copilot CLI, in its offline mode, against the scripted Messages API."""

import json
import re
import tempfile
from pathlib import Path

from tests.rig.base import FAKE_KEY, BaseAgent, BaseRig, until
from tests.rig.chat_api import ChatAPI
from tests.rig.codex_api import CodexAPI as ResponsesAPI
from tests.rig.mock_api import MockAPI, tool

MODEL = "claude-sonnet-4.6"
# The spinner, on one of the last lines.
BUSY = r"[◉◎○●∙] (?:Loading|.*(?:\(Esc to cancel|esc (?:interrupt|edit|cancel|again)))(?=.*(?:\n.*){0,6}\s*\Z)"


class CopilotAgent(BaseAgent):
    def launch(self, *args, ready=...):
        super().launch(*args, ready=None)
        if ready:
            self.expect(self.rig.prompt if ready is ... else ready, timeout=120)
        if ready is ...:
            self.rest()

    def rest(self, shown=""):
        """Waits until the screen has that text, and no longer says that the client is busy."""
        self.expect(shown, timeout=90)
        until(lambda: not re.search(BUSY, self.screen()), "the client to come to rest", timeout=90)

    def leave(self, command="/exit"):
        self.say(command)
        until(lambda: not self.pid(), "the client to end", timeout=90)

    def transcript(self):
        files = self.rig.config.glob("session-state/*/events.jsonl")
        return self.pinned_transcript or max(files, key=lambda file: file.stat().st_mtime, default=None)

    def save_transcripts(self, folder):
        if transcript := self.transcript():
            records = (_slim(json.loads(line)) for line in transcript.read_text().split("\n")[:-1])
            lines = (json.dumps(each, ensure_ascii=False, separators=(",", ":")) + "\n" for each in records)
            (folder / "transcript.jsonl").write_text("".join(lines))


class CopilotRig(BaseRig):
    kind, prompt, api_class, agent_class = (
        "copilot",
        r"/ (?:for )?commands|\? help|switch mode|Type @",
        MockAPI,
        CopilotAgent,
    )
    dialog = r"│ [❯ ] 1\. "

    def shell_call(self, command, **extra):
        return tool("bash", command=command, **{"description": "Run a command", "initial_wait": 300, **extra})

    risky_call = shell_call

    def read_call(self, name):
        return tool("view", path=str(self.project / name))

    def write_call(self, name, body):
        return tool("create", path=str(self.project / name), file_text=body)

    def edit_call(self, name, old, new):
        return tool("edit", path=str(self.project / name), old_str=old, new_str=new)

    def question_call(self, question, *choices):
        """Newer versions ask with a form."""
        if "question" in self.api.tools.get("ask_user", {}).get("properties", ()):
            return tool("ask_user", question=question, **({"choices": list(choices)} if choices else {}))
        field = {"type": "string", "title": "Answer", **({"enum": list(choices)} if choices else {})}
        return tool("ask_user", message=question, requestedSchema={"properties": {"answer": field}})

    def delegate_call(self, task, mode="sync"):
        """Starts a subagent. Its replies come from the lane named `task`."""
        return tool("task", description="Audit it", prompt=task, agent_type="general-purpose", name="audit", mode=mode)

    def add_mcp_server(self, server):
        servers = {"shop": {"type": "local", "tools": ["*"], **server}}
        (self.config / "mcp-config.json").write_text(json.dumps({"mcpServers": servers}))

    def last_message(self):
        """The text that ends the latest request to the API."""
        content = self.api.last_request["messages"][-1]["content"]
        return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)

    def use_responses_api(self):
        self.api.close()
        self.api = ResponsesAPI(log=self.log)
        self.env |= {"COPILOT_PROVIDER_TYPE": "openai", "COPILOT_PROVIDER_WIRE_API": "responses"}
        self.env |= {"COPILOT_PROVIDER_BASE_URL": self.api.url, "COPILOT_MODEL": "gpt-5.4"}

    def use_chat_api(self):
        """Versions before 1.0 have no offline mode, but can be given the address of their own API and a key for it."""
        self.api.close()
        self.api = ChatAPI(log=self.log)
        self.env = {name: value for name, value in self.env.items() if not name.startswith("COPILOT_")}
        self.env |= {"COPILOT_API_URL": self.api.url, "CAPI_HMAC_KEY": FAKE_KEY, "COPILOT_AUTO_UPDATE": "false"}

    def client_environment(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": self.api.url,
            "COPILOT_PROVIDER_API_KEY": FAKE_KEY,
            "COPILOT_MODEL": MODEL,
            # It unpacks 200 MB of itself there when it first runs, so all rigs of one run share the folder.
            "XDG_CACHE_HOME": str(Path(tempfile.gettempdir()) / "copilot-cache"),
        }

    def configure(self, trusted=True, **settings):
        folders = [str(self.project)] if trusted else []
        config = {"banner": "never", "trustedFolders": folders, "trusted_folders": folders, **settings}
        (self.config / "config.json").write_text(json.dumps(config))


def _slim(record):
    """Drops the client's own prompts, and its figures about itself."""
    kind, data = record["type"], record["data"]
    if kind == "system.message" or kind.startswith("model."):
        return {**record, "data": {}}
    if kind == "session.usage_record":
        kept = ("model", "Tokens", "duration", "Id", "accounting", "interactionType")
        return {**record, "data": {"usage": {key: each for key, each in data["usage"].items() if key.endswith(kept)}}}
    dropped = ("transformedContent", "toolTelemetry", "stack", "permissionRequest", "accountingSnapshot")
    return {**record, "data": {key: each for key, each in data.items() if key not in dropped}}
