"""`panewatch statusline`, for the list of commands and its help. `__main__` runs it without loading any of this."""

import click

from panewatch import quick_statusline


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.option("--state-dir", metavar="PATH", help="The exporter's state folder, if it is not the usual one.")
@click.option("--config", metavar="FILE", help="The config file that names that folder.")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def statusline(state_dir: str | None, config: str | None, command: tuple[str, ...]) -> None:
    """Be Claude Code's status line, to record exact usage limits.

    It passes its input on to COMMAND, your own status line, whose output and exit status are its own. With none, it
    prints the model, the context and the limits. Put this in ~/.claude/settings.json:

    \b
      "statusLine": {"type": "command", "command": "panewatch statusline"}
      "statusLine": {"type": "command", "command": "panewatch statusline ~/.claude/my-line.sh"}
    """
    flags = [f"--state-dir={state_dir or ''}", f"--config={config or ''}"]
    raise SystemExit(quick_statusline.run([*flags, "--", *command]))
