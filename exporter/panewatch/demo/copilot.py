"""A simulated agent of GitHub Copilot CLI. Its screen and its log are shaped like version 1.0.102's."""

import time
import uuid
from pathlib import PurePath
from typing import Any

from panewatch.demo.console import wrapped
from panewatch.demo.looping_agent import Call, LoopingAgent, Setting, Usage
from panewatch.demo.transcript import append_records, timestamp

_TOOLS = {"read": "view", "write": "create", "run": "bash"}


class CopilotAgent(LoopingAgent):
    pane_title = "{title} - GitHub Copilot"

    def start(self, setting: Setting) -> None:
        # A first argument that is no flag would be a subcommand. To the shell that stands in, this one is harmless.
        (process,) = setting.machine.launch([setting.pane], "copilot", "-f")
        session_id = str(uuid.uuid4())
        folder = setting.machine.client_dir("copilot") / "session-state" / session_id
        folder.mkdir(parents=True)
        (folder / "workspace.yaml").write_text(f"id: {session_id}\nname: {self.title}\n", encoding="utf-8")
        self._log = folder / "events.jsonl"
        about = {"copilotVersion": "1.0.102", "startTime": timestamp(time.time()), "selectedModel": self.model}
        place = {"cwd": str(self.cwd), "branch": setting.branch}
        self._record("session.start", sessionId=session_id, context=place, **about)
        (folder / f"inuse.{process.pid}.lock").touch()

    def prompted(self, text: str) -> None:
        self._record("user.message", content=text)
        self._record("assistant.turn_start")
        self.console.print("", *wrapped(text, " ❯ ", "   "))

    def called(self, call: Call, call_id: str, usage: Usage) -> None:
        arguments = {"command": call.target} if call.tool == "run" else {"path": str(self.cwd / call.target)}
        arguments |= {"file_text": call.text} if call.tool == "write" else {}
        self._respond("", [{"toolCallId": call_id, "name": _TOOLS[call.tool], "arguments": arguments}], usage)
        self._record("tool.execution_start", toolCallId=call_id, toolName=_TOOLS[call.tool], arguments=arguments)

    def returned(self, call: Call, call_id: str) -> None:
        ending = "\n<shellId: 0 completed with exit code 0>" if call.tool == "run" else ""
        self._record(
            "tool.execution_complete", toolCallId=call_id, success=True, result={"content": call.text + ending}
        )
        self._record("assistant.turn_end")
        self._record("assistant.turn_start")
        self.console.print(*_call_rows(call, "●"))

    def answered(self, text: str, usage: Usage) -> None:
        self._respond(text, [], usage)
        self._record("assistant.turn_end")
        self.console.print("", *wrapped(text, " ● ", "   "))

    def draw(self) -> None:
        width, (first, *others) = self.console.width, self.console.draft.split("\n")
        box = ["─" * width, f"❯ {first}", *(f"  {row}" for row in others), "─" * width]
        busy, idle = " ◎ Working esc esc interrupt", " ← open sidebar · Interactive · Allow All · / commands · ? help"
        footer = (busy if self.is_busy else idle).ljust(width - len(self.model) - 1) + self.model
        self.console.draw(
            _call_rows(self.running, "○") if self.running else [], ["", f" {self.shown_cwd}", *box, footer]
        )

    def _respond(self, text: str, requests: list[dict[str, Any]], usage: Usage) -> None:
        tokens = {"inputTokens": sum(usage) - usage.output, "outputTokens": usage.output}
        cache = {"cacheReadTokens": usage.cache_read, "cacheWriteTokens": usage.cache_write}
        self._record("session.usage_record", usage={"model": self.model, **tokens, **cache})
        self._record("assistant.message", model=self.model, content=text, toolRequests=requests)

    def _record(self, kind: str, **data: Any) -> None:
        record = {"type": kind, "data": data, "id": str(uuid.uuid4()), "timestamp": timestamp(time.time())}
        append_records(self._log, [record])


def _call_rows(call: Call, sign: str) -> list[str]:
    if call.tool == "run":
        return ["", " $ Shell Run a command", f"   {call.target}"]
    if call.tool == "read":
        return ["", f" {sign} Read {call.target}"]
    path, lines = PurePath(call.target), len(call.text.splitlines())
    return ["", f" {path.suffix[1:].upper()} Create {path.name} +{lines}", f"  └ {path}"]
