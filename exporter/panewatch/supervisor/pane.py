"""Takes a fresh look at one agent's pane. The snapshot may be half a second old, which is too old to type by."""

import fcntl
import os
import re
import subprocess
import termios
import time
from pathlib import Path
from typing import NamedTuple

from panewatch.clients.attributes import plain
from panewatch.clients.client import Client
from panewatch.clients.keyboard import Box, Dialog, Keyboard
from panewatch.clients.registry import keyboard_for
from panewatch.core.facts import Screen
from panewatch.model import Agent, State
from panewatch.system.processes import this_system
from panewatch.system.tmux import TmuxHung, run_tmux

# All that must be the same when a key is sent as it was at the look. tmux itself compares it, in one step with the key.
SIGNATURE = (
    "#{pane_pid}_#{pane_dead}_#{pane_in_mode}_#{pane_synchronized}_#{pane_input_off}"
    "_#{s/[^a-zA-Z0-9]//:pane_current_command}"
)
_SIGNATURE = re.compile(r"(\d+)_(\d+)_(\d+)_(\d+)_(\d+)_\w*")
_FLAGS = ("the pane is dead", "the pane is in copy mode", "synchronize-panes is on", "the pane's input is off")
# Until a new client has drawn, the screen may still show the last frame of the one before.
_STARTING_SECONDS = 2.0
# A client that has read a key, and has changed nothing for this long, has ignored it.
IGNORED_SECONDS = 4.0


class Held(Exception):
    """No key was sent, and the message says why."""


class Starting(Held):
    """The client is too new for its screen to be trusted, which passes in a moment."""


class PaneView(NamedTuple):
    """A pane whose keys go to the agent's client."""

    at: float
    signature: str
    capture: str  # with attributes
    screen: Screen


class InputView(NamedTuple):
    """A pane as the client's keyboard reads it. Rules and messages type only by this."""

    at: float
    signature: str
    keyboard: Keyboard
    focus: Box | Dialog | None
    screen: Screen  # the second opinion


def untypable(agent: Agent) -> str | None:
    """Why no rule or message will ever type into this agent."""
    if keyboard_for(agent.kind) is None:
        return f"the supervisor cannot type into {agent.kind} agents"
    if agent.open_command:
        return "it runs in the background, where nothing can be typed"
    if agent.pid is None and agent.state is not State.EXITED:
        return "its process is out of sight, behind ssh or in a container"
    return None


def view_input(agent: Agent, client: Client) -> InputView:
    """Raises `Held` as `view_pane` does, and for a client that has no keyboard."""
    if (keyboard := client.keyboard) is None or untypable(agent):
        raise Held(untypable(agent) or "it has no keyboard")
    view = view_pane(agent, client)
    return InputView(view.at, view.signature, keyboard, keyboard.read(view.capture), view.screen)


def view_pane(agent: Agent, client: Client) -> PaneView:
    """Raises `Held` unless keys sent to the pane would reach this client, and only it."""
    if agent.pid is None:
        raise Held("it has exited")
    at, pane = time.time(), agent.place.pane
    facts = ["display-message", "-p", "-t", pane, SIGNATURE]
    result = run_tmux(agent.place.socket, [*facts, ";", "capture-pane", "-p", "-e", "-t", pane], timeout=2.0)
    signature, _, capture = result.out.partition("\n")
    if result.code or not (found := _SIGNATURE.fullmatch(signature)):
        raise Held("its pane is gone")
    for flag, meaning in zip(found.groups()[1:], _FLAGS, strict=True):
        if int(flag):
            raise Held(meaning)
    _check_process(agent.pid, int(found[1]), client)
    return PaneView(at, signature, capture, client.read_screen(plain(capture), ""))


def has_read_its_input(agent: Agent) -> bool:
    """Whether no key waits in the pane's terminal. False if that cannot be told."""
    try:
        asked = ["display-message", "-p", "-t", agent.place.pane, "#{pane_tty}"]
        device = run_tmux(agent.place.socket, asked, timeout=2.0).out.strip()
        descriptor = os.open(device, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            return not any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))
        finally:
            os.close(descriptor)
    except (OSError, TmuxHung):
        return False


def _check_process(pid: int, pane_pid: int, client: Client) -> None:
    system = this_system()
    if (process := system.read(pid)) is None:
        raise Held("it has exited")
    own, pane = _groups(pid), _groups(pane_pid)
    if process.stopped or not own or not pane or own[0] != pane[1]:
        raise Held("it is not in the foreground of its pane")
    if client.launch(client.arguments(system.argv(pid)) or ()).headless:
        raise Held("it runs one prompt and takes no input")
    if time.time() - system.started_at(process) < _STARTING_SECONDS:
        raise Starting("it is starting")


def _groups(pid: int) -> tuple[str, str] | None:
    """A process's group, and the group that has the foreground of its terminal."""
    try:
        if Path("/proc/self/stat").exists():
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].decode().split()
            return fields[2], fields[5]
        command = ["ps", "-o", "pgid=", "-o", "tpgid=", "-p", str(pid)]
        group, foreground = subprocess.run(command, capture_output=True, text=True, timeout=2).stdout.split()
    except (OSError, IndexError, ValueError, subprocess.TimeoutExpired):
        return None
    return group, foreground
