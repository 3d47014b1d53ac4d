"""Types one answer into one pane, a step at a time, and then looks for it in the client's records."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import Literal

from panewatch.clients.answerable import is_at_dialog
from panewatch.clients.answering import Step, Unanswerable
from panewatch.errors import UserError
from panewatch.model import BUSY_STATES, Agent, Reply, Request, State
from panewatch.server.runtime import Runtime
from panewatch.supervisor.confirming import Finding, meaning_of
from panewatch.supervisor.keys import TooLate, target_id_of
from panewatch.supervisor.need_records import NeedRecords
from panewatch.supervisor.pane import Held, PaneView, Starting, view_pane
from panewatch.supervisor.replies import check_widening
from panewatch.supervisor.worker import Worker
from panewatch.system.tmux import TmuxHung

_DUE_SECONDS = 5.0
_CONFIRM_SECONDS = 10.0
_SHORT_CALL_SECONDS = 3.0
# An Enter that a client reads together with a paste becomes part of the paste.
_AFTER_PASTE_SECONDS = 0.3
_LOOK_AGAIN_SECONDS = 0.06


class NotAnswered(Held):
    """Nothing was typed. The message is for the person as it stands, and the code is for a program."""

    def __init__(self, code: Literal["gone", "changed", "answered", "held"], message: str) -> None:
        super().__init__(message)
        self.code = code


class _NotDue(Held):
    """The pane is not right for a step, but may be in a moment."""


class Attempt:
    """Call `prepare`, `send` and `confirm` in that order, on a thread that may wait."""

    def __init__(
        self, runtime: Runtime, worker: Worker, bound_agent: Callable[[], Agent], reply: Reply, why: str
    ) -> None:
        """`bound_agent` gives the latest record, and raises unless that still asks what the person was shown."""
        self._runtime, self._worker, self._bound_agent, self.reply = runtime, worker, bound_agent, reply
        self.agent = agent = bound_agent()
        self.why, self.target_id, self.is_for_dialog = why, target_id_of(agent), is_at_dialog(agent)
        self._request = agent.request or Request()
        self._client = worker.run(lambda it: it.components.clients[agent.kind])
        if not (answerer := self._client.answerer):
            raise NotAnswered("held", f"{agent.kind} agents cannot be answered from here. Go to its pane.")
        self._answerer = answerer
        self.records = NeedRecords(agent, self._client, runtime.hub)
        self._steps: Sequence[Step] = ()
        self._sent, self._sent_at = 0, 0.0

    def prepare(self) -> None:
        """Raises `Held` unless the records and the pane still show what the person was shown."""
        self.records.refresh()
        self.records.begin()
        if self.records.has_news:
            self._await_fresh_snapshot()
        view = self._view()
        self.records.refresh()
        self._check_binding(view)
        try:
            if self.is_for_dialog:
                self._steps = self._answerer.dialog_steps(view.capture, self.agent, self.reply)
            else:
                self._steps = self._answerer.prompt_steps(view.capture, self.reply.text)
        except Unanswerable as refused:
            is_another = self.is_for_dialog and view.screen.state is State.WAITING
            raise NotAnswered("changed" if is_another else "held", f"Nothing was typed. {refused}") from None
        if not self._steps:
            raise Held("no keys are known for that answer")
        for index, step in enumerate(self._steps):
            check_widening(step, self._step_before(index), self._request.options, self.reply)

    def send(self) -> str | None:
        """Says how it stopped, if it did so after a key. It raises only while nothing has been typed."""
        for index, step in enumerate(self._steps):
            if step.key and (before := self._step_before(index)) and before.text:
                time.sleep(_AFTER_PASTE_SECONDS)
            try:
                self._send_when_due(index)
            except Held as held:
                if not self._sent:
                    raise
                return f"stopped after {self._sent} of its {len(self._steps)} steps, as {held}"
            except UserError as error:
                return f"may or may not have been typed. {str(error).rstrip('.')}"
            self._sent, self._sent_at = self._sent + 1, time.time()
        return None

    def confirm(self) -> str | None:
        """None once the records show the answer. Otherwise it says what they show."""
        deadline, may_repeat = time.monotonic() + _CONFIRM_SECONDS, self._steps[-1].may_repeat
        last: Finding | None = None
        found_at = 0.0
        while (now := time.monotonic()) < deadline and not self._worker.is_stopping:
            self.records.refresh()
            if (finding := self.records.finding(self.reply)) != last:
                last, found_at = finding, now
            if finding and now - found_at >= finding.after_seconds:
                return None if finding.agrees else f"{finding.problem}. Look at its pane"
            if not finding and (going_on := self._goes_on_unrecorded()):
                return going_on
            if may_repeat and self.records.has_ignored(self._sent_at):
                may_repeat = False
                with contextlib.suppress(Held, UserError):
                    self._send(len(self._steps) - 1, f"{self.why}, again since it was ignored")
            time.sleep(_LOOK_AGAIN_SECONDS)
        return "its records do not show it yet. Look at its pane"

    def _send_when_due(self, index: int) -> None:
        deadline = time.monotonic() + _DUE_SECONDS
        while True:
            try:
                # Looking first keeps a pane that is still being drawn out of the audit trail.
                self._check(index, self._view())
                time.sleep(self._steps[index].pause)
                self._send(index, self.why)
                return
            except (_NotDue, TooLate):
                if time.monotonic() > deadline or self._worker.is_stopping:
                    raise
            time.sleep(_LOOK_AGAIN_SECONDS)

    def _send(self, index: int, why: str) -> None:
        step = self._steps[index]
        self._worker.run(
            lambda it: it.components.keys.send_step(self.agent, step, lambda view: self._check(index, view), why)
        )

    def _check(self, index: int, view: PaneView) -> None:
        step, before = self._steps[index], self._step_before(index)
        # The records are read after the pane, so a dialog that has replaced this one on the screen is known to them.
        self.records.refresh()
        if index == 0:
            self._check_binding(view)
        if not self.is_for_dialog or self.records.has_closed:
            box = self._answerer.box(view.capture)
            if box is None or (view.screen.state is State.WAITING and not box.dialog_waits):
                raise _NotDue("its input box is not showing")
            # A long text is pasted in pieces.
            if step.text and box.text and not (before and before.text):
                raise Held("there is a draft in its input box")
        if index == 0 and not self.is_for_dialog and view.screen.state in BUSY_STATES and not view.screen.lingers:
            raise _NotDue("it is at work")
        if not step.is_due(view.capture):
            raise _NotDue("its pane does not show what the next key is for")
        check_widening(step, before, view.screen.options, self.reply)

    def _check_binding(self, view: PaneView) -> None:
        self._bound_agent()
        # A dialog that was queued behind this one may show in no record, but its pane tells of the answer to this.
        if self.is_for_dialog and (self.records.has_closed or view.screen.decisions > self.agent.decisions):
            raise NotAnswered("gone", "Its dialog has been closed, so nothing was typed.")
        if not self.is_for_dialog and self.records.has_left_prompt:
            raise NotAnswered("changed", f"{self.agent.name} has moved on since you looked, so nothing was typed.")

    def _await_fresh_snapshot(self) -> None:
        """The core alone decides whether a need is still the same. The second poll from now has read what we have."""
        deadline = time.monotonic() + _DUE_SECONDS + 2 * self._runtime.settings.poll_interval
        for _ in range(2):
            taken_at = self._runtime.hub.snapshot.taken_at
            while self._runtime.hub.snapshot.taken_at == taken_at:
                if time.monotonic() > deadline or self._worker.is_stopping:
                    raise Held("the exporter has no fresh view of the panes; check that tmux answers")
                time.sleep(_LOOK_AGAIN_SECONDS)

    def _goes_on_unrecorded(self) -> str | None:
        """Where no session file changes, nothing tells of an answer until its call ends. That is not waited for."""
        latest, is_early = self.records.latest(), time.time() - self._sent_at < _SHORT_CALL_SECONDS
        is_at_next = latest is not None and latest.state is State.WAITING and target_id_of(latest) != self.target_id
        if is_at_next and self._request.questions_after and not self.reply.choice:
            return "it will be on record only with the answer to its last question. It now asks the next"
        if is_early or latest is None or self.agent.reason != "permission":
            return None
        told = "it will be on record only when the call ends. Its dialog has closed, and"
        if is_at_next:
            return f"{told} another has opened"
        is_running = latest.state in BUSY_STATES and meaning_of(self.reply, self._request) == "yes"
        return f"{told} it is at work" if is_running and not self.records.has_session_file else None

    def _step_before(self, index: int) -> Step | None:
        return self._steps[index - 1] if index else None

    def _view(self) -> PaneView:
        deadline = time.monotonic() + _DUE_SECONDS
        while True:
            try:
                view = view_pane(self.agent, self._client)
                if view.screen.state or not view.screen.may_be_half_drawn or time.monotonic() > deadline:
                    return view
            except TmuxHung:
                raise Held("its tmux server does not answer") from None
            except Starting:
                if time.monotonic() > deadline:
                    raise
            time.sleep(_LOOK_AGAIN_SECONDS)
