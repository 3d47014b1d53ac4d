"""`panewatch serve`."""

import click
from msgspec.structs import replace

from panewatch.cli.options import command_config, with_settings
from panewatch.config.settings import Settings


@click.command()
@with_settings()
def serve(settings: Settings) -> None:
    """Run the exporter alone: the web page, the API and /metrics."""
    from panewatch import service
    from panewatch.server.runtime import Reloadable

    # `[stack]` is for `up`, so a change in it calls for no restart here.
    config = Reloadable(*command_config(), lambda wanted: replace(wanted, stack=settings.stack))
    service.serve(settings, config=config)
