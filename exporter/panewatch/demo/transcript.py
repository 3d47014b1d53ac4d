"""Writes a conversation as Claude Code 2.1.358 does."""

import json
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from panewatch.demo.screen import VERSION
from panewatch.system.git import repository_and_branch

Record = dict[str, Any]
_FILLER = 'Keep each change small, and name the "why" — not the what.\n\tdef total(items): return sum(items)\n'


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def append_records(log: Path, records: list[Record]) -> None:
    with log.open("a", encoding="utf-8") as file:
        file.write("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records))


def reset_hour(at: float) -> str:
    """The hour of `at`, as a limit's message gives it."""
    hour = datetime.fromtimestamp(at, UTC).hour
    return f"{hour % 12 or 12}{'am' if hour < 12 else 'pm'} (UTC)"


def filler(size: int) -> str:
    """Text with quotes, line ends and a dash outside ASCII, which cost a parser what real text does."""
    return (_FILLER * (size // len(_FILLER) + 1))[:size]


class Environment(Protocol):
    """The client's folder into which a transcript is written, and the clock that stamps its records."""

    claude_dir: Path
    clock: Callable[[], float]


class Transcript:
    def __init__(self, environment: Environment, cwd: Path) -> None:
        self.session_id, self._cwd, self._clock = str(uuid.uuid4()), str(cwd), environment.clock
        folder = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", self._cwd)
        self.path = environment.claude_dir / "projects" / folder[:200] / f"{self.session_id}.jsonl"
        self.has_title = False
        self._branch = repository_and_branch(self._cwd)[1] or "main"
        self._parent: str | None = None
        self._unwritten: list[Record] = []

    def flush(self) -> None:
        if self._unwritten:
            lines = (json.dumps(each, ensure_ascii=False, separators=(",", ":")) + "\n" for each in self._unwritten)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write("".join(lines).encode(errors="replace"))
            self._unwritten.clear()

    def note(self, kind: str, **fields: Any) -> None:
        """A bookkeeping record."""
        self._unwritten.append({"type": kind, **fields, "sessionId": self.session_id})

    def add(self, kind: str, **fields: Any) -> None:
        """A record of the conversation."""
        own_id = str(uuid.uuid4())
        now = timestamp(self._clock())
        # The real client puts an assistant's message before the record's type, and every other field after it.
        first = {"message": fields.pop("message")} if kind == "assistant" else {}
        self._unwritten.append(
            {"parentUuid": self._parent, "isSidechain": False, **first, "type": kind, **fields}
            | {"uuid": own_id, "timestamp": now, "userType": "external", "entrypoint": "cli", "cwd": self._cwd}
            | {"sessionId": self.session_id, "version": VERSION, "gitBranch": self._branch}
        )
        self._parent = own_id

    def user(self, content: str | Sequence[Record], **fields: Any) -> None:
        self.add("user", message={"role": "user", "content": content}, **fields)

    def prompt(self, text: str, bulk: int) -> None:
        """`bulk` is the size of the context that is recorded with it."""
        self.user(text, permissionMode="default", origin={"kind": "human"}, promptSource="typed")
        self.add("attachment", attachment={"type": "prompt_snapshot", "systemPrompt": [filler(bulk // 3)]})
        for spec in ("user", "system"):
            self.note("api-request-blob", message={"role": spec, "content": [text_block(filler(bulk // 3))]})
        self.note("last-prompt", lastPrompt=text[:200], leafUuid=self._parent)

    def title(self, topic: str) -> None:
        self.note("ai-title", aiTitle=topic)
        self.has_title = True

    def message(
        self, model: str, block: Record, tokens: Mapping[str, int], thought: float | None, remark: str = ""
    ) -> None:
        """One line for each block, with the usage repeated. `remark` is what the model says ahead of `block`."""
        usage = {
            "input_tokens": tokens["input"],
            "cache_creation_input_tokens": tokens["cache_write"],
            "cache_read_input_tokens": tokens["cache_read"],
            "output_tokens": tokens["output"],
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
            "service_tier": "standard",
            "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": tokens["cache_write"]},
        }
        stop = "tool_use" if block["type"] == "tool_use" else "end_turn"
        head, request = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model}, new_id("req")
        blocks: list[tuple[Record, Record]] = [(text_block(remark), {}), (block, {})] if remark else [(block, {})]
        if thought is not None:
            thinking = {"type": "thinking", "thinking": "Let me work out what is needed.", "signature": "ZGVtbw=="}
            blocks.insert(0, (thinking, {"thinkingDurationMs": round(thought * 1000)}))
        for index, (content, fields) in enumerate(blocks):
            message = head | {"content": [content], "stop_reason": stop, "stop_sequence": None, "usage": usage}
            self.add("assistant", message=message, **fields, apiBlockIndex=index, requestId=request)

    def result(self, call_id: str, text: str, failed: bool, **fields: Any) -> None:
        self.user([{"tool_use_id": call_id, "type": "tool_result", "content": text, "is_error": failed}], **fields)

    def api_error(self, kind: str, status: int, text: str) -> None:
        message = {"id": str(uuid.uuid4()), "model": "<synthetic>", "role": "assistant", "stop_reason": "stop_sequence"}
        rest = {"type": "message", "usage": {"input_tokens": 0, "output_tokens": 0}, "content": [text_block(text)]}
        self.add("assistant", message=message | rest, error=kind, isApiErrorMessage=True, apiErrorStatus=status)


def text_block(text: str) -> Record:
    return {"type": "text", "text": text}
