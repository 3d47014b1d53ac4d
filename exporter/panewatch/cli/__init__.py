"""The `panewatch` command. Each subcommand is a module, imported only when it is wanted."""

import difflib
import importlib
import os
import sys

import click

from panewatch import __version__
from panewatch.errors import UserError
from panewatch.printable import printable

# Each command's module, in the groups and the order of --help. The module holds a click command of the same name.
_GROUPS = {
    "Run panewatch": {"up": "up", "serve": "serve", "service": "service"},
    "See what needs you": {"open": "sign_in", "status": "status", "needs": "needs", "show": "show", "wait": "wait"},
    "Respond": {"answer": "answer", "jump": "jump", "dismiss": "needs"},
    "History and cost": {"report": "report", "digest": "digest", "history": "history"},
    "Set up": {"notify": "notify", "devices": "sign_in", "statusline": "statusline", "completion": "shells"},
    "Troubleshoot": {"doctor": "doctor", "explain": "explain", "record": "record", "tasks": "tasks"},
    "Supervise (most need --supervisor)": {
        **dict.fromkeys(("scan", "send", "approve", "deny"), "supervise"),
        **dict.fromkeys(("start", "resume"), "launch"),
        **dict.fromkeys(("audit", "registry"), "audit"),
        "try-rules": "try_rules",
    },
}
_MODULES = {name: module for group in _GROUPS.values() for name, module in group.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"panewatch.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # click suggests only commands that are already loaded.
        is_unknown = args[0] not in _MODULES and not ctx.resilient_parsing
        if is_unknown and (close := difflib.get_close_matches(args[0], _MODULES, n=1)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for title, names in _GROUPS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), each.get_short_help_str(100)) for name, each in commands.items()]
                )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, "--version", prog_name="panewatch", message="%(prog)s %(version)s")
def panewatch() -> None:
    """Tells you which coding agent in tmux needs you, why, and since when.

    To begin, run `panewatch up --install`, or add --demo to try it on simulated agents.
    """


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
