"""All the typing. Each key is recorded, then the pane is looked at again, and only then is the key sent."""

import os
import re
import threading
from collections.abc import Callable, Container
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from panewatch.clients.answering import Step
from panewatch.clients.registry import Clients
from panewatch.core.digest import digest
from panewatch.errors import UserError
from panewatch.model import Agent
from panewatch.storage.supervisor_store import SupervisorStore
from panewatch.supervisor.pane import SIGNATURE, Held, Look, PaneView, look_at, view_pane
from panewatch.supervisor.status import TYPING_MODES
from panewatch.system.tmux import TmuxHung, run_tmux, tmux_program

# Raises `Held` unless the key is still right for what the pane shows.
Check = Callable[[Look], None]
_LastLook = Callable[[], Look | PaneView]
_Seen = TypeVar("_Seen", Look, PaneView)
CONTROL_CHARACTER = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # any but the line feed
_DEADLINE_SECONDS = 5.0
_FRESH_SECONDS = 0.5


class SentKey(NamedTuple):
    at: float
    why: str

    @property
    def is_by_person(self) -> bool:
        return self.why.startswith("by ")


def occasion_of(agent: Agent) -> str:
    """What a key sent now would answer: the agent's need, or else its present state. It outlasts a restart."""
    return agent.need.id if agent.need else digest(agent.id, agent.since)


class Keys:
    def __init__(self, store: SupervisorStore, clients: Clients, reserved: Container[str] = ()) -> None:
        """`reserved` holds the ids of the agents into which a person's answer is being typed."""
        self._store, self._clients, self._reserved = store, clients, reserved

    def look(self, agent: Agent) -> Look:
        if agent.id in self._reserved:
            raise Held("a person is answering it")
        return look_at(agent, self._clients[agent.kind])

    def press(self, agent: Agent, key: str, check: Check, why: str) -> None:
        self._press(agent, key, lambda: _checked(self.look(agent), check), why)

    def paste(self, agent: Agent, text: str, check: Check, why: str) -> None:
        self._paste(agent, text, lambda: _checked(self.look(agent), check), why)

    def send_step(self, agent: Agent, step: Step, check: Callable[[PaneView], None], why: str) -> None:
        """One step of a person's answer. It alone may go to a client that has no keyboard."""

        def last_look() -> PaneView:
            return _checked(view_pane(agent, self._clients[agent.kind]), check)

        (self._paste if step.text else self._press)(agent, step.text or step.key, last_look, why)

    def sent_for(self, occasion: str) -> list[SentKey]:
        """The keys that answered, or may have answered, that need. They are in order."""
        sql = "SELECT at, action, why FROM audit WHERE kind = 'key' AND substr(subject, instr(subject, ' ')) = ?"
        sent: list[SentKey] = []
        for at, action, why in self._store.rows(f"{sql} ORDER BY id", f" for {occasion}"):
            sent = sent[:-1] if action == "withheld" else [*sent, SentKey(at, why)]
        # A message's Enter goes to the input box, even under a dialog, and so answers nothing.
        return [key for key in sent if not key.why.startswith("message #")]

    def _press(self, agent: Agent, key: str, last_look: _LastLook, why: str) -> None:
        if not re.fullmatch(r"\w[\w-]*", key, re.ASCII):
            raise ValueError("only a key's name may go into a tmux command")
        self._record(agent, key, why)
        self._send(agent, f"send-keys -t {agent.place.pane} {key}", last_look)

    def _paste(self, agent: Agent, text: str, last_look: _LastLook, why: str) -> None:
        """As one bracketed paste from a buffer, so that no word is a key's name and no line break is Enter."""
        if CONTROL_CHARACTER.search(text):
            raise ValueError("a control character could end the paste")
        self._record(agent, "paste", why)
        socket, buffer = agent.place.socket, f"panewatch-{os.getpid()}"

        def load_and_look() -> Look | PaneView:
            if run_tmux(socket, ["load-buffer", "-b", buffer, "-"], stdin=text).code:
                raise Held("tmux did not take the text")
            return last_look()

        try:
            self._send(agent, f"paste-buffer -p -r -d -b {buffer} -t {agent.place.pane}", load_and_look)
        except Held:
            run_tmux(socket, ["delete-buffer", "-b", buffer])
            raise

    def _record(self, agent: Agent, key: str, why: str) -> None:
        if self._store.mode not in TYPING_MODES:
            raise Held(f"the supervisor is {self._store.mode}")
        self._store.record(agent.name, "key", key, _subject(agent), why)

    def _send(self, agent: Agent, command: str, last_look: _LastLook) -> None:
        try:
            look = last_look()
            if not send_if_unchanged(agent.place.socket, agent.place.pane, look.signature, look.at, command):
                raise TooLate("the pane changed, or tmux was slow, after the last look")
        except Held as held:
            self._store.record(agent.name, "key", "withheld", _subject(agent), str(held))
            raise


class TooLate(Held):
    """tmux dropped the key, so it is safe to look and to try again."""


def _checked(look: _Seen, check: Callable[[_Seen], None]) -> _Seen:
    check(look)
    return look


def _subject(agent: Agent) -> str:
    return f"{agent.place.pane} for {occasion_of(agent)}"


def send_if_unchanged(socket: str, pane: str, signature: str, seen_at: float, command: str) -> bool:
    """False if `command` surely did not run.

    A server that hangs would run it on waking, whatever the pane then showed. So it checks its own clock first.
    """
    same = f"#{{==:{SIGNATURE},{signature}}}"
    in_time = f"#{{e|<=:#{{T:#{{l:%s}}}},{int(seen_at + _FRESH_SECONDS)}}}"
    said = tmux(socket, "if-shell", "-F", "-t", pane, f"#{{&&:{same},{in_time}}}", command, "display-message -p held")
    return said != ["held"]


def tmux(socket: str | None, *args: str) -> list[str]:
    """A command that changes something, and its output. With no socket, it goes to the user's default server."""
    from libtmux import Server

    result: Future[tuple[int, list[str], list[str]]] = Future()

    def run() -> None:
        try:
            done = Server(socket_path=socket, tmux_bin=tmux_program()).cmd("-u", *args)
            result.set_result((done.returncode, done.stdout, done.stderr))
        except Exception as error:
            result.set_exception(error)

    # libtmux has no timeout, and blocks for as long as the server does.
    threading.Thread(target=run, name="supervisor-tmux", daemon=True).start()
    try:
        code, out, err = result.result(_DEADLINE_SECONDS)
    except TimeoutError:
        raise TmuxHung(socket or "the default socket") from None
    if code or err:
        raise TmuxRefused(f"tmux refused: {' '.join(err) or code}. Check that its server runs.")
    return out


class TmuxRefused(UserError):
    pass
