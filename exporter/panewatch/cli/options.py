"""Turns settings into a command's flags."""

import contextlib
import functools
import os
from collections.abc import Callable
from typing import Any

import click

from panewatch.config.load import OPTIONS, ConfigSource, Loaded
from panewatch.errors import UserError
from panewatch.printable import printable

Command = Callable[..., None]
# What a command needs in order to look at the panes by itself.
LOOKING = ("tmux_socket", "claude_dir", "rules_dir", "stuck_after")


def with_settings(*keys: str, warn: bool = True) -> Callable[[Command], Command]:
    """Adds --config and a flag for each of `keys` (for all, if none is named), and passes `settings` in their place.

    With `warn`, it prints what in the settings has no effect.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(config: str | None, **arguments: Any) -> None:
            flags = {key: arguments.pop(key) for key in keys or OPTIONS}
            source = ConfigSource(flags, os.environ, config)
            loaded = source.load()
            click.get_current_context().meta[__name__] = source, loaded
            if warn:
                print_warnings(loaded, with_clients="rules_dir" in flags)
            command(settings=loaded.settings, **arguments)

        about = "A TOML file of settings. Default: ~/.config/panewatch/config.toml."
        decorated: Command = click.option("--config", metavar="FILE", help=about)(run)
        for option in (OPTIONS[key] for key in reversed(keys or tuple(OPTIONS))):
            shown = f"{option.default:g}" if isinstance(option.default, float) else option.default
            about = f"{option.help} Default: {shown}." if shown else option.help
            decorated = click.option(option.flag, metavar=option.metavar, multiple=option.repeatable, help=about)(
                decorated
            )
        return decorated

    return decorate


def command_config() -> tuple[ConfigSource, Loaded]:
    """Where the running command's settings came from."""
    config: tuple[ConfigSource, Loaded] = click.get_current_context().meta[__name__]
    return config


def print_warnings(loaded: Loaded, *, with_clients: bool) -> None:
    warnings, settings = [*loaded.warnings], loaded.settings
    if with_clients and (settings.client_dirs or os.path.lexists(settings.rules_dir)):
        from panewatch.clients.set_up import client_warnings  # The clients are slow to load.

        # A fault in a rules file stops only a command that goes on to use it.
        with contextlib.suppress(UserError):
            warnings += client_warnings(settings)
    for warning in warnings:
        click.echo(f"panewatch: warning: {printable(warning)}", err=True)
