"""Tells what a message in OpenCode's database means. A message is a prompt or one response, and has parts."""

import re
from collections.abc import Iterable, Iterator

from panewatch.clients.api_errors import api_error
from panewatch.clients.fields import Fields
from panewatch.clients.log import Cursor
from panewatch.clients.opencode.calls import call_entries, result_entries
from panewatch.clients.opencode.database import SessionRow
from panewatch.core import entries
from panewatch.core.entries import Entry
from panewatch.text.limits import error_reason

_KEPT = 2000  # characters of an error
_SHELL_NOTE = "The following tool was executed by the user"
_GOES_ON = ("", "tool-calls", "unknown")  # the reasons for a response's end after which the model is asked again
_ERROR_REASONS = {"ProviderAuthError": "auth", "ContextOverflowError": "context", "MessageOutputLengthError": "output"}
# Without words from the person, a refusal ends the turn.
_ENDS_TURN = re.compile(r"(?:Error: )?The user (?:rejected permission[^:]*$|dismissed)|\w+RejectedError\(")
_OLD_VERSION = re.compile(r"0\.|1\.[0-3]\.")

Parts = Iterable[tuple[str, Fields]]


class MessageReader:
    """Gives each entry once, however often the message is read as it grows. `memo` is saved between reads."""

    def __init__(self, session: SessionRow, message_id: str, memo: Cursor) -> None:
        self._session, self._id, self._memo = session, message_id, memo

    def read(self, message: Fields, parts: Parts) -> list[Entry]:
        at, role = message["time"].time("created"), message.text("role")
        found = [*(self._prompt(at, parts) if role == "user" else self._response(message, at, parts))]
        self._memo["at"] = max([self._memo.get("at", 0.0), *(each.at for each in found)])
        # A fork begins with copies of its parent's messages. They have new ids, but their old times.
        if 0 < at < self._session.created:
            return [each for each in found if isinstance(each, entries.Answer | entries.TurnEnded | entries.Tasks)]
        return found

    def _is_new(self, key: str) -> bool:
        if is_new := key not in self._memo["told"]:
            self._memo["told"].append(key)
        return is_new

    def _prompt(self, at: float, parts: Parts) -> Iterator[Entry]:
        typed: list[str] = []
        added: list[str] = []
        for _, part in parts:
            if part.text("type") == "text" and not part.values.get("ignored"):
                (added if part.values.get("synthetic") else typed).append(part.text("text"))
            elif part.text("type") == "subtask":
                typed.append(part.text("prompt"))
        self._memo["is_shell"] = added == [_SHELL_NOTE] and not typed
        # One that was queued begins its turn only when the response before it has ended.
        at = max(at, self._memo.get("at", 0.0))
        if self._memo["is_shell"]:
            yield from [entries.ShellCommand(at=at)] * self._is_new("shell")
        elif (typed or added) and self._is_new("typed" if typed else "added"):
            yield entries.Prompt(self._id, "\n".join(typed or added), typed=bool(typed), at=at)

    def _response(self, message: Fields, began: float, parts: Parts) -> Iterator[Entry]:
        is_summary, ended = message.values.get("summary") is True, message["time"].time("completed")
        has_usage = has_calls = was_refused = False
        for part_id, part in parts:
            kind, state = part.text("type"), part["state"]
            if kind == "step-finish":
                has_usage = True
                yield from self._usage(part_id, part["tokens"], message, began)
            elif is_summary or self._memo.get("is_shell"):
                continue
            elif kind == "tool":
                has_calls, was_refused = True, was_refused or bool(_ENDS_TURN.match(state.text("error")))
                yield from self._tool(part_id, part, began)
            elif kind in ("text", "reasoning") and (ended or part["time"].time("end")) and self._is_new(part_id):
                yield from _prose(part_id, part, began)
        if not (ended and self._is_new("ended")):
            return
        if not has_usage:
            yield from self._usage(self._id, message["tokens"], message, began)
        if error := message["error"]:
            yield _failure(self._id, error, ended)
        elif is_summary:
            yield entries.Compacted(at=ended)
        elif was_refused:
            yield entries.Interrupted(at=ended)
        elif not has_calls and message.text("finish") not in _GOES_ON:
            yield entries.TurnEnded(at=ended)

    def _tool(self, part_id: str, part: Fields, began: float) -> Iterator[Entry]:
        # While it is `pending`, the model is still writing its arguments.
        status = part["state"].text("status")
        if status in ("running", "completed", "error") and self._is_new(part_id):
            yield from call_entries(part_id, part, began)
        if status in ("completed", "error") and self._is_new(f"{part_id} ended"):
            yield from result_entries(part_id, part, began)

    def _usage(self, usage_id: str, tokens: Fields, message: Fields, at: float) -> Iterator[Entry]:
        fresh, output, reasoning = map(tokens.count, ("input", "output", "reasoning"))
        read, written = map(tokens["cache"].count, ("read", "write"))
        # Whether `output` includes reasoning depends on the version and the provider. The total tells.
        if total := tokens.count("total"):
            is_apart = total >= fresh + output + reasoning + read + written
        else:
            is_apart = reasoning > output or not _OLD_VERSION.match(self._session.version)
        output += reasoning * is_apart
        if (fresh or output or read or written) and self._is_new(usage_id):
            yield entries.Usage(usage_id, message.text("modelID"), fresh, output, read, written, at=at)


def _prose(part_id: str, part: Fields, began: float) -> Iterator[Entry]:
    start, end = part["time"].time("start") or began, part["time"].time("end")
    if part.text("type") == "reasoning":
        yield entries.Thought(part_id, max(end - start, 0.0), at=end or start)
    elif part.text("text").strip():
        yield entries.Answer(part_id, part.text("text"), final=False, at=end or start)


def _failure(message_id: str, error: Fields, at: float) -> Entry:
    name, details = error.text("name"), error["data"]
    if name == "MessageAbortedError":
        return entries.Interrupted(at=at)
    text = (details.text("message") or name)[:_KEPT]
    reason = _ERROR_REASONS.get(name) or error_reason(text, details.count("statusCode") or None)
    return api_error(message_id, reason, text, at)
