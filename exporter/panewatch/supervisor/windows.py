"""Opens a pane for a client: in its own window or beside its old neighbours, in a new session or server if need be."""

import contextlib
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from panewatch.errors import UserError
from panewatch.supervisor.keys import TmuxRefused, tmux
from panewatch.supervisor.launch_plans import LaunchPlan, Placement
from panewatch.system.panes import RESUMES_OPTION
from panewatch.system.tmux import as_stored, is_found_unaided, run_tmux, unescaped


class ResumedPane(NamedTuple):
    id: str
    is_dead: bool
    resumes: str


def located(plan: LaunchPlan, watched: Sequence[str], environ: Mapping[str, str]) -> LaunchPlan:
    """With the socket, PATH and program that it will really have. Raises if it cannot run."""
    if not os.path.isdir(plan.cwd):
        remedy = "Create it, or correct `dir`." if not plan.placement.resumes else "Put it back, and try again."
        raise UserError(f"The directory of {plan.agent}, {plan.cwd}, does not exist. {remedy}")
    socket = _in_sight(plan.placement.socket, watched, environ)
    path = _search_path(plan.search_path, socket)
    program = os.path.expanduser(plan.command[0])
    if plan.preferred_program and shutil.which(plan.preferred_program):
        is_usual = shutil.which(program, path=path) == plan.preferred_program
        program = program if is_usual else plan.preferred_program
    if not shutil.which(os.path.join(plan.cwd, program) if "/" in program else program, path=path):
        raise UserError(f"{program} was not found on PATH. Give its full path as `command` in the config.")
    placement = replace(plan.placement, socket=socket)
    return replace(plan, placement=placement, search_path=path, command=[program, *plan.command[1:]])


def resumed_panes(socket: str) -> list[ResumedPane]:
    """Those that were opened for an entry of the roster. They tell it even if the exporter has been restarted since."""
    try:
        rows = tmux(socket or None, "list-panes", "-a", "-F", f"#{{pane_id}} #{{pane_dead}} #{{{RESUMES_OPTION}}}")
    except TmuxRefused:
        return []
    return [ResumedPane(row[0], row[1] == "1", row[2]) for row in map(str.split, rows) if len(row) == 3]


def open_pane(plan: LaunchPlan) -> tuple[str, str]:
    """Returns the socket and the pane's id. `plan` has been `located`."""
    placement, socket = plan.placement, plan.placement.socket or None
    _make_folder(placement.socket)
    unset = [word for name, value in plan.variables.items() if not value for word in ("-u", name)]
    settings = [f"{name}={value}" for name, value in {**plan.variables, "PATH": plan.search_path}.items() if value]
    # As separate words, which tmux runs with no shell.
    run = ["-d", "-P", "-F", "#{pane_id} #{session_id}", "-c", _unformatted(plan.cwd)]
    run += ["--", "env", *map(_word, (*unset, *settings, *plan.command))]
    earlier = resumed_panes(placement.socket) if placement.resumes else []
    neighbours = [each.id for each in earlier if each.resumes in placement.beside]
    in_old_window = _split(socket, neighbours[-1], run) if neighbours else None
    pane, session = (in_old_window or _new_window(socket, placement, run))[0].split()
    # The pane outlives a client that fails to start, so that its last words can be reported.
    options = {"remain-on-exit": "on", RESUMES_OPTION: placement.resumes}
    options |= {"@panewatch-name": placement.name_option, "@panewatch-spec": placement.spec_option}
    commands = [(";", "set-option", "-p", "-t", pane, name, _word(value)) for name, value in options.items() if value]
    try:
        tmux(socket, *[word for command in commands for word in command][1:])
    except TmuxRefused:
        raise UserError(f"{plan.command[0]} ended at once. Try this by hand: {plan.shell_line}") from None
    found = socket or _read(None, "display-message", "-p", "#{socket_path}")[0]
    # None of these is worth failing for.
    for failed in (each for each in earlier if each.is_dead and each.resumes == placement.resumes):
        run_tmux(found, ["kill-pane", "-t", failed.id])
    if in_old_window:
        run_tmux(found, ["select-layout", "-t", pane, "tiled"])
    elif placement.window_index is not None:
        run_tmux(found, ["move-window", "-d", "-s", pane, "-t", f"{session}:{placement.window_index}"])
    return found, pane


def _split(socket: str | None, neighbour: str, run: Sequence[str]) -> list[str] | None:
    """None if the window has no room."""
    with contextlib.suppress(TmuxRefused):
        return tmux(socket, "split-window", "-t", neighbour, *run)
    return None


def _new_window(socket: str | None, placement: Placement, run: Sequence[str]) -> list[str]:
    named = ["-n", _unformatted(placement.window)] if placement.window else []
    for stored in as_stored(placement.session):
        with contextlib.suppress(TmuxRefused):
            return tmux(socket, "new-window", "-t", f"={stored}:", *named, *run)
    return tmux(socket, "new-session", "-s", _unformatted(placement.session), "-x", "160", "-y", "50", *named, *run)


def _in_sight(socket: str, watched: Sequence[str], environ: Mapping[str, str]) -> str:
    """That socket if the exporter would see a server there, or else one where it would. Empty for tmux's default."""
    if watched:
        return socket if socket in watched else watched[0]
    return socket if socket and is_found_unaided(socket, environ) else ""


def _make_folder(socket: str) -> None:
    """A reboot empties /tmp, and tmux makes no folder for a socket that is given by its path."""
    if not (folder := os.path.dirname(socket)):
        return
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        owner = os.stat(folder).st_uid
    except OSError as error:
        raise UserError(f"Cannot make {folder} for tmux's socket: {error.strerror}. Make it yourself.") from None
    if not os.path.exists(socket) and owner not in (0, os.getuid()) and os.getuid():
        raise UserError(f"{folder} belongs to another user, so no tmux server is started there. Have it removed.")


def _search_path(own: str, socket: str) -> str:
    """Its own PATH, the server's and then ours. tmux would use ours alone, which under a service holds little."""
    try:
        servers = [line.removeprefix("PATH=") for line in _read(socket or None, "show-environment", "-g", "PATH")[:1]]
    except TmuxRefused:
        servers = []
    folders = os.pathsep.join([own, *servers, *os.get_exec_path()]).split(os.pathsep)
    return os.pathsep.join(dict.fromkeys(filter(None, folders)))


def _read(socket: str | None, *command: str) -> list[str]:
    """The lines that a command prints, with each `$` as it really is."""
    sample, *lines = tmux(socket, "display-message", "-p", "$a", ";", *command)
    return lines if sample == "$a" else [*map(unescaped, lines)]


def _word(text: str) -> str:
    """tmux ends a command at an argument that ends in `;`."""
    return re.sub(r";\Z", r"\\;", text)


def _unformatted(text: str) -> str:
    """tmux expands `#{...}` here, and runs `#(...)`. It leaves a run of `#` before `[` alone."""
    return _word(re.sub(r"#+(?![#\[])", lambda run: run[0] * 2, text))
