"""Turns flags of `up`, and the shell in which they were given, into what a service runs."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from panewatch.cli.up import up
from panewatch.clients.registry import load_clients
from panewatch.config.load import OPTIONS, ConfigSource
from panewatch.config.path_settings import from_command_line
from panewatch.errors import UserError
from panewatch.stack.units.manager import Job

# These may hold passwords. Every user can read a command line, so they travel as variables.
_SECRET_SETTINGS = ("notify", "redis_url", "alert_command")
_PATH_METAVARS = ("FILE", "DIR", "PATH")
_PATH_VARIABLES = re.compile(
    r"HOME|TMUX_TMPDIR|XDG_(CONFIG|STATE|CACHE|DATA)_HOME|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE|DOCKER_(CONFIG|CERT_PATH)"
)
_OTHER_VARIABLES = re.compile(
    r"PANEWATCH_\w+|LANG|LC_\w+|TZ|DOCKER_(HOST|CONTEXT|TLS_VERIFY)|(?i:(https?|all|no)_proxy)"
)
_SEARCH_PATHS = ("PATH", "PYTHONPATH")
# Neither kind of unit can hold control characters, or bytes that are not UTF-8.
_UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]")


def job_for(parsed: click.Context, *, install: bool) -> Job:
    """`parsed` holds the flags of `up`. Each path is made absolute, since the service starts in another folder."""
    command, environ = [*_own_command(), "up", *["--install"] * install], dict(_carried_variables())
    # The config file's paths must lead to the same places there.
    named = ConfigSource(parsed.params, os.environ, parsed.params["config"]).load().variables
    environ = {name: os.environ[name] for name in sorted(named) if name in os.environ} | environ
    for option in up.params:
        name, variable = option.name or "", _variable(option)
        is_path = option.metavar in _PATH_METAVARS
        if parsed.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            environ.pop(variable, None)
            values = parsed.params[name] if option.multiple else [parsed.params[name]]
            if name in _SECRET_SETTINGS and any(values):
                environ[variable] = " ".join(values)
            else:
                command += [word for value in values for word in _words(option, value, is_path)]
        elif is_path and variable in environ:
            paths = re.split(r"\s*,\s*", environ[variable].strip()) if option.multiple else [environ[variable]]
            environ[variable] = ",".join(from_command_line(variable, path) for path in paths)
    job = Job(command, environ)
    _check(job)
    return job


def dropped_settings(old: Job, new: Job) -> list[str]:
    """The flags of `up` that the old job had, as a flag or as a variable, and that the new one lacks."""

    def given(job: Job, option: click.Parameter) -> bool:
        flags = {word.partition("=")[0] for word in job.command}
        return _variable(option) in job.environ or not flags.isdisjoint(option.opts + option.secondary_opts)

    return [option.opts[0] for option in up.params if given(old, option) and not given(new, option)]


def flags_in(job: Job) -> dict[str, Any]:
    """The settings on a job's command line, whether that runs `up` or `serve`."""
    words = next((job.command[at + 1 :] for at, word in enumerate(job.command) if word in ("up", "serve")), [])
    parsed = up.make_context("up", words, resilient_parsing=True, ignore_unknown_options=True)
    return {key: parsed.params.get(key) for key in (*OPTIONS, "config")}


def _own_command() -> list[str]:
    # Links are not followed: pipx's and uv's stay valid through an upgrade, and a venv's Python is one.
    if Path(sys.argv[0]).name == "panewatch" and os.access(sys.argv[0], os.X_OK):
        return [os.path.abspath(sys.argv[0])]
    # -P keeps the service's working directory, which may hold a clone, off the module path.
    return [sys.executable, "-P", "-m", "panewatch"]


def _carried_variables() -> Iterator[tuple[str, str]]:
    folders = {client.folder_variable for client in load_clients().values()}
    for name, value in sorted(os.environ.items()):
        if not value:
            continue
        if name in _SEARCH_PATHS:
            yield name, os.pathsep.join(dict.fromkeys(_absolute(path) for path in value.split(os.pathsep) if path))
        elif name in folders or _PATH_VARIABLES.fullmatch(name):
            yield name, _absolute(value)
        elif _OTHER_VARIABLES.fullmatch(name):
            yield name, value


def _variable(option: click.Parameter) -> str:
    return f"PANEWATCH_{option.name}".upper()


def _words(option: click.Parameter, value: Any, is_path: bool) -> list[str]:
    if isinstance(value, bool):
        return option.opts[:1] if value else option.secondary_opts[:1]
    return [option.opts[0], from_command_line(option.opts[0], value) if is_path else str(value)]


def _absolute(path: str) -> str:
    return path and os.path.abspath(os.path.expanduser(path))


def _check(job: Job) -> None:
    for name, text in (*job.environ.items(), *((repr(word), word) for word in job.command)):
        if _UNWRITABLE.search(text):
            raise UserError(f"{name} has a control character or is not UTF-8, so no unit can hold it. Change it.")
    trial = [*_own_command(), "--version"]
    done = subprocess.run(trial, env=job.environ, cwd="/", stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise UserError(f"This panewatch does not run outside your shell ({cause}). Install it with pipx or uv first.")
