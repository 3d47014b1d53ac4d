"""Finds a time zone by its name, or the person's own as the C library would."""

import contextlib
import io
import re
import struct
from collections.abc import Mapping
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from panewatch.errors import UserError

_SYSTEM_ZONE = "/etc/localtime"
_ABBREVIATION = r"(?:[A-Za-z]{3,}|<[A-Za-z0-9+-]{3,}>)"
_OFFSET = r"[+-]?(?:[01]?\d|2[0-3])(?::[0-5]\d){0,2}"
_POSIX_RULE = re.compile(rf"{_ABBREVIATION}{_OFFSET}(?:(?P<summer>{_ABBREVIATION})(?:{_OFFSET})?(?P<dates>,.+)?)?")
# What the C library assumes of a rule that names a summer time and no dates.
_DEFAULT_DATES = ",M3.2.0,M11.1.0"
_UNREADABLE = (ZoneInfoNotFoundError, ValueError, OSError, struct.error)


def local_zone(environ: Mapping[str, str]) -> tzinfo:
    """Returns the zone of TZ, else the system's. As for any other program, one that cannot be read means UTC."""
    setting = environ.get("TZ", _SYSTEM_ZONE).removeprefix(":")
    if setting.startswith("/"):
        with contextlib.suppress(*_UNREADABLE), open(setting, "rb") as file:
            return ZoneInfo.from_file(file)
    return _by_name(setting) or _by_rule(setting) or UTC


def named_zone(name: str) -> tzinfo:
    """Returns the zone of a name such as Europe/Berlin, in any case of letters. Raises UserError."""
    zone = _by_name(name) or _by_name({each.lower(): each for each in available_timezones()}.get(name.lower(), ""))
    if zone is None:
        raise UserError(f"{name!r} is not the name of a time zone. Give one such as Europe/Berlin or UTC.")
    return zone


def _by_name(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name)
    except _UNREADABLE:
        return None


def _by_rule(rule: str) -> tzinfo | None:
    """Reads a POSIX rule such as CET-1CEST,M3.5.0,M10.5.0/3. `zoneinfo` takes one only as the footer of a TZif file."""
    if not (found := _POSIX_RULE.fullmatch(rule)):
        return None
    if found["summer"] and not found["dates"]:
        rule += _DEFAULT_DATES
    no_transitions = struct.pack(">5s15x6l", b"TZif2", 0, 0, 0, 0, 1, 4) + struct.pack(">lbb4s", 0, 0, 0, b"UTC")
    try:
        return ZoneInfo.from_file(io.BytesIO(no_transitions * 2 + f"\n{rule}\n".encode()))
    except _UNREADABLE:
        return None
