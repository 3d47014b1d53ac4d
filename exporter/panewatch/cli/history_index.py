"""What `report`, `digest` and `history` share: their settings, an index that is up to date, and their output."""

import contextlib
import gc
import json
import os
import sqlite3
import sys
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any, NamedTuple

import click
import msgspec

from panewatch.cli.options import command_config
from panewatch.config.load import ConfigSource
from panewatch.config.settings import Settings
from panewatch.demo.notice import following_demo
from panewatch.errors import UserError
from panewatch.history.index import Progress, Update, opened_index, update_index
from panewatch.history.other_folders import apart_if_foreign
from panewatch.history.queries.zones import local_zone, named_zone
from panewatch.prices import PriceTable
from panewatch.prices.cache import cached_price_table
from panewatch.printable import printable

# Less than this is read before a bar could be seen.
_BYTES_WORTH_A_BAR = 5_000_000

timezone_option = click.option("--timezone", metavar="ZONE", help="A zone such as Europe/Berlin. Default: your own.")


class History(NamedTuple):
    database: sqlite3.Connection
    prices: PriceTable
    update: Update

    def as_json(self, result: msgspec.Struct, **more: Any) -> str:
        problems = [
            {"location": printable(each.location), "cause": printable(each.cause)} for each in self.update.problems
        ]
        fields = msgspec.to_builtins(result) | more | {"problems": problems}
        fields.pop("mark", None)  # Only `set_looked` has a use for it.
        return json.dumps(fields)

    def why_empty(self) -> str | None:
        """Says where it looked, if the index holds no conversation at all."""
        if self.database.execute("SELECT 1 FROM conversations LIMIT 1").fetchone():
            return None
        where = f" in {', '.join(self.update.folders)}" if self.update.folders else ""
        advice = "If a client keeps its files elsewhere, give --claude-dir, or set [client_dirs] in the config."
        return printable(f"No conversations were found{where}. {advice}")


def chosen_zone(name: str | None) -> tzinfo:
    return local_zone(os.environ) if name is None else named_zone(name)


def or_the_demo(settings: Settings) -> Settings:
    """Returns the settings of a running demo, as other commands would, unless a flag names a folder."""
    flags = click.get_current_context().params
    is_named = flags.get("state_dir") or flags.get("claude_dir")
    return settings if is_named else following_demo(settings, settings.address[1])


@contextlib.contextmanager
def updated_history(settings: Settings, figures_only: bool = False) -> Iterator[History]:
    """Brings the index up to date, and names each file that could not be counted in full."""
    if settings.state_dir != command_config()[1].settings.state_dir:
        click.echo("panewatch: this is the history of the demo that is running, and not your own.", err=True)
    settings = _for_named_folder(settings)
    with opened_index(settings) as database:
        with _progress_bar() as progress:
            update = update_index(database, settings, os.environ, progress, figures_only=figures_only)
        for problem in update.problems:
            click.echo(printable(f"panewatch: warning: {problem.location}: {problem.cause}"), err=True)
        _note_other_folders(database, settings)
        yield History(database, cached_price_table(settings), update)
    # The command is about to end, and Python's last search for garbage would be a tenth of a short one.
    gc.freeze()


def _for_named_folder(settings: Settings) -> Settings:
    """A folder that only `--claude-dir` names must not add to every later report."""
    flags = click.get_current_context().params
    if not flags.get("claude_dir"):
        return settings
    if not os.path.isdir(settings.claude_dir):
        click.echo(printable(f"panewatch: warning: --claude-dir {settings.claude_dir} is not a folder."), err=True)
    if flags.get("state_dir"):
        return settings
    usual = ConfigSource({}, os.environ, flags.get("config")).load().settings
    return apart_if_foreign(settings, usual, os.environ)


def _note_other_folders(database: sqlite3.Connection, settings: Settings) -> None:
    if not click.get_current_context().params.get("claude_dir"):
        return
    named = os.path.realpath(settings.claude_dir)
    held = (folder for (folder,) in database.execute("SELECT DISTINCT folder FROM conversations ORDER BY 1"))
    if others := [folder for folder in held if os.path.realpath(folder) != named]:
        note = f"panewatch: the figures also include {', '.join(others)}."
        click.echo(printable(note), err=True)


def print_result(text: str) -> None:
    """Raises unless all of it was written. click ends quietly on a closed pipe."""
    try:
        click.echo(text)
    except BrokenPipeError:
        raise
    except OSError as error:
        # Python would try the same write again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise UserError(f"Cannot write the output: {error.strerror}.") from None


@contextlib.contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    with contextlib.ExitStack() as drawn:
        advance: Progress | None = None

        def progress(done: int, total: int) -> None:
            nonlocal advance
            if advance is None and total >= _BYTES_WORTH_A_BAR:
                advance = drawn.enter_context(_drawn_bar())
            if advance:
                advance(done, total)

        yield progress if sys.stderr and sys.stderr.isatty() else None


@contextlib.contextmanager
def _drawn_bar() -> Iterator[Progress]:
    # Most runs draw no bar, and should not pay for loading one.
    from rich import console, progress

    columns = ("Reading conversations", progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
