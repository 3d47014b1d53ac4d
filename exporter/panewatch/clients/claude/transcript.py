"""Turns one line of a Claude Code transcript into entries."""

import re
import zlib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from panewatch.clients.claude import context, limits, schedules, tools, usage
from panewatch.clients.claude.records import Block, Message, Record, amount, decode, text_of
from panewatch.clients.log import Header
from panewatch.core.entries import (
    About,
    Answer,
    ApiError,
    BackgroundEnded,
    BackgroundStarted,
    Compacted,
    Entry,
    Interrupted,
    LimitsRead,
    LimitWait,
    Malformed,
    MovedToBackground,
    Prompt,
    PullRequest,
    Retrying,
    ShellCommand,
    Thought,
    Titled,
    TurnEnded,
)
from panewatch.text.limits import error_reason, reset_time

# The estimate of a thought's length includes any wait before it, so a laptop's sleep must not pass for one.
LONGEST_ESTIMATED_THOUGHT = 600.0
_NOT_FOR_THE_MODEL = ("<command-name>", "<local-command-", "<bash-", "<user-memory-input>")
_ERROR_KINDS = {"rate_limit": "rate_limit", "authentication_failed": "auth", "billing_error": "billing"}
_ENDS_TURN = {"end_turn": True, "stop_sequence": True, "refusal": True, "tool_use": False, "pause_turn": False}
_BULKY_AND_UNUSED = (b'{"type":"api-request', b'{"type":"file-history-')
_UNUSED_PROGRESS = re.compile(rb'"type":"progress","data":{(?:"type":"(?!agent_)|"message":{"type":"user")')
_HEAD_OF_LINE = 400
_NOTIFIED_TASK = re.compile(r"<(?:task|shell|agent)-id>([^<]{1,128})</")
_NOTIFICATIONS = ("<task-notification>", "<bash-notification>", "<agent-notification>")
_FORKED_SKILL = re.compile(r'<forked-skill-launch>.{0,2000}?"agentId": ?"([\w-]{1,128})"')
_FROM_TEAMMATE = re.compile(r"(?:[^\n<]{0,200}\n)?<teammate-message ")
_LIMIT_WAIT = re.compile(
    r"(?P<goes_on>limit reached.{0,40}continu\w+ (?:automatically|shortly))|automatic continue", re.I
)


def read_header(path: Path, head: bytes) -> Header | None:
    for line in head.split(b"\n"):
        try:
            record = decode(line)
        except Malformed:
            continue
        if record.type in ("user", "assistant"):
            parent = record.session_id if path.name.startswith("agent-") else None
            is_teammate = record.team_name and record.agent_name and not parent
            return Header(
                session_id=path.stem,
                cwd=record.cwd or "",
                started_at=_time(record),
                parent_id=parent,
                teammate_id=f"{record.agent_name}@{record.team_name}" if is_teammate else "",
            )
    return None


def read_record(line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
    if line.startswith(_BULKY_AND_UNUSED):
        return ()
    # A third of some versions' lines only report progress. Inside a message, the same words are a tool's input.
    start = line.find(b'"type":"progress"', 0, _HEAD_OF_LINE)
    if start >= 0 and _UNUSED_PROGRESS.match(line, start) and line.find(b'"message"', 0, start) < 0:
        return ()
    record = decode(line)
    kind = record.type
    if kind == "assistant" or kind == "user":
        if not record.message:
            return ()
        at, side = _time(record), bool(record.is_sidechain)
        # Every record that the client writes has a uuid. The checksum keeps any other from counting twice.
        uuid = record.uuid or f"{record.session_id}:{zlib.crc32(line)}"
        entries = (_assistant if kind == "assistant" else _user)(record, record.message, uuid, at, side, memo)
        if record.version and record.version != memo.get("version"):
            memo["version"] = record.version
            entries.append(About(record.version, at=at, side=side))
        if record.git_branch != memo.get("branch", False):
            entries.insert(0, _directory_and_branch(record, at, side, memo))
        memo["side_at" if side else "at"] = at
        return entries
    if kind == "system":
        return _system(record, memo)
    if kind == "progress" and isinstance(record.data, usage.Progress) and record.data.type == "agent_progress":
        copy = record.data.message
        return usage.copied(copy, _time(copy) or _time(record)) if isinstance(copy, usage.Copy) else ()
    if kind == "queue-operation" and isinstance(record.content, str):
        return _ended_in_background(record.content, _time(record))
    if kind == "attachment" and (attached := record.attachment) and attached.type == "queued_command":
        text, at = text_of(attached.prompt), _time(record)
        typed = attached.command_mode in (None, "prompt") and not text.startswith(_NOTIFICATIONS)
        prompt = Prompt(record.uuid or str(zlib.crc32(line)), text, typed, at=at, side=bool(record.is_sidechain))
        return [*_ended_in_background(text, at), prompt]
    if kind == "ai-title" and isinstance(record.ai_title, str):
        return (Titled(record.ai_title, at=0.0),)
    if kind == "custom-title" and isinstance(record.custom_title, str):
        return (Titled(record.custom_title, by_person=True, at=0.0),)
    if kind == "continued-in" and isinstance(record.continued_in_session_id, str):
        return (MovedToBackground(record.continued_in_session_id, at=0.0),)
    if kind == "pr-link" and isinstance(record.pr_url, str):
        return (PullRequest(record.pr_url, at=_time(record)),)
    if kind == "relocated" and isinstance(record.relocated_cwd, str):
        return (About(cwd=record.relocated_cwd, at=0.0),)
    return ()


def _directory_and_branch(record: Record, at: float, side: bool, memo: dict[str, Any]) -> About:
    """Only the first record gives the conversation's directory. Later ones follow the shell's `cd`."""
    cwd = "" if "branch" in memo else record.cwd or ""
    branch = memo["branch"] = record.git_branch if isinstance(record.git_branch, str) else None
    return About(cwd=cwd, branch="" if branch == "HEAD" else branch, at=at, side=side)


def _assistant(record: Record, message: Message, uuid: str, at: float, side: bool, memo: dict[str, Any]) -> list[Entry]:
    if record.is_api_error_message:
        error, hit = (
            _api_error(record, text_of(message.content), uuid, at, side),
            limits.limit_hit(record.quota_limits, at),
        )
        return [error, LimitsRead(tuple(hit), at=0.0, side=side)] if hit else [error]
    if message.model == "<synthetic>":
        return []
    entries = usage.reported(message, record.request_id, uuid, at, side, memo)
    content = message.content
    thought = False
    for index, block in enumerate([Block("text", content)] if isinstance(content, str) else content or ()):
        if not isinstance(block, Block):
            continue
        if block.type == "tool_use":
            entries.append(tools.called(block, record.cwd or "", at, side, memo))
        elif block.type == "text" and block.text:
            final = _ENDS_TURN.get(message.stop_reason or "")
            entries.append(Answer(f"{uuid}:{index}", block.text, final, at=at, side=side))
            if final and side and record.agent_id:
                entries.append(BackgroundEnded(str(record.agent_id), at=at, side=side))
        elif block.type in ("thinking", "redacted_thinking"):
            seconds = 0.0 if thought else _thinking_seconds(record, at, memo.get("side_at" if side else "at"))
            entries.append(Thought(f"{uuid}:{index}", seconds, at=at, side=side))
            thought = True
    return entries


def _thinking_seconds(record: Record, at: float, previous_at: float | None) -> float:
    if (recorded := amount(record.thinking_duration_ms)) is not None:
        return recorded / 1000
    return min(max(at - previous_at, 0.0), LONGEST_ESTIMATED_THOUGHT) if previous_at else 0.0


def _api_error(record: Record, text: str, uuid: str, at: float, side: bool) -> ApiError:
    status = record.api_error_status if isinstance(record.api_error_status, int) else None
    reason = error_reason(text, status)
    if reason == "api" and isinstance(record.error, str):
        reason = _ERROR_KINDS.get(record.error, reason)
    exact = amount(record.quota_limits.get("resetsAt")) if isinstance(record.quota_limits, dict) else None
    resets = (exact or reset_time(text, at)) if reason == "rate_limit" and at else None
    return ApiError(uuid, reason, text, resets, at=at, side=side)


def _user(record: Record, message: Message, uuid: str, at: float, side: bool, memo: dict[str, Any]) -> list[Entry]:
    entries: list[Entry] = []
    usage.note_input(memo)
    for block in message.content if isinstance(message.content, list) else ():
        if isinstance(block, Block) and block.type == "tool_result":
            entries += tools.answered(block, record, at, side, memo)
    origin = record.origin.get("kind") if isinstance(record.origin, dict) else None
    if origin == "auto-continuation":
        return [Prompt(uuid, "", False, at=at, side=side)]
    if entries or record.is_meta or record.is_compact_summary:
        return entries
    text = text_of(message.content)
    if text.startswith("[Request interrupted"):
        return [Interrupted(at=at, side=side)]
    if text.startswith(_NOTIFICATIONS):
        return [*_ended_in_background(text, at), Prompt(uuid, text, False, at=at, side=side)]
    if text.startswith(_NOT_FOR_THE_MODEL):
        is_shell = text.startswith("<bash-input>")
        return [ShellCommand(at=at, side=side)] if is_shell else [*context.from_command(text, at, side)]
    typed = origin == "human" if isinstance(record.origin, dict) else not _FROM_TEAMMATE.match(text)
    return [Prompt(uuid, text, typed, at=at, side=side)]


def _system(record: Record, memo: dict[str, Any]) -> Sequence[Entry]:
    at, side = _time(record), bool(record.is_sidechain)
    if record.subtype == "turn_duration":
        running = (amount(record.pending_background_agent_count) or 0) + (amount(record.pending_workflow_count) or 0)
        return (TurnEnded(int(running), at=at, side=side),)
    if record.subtype == "scheduled_task_fire":
        begins = Prompt(record.uuid or "", "", False, at=at, side=side)
        return schedules.fired(str(record.task_id), at, side, memo), begins
    if record.subtype == "local_command" and (skill := _FORKED_SKILL.search(text_of(record.content), 0, 4096)):
        # The prompt went to a subagent, and not to the model.
        return BackgroundStarted(skill[1], True, at=at, side=side), TurnEnded(at=at, side=side)
    if record.subtype == "local_command":
        return context.from_command(text_of(record.content), at, side)
    if record.subtype == "informational" and (wait := _LIMIT_WAIT.search(text_of(record.content), 0, 300)):
        return (LimitWait(bool(wait["goes_on"]), at=at, side=side),)
    if record.subtype == "compact_boundary":
        left = amount(record.compact_metadata.get("postTokens")) if isinstance(record.compact_metadata, dict) else None
        return (Compacted(None if left is None else int(left), at=at, side=side),)
    if record.subtype == "api_error":
        seconds = (amount(record.retry_in_ms) or 0) / 1000
        memo["side_at" if side else "at"] = at + seconds
        return (Retrying(seconds, at=at, side=side),)
    return ()


def _ended_in_background(text: str, at: float) -> list[Entry]:
    tasks = _NOTIFIED_TASK.findall(text, 0, 4096) if text.startswith(_NOTIFICATIONS) else ()
    return [BackgroundEnded(task, at=at) for task in tasks]


def _time(record: Record | usage.Copy) -> float:
    try:
        return datetime.fromisoformat(record.timestamp).timestamp()
    except (TypeError, ValueError, OverflowError, OSError):
        return 0.0
