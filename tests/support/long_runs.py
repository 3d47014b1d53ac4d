"""The ways by which an agent's text is read, and long runs of one thing to give them."""

import json
from functools import cache
from pathlib import Path

from panewatch.clients.claude.prompt import typing_steps
from panewatch.clients.codex.commands import classify
from panewatch.clients.codex.scripts import commands_of, patches_of
from panewatch.clients.keyboard import Dialog
from panewatch.clients.registry import load_clients
from panewatch.core.conversation import Conversation
from panewatch.core.entries import Prompt
from panewatch.model import Action, ToolCall
from panewatch.supervisor.confirming import prompt_finding
from panewatch.supervisor.message_format import confirms_identity, signed_notes, wording
from panewatch.text.answers.meaning import meaning_of
from panewatch.text.checkboxes import has_checkbox
from panewatch.text.commands import is_test_command
from panewatch.text.deliveries import is_delivery
from tests.support.claude_records import answer, prompt, used
from tests.support.recordings import screens

CLIENTS = load_clients()
MARKS = "\u0301\u0316"  # Unicode sorts these two the other way round.
UNITS = (*'\n *`@_#>["1', " \n", "a\n", "- ", "1. ", "```\n", "@a, ", "@a → @b: c\n", "./", '\\"*** Begin Patch', MARKS)
_TESTS = Path(__file__).parents[1]
_CAPTURES = json.loads((_TESTS / "clients/captures.json").read_text())


def run_of(unit, length):
    """It ends in something else, on which a pattern that has come so far must give up."""
    return unit * (length // len(unit)) + " x"


def messages(text):
    """The text stands in each place of a message."""
    places = (text, f"@a{text}", f"@a → {text}", f"@a → @b{text}", f"@a → @b: start{text}")
    return [wording("a", "b", note.body) for place in places for _, note in signed_notes(place)]


def identity(text):
    return confirms_identity(f"{text}\n@{text}\n@QA IDENTITY CONFIRMED", "qa")


def transcript(text):
    conversation, memo = Conversation(), {}
    calls = (*used("Bash", text, command=f"git {text}"), *used("Write", file_path="/tasks.md", content=text))
    for record in (prompt(text), *calls, answer(text), prompt(f"<task-notification>{text}")):
        for entry in CLIENTS["claude"].log.read_record(json.dumps(record).encode(), memo):
            conversation.apply(entry, side=False)
    return conversation


def codex_script(text):
    call = ToolCall("1", "exec", Action.OTHER, arguments={"input": f'"{text}'})
    return commands_of(call), patches_of(call), classify(f"cat {text}")


def reply(kind, text):
    """The steps that type it at an empty prompt."""
    if kind == "claude":
        return typing_steps(text, 40)
    return CLIENTS[kind].answerer.prompt_steps(_empty_prompt(kind), text)


@cache
def _empty_prompt(kind):
    if kind in _CAPTURES:
        return _CAPTURES[kind]["empty"]
    read_box = CLIENTS[kind].answerer.box
    return next(screen for screen in screens(kind).values() if (box := read_box(screen)) and not box.text)


def confirmation(text):
    return prompt_finding("x", [Prompt("1", text, at=0.0)])


def dialog(recording, text, below=""):
    """Reads a recorded dialog, with the text as its call's command, and as rows after the first that holds `below`."""
    client, rows = CLIENTS[recording.partition("/")[0]], _screen(recording).split("\n")
    at = next(number for number, row in enumerate(rows) if below in row) + 1
    capture = "\n".join([*rows[:at], *(f"  {row}" for row in text.split("\n")), *rows[at:]])
    call = ToolCall("1", "Bash", Action.COMMAND, text, {"command": text})
    screen = client.read_screen(capture, "")
    client.read_request(capture, screen, [call], "/")
    if client.keyboard and isinstance(shown := client.keyboard.read(capture), Dialog):
        client.keyboard.shows(shown, call, "/")
    return screen


def _screen(recording):
    return (_TESTS / "recordings" / recording / "screen.txt").read_text()


READERS = {
    "Messages in an answer": messages,
    "An identity in an answer": identity,
    "How an answer ends": meaning_of.__wrapped__,
    "A transcript": transcript,
    "A command or a written file": lambda text: (is_test_command(text), is_delivery(f"git {text}"), has_checkbox(text)),
    "A Codex script": codex_script,
    "A reply, and its confirmation": lambda text: ([reply(kind, text) for kind in CLIENTS], confirmation(text)),
    "A dialog": lambda text: [
        dialog(f"claude/{version}/permission-01", text, "Bash command") for version in ("2.0.77", "2.1.358")
    ],
}
