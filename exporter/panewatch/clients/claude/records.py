"""The fields of a transcript line that matter. The rest, which is most of its bytes, is never decoded."""

import json
from typing import Any

import msgspec
from msgspec import Raw, Struct

from panewatch.clients.claude.usage import Progress, Response
from panewatch.core.entries import Malformed

CONVERSATION_TYPES = ("user", "assistant", "system")


class Block(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    is_error: Any = None
    content: Raw = Raw()


class Message(Response, gc=False):
    content: str | list[Block | str | None] | None = None


class Attachment(Struct, rename="camel", gc=False):
    type: Any = None
    prompt: Any = None
    command_mode: Any = None


class Record(Struct, rename="camel", gc=False):
    # The decoder looks for each key from where it found the last, so the usual ones stand in their usual order.
    is_sidechain: Any = None
    cwd: str | None = None
    session_id: str | None = None
    version: str | None = None
    git_branch: Any = None
    message: Message | None = None
    request_id: Any = None
    type: Any = None
    uuid: str | None = None
    timestamp: Any = None
    tool_use_result: Raw = Raw()
    data: Progress | list[Any] | str | float | bool | None = None
    subtype: Any = None
    agent_id: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    origin: Any = None
    attachment: Attachment | None = None
    content: Any = None
    tool_denial_kind: Any = None
    thinking_duration_ms: Any = None
    is_api_error_message: Any = None
    api_error_status: Any = None
    error: Any = None
    retry_in_ms: Any = None
    pending_background_agent_count: Any = None
    pending_workflow_count: Any = None
    compact_metadata: Any = None
    quota_limits: Any = None
    task_id: Any = None
    team_name: Any = None
    agent_name: Any = None
    continued_in_session_id: Any = None
    ai_title: Any = None
    custom_title: Any = None
    pr_url: Any = None
    relocated_cwd: Any = None


_decode = msgspec.json.Decoder(Record).decode


def decode(line: bytes) -> Record:
    try:
        return _decode(line)
    except (ValueError, RecursionError):
        return _decode_slowly(line)


def _decode_slowly(line: bytes) -> Record:
    """JavaScript cuts strings in the middle of an emoji, and msgspec refuses what is left."""
    try:
        fields = json.loads(line.decode("utf-8-sig", "replace"))
        if isinstance(fields, dict) and fields.get("type") not in CONVERSATION_TYPES:
            return Record()
        return _decode(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        raise Malformed from None


def value_of(raw: Raw) -> Any:
    try:
        return msgspec.json.decode(raw) if len(raw) else None
    except (ValueError, RecursionError):
        return None


def amount(value: Any) -> float | None:
    return value if isinstance(value, int | float) and 0 <= value < 1e15 else None


def text_of(content: Any) -> str:
    """The text of a message's or a result's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    blocks = content if isinstance(content, list) else ()
    texts = (each.get("text") if isinstance(each, dict) else getattr(each, "text", each) for each in blocks)
    return "\n".join(text for text in texts if isinstance(text, str))
