"""All the typing. Each key is recorded, then the pane is looked at again, and only then is the key sent."""

import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future

from panewatch.clients.registry import Clients
from panewatch.errors import UserError
from panewatch.model import Agent
from panewatch.storage.supervisor_store import SupervisorStore
from panewatch.supervisor.pane import SIGNATURE, Held, Look, look_at
from panewatch.system.tmux import TmuxHung, run_tmux, tmux_program

# Raises `Held` unless the key is still right for what the pane shows.
Check = Callable[[Look], None]
_DEADLINE_SECONDS = 5.0
_FRESH_SECONDS = 0.5


class Keys:
    def __init__(self, store: SupervisorStore, clients: Clients) -> None:
        self._store, self._clients = store, clients

    def look(self, agent: Agent) -> Look:
        return look_at(agent, self._clients[agent.kind])

    def press(self, agent: Agent, key: str, check: Check, why: str) -> None:
        self._record(agent, key, why)
        self._send(agent, f"send-keys -t {agent.place.pane} {key}", check)

    def paste(self, agent: Agent, text: str, check: Check, why: str) -> None:
        """As one bracketed paste from a buffer, so that no word is a key's name and no line break is Enter."""
        if re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text):
            raise ValueError("a control character could end the paste")
        self._record(agent, "paste", why)
        socket, buffer = agent.place.socket, f"panewatch-{os.getpid()}"
        if run_tmux(socket, ["load-buffer", "-b", buffer, "-"], stdin=text).code:
            raise Held("tmux did not take the text")
        try:
            self._send(agent, f"paste-buffer -p -r -d -b {buffer} -t {agent.place.pane}", check)
        except Held:
            run_tmux(socket, ["delete-buffer", "-b", buffer])
            raise

    def _record(self, agent: Agent, key: str, why: str) -> None:
        if self._store.mode != "act":
            raise Held(f"the supervisor is {self._store.mode}")
        self._store.record(agent.name, "key", key, agent.place.pane, why)

    def _send(self, agent: Agent, command: str, check: Check) -> None:
        try:
            look = self.look(agent)
            check(look)
            if not send_if_unchanged(agent.place.socket, agent.place.pane, look.signature, look.at, command):
                raise Held("the pane changed, or tmux was slow, after the last look")
        except Held as held:
            self._store.record(agent.name, "key", "withheld", agent.place.pane, str(held))
            raise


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
