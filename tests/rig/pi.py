"""Drives a real Pi against MockAPI, which it takes for Anthropic's API."""

import json
import re
import shutil
import time
from pathlib import Path

from tests.rig.base import FAKE_KEY, BaseAgent, BaseRig, until
from tests.rig.mock_api import MockAPI, tool

SPINNER = re.compile(r"(?m)^ [\u2801-\u28ff] \S.*\n+─")
# Pi asks nothing by itself. This opens the kinds of dialog that its makers' examples leave out.
DIALOGS = Path(__file__).with_name("pi_dialogs.js")


class PiAgent(BaseAgent):
    def __init__(self, rig, pane):
        super().__init__(rig, pane)
        self._started_at = time.time()

    def expect(self, pattern, timeout=60):
        super().expect(pattern, timeout)

    def screen(self, history=0):
        """A capture for a recording is taken again if it fell in the middle of a redraw."""
        captures = (BaseAgent.screen(self, history) for _ in range(5 if history else 1))
        return max(captures, key=lambda capture: "─" * 20 in "".join(capture.rstrip().splitlines()[-12:]))

    def rest(self, pattern):
        """Waits for the end of the turn that prints `pattern`."""
        self.expect(pattern)
        until(lambda: not SPINNER.search(self.screen()), "the turn to end")

    def transcript(self):
        """The newest that was written since its pane was opened. There is none before the first response."""
        files = ((file.stat().st_mtime, file) for file in self.rig.config.glob("agent/sessions/*/*.jsonl"))
        return (
            self.pinned_transcript or max((each for each in files if each[0] > self._started_at), default=(0, None))[1]
        )

    def save_transcripts(self, folder):
        if transcript := self.transcript():
            shutil.copy(transcript, folder / "transcript.jsonl")
        # A session's folder is named after the project's path.
        for file in folder.iterdir():
            file.write_text(re.sub(r"--tmp-rig\.\w{6}", "--home-developer", file.read_text()))


class PiRig(BaseRig):
    kind, prompt, api_class, agent_class = "pi", r"─{20}\n.*\n─{20}", MockAPI, PiAgent
    dialog = r"(?m)^ → Yes"

    def shell_call(self, command):
        return tool("bash", command=command)

    def risky_call(self, command):
        """One that the makers' permission gate asks about, whatever `command` is."""
        return self.shell_call(f"rm -rf dist; {command}")

    def read_call(self, name):
        return tool("read", path=name)

    def write_call(self, name, body):
        return tool("write", path=name, content=body)

    def edit_call(self, name, old, new):
        change = {"oldText": old, "newText": new}
        return tool("edit", path=name, **({"edits": [change]} if self.release >= (0, 64) else change))

    def last_message(self):
        """The text that ends the latest request to the API."""
        return "".join(part.get("text", "") for part in self.api.last_request["messages"][-1]["content"])

    def add_examples(self, *names):
        """Turns on extensions that ship with this version."""
        for name in names:
            shutil.copy(self._package() / f"examples/extensions/{name}.ts", self._extensions())

    def ask_first(self):
        self.add_examples("permission-gate")
        shutil.copy(DIALOGS, self._extensions() / "dialogs.js")

    def read_version(self):
        """`--version` would take as long as a start."""
        return json.loads((self._package() / "package.json").read_text())["version"]

    def client_environment(self):
        return {"ANTHROPIC_API_KEY": FAKE_KEY, "PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}

    def configure(self, **settings):
        # Pi would otherwise try to download these.
        for name in ("fd", "rg"):
            (self.work / "bin" / name).write_text("#!/bin/sh\n")
            (self.work / "bin" / name).chmod(0o755)
        usual = {
            "defaultProvider": "anthropic",
            "defaultModel": "claude-sonnet-4-5",
            "defaultThinkingLevel": "medium",
            "lastChangelogVersion": self.version,
            "compaction": {"keepRecentTokens": 1},
        }
        folder = self._extensions().parent
        (folder / "settings.json").write_text(json.dumps({**usual, **settings}))
        provider = {"baseUrl": self.api.url, "apiKey": "ANTHROPIC_API_KEY"}
        (folder / "models.json").write_text(json.dumps({"providers": {"anthropic": provider}}))
        self.api.routes["compact"] = "summarization assistant"

    def _package(self):
        return self.program.resolve().parents[1]

    def _extensions(self):
        (folder := self.config / "agent/extensions").mkdir(parents=True, exist_ok=True)
        return folder
