"""Sorts the changes in an edited config into those that a running exporter takes, and those that need a restart."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct, structs

from panewatch.config.settings import Settings

# From the mode that types least to the one that types most.
_MODES = ("off", "dry-run", "manual", "act")


class Changes(NamedTuple):
    """Keys are named as in the file. No value is given, since some are secrets."""

    settings: Settings  # those to run with from now on
    applied: tuple[str, ...]
    need_restart: tuple[str, ...]


def changes(running: Settings, wanted: Settings) -> Changes:
    settings = structs.replace(
        running,
        supervision=wanted.supervision,
        # Whoever can write the file must not be able to make it begin to type.
        supervisor=min(running.supervisor, wanted.supervisor, key=_MODES.index),
        notifications=structs.replace(wanted.notifications, terminal=running.notifications.terminal),
        notify_after=wanted.notify_after,
        log_level=wanted.log_level,
        history=wanted.history,
        usage=wanted.usage,
    )
    return Changes(settings, tuple(_differing(running, settings)), tuple(_differing(settings, wanted)))


def drops_a_limit(old: Settings, new: Settings) -> bool:
    """Whether a deny rule or a route is gone, as in a file whose end has yet to be written."""
    before, after = old.supervision, new.supervision
    return any(each not in (*after.deny, *after.routes) for each in (*before.deny, *before.routes))


def _differing(old: Any, new: Any, prefix: str = "") -> Iterator[str]:
    for field in structs.fields(old):
        before, after = getattr(old, field.name), getattr(new, field.name)
        if isinstance(before, Struct) and not prefix:
            yield from _differing(before, after, f"{field.encode_name}.")
        elif before != after:
            yield prefix + field.encode_name
