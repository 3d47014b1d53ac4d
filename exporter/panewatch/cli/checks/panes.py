"""tmux, the clients' folders, and what can be seen of each agent."""

import os
import socket as sockets
from collections.abc import Iterator, Mapping

from panewatch.cli.checks import Finding
from panewatch.cli.checks.prices import PriceCheck
from panewatch.cli.checks.status_line import check_status_line
from panewatch.cli.present import look_quietly
from panewatch.clients.registry import load_clients
from panewatch.collect.client_folder import client_folder
from panewatch.config.load import OPTIONS
from panewatch.config.settings import Settings
from panewatch.model import Agent, State
from panewatch.system.tmux import (
    TmuxHung,
    cause_of_refusal,
    run_tmux,
    tmux_program,
    tmux_version,
    user_sockets,
    why_not_attachable,
)

_OLDEST_TMUX = (3, 3)


def check_tmux(settings: Settings, environ: Mapping[str, str]) -> Iterator[Finding]:
    program, (version, number) = tmux_program(), tmux_version()
    if number and number < _OLDEST_TMUX:
        yield Finding("fail", f"{version} at {program} is too old.", "Install tmux 3.3 or later.")
        return
    yield Finding("ok", f"{version} at {program}")
    # Sockets that dead servers left behind are usual, and matter only if they were asked for.
    wanted = settings.tmux_socket or [path for path in user_sockets(environ) if not _refusal(path)]
    yield from map(_check_server, wanted)
    if not wanted:
        remedy = "Start one with `tmux`. If yours was started with -S, give that path to --tmux-socket."
        yield Finding("warn", "No tmux server of yours is running.", remedy)


def _check_server(socket: str) -> Finding:
    if refusal := _refusal(socket):
        remedy = "Run panewatch as the user who runs tmux. `tmux display -p '#{socket_path}'` prints the right path."
        return Finding("fail", f"No server can be reached at {socket}: {refusal}.", remedy)
    try:
        result = run_tmux(socket, ["list-panes", "-a", "-F", "#{pane_id}"])
        unattachable = why_not_attachable(socket)
    except TmuxHung:
        remedy = "It may be stopped or overloaded: find it with `ps`, and resume it with `kill -CONT PID`."
        return Finding("fail", f"The server at {socket} does not answer.", remedy)
    if result.code and result.err != "no current target":
        return Finding("fail", f"The server at {socket} gave no listing: {result.err}.", cause_of_refusal(result.err))
    if unattachable:
        return Finding("warn", "A server is watched, but `jump` cannot attach a terminal to it.", unattachable)
    panes = len(set(result.out.split()))
    return Finding("ok", f"The server at {socket} has {panes} pane{'s' * (panes != 1)}.")


def check_exporters_tmux(servers: Mapping[str, str]) -> Iterator[Finding]:
    """The exporter has a PATH of its own, and so perhaps an older tmux than the one that runs here."""
    for socket, status in servers.items():
        if status == "hung" and _check_server(socket).level != "fail":
            remedy = (
                "Its tmux may be older than the server: one before 3.6 cannot talk to 3.6 or later. Start it with "
                f"{tmux_program()} first on its PATH. For a service, run `panewatch service install` again from here."
            )
            yield Finding("fail", f"It cannot read the tmux server at {socket}, which does answer here.", remedy)


def _refusal(socket: str) -> str | None:
    with sockets.socket(sockets.AF_UNIX) as probe:
        probe.settimeout(2)
        try:
            probe.connect(socket)
        except (BlockingIOError, TimeoutError):
            return None  # It is there, and hangs.
        except OSError as error:
            return (error.strerror or str(error)).lower()
    return None


def check_clients(settings: Settings, environ: Mapping[str, str]) -> Iterator[Finding]:
    unused = []
    for kind, client in load_clients(settings.rules_dir).items():
        if not (folder := client_folder(client.kind, client.log, settings, environ)):
            yield Finding("ok", f"{kind}: it is read from its screen alone.")
            continue
        option = OPTIONS.get(f"{kind}_dir")
        setting = option.flag if option else f"`client_dirs.{kind}` in the config file"
        named = folder != client_folder(client.kind, client.log, Settings(), environ)
        if not os.path.lexists(folder) and not named:
            unused.append(f"{kind} ({folder})")
        elif not os.path.lexists(folder):
            yield Finding("warn", f"{kind}: there is no {folder}.", f"Correct {setting}.")
        elif not (os.path.isdir(folder) and os.access(folder, os.R_OK | os.X_OK)):
            remedy = f"Run panewatch as the user who runs the agents, or correct {setting}."
            yield Finding("fail", f"{kind}: {folder} is not a folder that you can read.", remedy)
        else:
            yield Finding("ok", f"{kind}: {folder} can be read.")
    if unused:
        remedy = "If you use one of them, give its folder with --claude-dir, or under [client_dirs] in the config file."
        yield Finding("note", f"These clients have no folder: {', '.join(unused)}.", remedy)


def check_agents(settings: Settings, prices: PriceCheck) -> Iterator[Finding]:
    snapshot, complaints = look_quietly(settings)
    clients = load_clients(settings.rules_dir)
    with_logs = {kind for kind, client in clients.items() if client.log}
    yield from (_check_agent(agent, agent.kind in with_logs) for agent in snapshot.by_urgency())
    yield from (Finding("warn", complaint) for complaint in complaints)
    yield from prices.unpriced(snapshot.unpriced_tokens)
    yield from check_status_line(settings, snapshot)
    if snapshot.malformed_lines:
        text = f"{snapshot.malformed_lines} transcript lines could not be understood, so counts may be low."
        yield Finding("warn", text, "If the number grows, the client's format has changed: update panewatch.")
    if snapshot.parser_errors:
        text = f"panewatch itself failed on {snapshot.parser_errors} transcript records, so counts may be low."
        yield Finding("warn", text, "Update panewatch, or report the line above.")
    if not snapshot.agents and "hung" not in snapshot.servers.values():
        remedy = f"A client of another kind needs a rules file in {settings.rules_dir}."
        yield Finding("note", f"No pane runs one of: {', '.join(clients)}.", remedy)


def _check_agent(agent: Agent, keeps_a_log: bool) -> Finding:
    """Names the kinds of evidence and never quotes it, since people paste this report into public trackers."""
    client = " ".join(filter(None, (agent.kind, agent.version)))
    who = f"{agent.name} ({client}, {agent.place.pane or 'in the background'})"
    if agent.read_failure:
        return Finding("warn", f"{who}: {agent.read_failure}.", "Check the mount and the permissions of its folders.")
    if agent.state is State.UNKNOWN:
        remedy = (
            "`panewatch explain` with its name shows more. Add a screen rule, or `panewatch record` it for a report."
        )
        return Finding("warn", f"{who}: nothing that it shows or writes is recognised.", remedy)
    sources = [kind for kind in ("session file", "screen") if any(line.startswith(kind) for line in agent.evidence)]
    sources += ["transcript"] * bool(agent.transcript)
    text = f"{who}: {agent.state}. Evidence: {', '.join(sources) or 'its process'}."
    if agent.transcript or agent.state is State.EXITED or "session file" in sources or not keeps_a_log:
        return Finding("ok", text)
    if agent.pid is None:
        return Finding("note", text, "Its process is out of sight. For exact counts, run panewatch where it runs.")
    return Finding(
        "warn", text, "With no transcript, counts are rough. If it has had a prompt, check its folder above."
    )
