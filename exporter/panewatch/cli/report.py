"""`panewatch report`."""

import shutil
import time

import click

from panewatch.cli.history_index import chosen_zone, or_the_demo, print_result, timezone_option, updated_history
from panewatch.cli.options import with_settings
from panewatch.cli.report_formats import as_csv, as_table
from panewatch.config.settings import Settings
from panewatch.history.queries import report as reports
from panewatch.history.queries.periods import ALL_TIME


@click.command()
@click.option(
    "--by", type=click.Choice(reports.GROUPINGS, case_sensitive=False), default="day", help="The rows. Default: day."
)
@click.option("--since", metavar="WHEN", help="From this date or time: 2026-12-01, 1 Dec, monday, 7d, 14:00.")
@click.option("--until", metavar="WHEN", help="Up to this time, or to the end of this day, week or month.")
@timezone_option
@click.option("--json", "wants_json", is_flag=True, help="Print JSON, with `rows` and `total`.")
@click.option("--csv", "wants_csv", is_flag=True, help="Print CSV, with exact figures and no total.")
@with_settings("state_dir", "claude_dir")
def report(
    settings: Settings,
    by: reports.Grouping,
    since: str | None,
    until: str | None,
    timezone: str | None,
    wants_json: bool,
    wants_csv: bool,
) -> None:
    """Report the tokens and cost of past conversations.

    It reads the clients' own logs, and needs no exporter.
    """
    if wants_json and wants_csv:
        raise click.UsageError("Give --json or --csv, and not both.")
    zone = chosen_zone(timezone)
    period = ALL_TIME
    if since is not None or until is not None:
        from panewatch.history.queries.dates import read_period  # Its patterns are slow to compile.

        period = read_period(since, until, time.time(), zone)
    with updated_history(or_the_demo(settings), figures_only=True) as history:
        made = reports.report(history.database, history.prices, by, period, zone)
        why_empty = history.why_empty()
    if wants_json or wants_csv:
        if why_empty:
            click.echo(why_empty, err=True)
        print_result(history.as_json(made) if wants_json else as_csv(made))
    else:
        print_result(why_empty or as_table(made, zone, shutil.get_terminal_size().columns))
