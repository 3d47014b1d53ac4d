"""Claude Code's small files: `sessions/<pid>.json`, a team's `config.json`, and one file for each task."""

import json
import re
from typing import Any, Literal

from panewatch.core.facts import Session, Team
from panewatch.model import LONGEST_TASK, Task

_STATUSES: dict[str, Literal["idle", "busy", "waiting"]] = {
    "idle": "idle",
    "shell": "idle",
    "busy": "busy",
    "waiting": "waiting",
}
_WAITING_FOR = {"permission": "permission", "approve": "permission", "input": "question"}


def read_session(data: bytes) -> Session | None:
    fields = _object(data)
    if not (session_id := _id(fields, "sessionId")):
        return None
    status, waiting_for = _text(fields, "status"), _text(fields, "waitingFor")
    reason = next((reason for word, reason in _WAITING_FOR.items() if word in waiting_for), "dialog")
    # Any other name is made up from the folder's.
    name, source = _text(fields, "name"), _text(fields, "nameSource")
    job = _id(fields, "jobId") if _text(fields, "kind") == "bg" else ""
    return Session(
        id=session_id,
        cwd=_text(fields, "cwd"),
        version=_text(fields, "version"),
        process_start=str(fields.get("procStart") or ""),
        started_at=_seconds(fields, "startedAt"),
        status=_STATUSES.get(status),
        waiting_for=reason if status == "waiting" else None,
        status_at=_seconds(fields, "statusUpdatedAt") or _seconds(fields, "updatedAt"),
        title=name if source in ("auto", "user", "peer") else "",
        # A background session is handed the name that it was started with.
        given_name=name if source == "user" or (source == "peer" and job) else "",
        background_shell=status == "shell",
        headless=_text(fields, "entrypoint").startswith("sdk"),
        job=job,
        is_spare=bool(fields.get("spare")),
        is_on_show=not fields.get("unwatched"),
        name=name,
        moved_to_job=_id(fields, "parkedJobId"),
    )


def read_team(data: bytes) -> Team | None:
    fields = _object(data)
    members, lead = fields.get("members"), fields.get("leadProcess")
    if not (name := _id(fields, "name")) or not isinstance(members, list):
        return None
    in_panes = [
        each for each in members if isinstance(each, dict) and each.get("backendType") not in (None, "in-process")
    ]
    return Team(
        name=name,
        lead_session_id=_text(fields, "leadSessionId"),
        lead_pid=lead["pid"] if isinstance(lead, dict) and isinstance(lead.get("pid"), int) else None,
        began_at=_seconds(fields, "createdAt"),
        has_panes=bool(in_panes),
        at_work=sum(each.get("isActive") is not False for each in in_panes),
    )


def read_task(data: bytes) -> Task | None:
    fields = _object(data)
    if (status := _text(fields, "status")) in ("", "deleted"):
        return None
    return Task(_text(fields, "subject")[:LONGEST_TASK], status == "completed")


def _object(data: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(data.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""


def _id(fields: dict[str, Any], key: str) -> str:
    """One that is safe in a path and on a command line."""
    value = _text(fields, key)
    return value if re.fullmatch(r"\w[\w-]{0,127}", value) else ""


def _seconds(fields: dict[str, Any], key: str) -> float:
    value = fields.get(key)
    return value / 1000 if isinstance(value, int | float) and 0 < value < 1e15 else 0.0
