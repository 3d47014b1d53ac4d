"""A simulated agent of OpenCode. Its screen and its database are shaped like version 1.19.5's."""

import json
import time
from itertools import count
from typing import Any

import apsw

from panewatch.demo.console import wrapped
from panewatch.demo.looping_agent import Call, LoopingAgent, Setting, Usage, spinner
from panewatch.demo.transcript import new_id

_TOOLS = {"read": "read", "write": "write", "run": "bash"}
_SCHEMA = """PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 100;
    CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, version, time_created, time_updated);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
    CREATE INDEX by_session ON message (session_id, time_created, id);
    CREATE INDEX by_message ON part (message_id, id)"""
_BAR, _INDENT = "  ┃  ", "     "


class OpenCodeAgent(LoopingAgent):
    pane_title = "OC | {title}"

    def start(self, setting: Setting) -> None:
        setting.machine.launch([setting.pane], "opencode")
        self._database = apsw.Connection(str(setting.machine.client_dir("opencode") / "opencode.db"))
        self._database.execute(_SCHEMA).fetchall()
        self._session_id, self._numbers = new_id("ses"), count()
        row = (self._session_id, str(self.cwd), self.title, _now(), _now())
        self._database.execute("INSERT INTO session VALUES (?, NULL, ?, ?, '1.19.5', ?, ?)", row)

    def prompted(self, text: str) -> None:
        self._prompted_at = time.time()
        with self._database:
            self._open_message("user")
            self._add_part(type="text", text=text)
            self._open_message("assistant")
        self.console.print("", _BAR, *wrapped(text, _BAR, _BAR), _BAR)

    def called(self, call: Call, call_id: str, usage: Usage) -> None:
        arguments = {"command": call.target} if call.tool == "run" else {"filePath": str(self.cwd / call.target)}
        arguments |= {"content": call.text} if call.tool == "write" else {}
        self._state: dict[str, Any] = {"status": "running", "input": arguments, "time": {"start": _now()}}
        self._call_usage = usage
        self._call_part = self._add_part(type="tool", tool=_TOOLS[call.tool], callID=call_id, state=self._state)

    def returned(self, call: Call, call_id: str) -> None:
        self._state["time"]["end"] = _now()
        state = json.dumps(self._state | {"status": "completed", "output": call.text})
        with self._database:
            change = "UPDATE part SET time_updated = ?, data = json_set(data, '$.state', json(?)) WHERE id = ?"
            self._database.execute(change, (_now(), state, self._call_part))
            self._close_message("tool-calls", self._call_usage)
            self._open_message("assistant")
        self.console.print(*_call_rows(call, is_running=False))

    def answered(self, text: str, usage: Usage) -> None:
        with self._database:
            self._add_part(type="text", text=text, time={"start": _now(), "end": _now()})
            self._close_message("stop", usage)
        signature = f"{_INDENT}▣  Build · {self.model} · {time.time() - self._prompted_at:.1f}s"
        self.console.print("", *wrapped(text, _INDENT, _INDENT), "", signature)

    def draw(self) -> None:
        width, live = self.console.width, _call_rows(self.running, is_running=True) if self.running else []
        live += ["", f"{_INDENT}▣  Build · {self.model}"] if self.is_busy else []
        box = [_BAR + row for row in ("", *self.console.draft.split("\n"), "", f"Build · {self.model} Anthropic")]
        left = "   ⬝⬝⬝⬝■■■■  esc interrupt" if self.is_busy else f"   {self.shown_cwd}"
        footer = left + f"  {self.context / 1000:.1f}K  ctrl+p commands".rjust(width - len(left) - 2)
        self.console.draw(live, ["", *box, "  ╹" + "▀" * (width - 5), footer, ""])

    def _open_message(self, role: str) -> None:
        self._message_id = self._next_id("msg")
        self._message: dict[str, Any] = {"role": role, "agent": "build", "time": {"created": _now()}}
        self._message |= {"modelID": self.model, "providerID": "anthropic"} if role == "assistant" else {}
        self._save_message()

    def _close_message(self, finish: str, usage: Usage) -> None:
        cache = {"read": usage.cache_read, "write": usage.cache_write}
        tokens = {"total": sum(usage), "input": usage.input, "output": usage.output, "reasoning": 0, "cache": cache}
        self._add_part(type="step-finish", reason=finish, tokens=tokens)
        self._message["time"]["completed"] = _now()
        self._message |= {"finish": finish, "tokens": tokens}
        self._save_message()

    def _save_message(self) -> None:
        row = (self._message_id, self._session_id, self._message["time"]["created"], _now(), json.dumps(self._message))
        self._database.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", row)
        self._database.execute("UPDATE session SET time_updated = ? WHERE id = ?", (_now(), self._session_id))

    def _add_part(self, **data: Any) -> str:
        part_id = self._next_id("prt")
        row = (part_id, self._message_id, self._session_id, _now(), _now(), json.dumps(data))
        self._database.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", row)
        return part_id

    def _next_id(self, prefix: str) -> str:
        """Rows are ordered by their ids."""
        return f"{prefix}_{next(self._numbers):012x}{self._session_id[-14:]}"


def _now() -> int:
    return int(time.time() * 1000)


def _call_rows(call: Call, *, is_running: bool) -> list[str]:
    if call.tool != "run":
        return ["", f"{_INDENT}{'→ Read' if call.tool == 'read' else '← Write'} {call.target}"]
    rows = [f"{spinner()} {call.target}"] if is_running else [f"$ {call.target}", "", *call.text.splitlines()]
    return ["", *(_BAR + row for row in ("", *rows, ""))]
