"""A simulated client's process, turn and screen. `SimulatedAgent` adds the things that it can be made to do."""

import contextlib
import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from panewatch.demo import screen, tools
from panewatch.demo.dialogs import Dialog
from panewatch.demo.machine import Machine, Pane, Placement
from panewatch.demo.session import SessionFile, save_tasks
from panewatch.demo.transcript import Record, Transcript, new_id
from panewatch.printable import printable

DEFAULT_MODEL = "claude-sonnet-4-6"
_WORDS = ("Clauding", "Generating", "Brewing", "Pondering", "Tinkering", "Whirring")


class _Call(NamedTuple):
    id: str
    tool: str
    target: str
    began: float
    arguments: Record


@dataclass
class _Turn:
    began: float
    word: str
    tokens: int = 0
    thought: float | None = None  # the length of a thinking block that the next message will hold
    remark: str = ""  # words that the next message will hold ahead of its call
    call: _Call | None = None
    was_allowed: bool = False  # a person said yes to that call
    notice: str | None = None  # stands in for the spinner's words


class SimulatedClient:
    """Keeps a pane, a session file and a transcript in step with one another."""

    def __init__(
        self, machine: Machine, placement: Placement, pane: Pane, process: psutil.Process, model: str = DEFAULT_MODEL
    ):
        self.machine, self.name, self.cwd, self.pane, self.model = machine, placement.name, placement.cwd, pane, model
        self.lock = threading.RLock()
        # What it really did, under the names of model.Counters and model.TOKEN_TYPES.
        self.counts: Counter[str] = Counter()
        self.thinking_seconds = 0.0
        self.bulk = 0  # bytes of context recorded with each prompt; the real client writes about 90,000
        self.topic = ""  # if set, the title that the model gives each conversation
        self.refusals = 0  # how often a person said no, or interrupted
        self.answers: Mapping[str, str] = {}  # what a person has answered, by the text of each question
        self.uncached_tokens = 0  # what tools have added to the context since the last message
        self._holds_updates = False
        self.transcript = Transcript(machine, placement.cwd)
        self._random = random.Random(placement.name)
        self._begin(process)

    def _begin(self, process: psutil.Process) -> None:
        self.process, self.alive = process, True
        self.session_file = SessionFile(self.machine, process.pid, self.cwd, self.pane.address)
        self.screen = screen.Screen(screen.banner(self.model, self.machine.shortened(self.cwd)))
        self.dialog: Dialog | None = None
        self._dialog_width = 0
        self._turn: _Turn | None = None
        self._context, self._last_task = 14_000, 0
        self._tasks: dict[int, tuple[str, str]] = {}
        self._shells: list[tuple[str, str]] = []
        self._opening: Sequence[str] | None = None
        self.pane.terminal.take_over()
        self.title("Claude Code")

    @contextlib.contextmanager
    def one_update(self) -> Iterator[None]:
        """What is done within it reaches the screen and the files together, at its end."""
        self._holds_updates = True
        try:
            yield
        finally:
            self._holds_updates = False
        self.publish()

    def backdate_turn(self, seconds: float) -> None:
        """Makes the turn that is under way look so much longer."""
        if self._turn:
            self._turn.began -= seconds

    def publish(self) -> None:
        if not self.alive or self._holds_updates:
            return
        self.transcript.flush()
        width, height = self.pane.terminal.size()
        if self.dialog and width != self._dialog_width:
            self.show_dialog(self.dialog)
        if self._opening is not None:
            self.pane.terminal.show(screen.Screen((), dialog=self.screen.dialog or self._opening).rows(width, height))
            return
        status = "waiting" if self.waiting_for else "busy" if self._turn else "shell" if self._shells else "idle"
        self.session_file.save(self.transcript.session_id, status, self.waiting_for)
        self.screen.spinner, self.screen.running, self.screen.shells = None, (), len(self._shells)
        if turn := self._turn:
            details = [screen.duration(time.monotonic() - turn.began), f"↓ {turn.tokens} tokens"]
            details += ["thinking"] * (turn.thought is not None)
            self.screen.spinner = turn.notice or f"{turn.word}… ({' · '.join(details)})"
            if turn.call and not self.waiting_for:
                self.screen.running = screen.running(
                    turn.call.tool, turn.call.target, time.monotonic() - turn.call.began
                )
        self.pane.terminal.show(self.screen.rows(width, height))

    def show_dialog(self, dialog: Dialog | None) -> None:
        """Opens `dialog` or draws it afresh. None closes the one that is open."""
        self.dialog, self._dialog_width = dialog, self.pane.terminal.size()[0]
        self.screen.dialog = dialog.rows(self._dialog_width) if dialog else ()

    @property
    def waiting_for(self) -> str | None:
        """What its session file says that it waits for."""
        return self.dialog.waiting_for if self.dialog and self._opening is None else None

    @property
    def busy(self) -> bool:
        return self.alive and self._turn is not None and not self.waiting_for

    @property
    def at_rest(self) -> bool:
        """At its prompt, with nothing left over."""
        return self.alive and not (self._turn or self._tasks or self._shells)

    @property
    def has_shells(self) -> bool:
        return bool(self._shells)

    def title(self, topic: str) -> None:
        self.pane.terminal.write(f"\x1b]2;✳ {printable(topic)}\x1b\\")

    def quit(self) -> None:
        self._end(tidy=True)

    def crash(self) -> None:
        """`kill -9`: the session file and the last frame are left behind."""
        self._end(tidy=False)

    def restart(self, *, resume: bool = True) -> None:
        """A new client in the same pane, after `quit` or `crash`. It shows nothing until `ready` or a prompt."""
        with self.lock:
            self._tasks.clear()
            self._save_tasks()
            if not resume:
                self.transcript = Transcript(self.machine, self.cwd)
            self._begin(*self.machine.launch([self.pane]))

    def _end(self, tidy: bool) -> None:
        with self.lock:
            self.alive = False
            if tidy:
                self.session_file.path.unlink(missing_ok=True)
            self.pane.terminal.hand_back(tidy=tidy)
            with contextlib.suppress(psutil.NoSuchProcess):
                self.process.send_signal(signal.SIGTERM if tidy else signal.SIGKILL)

    def _busy(self) -> _Turn:
        self._turn = self._turn or _Turn(time.monotonic(), self._random.choice(_WORDS))
        return self._turn

    def _pending(self) -> _Call:
        call = self._busy().call
        assert call, f"{self.name} has called no tool"
        return call

    def _call(self, tool: str, target: str, arguments: Record) -> None:
        call = _Call(new_id("toolu"), tool, target, time.monotonic(), arguments)
        self._message({"type": "tool_use", "id": call.id, "name": tool, "input": arguments})
        self._busy().call, self._busy().was_allowed = call, False

    def _note_start(self) -> None:
        if (call := self._pending()).tool in ("Bash", "Write", "Edit"):
            self.transcript.note("call-started", toolUseId=call.id, name=call.tool, input=call.arguments)

    def _result(self, text: str, failed: bool, details: Record) -> _Call:
        call, decision = self._pending(), tools.ALLOWED_ONCE if self._busy().was_allowed else {}
        self.transcript.result(call.id, text, failed, toolUseResult=f"Error: {text}" if failed else details, **decision)
        self._busy().call = None
        self.show_dialog(None)
        return call

    def _reject(self, feedback: str) -> None:
        if call := self._busy().call:
            text, fields = tools.rejected(feedback)
            self.transcript.result(call.id, text, True, **fields)
        self.refusals += 1
        self._busy().call = None
        self.show_dialog(None)

    def _message(self, block: Record) -> None:
        turn, roll = self._busy(), self._random.randint
        tokens = {"input": roll(3, 120), "output": roll(60, 700), "cache_write": roll(200, 1500)}
        tokens["cache_write"] += self.uncached_tokens
        tokens["cache_read"], self.uncached_tokens = self._context, 0
        self._context += tokens["cache_write"]
        self.counts.update(tokens)
        self.transcript.message(self.model, block, tokens, turn.thought, turn.remark)
        if turn.thought is not None:
            self.counts["thinking_blocks"] += 1
            self.thinking_seconds += round(turn.thought, 3)
            self.screen.add("  ", f"Thought for {screen.duration(turn.thought)}")
        if turn.remark:
            self.screen.add("● ", turn.remark)
        turn.thought, turn.notice, turn.remark = None, None, ""

    def _save_tasks(self) -> None:
        save_tasks(self.machine.claude_dir, self.transcript.session_id, self._tasks)
        self.screen.tasks = dict(self._tasks.values())
