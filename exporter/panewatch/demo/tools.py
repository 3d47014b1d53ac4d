"""What Claude Code 2.1.358 records of a tool's call, and of a person's answer to it."""

import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path

from panewatch.demo.transcript import Record
from panewatch.model import Question

_TARGET_KEYS = {"Bash": "command", "Read": "file_path", "Write": "file_path", "Edit": "file_path", "Grep": "pattern"}
# A dialog must have a change to show.
_SAMPLE_CHANGES: Mapping[str, Record] = {
    "Write": {"content": "def total(items):\n    return sum(items)\n"},
    "Edit": {"old_string": "    return sum(items)", "new_string": "    return round(sum(items), 2)"},
}
_REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected "
    "(eg. if it was a file edit, the new_string was NOT written to the file)."
)
ALLOWED_ONCE: Record = {"permissionDecision": {"decision": "accept", "source": "user_temporary", "grantScope": "once"}}


def arguments_of(tool: str, target: str, cwd: Path, given: Record, asks: bool) -> Record:
    """`target` is a command, a pattern, or a path within `cwd`."""
    if not (key := _TARGET_KEYS.get(tool)):
        return given
    sample = _SAMPLE_CHANGES.get(tool, {}) if asks else {}
    return {key: str(cwd / target) if key == "file_path" else target, **sample, **given}


def drawn_change(arguments: Record, first_line: int = 1) -> list[str]:
    """The numbered lines that the client shows of a new file, or of an edit that begins at `first_line`."""
    if "content" in arguments:
        return [f"{number:3} {line}" for number, line in enumerate(arguments["content"].splitlines(), 1)]
    before, after = (arguments.get(key, "").splitlines() for key in ("old_string", "new_string"))
    rows = []
    for kind, old, old_end, new, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            rows += [f"{at + first_line:2} -{before[at]}" for at in range(old, old_end)]
        rows += [f"{at + first_line:2} {' ' if kind == 'equal' else '+'}{after[at]}" for at in range(new, new_end)]
    return rows


def question_arguments(questions: Sequence[Question]) -> Record:
    asked = [
        {
            "question": each.text,
            "header": each.header,
            "multiSelect": each.takes_several,
            "options": [{"label": option.label, "description": option.description} for option in each.options],
        }
        for each in questions
    ]
    return {"questions": asked}


def answered(arguments: Record, answers: Mapping[str, str]) -> tuple[str, Record]:
    """The text and the details of a question's result. With no `answers`, each first option is taken."""
    answers = answers or {each["question"]: each["options"][0]["label"] for each in arguments["questions"]}
    pairs = ", ".join(f'"{question}"="{answer}"' for question, answer in answers.items())
    text = f"Your questions have been answered: {pairs}. You can now continue with these answers in mind."
    return text, {**arguments, "answers": dict(answers), "annotations": {}}


def plan_approved(arguments: Record) -> tuple[str, Record]:
    """The text and the details of a plan's result."""
    text = f"User has approved your plan. You can now start coding.\n\n## Approved Plan:\n{arguments['plan']}"
    return text, {"plan": arguments["plan"], "isAgent": False, "filePath": arguments["planFilePath"]}


def rejected(feedback: str) -> tuple[str, Record]:
    """The text of a refused call's result, and the fields of its record."""
    fields: Record = {"toolDenialKind": "user-rejected"}
    if not feedback:
        text = f"{_REJECTED} STOP what you are doing and wait for the user to tell you how to proceed."
        return text, fields | {"toolUseResult": "User rejected tool use", "toolDenialByPerson": True}
    text = f"{_REJECTED} To tell you how to proceed, the user said:\n{feedback}"
    decision = {"decision": "reject", "source": "user_reject"}
    return text, fields | {"toolUseResult": f"Error: {text}", "userFeedback": feedback, "permissionDecision": decision}
