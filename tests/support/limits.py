"""Writes what the clients say of their usage limits."""

import json
import time
from datetime import UTC, datetime


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def on_the_clock(seconds):
    """A time of day as Claude Code draws it."""
    return f"{datetime.fromtimestamp(seconds, UTC).strftime('%I:%M%p').lstrip('0').lower()} (UTC)"


def codex_count(at, primary=None, secondary=None, info=None, **fields):
    limits = {"limit_id": "codex", "primary": primary, "secondary": secondary, **fields}
    payload = {"type": "token_count", "info": info, "rate_limits": limits}
    return {"timestamp": iso(at), "type": "event_msg", "payload": payload}


def codex_window(percent, minutes=300, **reset):
    return {"used_percent": percent, "window_minutes": minutes, **reset}


def global_config(fetched_at, percent, resets_at):
    """`.claude.json`, as others report it for a full sign-in."""
    windows = {"five_hour": {"utilization": percent, "resets_at": iso(resets_at)}, "seven_day": None}
    cache = {"fetchedAtMs": int(fetched_at * 1000), "utilization": windows | {"seven_day_opus": {"utilization": 99}}}
    return json.dumps({"oauthAccount": {"emailAddress": "dev@example.com"}, "cachedUsageUtilization": cache})


RESETS_AT = int(time.time()) + 4 * 3600


def status_input(session="s-1", percent=41.5, api_ms=49, folder="/nowhere/.claude", model="claude-opus-5-6", size=1000):
    return {
        "session_id": session,
        "transcript_path": f"{folder}/projects/-shop/{session}.jsonl",
        "session_name": "A private title",
        "model": {"id": model, "display_name": "Opus 5.6"},
        "cost": {"total_api_duration_ms": api_ms},
        "context_window": {"context_window_size": size, "used_percentage": 2},
        "rate_limits": {
            "five_hour": {"used_percentage": percent, "resets_at": RESETS_AT},
            "seven_day": {"used_percentage": 12, "resets_at": RESETS_AT + 250_000},
        },
    }
