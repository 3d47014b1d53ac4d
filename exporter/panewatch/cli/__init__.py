"""The `panewatch` command. Each subcommand is a module, imported only when it is wanted."""

import importlib
import os
import sys

import click

from panewatch import __version__
from panewatch.errors import UserError
from panewatch.printable import printable

# In the order that --help lists them. The module holds a click command of the same name.
_MODULES = {
    "up": "up",
    "serve": "serve",
    "service": "service",
    "open": "sign_in",
    "devices": "sign_in",
    "status": "status",
    "statusline": "statusline",
    "jump": "jump",
    **dict.fromkeys(("needs", "dismiss"), "needs"),
    "show": "show",
    "wait": "wait",
    "answer": "answer",
    "report": "report",
    "digest": "digest",
    "history": "history",
    "doctor": "doctor",
    "notify": "notify",
    "explain": "explain",
    "record": "record",
    "tasks": "tasks",
    **dict.fromkeys(("scan", "send", "approve", "deny"), "supervise"),
    **dict.fromkeys(("start", "resume"), "launch"),
    **dict.fromkeys(("registry", "audit"), "audit"),
    "try-rules": "try_rules",
    "completion": "shells",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"panewatch.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, "--version", prog_name="panewatch", message="%(prog)s %(version)s")
def panewatch() -> None:
    """Tells you which coding agent in tmux needs you, why, and since when."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    if "_PANEWATCH_COMPLETE" in os.environ:
        importlib.import_module("panewatch.cli.shells")  # It registers its scripts with click.
    try:
        panewatch(prog_name="panewatch")
    except UserError as error:
        click.echo(f"panewatch: {printable(str(error))}", err=True)
        sys.exit(1)
