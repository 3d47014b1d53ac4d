"""A simulated agent of Pi. Its screen and its log are shaped like version 0.73.1's."""

import contextlib
import shutil
import subprocess
import time
import uuid
from pathlib import Path
from typing import Any

from panewatch.demo.console import wrapped
from panewatch.demo.looping_agent import Call, LoopingAgent, Setting, Usage, spinner
from panewatch.demo.transcript import append_records, timestamp

_TOOLS = {"read": "read", "write": "write", "run": "bash"}
_CONTEXT_WINDOW = 200_000


class PiAgent(LoopingAgent):
    pane_title = "π - {title} - {folder}"

    def start(self, setting: Setting) -> None:
        _install(setting.machine.folder / "pi")
        setting.machine.launch([setting.pane], "pi")
        session_id, now = str(uuid.uuid4()), timestamp(time.time())
        folder = setting.machine.client_dir("pi") / "sessions" / f"-{str(self.cwd).replace('/', '-')}--"
        folder.mkdir(parents=True)
        self._log = folder / f"{now.replace(':', '-').replace('.', '-')}_{session_id}.jsonl"
        self._input = self._output = 0
        self._called_at = 0.0
        self._record("session", version=3, id=session_id, cwd=str(self.cwd))
        self._record("model_change", provider="anthropic", modelId=self.model)
        self._record("session_info", name=self.title)

    def prompted(self, text: str) -> None:
        self._record("message", message={"role": "user", "content": [{"type": "text", "text": text}]})
        self.console.print("", "", *wrapped(text, " ", " "))

    def called(self, call: Call, call_id: str, usage: Usage) -> None:
        arguments = {"command" if call.tool == "run" else "path": call.target}
        arguments |= {"content": call.text} if call.tool == "write" else {}
        part = {"type": "toolCall", "id": call_id, "name": _TOOLS[call.tool], "arguments": arguments}
        self._respond(part, "toolUse", usage)
        self._called_at = time.time()
        self.console.print("", "", f" {'$' if call.tool == 'run' else call.tool} {call.target}")

    def returned(self, call: Call, call_id: str) -> None:
        result = {"role": "toolResult", "toolCallId": call_id, "toolName": _TOOLS[call.tool], "isError": False}
        self._record("message", message={**result, "content": [{"type": "text", "text": call.text}]})
        self.console.print("", *(f" {row}" for row in call.text.splitlines()))
        if call.tool == "run":
            self.console.print("", f" Took {time.time() - self._called_at:.1f}s")

    def answered(self, text: str, usage: Usage) -> None:
        self._respond({"type": "text", "text": text}, "stop", usage)
        self.console.print("", "", *wrapped(text, " ", " "))

    def draw(self) -> None:
        width, has_command = self.console.width, self.running and self.running.tool == "run"
        live = ["", f" Elapsed {time.time() - self._called_at:.1f}s"] if has_command else []
        live += ["", f" {spinner()} Working..."] if self.is_busy else []
        totals = f"↑{_short(self._input)} ↓{_short(self._output)} " if self._output else ""
        totals += f"{self.context / _CONTEXT_WINDOW:.1%}/{_short(_CONTEXT_WINDOW)} (auto)"
        footer = [f"{self.shown_cwd} • {self.title}", totals + f" {self.model} • medium".rjust(width - len(totals))]
        self.console.draw(live, ["", "─" * width, *self.console.draft.split("\n"), "─" * width, *footer])

    def _respond(self, part: dict[str, Any], ending: str, usage: Usage) -> None:
        self._input, self._output = self._input + usage.input, self._output + usage.output
        tokens = dict(zip(("input", "output", "cacheRead", "cacheWrite"), usage, strict=True), totalTokens=sum(usage))
        about = {"api": "anthropic-messages", "provider": "anthropic", "model": self.model, "stopReason": ending}
        self._record("message", message={"role": "assistant", "content": [part], "usage": tokens, **about})

    def _record(self, kind: str, **fields: Any) -> None:
        record = {"type": kind, "id": uuid.uuid4().hex[:8], "timestamp": timestamp(time.time()), **fields}
        append_records(self._log, [record])


def _install(link: Path) -> None:
    """Other programs are named `pi` too, so Pi's is known by the themes beside it. That takes a copy of the shell."""
    copy = link.parent / ".pi-install/pi"
    (copy.parent / "theme").mkdir(parents=True)
    (copy.parent / "theme/dark.json").write_text("{}")
    # Where a copy may not run, as on a `noexec` mount, the demo goes on without an agent of Pi being seen.
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        subprocess.run([shutil.copy(link, copy), "-c", ":"], check=True)
        link.unlink()
        link.symlink_to(copy)


def _short(count: int) -> str:
    """A count as Pi's footer rounds it."""
    if count >= 1_000_000:
        return f"{count / 1e6:.1f}M"
    return str(count) if count < 1000 else f"{count / 1000:.{int(count < 10_000)}f}k"
