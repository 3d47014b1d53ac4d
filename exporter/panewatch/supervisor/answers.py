"""Takes a person's answers. It binds each to its need, lets only one through, and records how it ended."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from panewatch.clients.answerable import is_at_dialog, reply_forms, why_unanswerable
from panewatch.errors import UserError
from panewatch.model import Agent, Reply, Request
from panewatch.server.need_view import mark_of
from panewatch.server.runtime import Runtime
from panewatch.supervisor.attempt import Attempt, NotAnswered
from panewatch.supervisor.confirming import meaning_of
from panewatch.supervisor.dialogs import subject_of
from panewatch.supervisor.engine import Supervisor
from panewatch.supervisor.pane import Held
from panewatch.supervisor.replies import described, fitted
from panewatch.supervisor.worker import Worker

# A client ignores a key in a dialog's first moment, and the dialog's call reaches its log a little after it is drawn.
_SETTLE_SECONDS = 1.0
# Within this time, a second reply to an agent that still seems to be at the same rest is a double tap.
_SAME_REST_SECONDS = 15.0
_ALREADY = "It has been answered already, so nothing more was typed."


class Outcome(NamedTuple):
    outcome: Literal["answered", "unconfirmed"]
    message: str


class Answers:
    """Each answer runs on a thread of its own. Only its keys and its audit rows go through the supervisor's."""

    def __init__(self, runtime: Runtime, worker: Worker) -> None:
        self._runtime, self._worker, self._hub = runtime, worker, runtime.hub
        self._under_way: set[str] = set()
        self._lock = threading.Lock()

    def to_need(self, need_id: str, reply: Reply, mark: str | None, caller: str) -> Outcome:
        """Raises `NotAnswered` or `UserError`, with nothing typed."""

        def holder() -> Agent:
            for agent in self._hub.snapshot.agents.values():
                if agent.need and agent.need.id == need_id:
                    if mark and mark != mark_of(agent):
                        raise NotAnswered("changed", "What it asks has changed, so nothing was typed. Read it again.")
                    return agent
            raise NotAnswered("gone", "That need is no longer open, so nothing was typed.")

        try:
            if is_at_dialog(agent := holder()) and agent.need:
                time.sleep(min(_SETTLE_SECONDS, max(0.0, agent.need.since + _SETTLE_SECONDS - time.time())))
            mark = mark or mark_of(holder())
            return self._answer(holder, reply, caller)
        except NotAnswered as refused:
            if refused.code == "gone" and self._worker.run(lambda it: it.components.keys.sent_for(need_id)):
                raise NotAnswered("answered", _ALREADY) from None
            raise

    def to_agent(self, name: str, text: str, since: float, looked_at: float, caller: str) -> Outcome:
        """A reply to an agent that has been at its prompt since `since`. It raises as `to_need` does."""

        def resting() -> Agent:
            if (agent := self._hub.snapshot.find(name)) is None:
                raise NotAnswered("gone", f"There is no agent {name[:200]}, so nothing was typed.")
            if is_at_dialog(agent):
                raise NotAnswered("changed", f"{agent.name} has a dialog open, so nothing was typed.")
            # A record's time may have been rounded on its way.
            if abs(agent.since - since) > 0.001:
                raise NotAnswered("changed", f"{agent.name} has moved on since you looked, so nothing was typed.")
            return agent

        return self._answer(resting, Reply(text=text), caller, looked_at)

    def _answer(self, bound_agent: Callable[[], Agent], reply: Reply, caller: str, looked_at: float = 0.0) -> Outcome:
        agent = bound_agent()
        if not (forms := reply_forms(agent)):
            doing = "Its dialog cannot be answered from here" if is_at_dialog(agent) else "It is not at its prompt"
            raise NotAnswered("held", why_unanswerable(agent) or f"{doing}. Go to its pane.")
        reply = fitted(reply, agent.request or Request(), forms, self._runtime.settings.supervision.max_length)
        try:
            attempt = Attempt(self._runtime, self._worker, bound_agent, reply, f"by {caller}")
            with self._only_once(attempt.target_id):
                return self._carry_out(attempt, looked_at)
        except NotAnswered:
            raise
        except (Held, UserError) as refused:
            cause = f", as {refused}." if isinstance(refused, Held) else f". {refused}"
            raise NotAnswered("held", f"Nothing was typed into {agent.name}{cause}") from None

    def _carry_out(self, attempt: Attempt, looked_at: float) -> Outcome:
        agent = attempt.agent
        asked = f"{agent.need.kind}: {agent.need.text}" if agent.need else "its prompt"
        self._record(agent, "answer", "given", f"{described(attempt.reply)} [to {asked}]", attempt.why)
        try:
            with self._reserved(agent):
                attempt.prepare()
                self._refuse_second(attempt, looked_at)
                stopped = attempt.send()
        except (Held, UserError) as refused:
            self._record_end(attempt, "withheld", str(refused))
            raise
        outcome = _outcome(agent, stopped, None if stopped else attempt.confirm())
        self._record_end(attempt, *outcome)
        return outcome

    @contextlib.contextmanager
    def _only_once(self, target_id: str) -> Iterator[None]:
        with self._lock:
            if target_id in self._under_way:
                raise NotAnswered("answered", "It is being answered already, so nothing more was typed.")
            self._under_way.add(target_id)
        try:
            yield
        finally:
            self._under_way.discard(target_id)

    @contextlib.contextmanager
    def _reserved(self, agent: Agent) -> Iterator[None]:
        """Meanwhile no rule, message or other answer types into the agent's pane."""

        def reserve(supervisor: Supervisor) -> None:
            supervisor.trusted_snapshot()
            has_message = supervisor.components.messages.where("status IN ('typed', 'entered') AND pid = ?", agent.pid)
            if agent.id in supervisor.reserved or (has_message and not is_at_dialog(agent)):
                raise Held("something else is being typed there; try again in a moment")
            supervisor.reserved.add(agent.id)

        self._worker.run(reserve)
        try:
            yield
        finally:
            self._worker.supervisor.reserved.discard(agent.id)

    def _refuse_second(self, attempt: Attempt, looked_at: float) -> None:
        """It goes by the audit trail, so it knows of a rule's key, and of one from before a restart."""
        if not (earlier := self._worker.run(lambda it: it.components.keys.sent_for(attempt.target_id))):
            return
        if not attempt.is_for_dialog:
            # A turn that is over between two polls leaves the agent's record as it was.
            is_next_turn = attempt.records.shows_other_prompt(attempt.reply.text, earlier[-1].at)
            is_meant_anew = looked_at > earlier[-1].at
            if time.time() - earlier[-1].at < _SAME_REST_SECONDS and not (is_next_turn or is_meant_anew):
                raise NotAnswered("answered", _ALREADY)
        elif not attempt.records.has_ignored(earlier[-1].at):
            raise NotAnswered("answered", f"{_ALREADY} If its dialog stays, go to its pane.")

    def _record(self, agent: Agent, kind: str, action: str, subject: str, why: str) -> None:
        self._worker.run(lambda it: it.components.store.record(agent.name, kind, action, subject, why))

    def _record_end(self, attempt: Attempt, action: str, why: str) -> None:
        agent, request = attempt.agent, attempt.agent.request or Request()
        # A trail that cannot be written must not hide from the person whether keys have gone.
        with contextlib.suppress(UserError):
            self._record(agent, "answer", action, f"for {attempt.target_id}", why)
            if action == "answered" and meaning_of(attempt.reply, request) == "no":
                # `audit --patterns` suggests no rule for what has been denied.
                for call in (each for each in agent.pending if each.id == request.call_id):
                    self._record(agent, "dialog", "deny", subject_of(call), attempt.why)


def _outcome(agent: Agent, stopped: str | None, doubt: str | None) -> Outcome:
    if stopped:
        return Outcome("unconfirmed", f"The answer to {agent.name} {stopped}. Look at its pane.")
    if doubt:
        return Outcome("unconfirmed", f"The answer was typed into {agent.name}, but {doubt}.")
    return Outcome("answered", f"{agent.name} has your answer.")
