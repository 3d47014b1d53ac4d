"""Writes Claude Code's transcript records and screens, one at a time."""

import json
import os
import time
import uuid
from datetime import UTC, datetime

RULE = "─" * 80


class _Undated(str):
    """The time of a record in a test's parameters. That is made at collection, many minutes before the test runs."""


def _timestamp(at=None):
    return datetime.fromtimestamp(time.time() if at is None else at, UTC).isoformat().replace("+00:00", "Z")


def record(kind, at=None, **fields):
    is_early = at is None and "PYTEST_CURRENT_TEST" not in os.environ
    timestamp = _Undated(_timestamp()) if is_early else _timestamp(at)
    return {"type": kind, "uuid": str(uuid.uuid4()), "timestamp": timestamp, **fields}


def _dated(records):
    """Gives each undated record the time of the next one that has a time, or else the present."""
    dated, moment = [], _timestamp()
    for each in reversed([*records]):
        timestamp = each.get("timestamp") if isinstance(each, dict) else None
        if isinstance(timestamp, _Undated):
            each = each | {"timestamp": moment}
        elif timestamp:
            moment = timestamp
        dated.append(each)
    return reversed(dated)


def prompt(text="Fix the cart", **fields):
    return record("user", message={"role": "user", "content": text}, **fields)


def from_teammate(text):
    return prompt(f'Another session sent a message:\n<teammate-message teammate_id="qa">\n{text}\n</teammate-message>')


def message(*blocks, stop="end_turn", id=None, output=20, model="claude-opus-5-6", **fields):
    usage = {"input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": 100}
    body = {"id": id or f"msg_{uuid.uuid4().hex}", "model": model, "content": blocks, "stop_reason": stop}
    return record("assistant", message=body | {"usage": usage}, **fields)


def answer(text, **fields):
    return message({"type": "text", "text": text}, **fields)


def call(tool, call_id=None, **arguments):
    block = {"type": "tool_use", "id": call_id or f"toolu_{uuid.uuid4().hex}", "name": tool, "input": arguments}
    return message(block, stop="tool_use")


def result(called, text="ok", failed=False, **fields):
    call_id = called["message"]["content"][0]["id"]
    block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": failed}
    return record("user", message={"role": "user", "content": [block]}, **fields)


def used(tool, failure=None, details=None, **arguments):
    """A call and its result."""
    called = call(tool, **arguments)
    return [called, result(called, failure or "ok", bool(failure), toolUseResult=details)]


def api_error(text, **fields):
    return answer(text, model="<synthetic>", stop="stop_sequence", isApiErrorMessage=True, **fields)


def as_lines(records):
    return "".join(json.dumps(each) + "\n" for each in _dated(records))


def boxed(*output, draft="", footer="? for shortcuts"):
    return "\n".join([*output, "", RULE, f"❯\u00a0{draft}", RULE, f"  {footer}", ""])


def dialog(*output, question="Do you want to proceed?", footer="Esc to cancel"):
    menu = [f" {question}", " ❯ 1. Yes", "   2. No", "", f" {footer}"]
    return "\n".join([*output, "", RULE, " Bash command", "", "   make build", "", *menu, ""])


AWAITS_LEAD = boxed(
    "● Migrate",
    "╭────────────────────────────────────╮",
    "│ ✽ Waiting for team lead approval   │",
    "│ Tool:    Bash                      │",
    "╰────────────────────────────────────╯",
    footer="esc to interrupt",
)
