"""Reads a Codex session log, which it calls a rollout."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from panewatch.clients.api_errors import api_error
from panewatch.clients.codex import tools
from panewatch.clients.codex.limits import logged_limits
from panewatch.clients.fields import Fields
from panewatch.clients.log import Header
from panewatch.core import entries
from panewatch.core.entries import Entry, Malformed
from panewatch.text.limits import error_reason

_COPY_SECONDS = 1.0
_TURN_STARTS = ("task_started", "turn_started")
_TURN_ENDS = ("task_complete", "turn_complete")
_CALLS = ("function_call", "custom_tool_call")
_TIERS = {"priority": "priority", "fast": "priority", "flex": "flex"}
_OUTPUTS = ("function_call_output", "custom_tool_call_output")


def read_header(head: bytes) -> Header | None:
    try:
        record = Fields.parse(head.partition(b"\n")[0])
    except Malformed:
        return None
    meta = record["payload"]
    if record.text("type") != "session_meta" or not meta.text("id"):
        return None
    return Header(
        session_id=meta.text("id"), cwd=meta.text("cwd"), started_at=meta.time("timestamp"), parent_id=_parent(meta)
    )


def _parent(meta: Fields) -> str | None:
    """The conversation that a subagent serves, however deeply it is nested, where the log says so."""
    if "subagent" not in meta["source"].values:
        return None
    root = meta.text("session_id") if meta.text("session_id") != meta.text("id") else ""
    spawned_by = meta["source"]["subagent"]["thread_spawn"].text("parent_thread_id")
    return root or meta.text("parent_thread_id") or spawned_by or "unknown"


def read_record(line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
    record = Fields.parse(line)
    kind, payload, at = record.text("type"), record["payload"], record.time("timestamp")
    if kind == "session_meta":
        return _began(payload, at, memo)
    if payload.text("type") == "thread_settings_applied":
        # A subagent's own settings stand among what it has copied.
        _set_tier(payload["thread_settings"].text("service_tier"), memo)
    if _is_copied(payload, at, memo):
        return ()
    # For the records to which older versions give no id.
    own_id = f"{memo.get('id')}:{at}:{zlib.crc32(line.strip())}"
    if kind == "event_msg":
        return list(_event(payload, own_id, at, memo))
    if kind == "response_item":
        return list(_item(payload, own_id, at, memo))
    if kind == "token_usage_record":
        memo["usage_is_recorded"] = True
        return _usage(payload.text("response_id") or own_id, payload["usage"], payload.text("model"), at, memo)
    if kind == "turn_context":
        memo["cwd"], memo["model"] = payload.text("cwd"), payload.text("model")
        return [entries.About(model=memo["model"], at=at)]
    return [entries.Compacted(at=at)] if kind == "compacted" else ()


def _began(meta: Fields, at: float, memo: dict[str, Any]) -> Sequence[Entry]:
    if "id" not in memo:
        memo.update(id=meta.text("id"), cwd=meta.text("cwd"), is_subagent=_parent(meta) is not None)
        version, branch = meta.text("cli_version"), meta["git"].text("branch")
        return [entries.About(version=version, cwd=meta.text("cwd"), branch=branch, at=at)]
    if meta.text("id") != memo["id"]:
        memo["copied_at"] = at
    return ()


def _set_tier(setting: str, memo: dict[str, Any]) -> None:
    """A change waits for the next turn. But the first turn's settings are logged within it, ahead of its prompt."""
    memo["next_tier"] = _TIERS.get(setting, "")
    if not memo.get("tier_is_fixed"):
        memo["tier"] = memo["next_tier"]


def _is_copied(payload: Fields, at: float, memo: dict[str, Any]) -> bool:
    """The log of a fork or a subagent begins with a copy of its parent's, header and usage too, under new times."""
    if "copied_at" not in memo:
        return False
    turn = payload.text("turn_id") if payload.text("type") in _TURN_STARTS else ""
    if turn[14:15] == memo["id"][14:15] == "7":
        # These UUIDs begin with their time, so its own first turn is the first that is no older than the log.
        memo["turns_are_dated"], is_copied = True, turn[:13] < memo["id"][:13]
    else:
        is_copied = memo.get("turns_are_dated") or at - memo["copied_at"] < _COPY_SECONDS
    if not is_copied:
        del memo["copied_at"]
        return False
    memo["copied_at"] = at
    if totals := payload["info"]["total_token_usage"]:
        memo["total"] = totals.count("total_tokens")
    return True


def _event(event: Fields, own_id: str, at: float, memo: dict[str, Any]) -> Iterator[Entry]:
    kind = event.text("type")
    window = event.count("model_context_window") or event["info"].count("model_context_window")
    if window and window != memo.get("window"):
        memo["window"] = window
        yield entries.About(context_window=window, at=at)
    if kind == "token_count":
        if not _is_inherited(event["info"], memo) and (readings := logged_limits(event["rate_limits"], at)):
            yield entries.LimitsRead(tuple(readings), at=0.0)
        yield from _running_total(event["info"], own_id, at, memo)
    elif kind == "item_completed":
        yield from _completed(event, own_id, at, memo)
    elif kind == "patch_apply_end":
        tools.note_changes(event.text("call_id"), event["changes"], memo)
    elif kind == "user_message":
        memo["at"], memo["tier_is_fixed"] = at, True
        yield entries.Prompt(own_id, event.text("message"), at=at)
    elif kind in _TURN_STARTS:
        memo.update(at=at, failed=False, tier=memo.get("next_tier", ""), tier_is_fixed=False)
        yield entries.Prompt(own_id, "", typed=False, at=at)
    elif kind == "error":
        memo["failed"] = True
        yield _failure(event, own_id, at)
    elif kind in _TURN_ENDS or kind == "turn_aborted":
        if event["error"] and not memo.get("failed"):
            yield _failure(event["error"], own_id, at)
        yield entries.TurnEnded(at=at) if kind in _TURN_ENDS else entries.Interrupted(at=at)
        if memo.get("is_subagent"):
            yield entries.BackgroundEnded(memo["id"], at=at)


def _completed(event: Fields, own_id: str, at: float, memo: dict[str, Any]) -> Iterator[Entry]:
    item = event["item"]
    kind, item_id = item.text("type"), item.text("id") or own_id
    if kind == "UserMessage":
        memo["at"], memo["tier_is_fixed"] = at, True
        yield entries.Prompt(item_id, item.prose("content"), at=at)
    elif kind == "Reasoning" and (began := event.time("started_at_ms")):
        memo["thought"] = item_id
        yield entries.Thought(item_id, max(event.time("completed_at_ms") - began, 0.0), at=at)
    elif kind == "SubAgentActivity" and item.text("kind") == "started":
        yield entries.BackgroundStarted(item.text("agent_thread_id"), is_agent=True, at=at)
    elif kind == "SubAgentActivity" and item.text("kind") in ("completed", "interrupted"):
        yield entries.BackgroundEnded(item.text("agent_thread_id"), at=at)
    else:
        yield from tools.ran_in_script(item, at, memo)


def _item(item: Fields, own_id: str, at: float, memo: dict[str, Any]) -> Iterator[Entry]:
    kind, item_id = item.text("type"), item.text("id") or own_id
    before, memo["at"] = memo.get("at") or at, at
    if kind in _OUTPUTS:
        yield from tools.answered(item, at, memo)
        return
    if kind in _CALLS:
        yield from tools.called(item, at, memo)
    elif kind == "reasoning":
        if memo.get("thought") != item_id:
            yield entries.Thought(item_id, max(at - before, 0.0), at=at)
    elif kind == "message" and item.text("role") == "assistant":
        final = {"final_answer": True, "commentary": False}.get(item.text("phase"))
        yield entries.Answer(item_id, item.prose("content"), final, at=at)
    else:
        return
    memo["has_answered"] = memo["tier_is_fixed"] = True


def _running_total(info: Fields, own_id: str, at: float, memo: dict[str, Any]) -> Sequence[Entry]:
    """Older versions log only this. It is repeated with every change of the rate limits, and a fork inherits it."""
    total, last = info["total_token_usage"].count("total_tokens"), info["last_token_usage"]
    if not info or total == memo.get("total"):
        return ()
    is_inherited = _is_inherited(info, memo)
    memo["total"] = total
    return () if memo.pop("usage_is_recorded", False) or is_inherited else _usage(own_id, last, "", at, memo)


def _is_inherited(info: Fields, memo: dict[str, Any]) -> bool:
    """A fork's first count of tokens, ahead of any answer, repeats its parent's last."""
    if "total" in memo or memo.get("has_answered"):
        return False
    return info["total_token_usage"].count("total_tokens") != info["last_token_usage"].count("total_tokens")


def _usage(usage_id: str, usage: Fields, model: str, at: float, memo: dict[str, Any]) -> Sequence[Entry]:
    """Its input includes what was cached, and its output includes reasoning."""
    sent, output = usage.count("input_tokens"), usage.count("output_tokens")
    read, written = usage.count("cached_input_tokens"), usage.count("cache_write_input_tokens")
    fresh, model = max(sent - read - written, 0), model or memo.get("model", "")
    used = entries.Usage(usage_id, model, fresh, output, read, written, tier=memo.get("tier", ""), at=at)
    return [used] if sent or output else ()


def _failure(error: Fields, own_id: str, at: float) -> entries.ApiError:
    text = error.text("message")
    reason = error_reason(text)
    return api_error(own_id, reason, text, at)
