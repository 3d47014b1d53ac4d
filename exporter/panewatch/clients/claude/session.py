"""Claude Code's small files: `sessions/<pid>.json`, and one file for each task."""

import json
import re
from typing import Any, Literal

from panewatch.core.facts import Session

_STATUSES: dict[str, Literal["idle", "busy", "waiting"]] = {
    "idle": "idle",
    "shell": "idle",
    "busy": "busy",
    "waiting": "waiting",
}
_WAITING_FOR = {"permission": "permission", "approve": "permission", "input": "question"}


def read_session(data: bytes) -> Session | None:
    fields = _object(data)
    # The id becomes part of a path.
    if not re.fullmatch(r"[\w-]{1,128}", session_id := _text(fields, "sessionId")):
        return None
    status, waiting_for = _text(fields, "status"), _text(fields, "waitingFor")
    reason = next((reason for word, reason in _WAITING_FOR.items() if word in waiting_for), "dialog")
    # Any other name is made up from the folder's.
    name, source = _text(fields, "name"), _text(fields, "nameSource")
    return Session(
        id=session_id,
        cwd=_text(fields, "cwd"),
        version=_text(fields, "version"),
        process_start=str(fields.get("procStart") or ""),
        started_at=_seconds(fields, "startedAt"),
        status=_STATUSES.get(status),
        waiting_for=reason if status == "waiting" else None,
        status_at=_seconds(fields, "statusUpdatedAt") or _seconds(fields, "updatedAt"),
        title=name if source in ("auto", "user") else "",
        given_name=name if source == "user" else "",
        background_shell=status == "shell",
        headless=_text(fields, "entrypoint").startswith("sdk"),
    )


def read_task(data: bytes) -> bool | None:
    status = _text(_object(data), "status")
    return None if status in ("", "deleted") else status == "completed"


def _object(data: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""


def _seconds(fields: dict[str, Any], key: str) -> float:
    value = fields.get(key)
    return value / 1000 if isinstance(value, int | float) and 0 < value < 1e15 else 0.0
