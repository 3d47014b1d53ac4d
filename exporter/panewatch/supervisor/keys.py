"""Does all the typing. Each key is recorded, then the pane is looked at again, and only then is the key sent."""

import importlib
import re
import threading
from collections.abc import Callable, Container
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from panewatch.clients.answering import Step
from panewatch.clients.registry import Clients
from panewatch.core.digest import digest
from panewatch.errors import UserError
from panewatch.model import TYPING_MODES, Agent
from panewatch.storage.supervisor_store import SupervisorStore
from panewatch.supervisor.pane import SIGNATURE, Held, InputView, PaneView, view_input, view_pane
from panewatch.system.tmux import TmuxHung, run_tmux, tmux_program

# Raises `Held` unless the key is still right for what the pane shows.
Check = Callable[[InputView], None]
_FinalCheck = Callable[[], InputView | PaneView]
_GuardedSend = Callable[[str, str, str, float, str], bool]
_Seen = TypeVar("_Seen", InputView, PaneView)
CONTROL_CHARACTER = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # any but the line feed
_DEADLINE_SECONDS = 5.0
_FRESH_SECONDS = 0.5
# Each is an argument, and takes a place on the stack of tmux's parser, which in some builds has 500.
_BYTES_PER_COMMAND = 400


class SentKey(NamedTuple):
    at: float
    why: str

    @property
    def is_by_person(self) -> bool:
        return self.why.startswith("by ")


def target_id_of(agent: Agent) -> str:
    """What a key sent now would answer: the agent's need, or else its present state. It outlasts a restart."""
    return agent.need.id if agent.need else digest(agent.id, agent.since)


class Keys:
    def __init__(self, store: SupervisorStore, clients: Clients, reserved: Container[str] = ()) -> None:
        """`reserved` holds the ids of the agents into which a person's answer is being typed."""
        self._store, self._clients, self._reserved = store, clients, reserved

    def view_input(self, agent: Agent) -> InputView:
        if agent.id in self._reserved:
            raise Held("a person is answering it")
        return view_input(agent, self._clients[agent.kind])

    def press(self, agent: Agent, key: str, check: Check, why: str) -> None:
        self._press(agent, key, lambda: _checked(self.view_input(agent), check), why)

    def paste(self, agent: Agent, text: str, check: Check, why: str) -> None:
        self._paste(agent, text, lambda: _checked(self.view_input(agent), check), why)

    def send_step(self, agent: Agent, step: Step, check: Callable[[PaneView], None], why: str) -> None:
        """One step of a person's answer. It alone may go to a client that has no keyboard."""

        def final_check() -> PaneView:
            return _checked(view_pane(agent, self._clients[agent.kind]), check)

        (self._paste if step.text else self._press)(agent, step.text or step.key, final_check, why)

    def sent_for(self, target_id: str) -> list[SentKey]:
        """The keys that answered, or may have answered, that need. They are in order."""
        sql = "SELECT at, action, why FROM audit WHERE kind = 'key' AND substr(subject, instr(subject, ' ')) = ?"
        sent: list[SentKey] = []
        for at, action, why in self._store.rows(f"{sql} ORDER BY id", f" for {target_id}"):
            sent = sent[:-1] if action == "withheld" else [*sent, SentKey(at, why)]
        # A message's Enter goes to the input box, even under a dialog, and so answers nothing.
        return [key for key in sent if not key.why.startswith("message #")]

    def _press(self, agent: Agent, key: str, final_check: _FinalCheck, why: str) -> None:
        if not re.fullmatch(r"\w[\w-]*", key, re.ASCII):
            raise ValueError("only a key's name may go into a tmux command")
        # Loading it after the last look would use up the time in which the first key may be sent.
        importlib.import_module("libtmux")
        self._record(agent, key, why)
        self._send(agent, send_if_unchanged, f"send-keys -t {agent.place.pane} {key}", final_check)

    def _paste(self, agent: Agent, text: str, final_check: _FinalCheck, why: str) -> None:
        if CONTROL_CHARACTER.search(text):
            raise ValueError("a control character could end the paste")
        self._record(agent, "paste", why)
        self._send(agent, paste_if_unchanged, text, final_check)

    def _record(self, agent: Agent, key: str, why: str) -> None:
        if self._store.mode not in TYPING_MODES:
            raise Held(f"the supervisor is {self._store.mode}")
        self._store.record(agent.name, "key", key, _subject(agent), why)

    def _send(self, agent: Agent, send: _GuardedSend, what: str, final_check: _FinalCheck) -> None:
        try:
            view = final_check()
            if not send(agent.place.socket, agent.place.pane, view.signature, view.at, what):
                raise TooLate("the pane changed, or tmux was slow, after the last look")
        except Held as held:
            self._store.record(agent.name, "key", "withheld", _subject(agent), str(held))
            raise


class TooLate(Held):
    """tmux dropped the key, so it is safe to look and to try again."""


def _checked(view: _Seen, check: Callable[[_Seen], None]) -> _Seen:
    check(view)
    return view


def _subject(agent: Agent) -> str:
    return f"{agent.place.pane} for {target_id_of(agent)}"


def send_if_unchanged(socket: str, pane: str, signature: str, seen_at: float, command: str) -> bool:
    """False if `command` surely did not run."""
    said = tmux(socket, "if-shell", "-F", "-t", pane, _guard(signature, seen_at), command, "display-message -p held")
    return said != ["held"]


def paste_if_unchanged(socket: str, pane: str, signature: str, seen_at: float, text: str) -> bool:
    """Sends one bracketed paste, in which no word is a key's name and no line break is Enter. False if none of it went.

    It goes as bytes, and not through a buffer. Those are the person's: one that a kill left behind would be their
    next paste, and their hooks may copy a new one to the clipboard.
    """
    data = f"\x1b[200~{text}\x1b[201~".encode(errors="surrogateescape")
    pieces = (data[start : start + _BYTES_PER_COMMAND] for start in range(0, len(data), _BYTES_PER_COMMAND))
    sends = "".join(f"send-keys -t '{pane}' -H {piece.hex(' ')}\n" for piece in pieces)
    # Arguments hold only 16 KB, so it is a script. One that is cut short has an open brace, and tmux runs none of it.
    script = f"if-shell -F -t '{pane}' '{_guard(signature, seen_at)}' {{\n{sends}}} {{ display-message -p held }}\n"
    done = run_tmux(socket, ["source-file", "-"], stdin=script, timeout=_DEADLINE_SECONDS)
    if done.code or done.err:
        raise _refusal(done.err or done.code)
    return done.out.strip() != "held"


def _guard(signature: str, seen_at: float) -> str:
    """A format that is true while the pane is as it was seen.

    A server that hangs would run a command on waking, whatever the pane then showed. So it checks its own clock too.
    """
    same = f"#{{==:{SIGNATURE},{signature}}}"
    in_time = f"#{{e|<=:#{{T:#{{l:%s}}}},{int(seen_at + _FRESH_SECONDS)}}}"
    return f"#{{&&:{same},{in_time}}}"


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
        raise _refusal(" ".join(err) or code)
    return out


class TmuxRefused(UserError):
    pass


def _refusal(cause: str | int) -> TmuxRefused:
    return TmuxRefused(f"tmux refused: {cause}. Check that its server runs.")
