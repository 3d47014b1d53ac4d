"""Keeps a note of the limits and the context window that Claude Code hands to its status line, one file a session.

It runs at each redraw of that line, so it imports next to nothing.
"""

import json
import os
import time

from panewatch.private_file import replace_private

FOLDER = "statusline"  # within the state folder
_KEPT_SECONDS = 3 * 86_400
_MOST_COMPARED = 200
_WINDOWS = ("five_hour", "seven_day")
_FIGURES = ("used_percentage", "resets_at")

Json = dict[str, object]


def part(value: object, key: str) -> Json:
    """Returns the object under that key, or an empty one."""
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, dict) else {}


def keep_note(state_folder: str, given: Json) -> None:
    """`given` is the status line's input. Raises OSError if the note cannot be written."""
    session, now = given.get("session_id"), time.time()
    if not isinstance(session, str) or not (session.isascii() and session.replace("-", "").replace("_", "").isalnum()):
        return
    folder = os.path.join(state_folder, FOLDER)
    file = os.path.join(folder, f"{session}.json")
    before = _read(file)
    note: Json = {
        "kind": "claude",
        "session_id": session,
        "folder": _client_folder(given),
        "model": part(given, "model").get("id"),
        "context_window_size": part(given, "context_window").get("context_window_size"),
        "api_milliseconds": part(given, "cost").get("total_api_duration_ms"),
    }
    note["rate_limits"] = {
        name: {**figures, "read_at": _read_at(name, figures, given, note, before, folder) or now}
        for name in _WINDOWS
        if (figures := _figures(given, name))
    }
    if before == {**note, "noted_at": before.get("noted_at")}:
        return
    if not before:
        os.makedirs(state_folder, mode=0o700, exist_ok=True)
        os.makedirs(folder, mode=0o700, exist_ok=True)
        _remove_old(folder, now)
    replace_private(file, json.dumps({**note, "noted_at": now}).encode(), sync=False)


def _figures(holder: Json, name: str) -> Json:
    window = part(part(holder, "rate_limits"), name)
    return {key: window[key] for key in _FIGURES if key in window}


def _read_at(name: str, figures: Json, given: Json, note: Json, before: Json, folder: str) -> object:
    """Tells when the client learned a window's figures, or None for just now. An idle client repeats them."""
    spent, spent_before = note["api_milliseconds"], before.get("api_milliseconds")
    if isinstance(spent, int | float) and isinstance(spent_before, int | float) and spent > spent_before:
        return None
    if _figures(before, name) == figures:
        return part(part(before, "rate_limits"), name).get("read_at")
    # After `/clear` or `/resume`, a client repeats what it learned under another session's id.
    for _, path in sorted(_listing(folder), reverse=True)[:_MOST_COMPARED]:
        if _figures(other := _read(path), name) == figures and other.get("folder") == note["folder"]:
            return part(part(other, "rate_limits"), name).get("read_at")
    # The setting may have been added to a session that has long been idle.
    try:
        return None if before else min(os.stat(str(given.get("transcript_path"))).st_mtime, time.time())
    except (OSError, ValueError):
        return None


def _client_folder(given: Json) -> str:
    """It is empty for the client's usual one, where the input does not name it."""
    projects = os.path.dirname(os.path.dirname(str(given.get("transcript_path"))))
    if os.path.isabs(projects) and os.path.basename(projects) == "projects":
        return os.path.dirname(projects)
    named = os.environ.get("CLAUDE_CONFIG_DIR")
    return os.path.abspath(named) if named else ""


def _read(file: str) -> Json:
    try:
        with open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as opened:
            note = json.loads(opened.read(4096) or b"")
    except (OSError, ValueError, RecursionError):
        return {}
    return note if isinstance(note, dict) else {}


def _listing(folder: str) -> list[tuple[float, str]]:
    """Returns each note's or draft's time of change, and its path."""
    listing = []
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        try:
            if name.endswith((".json", ".draft")):
                listing.append((os.lstat(path := os.path.join(folder, name)).st_mtime, path))
        except FileNotFoundError:
            continue  # Another run has moved or removed it.
    return listing


def _remove_old(folder: str, now: float) -> None:
    for changed_at, path in _listing(folder):
        try:
            if now - changed_at > _KEPT_SECONDS:
                os.unlink(path)
        except OSError:
            continue
