"""`panewatch notify --test`."""

import asyncio
import sys

import click

from panewatch.cli.remote import NoExporter, Remote, with_remote
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.server.notifications.message import trial_message
from panewatch.server.notifications.sender import DEADLINE_SECONDS, checked_channels, send_to_each


@click.command()
@click.option("--test", is_flag=True, help="Send a test to each channel, and report on each.")
@with_remote("listen", "notify", "public_url")
def notify(remote: Remote, test: bool) -> None:
    """Send a test notification, with --test.

    It tries those of the running exporter. If that has none, or with --notify, it tries those of the settings.
    The exit status is 1 if one fails.
    """
    if not test:
        raise click.UsageError("Add --test to send a test to each channel.")
    failures = {} if click.get_current_context().params["notify"] else _try_exporters(remote)
    if not failures:
        channels = asyncio.run(checked_channels(remote.settings.notify))
        failures = asyncio.run(send_to_each(channels, trial_message(remote.settings.page_url)))
    if not failures:
        raise UserError(
            'No channel is set. Put notify = "ntfy://ntfy.sh/YOUR-TOPIC" in the config file, or give --notify.'
        )
    for name, failure in failures.items():
        click.echo(printable(f"{name}: failed: {failure}." if failure else f"{name}: sent."))
    sys.exit(1 if any(failures.values()) else 0)


def _try_exporters(remote: Remote) -> dict[str, str | None]:
    """Has the running exporter send the tests, since its channels are the ones that count."""
    try:
        if not remote.get("/api/notifications")["channels"]:
            if remote.settings.notify:
                click.echo(f"The exporter at {remote.url} has no channel. Restart it to use these.", err=True)
            return {}
    except NoExporter:
        if remote.is_named:
            raise
        return {}
    results = remote.post("/api/notifications/test", {}, timeout=2 * DEADLINE_SECONDS + 10)
    return {each["name"]: each["failure"] for each in results}
