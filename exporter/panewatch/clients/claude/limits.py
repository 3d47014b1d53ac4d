"""Reads usage limits from Claude Code's cached figures, a limit that was hit, and its status line's input."""

import os.path
import re

import msgspec

from panewatch.clients.fields import Fields
from panewatch.clients.limit_fields import moment, number, readings_of
from panewatch.core.context_window import ContextSize
from panewatch.core.facts import StatusNote
from panewatch.usage_limit import FIVE_HOURS, SEVEN_DAYS, LimitReading

# Its other windows, such as `seven_day_opus`, hold for one model only.
_WINDOWS = {"five_hour": FIVE_HOURS, "seven_day": SEVEN_DAYS}
# JavaScript cuts a string in the middle of an emoji, and msgspec refuses what is left even where it skips the string.
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")


class _GlobalConfig(msgspec.Struct, rename="camel"):
    """The file also holds the account's details and past prompts, which the decoder skips."""

    cached_usage_utilization: object = None


_decode_global_config = msgspec.json.Decoder(_GlobalConfig).decode


def cache_files(folder: str) -> tuple[str, ...]:
    """`.claude.json` lies beside `.claude`, or inside a folder that CLAUDE_CONFIG_DIR names."""
    inside, beside = os.path.join(folder, ".claude.json"), f"{folder}.json"
    return (inside, beside) if os.path.basename(folder) == ".claude" else (inside,)


def cached_limits(data: bytes) -> list[LimitReading]:
    try:
        cache = Fields(_decode_global_config(_SURROGATE.sub(rb"\\ufffd", data)).cached_usage_utilization)
    except (ValueError, RecursionError):
        return []  # It is most likely half written.
    fetched_at, readings = moment(cache, "fetchedAtMs"), []
    for name, minutes in _WINDOWS.items():
        window = cache["utilization"][name]
        readings += readings_of(
            minutes, number(window, "utilization"), moment(window, "resets_at"), fetched_at, "cache"
        )
    return readings


def limit_hit(quota_limits: object, at: float) -> list[LimitReading]:
    quota = Fields(quota_limits)
    minutes = _WINDOWS.get(quota.text("rateLimitType"), 0) if quota.text("status") == "rejected" else 0
    return readings_of(minutes, 100, moment(quota, "resetsAt"), at, "hit")


def read_status_note(note: Fields) -> StatusNote:
    """`note` is what `panewatch statusline` kept of its input."""
    readings = []
    for name, minutes in _WINDOWS.items():
        window = note["rate_limits"][name]
        percent, read_at = number(window, "used_percentage"), moment(window, "read_at")
        readings += readings_of(minutes, percent, moment(window, "resets_at"), read_at, "statusline")
    tokens = note.count("context_window_size")
    size = ContextSize(tokens, note.text("model"), moment(note, "noted_at") or 0.0) if tokens else None
    return StatusNote(note.text("session_id"), note.text("folder"), tuple(readings), size)
