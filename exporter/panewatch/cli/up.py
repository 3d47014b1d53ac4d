"""`panewatch up`: the exporter, with Prometheus, Alertmanager and Grafana around it."""

import contextlib
import dataclasses
import os
import re
import shlex
import signal
import sys
from collections.abc import Callable
from typing import Any

import click
from msgspec.structs import replace

from panewatch.cli.options import Command, command_config, with_settings
from panewatch.cli.remote import Remote, command_for
from panewatch.cli.sign_in import new_link
from panewatch.config.load import ConfigSource
from panewatch.config.path_settings import from_command_line
from panewatch.config.settings import MAX_RETENTION_DAYS, Settings, StackSettings
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.stack.grafana_paths import link_if_misread
from panewatch.stack.parts import PARTS, Part
from panewatch.stack.plan import DESKTOP_HOST, Engine, plan_to_run, plan_to_write
from panewatch.stack.provision.folders import provision, write_compose_project

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_MEGABYTES = {"M": 1, "G": 1024, "T": 1024**2}
# Prometheus counts its write-ahead log too, so a lower limit would leave no room for history.
_LEAST_MEGABYTES = 100


def _stack_option(key: str, about: str, **options: Any) -> Callable[[Command], Command]:
    flag = "--" + key.replace("_", "-")
    return click.option(flag, envvar=f"PANEWATCH_{key.upper()}", help=about, **options)


def _port_option(part: Part) -> Callable[[Command], Command]:
    key = f"{part.name}_port"
    about = f"{part.title}'s port; if it is in use, the next free one. Default: {getattr(StackSettings(), key)}."
    return _stack_option(key, about, type=click.IntRange(1, 65535), metavar="PORT")


@click.command()
@click.option("--demo", is_flag=True, help="Watch a simulated fleet, and keep nothing afterwards.")
@click.option(
    "--install/--no-install",
    envvar="PANEWATCH_INSTALL",
    default=None,
    help="Download the servers that are neither on PATH nor to be had from Docker.",
)
@_port_option(PARTS[0])
@_port_option(PARTS[1])
@_port_option(PARTS[2])
@_stack_option("alertmanager_config", "Your own Alertmanager config, as for Slack or PagerDuty.", metavar="FILE")
@_stack_option(
    "scrape",
    "Add another machine to dashboards and alerts only (see --host); repeatable.",
    metavar="NAME=HOST:PORT",
    multiple=True,
)
@_stack_option("without", "Leave out prometheus, alertmanager or grafana; repeatable.", metavar="SERVER", multiple=True)
@_stack_option("containers", "Use compose even for the servers on PATH.", is_flag=True, default=None)
@_stack_option(
    "retention_days",
    f"How long Prometheus keeps history. Default: {StackSettings().retention_days}.",
    type=click.IntRange(1, MAX_RETENTION_DAYS),
    metavar="DAYS",
)
@_stack_option(
    "retention_size",
    f"The most disk that history may take; the oldest goes first. Default: {StackSettings().retention_size}.",
    metavar="SIZE",
)
@click.option(
    "--write-compose",
    type=click.Choice(["linux", "desktop"]),
    help="Start nothing: write a compose project for you to run, on Linux or on Docker Desktop.",
)
@with_settings()
def up(settings: Settings, demo: bool, write_compose: Engine | None, **stack_flags: Any) -> None:
    """Run the exporter with Prometheus, Alertmanager and Grafana.

    Each server comes from PATH, an earlier download or Docker, and listens on loopback. One that dies is started
    again. Ctrl-C ends them all.
    """
    settings = _under_up(settings, stack_flags)
    if write_compose and demo:
        raise UserError("A demo's files last only while it runs. Leave out --demo or --write-compose.")
    if write_compose:
        _write_project(settings, write_compose)
    else:
        _run(settings, stack_flags, demo)


def _under_up(settings: Settings, stack_flags: dict[str, Any]) -> Settings:
    notifications = replace(settings.notifications, terminal=settings.notifications.terminal is not False)
    return replace(settings, stack=with_stack_flags(settings.stack, stack_flags), notifications=notifications)


def with_stack_flags(stack: StackSettings, flags: dict[str, Any]) -> StackSettings:
    given = {key: value for key, value in flags.items() if value not in (None, ())}
    for key in given.keys() & {"scrape", "without"}:
        given[key] = tuple(item.strip() for value in given[key] for item in value.split(",") if item.strip())
    for name in given.get("without", ()):
        if name not in (part.name for part in PARTS):
            raise UserError(f"--without is {name!r}. Use prometheus, alertmanager or grafana.")
    stack = replace(stack, **given)
    origin = "--retention-size" if "retention_size" in given else "`stack.retention_size`"
    stack = replace(stack, retention_size=_size_for_prometheus(stack.retention_size, origin))
    if not (file := stack.alertmanager_config):
        return stack
    if "alertmanager_config" in given:
        file = from_command_line("--alertmanager-config", file)
    elif not os.path.isabs(file):
        raise UserError(f"`stack.alertmanager_config` is {file!r}. Give its whole path, starting with / or ~.")
    return replace(stack, alertmanager_config=os.path.abspath(file))


def _size_for_prometheus(size: str, origin: str) -> str:
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([MGT])(?:I?B)?", size.strip().upper(), re.ASCII)
    megabytes = int(float(found[1]) * _MEGABYTES[found[2]]) if found else 0
    if megabytes < _LEAST_MEGABYTES:
        raise UserError(
            f"{origin} is {size!r}. Give {_LEAST_MEGABYTES}MB or more, in up to six digits, such as 500MB or 20GB."
        )
    return f"{megabytes}MB"


def _run(settings: Settings, stack_flags: dict[str, Any], demo: bool) -> None:
    from panewatch.server.runtime import Reloadable
    from panewatch.service import serve
    from panewatch.stack.runner import Stack
    from panewatch.stack.server_thread import address_line

    def adjust(wanted: Settings) -> Settings:
        wanted = _under_up(wanted, stack_flags)
        return fleet.settings(_for_demo(wanted)) if demo else wanted

    source, loaded = command_config()
    # Until `serve` takes them over, these must unwind the `with` below, as Ctrl-C does.
    _on_stop_signals(lambda number, frame: sys.exit(128 + number))
    with contextlib.ExitStack() as running:
        if demo:
            from panewatch.demo.fleet import Fleet

            fleet = running.enter_context(Fleet())
            if _paging_nobody(settings) != settings:
                ignored = "--notify, --alertmanager-config, --alert-command, --redis-url, --host and --scrape"
                _say(f"A demo ignores {ignored}, so that it pages nobody.")
            flags = click.get_current_context().params
            source = ConfigSource(flags, os.environ, flags["config"], supervisor="manual")
            loaded = source.load()
            fleet.add_second_host(loaded.settings.supervisor)
            settings = adjust(loaded.settings)
        plan = plan_to_run(settings, os.environ)
        link = running.enter_context(link_if_misread(plan.grafana_folder))
        stack = Stack(dataclasses.replace(plan, grafana_link=link), os.environ)
        running.callback(stack.stop)
        # A second Ctrl-C must not cut the clean-up short.
        running.callback(_on_stop_signals, lambda number, frame: None)

        def on_ready() -> None:
            if demo:
                fleet.announce(settings)
                attach = shlex.join(["tmux", "-S", settings.tmux_socket[0], "attach"])
                _say(f"These agents are simulated. See their panes with: {attach}")
                status = command_for("status", settings)
                _say(f"Commands such as `jump`, `explain` and `scan` work on them too. Try: {status}")
            _say(address_line("Live page", settings.url))
            _say(address_line("Sign in", _how_to_sign_in(settings)))
            stack.start()

        serve(settings, on_ready, stack.attach, Reloadable(source, loaded, adjust))


def _how_to_sign_in(settings: Settings) -> str:
    command = command_for("open", settings)
    if not _is_service():
        with contextlib.suppress(UserError):
            link = new_link(Remote(settings))
            return f"{link.at(settings.url)}  (once, within {link.minutes} minutes; then `{command}`)"
    return f"Run `{command}`."


def _is_service() -> bool:
    """Whether the output is a service manager's log, which others may read, and which must hold no working link."""
    if sys.stdout and sys.stdout.isatty():
        return False
    # systemd sets these. launchd, like any init, is process 1; a container's first process has no parent.
    return "JOURNAL_STREAM" in os.environ or "INVOCATION_ID" in os.environ or os.getppid() <= 1


def _for_demo(settings: Settings) -> Settings:
    # `start` would open a real client in the demo's tmux server, which ends with the demo.
    return replace(_paging_nobody(settings), supervision=replace(settings.supervision, agents=()))


def _paging_nobody(settings: Settings) -> Settings:
    """Simulated agents must page nobody, and mix with no real ones."""
    stack = replace(settings.stack, alertmanager_config="", scrape=())
    return replace(settings, stack=stack, redis_url="", alert_command="", notify=(), host=())


def _write_project(settings: Settings, engine: Engine) -> None:
    plan = plan_to_write(settings, engine)
    if not plan.servers:
        raise UserError("--without leaves no server to write a project for. Keep at least one.")
    try:
        for server in plan.servers.values():
            provision(plan, server)
        write_compose_project(plan)
    except OSError as error:
        raise UserError(f"Cannot write {plan.folder}: {error}. Give --state-dir a folder you can write to.") from None
    serve = ["panewatch", "serve", "--listen", settings.listen, "--state-dir", settings.state_dir]
    serve += ["--allow-host", DESKTOP_HOST] if engine == "desktop" else []
    _say("Wrote the project. Run these two:")
    _say(f"  (cd {shlex.quote(str(plan.folder))} && docker compose up -d {' '.join(p.name for p in plan.servers)})")
    _say(f"  {shlex.join(serve)}")


def _on_stop_signals(handler: Callable[[int, object], None]) -> None:
    for number in _STOP_SIGNALS:
        # One that is ignored, as under nohup, stays so.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def _say(line: str) -> None:
    # The terminal may have closed, which is no reason to stop.
    with contextlib.suppress(OSError):
        click.echo(printable(line))
