"""Drives a real OpenCode against MockAPI, through the Anthropic provider that is built into it."""

import contextlib
import json
import re
import sqlite3
import time

from tests.rig.base import FAKE_KEY, BaseAgent, BaseRig, until
from tests.rig.mock_api import MockAPI, tool

MODEL = "anthropic/claude-sonnet-4-5"
SESSION_COLUMNS = ("id", "parent_id", "directory", "title", "version", "time_created", "time_updated")
BUSY = r"(?m)^ {1,3}(?:[■⬝]{4}|\[⋯\])"
# Without these it tries to download things.
OFFLINE = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE", "CLAUDE_CODE")


class OpenCodeAgent(BaseAgent):
    keeps_colours = False

    def expect(self, pattern, timeout=0):
        """It is slow on a busy machine, so nothing is given less than three minutes."""
        super().expect(pattern, max(timeout, 180))

    def rest(self):
        """Wait until its turn is over."""
        until(lambda: not re.search(BUSY, self.screen()), "the turn to end", timeout=60)

    def resize(self, width, height):
        self.rig.tmux("resize-window", "-t", self.pane, "-x", str(width), "-y", str(height))
        time.sleep(1.5)

    def save_files(self, folder):
        """Only colour shows which option of a dialog is selected."""
        if self.keeps_colours:
            (folder / "screen.ansi").write_text(self.rig.tmux("capture-pane", "-p", "-e", "-t", self.pane))
        return super().save_files(folder)

    def save_transcripts(self, folder):
        """The newest conversation and its subagents, one row of the database to a line."""
        for session in self.rig.rows("SELECT * FROM session WHERE parent_id IS NULL ORDER BY time_created")[-1:]:
            self._save_session(session, folder / "transcript.jsonl")
            for child in self.rig.rows("SELECT * FROM session WHERE parent_id = ?", session["id"]):
                (folder / "subagents").mkdir(exist_ok=True)
                self._save_session(child, folder / "subagents" / f"{child['id']}.jsonl")

    def _save_session(self, session, file):
        lines = [{"table": "session", **{name: session[name] for name in SESSION_COLUMNS}}]
        for table in ("message", "part"):
            rows = self.rig.rows(f"SELECT * FROM {table} WHERE session_id = ? ORDER BY id", session["id"])
            lines += ({"table": table, **row, "data": json.loads(row["data"])} for row in rows)
        file.write_text("".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines))


class OpenCodeRig(BaseRig):
    kind, prompt, api_class, agent_class = "opencode", r"Ask anything|╹▀", MockAPI, OpenCodeAgent
    dialog = r"Allow once"

    @property
    def data(self):
        return self.home / ".local/share/opencode"

    def rows(self, query, *values):
        """As SQLite itself reads them, with its locks."""
        if not (file := self.data / "opencode.db").exists():
            return []
        with contextlib.closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(query, values)]

    def shell_call(self, command, **extra):
        described = {"description": "Run the test suite" if "pytest" in command else "Run a command", **extra}
        return tool("bash", command=command, **described)

    risky_call = shell_call

    def read_call(self, name):
        return tool("read", filePath=str(self.project / name))

    def write_call(self, name, body):
        return tool("write", filePath=str(self.project / name), content=body)

    def edit_call(self, name, old, new):
        return tool("edit", filePath=str(self.project / name), oldString=old, newString=new)

    def ask_first(self, **settings):
        self.configure(permission={"bash": "ask", "edit": "ask", "webfetch": "ask", "shop_*": "ask"}, **settings)

    def mcp_call(self, **arguments):
        return tool("shop_restock", **arguments)

    def delegate_call(self, task):
        """The subagent's replies come from the lane named `task`."""
        return tool("task", description="Audit the orders", prompt=task, subagent_type="general")

    def client_environment(self):
        switches = {f"OPENCODE_DISABLE_{name}": "1" for name in OFFLINE}
        return {**switches, "OPENCODE_CONFIG": str(self.config / "rig.json"), "npm_config_offline": "true"}

    def configure(self, **settings):
        options = {"apiKey": FAKE_KEY, "baseURL": f"{self.api.url}/v1"}
        provider = {"anthropic": {"options": options, "models": {"gpt-5": {"name": "GPT-5"}}}}
        usual = {"model": MODEL, "provider": provider, "snapshot": False, "formatter": False, "lsp": False}
        (self.config / "rig.json").write_text(json.dumps({**usual, **self.base_settings, **settings}))
