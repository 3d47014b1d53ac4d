"""Answers permission dialogs: by the user's rules, or at a person's word."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec

from panewatch.clients.keyboard import Choice, Dialog
from panewatch.config.supervision import Supervision
from panewatch.errors import UserError
from panewatch.model import TYPING_MODES, Agent, Snapshot, State, ToolCall
from panewatch.storage.supervisor_store import SupervisorStore
from panewatch.supervisor.keys import Keys, TmuxRefused, target_id_of
from panewatch.supervisor.pane import IGNORED_SECONDS, Held, InputView, has_read_its_input, untypable
from panewatch.supervisor.policy.verdict import DECISIONS, Verdict, agreed, judge, unless_special

# The transcript trails the screen by up to half a second, and the snapshot trails the transcript.
_SETTLE_SECONDS = 1.0
_RECHECK_SECONDS = 3.0


@dataclass
class _Case:
    """What is known of one agent's dialogs, for as long as it has one or a call is pending."""

    dialog: Dialog | None = None
    pending: tuple[ToolCall, ...] = ()
    steady_since: float = 0.0
    next_check: float = 0.0
    recorded: set[tuple[str, ...]] = field(default_factory=set)
    answered: set[str] = field(default_factory=set)


class Dialogs:
    def __init__(
        self,
        store: SupervisorStore,
        keys: Keys,
        config: Supervision,
        decisions: Counter[str],
        latest: Callable[[], Snapshot],
        config_file: str = "",
    ) -> None:
        self._store, self._keys, self.config, self._decisions, self._latest = store, keys, config, decisions, latest
        self._config_file = config_file
        self._cases: dict[str, _Case] = {}

    def attend(self, agents: list[Agent], taken_at: float) -> bool:
        """True if there is a dialog to come back to."""
        self._cases = {each.name: case for each in agents if each.pending and (case := self._cases.get(each.name))}
        asking = [agent for agent in agents if agent.reason == "permission" and agent.pending]
        for agent in asking:
            case = self._cases.setdefault(agent.name, _Case())
            if agent.pending != case.pending:
                case.dialog, case.pending, case.next_check = None, agent.pending, 0.0
                case.answered &= {call.id for call in agent.pending}
                case.recorded = {key for key in case.recorded if any(call.id == key[0] for call in agent.pending)}
            if agent.watched and self.config.leave_watched:
                case.dialog = None
            elif time.monotonic() >= case.next_check:
                case.next_check = time.monotonic() + _RECHECK_SECONDS
                try:
                    self._attend(agent, case, taken_at)
                except (Held, TmuxRefused) as held:
                    case.dialog = None
                    if untypable(agent):
                        self._record(agent, case, agent.pending[0], Verdict(None, str(held)))
        return bool(asking)

    def _attend(self, agent: Agent, case: _Case, taken_at: float) -> None:
        view = self._keys.view_input(agent)
        dialog = _dialog_in(view)
        if dialog != case.dialog:
            case.dialog, case.steady_since = dialog, view.at
        if taken_at < case.steady_since + _SETTLE_SECONDS:
            case.next_check = time.monotonic() + _SETTLE_SECONDS / 2
            return
        calls, verdict = self._weigh(agent, dialog, view)
        # A slow client may not have read the last key yet, and a second would land on the next dialog.
        if any(call.id in case.answered for call in calls):
            return
        if any(key.is_by_person for key in self._keys.sent_for(target_id_of(agent))):
            return
        self._record(agent, case, calls[0] if calls else agent.pending[-1], verdict, shown=bool(calls))
        if verdict.choice is None or self._store.mode != "act":
            return

        def check(again: InputView) -> None:
            latest = self._latest().find(agent.name)
            if _dialog_in(again) != dialog or not latest or latest.pid != agent.pid:
                raise Held("the dialog changed after the decision")
            if self._weigh(latest, dialog, again) != (calls, verdict):
                raise Held("the call, or where its path leads, changed after the decision")

        case.answered.add(calls[0].id)
        try:
            self._keys.press(agent, dialog.keys[verdict.choice], check, str(verdict))
        except Held:
            case.answered.discard(calls[0].id)
            raise

    def _weigh(self, agent: Agent, dialog: Dialog, view: InputView) -> tuple[list[ToolCall], Verdict]:
        calls = [call for call in agent.pending if view.keyboard.shows(dialog, call, agent.cwd)]
        rivals = [call for call in agent.pending if calls and view.keyboard.may_show(dialog, call)]
        if agent.read_failure:
            # Resolving a path on a mount that hangs would stop the supervisor for every agent.
            return calls, Verdict(None, agent.read_failure)
        verdict = agreed(
            [
                judge(call, agent.cwd, agent.names, self.config, self._config_file, agent.plain_name)
                for call in (*calls, *rivals)
            ]
        )
        if verdict.choice is Choice.REMEMBER and Choice.REMEMBER not in dialog.keys:
            verdict = verdict._replace(choice=Choice.ONCE)
        verdict = unless_special(verdict, all(map(view.keyboard.is_plain, (*calls, *rivals))))
        if verdict.choice and verdict.choice not in dialog.keys:
            verdict = Verdict(None, "the dialog does not offer that answer")
        return calls, verdict

    def _record(self, agent: Agent, case: _Case, call: ToolCall, verdict: Verdict, *, shown: bool = True) -> None:
        if (key := (call.id, *map(str, verdict))) not in case.recorded:
            decision = verdict.decision
            self._store.record(agent.name, "dialog", decision, subject_of(call) if shown else "", str(verdict))
            self._decisions[decision] += 1
            case.recorded.add(key)

    def show(self, agent: Agent) -> tuple[Dialog, str]:
        """The dialog that a person could answer, and a mark by which to answer that one and no other."""
        try:
            dialog = _dialog_in(self._keys.view_input(agent))
        except Held as held:
            raise _go_there(agent, held) from None
        return dialog, _mark(agent, dialog)

    def answer(self, agent: Agent, choice: Choice, mark: str) -> None:
        def check(view: InputView) -> None:
            if _mark(agent, _dialog_in(view)) != mark:
                raise Held("its dialog has changed since it was shown")

        try:
            check(view := self._keys.view_input(agent))
            dialog = _dialog_in(view)
            if choice not in dialog.keys:
                raise Held("its dialog offers no plain yes")
            earlier = self._keys.sent_for(agent.need.id) if agent.need else []
            if earlier and (time.time() - earlier[-1].at < IGNORED_SECONDS or not has_read_its_input(agent)):
                raise Held("it has just been answered")
            calls = [call for call in agent.pending if view.keyboard.shows(dialog, call, agent.cwd)]
            subject = subject_of(calls[0]) if calls else " ".join(" ".join(dialog.rows).split())
            self._store.record(agent.name, "dialog", DECISIONS[choice], subject, "by hand")
            self._decisions[DECISIONS[choice]] += 1
            if self._store.mode in TYPING_MODES:
                self._keys.press(agent, dialog.keys[choice], check, "by hand")
                self._cases.setdefault(agent.name, _Case()).answered.update(call.id for call in calls[:1])
        except Held as held:
            raise _go_there(agent, held) from None


def subject_of(call: ToolCall) -> str:
    return f"{call.action} {call.target or call.tool}"


def _dialog_in(view: InputView) -> Dialog:
    if isinstance(view.focus, Dialog) and (view.screen.state, view.screen.reason) == (State.WAITING, view.focus.kind):
        return view.focus
    raise Held("it shows no permission or plan dialog that is still untouched")


def _mark(agent: Agent, dialog: Dialog) -> str:
    return hashlib.sha256(repr((agent.pid, msgspec.structs.astuple(dialog))).encode()).hexdigest()[:16]


def _go_there(agent: Agent, held: Held) -> UserError:
    return UserError(f"No key was sent to {agent.name}, as {held}. See it with: panewatch jump {agent.name}")
