"""`panewatch service install` and `uninstall`."""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

import click
from msgspec.structs import replace

from panewatch.cli.options import print_warnings
from panewatch.cli.remote import Remote, command_for
from panewatch.cli.service_job import dropped_settings, flags_in, job_for
from panewatch.cli.up import up, with_stack_flags
from panewatch.clients.registry import load_clients
from panewatch.config.hosts import parse_hosts
from panewatch.config.load import ConfigSource, load_settings
from panewatch.config.settings import Settings, StackSettings
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.server.notifications.sender import checked_channels
from panewatch.server.redis_events import redis_client
from panewatch.server.web.listener import listening
from panewatch.server.web.tls import Certificate
from panewatch.stack.install.cache import cache_folder
from panewatch.stack.plan import plan_to_run
from panewatch.stack.units import find_manager
from panewatch.stack.units.manager import Job, Manager
from panewatch.stack.units.unit_file import keep_if_edited, read_job, write_unit
from panewatch.storage.lock import locked
from panewatch.system.tmux import tmux_program, user_sockets

_START_SECONDS = 45
_LOG_LINES = 5


@click.group()
def service() -> None:
    """Run `up` in the background at login, with systemd or launchd."""


@service.command(context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1, type=click.UNPROCESSED, metavar="[FLAGS OF UP]...")
def install(flags: tuple[str, ...]) -> None:
    """Install and start the service, or update and restart it.

    The service runs `panewatch up --install` with the flags that you give here: see `panewatch up -h`.
    It keeps this shell's PATH, the clients' folders, proxies and PANEWATCH_* variables.
    """
    parsed = up.make_context("up", list(flags), parent=click.get_current_context().find_root())
    settings = _checked_settings(parsed)
    job = job_for(parsed, install=settings.stack.install is None)
    manager = find_manager()
    manager.require()
    with _explaining_file_errors():
        old_job = read_job(manager)
        _replace_unit(manager, settings, job)
        _say(f"Wrote {manager.file}")
        if dropped := dropped_settings(old_job, job):
            _say(f"The service no longer has {', '.join(dropped)}. If you want that back, install again and give it.")
        manager.start()
    _report_start(manager, settings)
    _say(f"Its log: {manager.log}")
    _say(manager.lifetime())
    _warn_of_unwatched_tmux(settings, job)
    _warn_of_missing_ssh_agent(settings)


@service.command()
def uninstall() -> None:
    """Stop the service and remove its unit. Your data, tmux and the agents are left alone."""
    manager = find_manager()
    if not os.path.lexists(manager.file) and not manager.is_running():
        _say(f"No service is installed: there is no {manager.file}")
        return
    manager.require()
    with _explaining_file_errors():
        job = read_job(manager)
        _keep_edits(manager)
        manager.stop()
        manager.disable()
        manager.file.unlink(missing_ok=True)
    manager.note_removal()
    _say(f"Stopped the service, and removed {manager.file}")
    _say_what_is_kept(job)


def _checked_settings(parsed: click.Context) -> Settings:
    """The service's settings, once they have passed the checks with which `up` begins."""
    flags = parsed.params
    if flags["demo"] or flags["write_compose"]:
        raise UserError("A service cannot take --demo or --write-compose. Give those to `panewatch up` itself.")
    loaded = ConfigSource(flags, os.environ, flags["config"]).load()
    print_warnings(loaded, with_clients=True)
    settings = loaded.settings
    stack_flags = {key: flags.get(key) for key in StackSettings.__struct_fields__}
    settings = replace(settings, stack=with_stack_flags(settings.stack, stack_flags))
    tmux_program()
    plan_to_run(settings, os.environ)
    load_clients(settings.rules_dir)
    if settings.tls_cert or settings.tls_key:
        Certificate(settings)
    if settings.redis_url:
        redis_client(settings.redis_url)
    if settings.notify:
        asyncio.run(checked_channels(settings.notify))
    return settings


def _replace_unit(manager: Manager, settings: Settings, job: Job) -> None:
    """Stops the old service and writes the new unit. If that cannot be done, the old service is started again."""
    was_running = manager.is_running()
    # Only once it has stopped can it be told from another `up` that holds the state folder or the port.
    manager.stop()
    try:
        with locked(Path(settings.state_dir)), listening(settings):
            _keep_edits(manager)
            write_unit(manager, job)
    except (UserError, OSError):
        if was_running:
            manager.start()
        raise


def _keep_edits(manager: Manager) -> None:
    if copy := keep_if_edited(manager):
        _say(f"The unit had been edited, so it is kept as {copy}")


def _report_start(manager: Manager, settings: Settings) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not _answers(settings):
        if not manager.is_running():
            for line in manager.last_output().splitlines()[-_LOG_LINES:]:
                _say(f"  {line}")
            remedy = "Fix that and install again, or run `panewatch service uninstall`."
            raise UserError(f"The service stopped as it started, and will keep trying. See {manager.log}. {remedy}")
        if time.monotonic() > deadline:
            _say(f"The service has started, but after {_START_SECONDS} s nothing answers at {settings.url}.")
            return
        time.sleep(0.2)
    _say(f"The service is running: {settings.url}")
    sign_in, doctor = command_for("open", settings), command_for("doctor", settings)
    _say(f"Sign in with: {sign_in}")
    _say(f"The servers join as they are found or downloaded. `{doctor}` shows the state of each.")


def _answers(settings: Settings) -> bool:
    try:
        Remote(settings).get("/-/ready", timeout=2)
    except UserError:
        return False
    return True


def _warn_of_unwatched_tmux(settings: Settings, job: Job) -> None:
    """`up` also watches the tmux server that it runs in, and a service runs in none."""
    if not settings.tmux_socket:
        for socket in set(user_sockets(os.environ)) - set(user_sockets(job.environ)):
            _say(f"It will not find this tmux server. To watch it, install again with: --tmux-socket {socket}")


def _warn_of_missing_ssh_agent(settings: Settings) -> None:
    """A shell's ssh-agent may end with its login, so the service is not given it."""
    if os.environ.get("SSH_AUTH_SOCK") and any(host.ssh for host in parse_hosts(settings.host)):
        _say("It may not find this shell's ssh-agent. If ssh cannot log in, set IdentityAgent in ~/.ssh/config.")


def _say_what_is_kept(job: Job) -> None:
    flags, environ = flags_in(job), job.environ or os.environ
    try:
        state_dir = load_settings(flags, environ, flags["config"]).state_dir
    except UserError:
        state_dir = flags["state_dir"] or "the state folder"
    _say(f"Your history and tokens are kept in {state_dir}")
    if (cache := cache_folder(environ)).is_dir():
        _say(f"The downloaded servers are kept in {cache}")


@contextlib.contextmanager
def _explaining_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot change the service's files: {error}. Check that they are yours.") from None


def _say(line: str) -> None:
    click.echo(printable(line))
