"""Puts what a dialog asks into a form that can be shown, whichever client asks it."""

import difflib

from msgspec.structs import replace

from panewatch.model import Request

LONGEST_PART = 64 * 1024  # characters of a command, a diff or a plan
LONGEST_TEXT = 4000  # of a need's text
_LONGEST_SUMMARY = LONGEST_TEXT - 100
# To compare lines can take time in proportion to the square of their number.
_MOST_COMPARED_LINES = 400


def bounded(request: Request, drawn: str) -> Request:
    """Cuts each part that is too long, and says so in `is_cut`. `drawn` is shown if the request has no summary."""
    parts = {name: getattr(request, name) for name in ("command", "path", "description", "diff", "plan")}
    cut = {name: text[:LONGEST_PART] for name, text in parts.items() if len(text) > LONGEST_PART}
    is_cut = bool(cut) or (len(drawn) > LONGEST_TEXT and not summary_of(request))
    return replace(request, **cut, is_cut=True) if is_cut else request


def summary_of(request: Request) -> str:
    """Says in brief what is asked. It is empty if only the dialog's drawn words tell that."""
    questions = "\n".join(question.text for question in request.questions)
    text = questions or request.plan or request.command or (request.path and f"{request.tool} {request.path}".strip())
    return text if len(text) <= _LONGEST_SUMMARY else f"{text[:_LONGEST_SUMMARY]}\n… and more, which is not shown"


def hunk(old: str, new: str, heading: str) -> str:
    """Gives one replacement as a hunk of a unified diff. It has no line numbers, since no call gives them."""
    before, after = _lines(old), _lines(new)
    if old and new and old.endswith("\n") != new.endswith("\n"):
        # The last line break is itself changed, so it has to show.
        before, after = old.split("\n"), new.split("\n")
    changes = [("replace", 0, len(before), 0, len(after))]
    if max(len(before), len(after)) <= _MOST_COMPARED_LINES:
        changes = [*difflib.SequenceMatcher(None, before, after).get_opcodes()]
    lines = [f"@@ {heading} @@"]
    for how, start, end, new_start, new_end in changes:
        lines += ((" " if how == "equal" else "-") + line for line in before[start:end])
        lines += ("+" + line for line in after[new_start:new_end] if how != "equal")
    return "\n".join(lines)


def unified_diff(path: str, *hunks: str, is_new: bool = False) -> str:
    return "\n".join((f"--- {'/dev/null' if is_new else path}", f"+++ {path}", *hunks))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
