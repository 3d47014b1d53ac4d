"""Sorts the lines of an answer that look like messages into its writer's own, and those that are not sent."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from panewatch.config.supervision import ADMIN, EVERYONE, NAME
from panewatch.model import Agent
from panewatch.supervisor.directory import Directory, names_of
from panewatch.supervisor.message_format import Note, signed_notes
from panewatch.text.message_tags import tags_in

# What stands for a name where an agent describes the form.
PLACEHOLDERS = ("from", "to", "me", "you", "agent", "name", "sender", "recipient", "target")
_LIKE_A_HEAD = re.compile(rf"(?<!\w)@({NAME})[*`: ]{{0,8}}(?:[→➔➜➡⇒⟶]|[-=]{{1,2}}>)")


class Unsent(NamedTuple):
    text: str
    why: str
    is_meant: bool = False  # it was most likely meant as a message, so a person should hear of it


def sort_lines(answer: str, writer: Agent, own_names: set[str], directory: Directory) -> Iterator[Note | Unsent]:
    """In the order of the answer."""
    lines, notes, body_end = answer.replace("\r\n", "\n").split("\n"), dict(signed_notes(answer)), -1
    for number, line in enumerate(lines):
        if note := notes.get(number):
            body_end = number + note.body.count("\n")
            yield _judged(note, f"{line} …" if body_end > number else line, writer, own_names, directory)
        elif number > body_end and any(name.casefold() in own_names for name in _LIKE_A_HEAD.findall(line)):
            why = (
                "it quotes a message" if tags_in(line) else "it is not in the form of a message, or is in a code fence"
            )
            yield Unsent(line, why)


def own_names(*records: Agent) -> set[str]:
    """Those with which an agent may sign. It may have been renamed between one record of it and the next."""
    return {name for agent in records for name in names_of(agent)}


def _judged(note: Note, text: str, writer: Agent, own_names: set[str], directory: Directory) -> Note | Unsent:
    signature = note.sender.casefold()
    if signature in own_names:
        if writer.plain_name.upper() == ADMIN:
            return Unsent(text, f"only you write as {ADMIN}, so that agent needs another name", is_meant=True)
        return note
    # Under a name that someone has, it is a quotation. Under one that nobody has, the writer has its own name wrong.
    is_nobodys = not (directory.called(signature) or directory.is_person(signature) or signature in PLACEHOLDERS)
    has_reader = any(
        directory.called(name) or directory.is_person(name) or name.upper() == EVERYONE for name in note.recipients
    )
    return Unsent(text, f"it is signed {note.sender}, but {writer.name} wrote it", is_nobodys and has_reader)
