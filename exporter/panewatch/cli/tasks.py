"""`panewatch tasks`: the checkboxes of a file, as the exporter counts them."""

import json
import sys

import click

from panewatch.collect.specfile import read_spec
from panewatch.printable import printable
from panewatch.text.checkboxes import TaskCount
from panewatch.textfile import UnreadableFile


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def tasks(files: tuple[str, ...], as_json: bool) -> None:
    """Count the checkboxes in task specs."""
    failed = False
    for file in files:
        try:
            count = read_spec(file)
        except UnreadableFile as error:
            failed = True
            click.echo(printable(f"panewatch: Cannot read {file}: {error}. Fix it, or name another file."), err=True)
            if as_json:
                click.echo(json.dumps({"file": file, "done": None, "total": None, "error": str(error)}))
        else:
            record = {"file": file, "done": count.done, "total": count.total}
            click.echo(json.dumps(record) if as_json else f"{printable(file)}: {_in_words(count)}")
    if failed:
        sys.exit(1)


def _in_words(count: TaskCount) -> str:
    if not count.total:
        return "no tasks"
    # Rounded down, so that 100% means that nothing is open.
    return f"{count.done} of {count.total} done ({100 * count.done // count.total}%)"
