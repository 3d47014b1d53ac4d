"""Reads the dialogs that Pi's extensions open, and tells what one asks. Pi itself never asks for permission."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from panewatch.clients.fields import Fields
from panewatch.clients.pi.layout import Layout, joined, paragraphs
from panewatch.clients.prompts import squeezed
from panewatch.clients.rules import Patterns, dialog_text
from panewatch.core.requests import hunk, unified_diff
from panewatch.model import Action, Option, Question, Request, ToolCall

_CURSOR, _OPTION = " → ", "   "
_DRAWN_OPTION = re.compile(r" {0,3}(?:[>→›❯] )?(?:\d{1,2}\. )?(?P<label>\S.*)")
# A piece of a command that is shorter than this could stand in any dialog by chance.
_TELLING_LENGTH = 20


class Dialog(Struct, frozen=True, kw_only=True):
    # An extension draws a `custom` one by itself, so its keys are not known.
    form: Literal["select", "input", "custom"]
    text: str  # without its options, its hint and its countdown
    is_whole: bool  # its top is in sight
    is_permission: bool = False
    options: tuple[Option, ...] = ()
    cursor: int = 0
    typed: str = ""
    takes_enter: bool = False  # that key has not been rebound
    seconds_left: int | None = None


def read_dialog(layout: Layout, patterns: Patterns) -> Dialog | None:
    """None unless the frame ends in a hint of which keys to press."""
    *body, last = paragraphs(layout.frame) or [[]]
    hint, is_whole = joined(last), bool(layout.top_rule)
    text = dialog_text([line for paragraph in body[:-1] for line in paragraph])
    countdown = patterns["countdown"].search(text.replace("\n", " "))
    text, seconds = (text[: countdown.start()], int(countdown["seconds"])) if countdown else (text, None)
    rows = body[-1] if body else []
    if (keys := patterns["select_hint"].match(hint)) and (listed := _labels(rows)):
        labels, cursor = listed
        is_permission = _offers_yes_and_no(labels, patterns)
        return Dialog(
            form="select",
            text=text,
            is_whole=is_whole,
            is_permission=is_permission,
            options=tuple(Option(label, _effect(label, patterns) if is_permission else "other") for label in labels),
            cursor=cursor,
            takes_enter=keys["key"] == "enter",
            seconds_left=seconds,
        )
    if (keys := patterns["input_hint"].match(hint)) and len(rows) == 1 and rows[0].startswith(">"):
        typed, takes_enter = rows[0][2:], keys["key"] == "enter"
        return Dialog(
            form="input", text=text, is_whole=is_whole, typed=typed, takes_enter=takes_enter, seconds_left=seconds
        )
    if not patterns["hint"].search(hint):
        return None
    labels = [found["label"] for found in map(_DRAWN_OPTION.match, rows) if found]
    drawn = dialog_text([line for paragraph in body for line in paragraph])
    return Dialog(form="custom", text=drawn, is_whole=is_whole, is_permission=_offers_yes_and_no(labels, patterns))


def _labels(rows: Sequence[str]) -> tuple[list[str], int] | None:
    """The options and the index of the one at the cursor. A wrapped label goes on with less indent than it began."""
    labels: list[str] = []
    cursors = []
    for row in rows:
        if row.startswith((_CURSOR, _OPTION)):
            cursors += [len(labels)] * row.startswith(_CURSOR)
            labels.append(row[len(_CURSOR) :])
        elif labels:
            labels[-1] += f" {row.strip()}"
    return (labels, cursors[0]) if len(cursors) == 1 else None


def _offers_yes_and_no(labels: Sequence[str], patterns: Patterns) -> bool:
    return all(any(map(patterns[name].match, labels)) for name in ("option_allow", "option_refuse"))


def _effect(label: str, patterns: Patterns) -> Literal["once", "widens", "refuse"]:
    """Only a plain label is taken at its word: "Skip these checks" begins as a refusal does."""
    if patterns["option_no"].match(label):
        return "refuse"
    return "once" if patterns["option_once"].match(label) else "widens"


def read_request(dialog: Dialog, pending: Sequence[ToolCall]) -> Request:
    if dialog.form == "custom":
        return Request()
    only = pending[0].id if len(pending) == 1 else ""
    if not dialog.is_permission:
        return Request(questions=(Question(dialog.text, options=dialog.options),) * dialog.is_whole, call_id=only)
    # An extension may ask anything about a call, so its own words are always shown too.
    if not (call := _call_shown(dialog, pending)):
        return Request(warning=dialog.text, options=dialog.options, is_cut=not dialog.is_whole, call_id=only)
    is_command = call.action is Action.COMMAND
    return Request(
        tool=call.tool,
        command=call.target if is_command else "",
        path="" if is_command else call.target,
        warning=dialog.text if dialog.is_whole else "",
        diff=_diff(call),
        options=dialog.options,
        call_id=call.id,
    )


def _call_shown(dialog: Dialog, pending: Sequence[ToolCall]) -> ToolCall | None:
    """The pending call whose command or path the dialog quotes. Where one holds another, it is the longer."""
    shown = sorted((call for call in pending if _quotes(dialog, call.target)), key=lambda call: -len(call.target))
    others_are_parts = all(each.target in shown[0].target and each.target != shown[0].target for each in shown[1:])
    are_twins = all(each.arguments == shown[0].arguments for each in shown)
    return shown[0] if shown and (are_twins or (others_are_parts and dialog.is_whole)) else None


def _quotes(dialog: Dialog, target: str) -> bool:
    drawn, wanted = squeezed(dialog.text), squeezed(target)
    if len(wanted) < _TELLING_LENGTH:
        return bool(wanted) and f" {' '.join(target.split())} " in f" {' '.join(dialog.text.split())} "
    if dialog.is_whole:
        return wanted in drawn
    # Only its end may be in sight, with the extension's question below it.
    end = drawn.rfind(wanted[-_TELLING_LENGTH:])
    return wanted in drawn or (end >= 0 and wanted.endswith(drawn[: end + _TELLING_LENGTH]))


def _diff(call: ToolCall) -> str:
    arguments = Fields(call.arguments)
    if call.action is Action.WRITE:
        return unified_diff(call.target, hunk("", arguments.text("content"), "the whole file"))
    if call.action is not Action.EDIT:
        return ""
    edits = arguments.each("edits") or [arguments]
    return unified_diff(call.target, *(hunk(each.text("oldText"), each.text("newText"), "an edit") for each in edits))
