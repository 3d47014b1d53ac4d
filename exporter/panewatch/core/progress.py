"""Decides which list measures an agent's progress."""

import os.path
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from panewatch.config.settings import Estimate
from panewatch.core.conversation import Conversation
from panewatch.core.facts import Screen
from panewatch.model import MOST_TASKS, Progress, Task
from panewatch.text.checkboxes import TaskCount

_USUAL_NAMES = ("tasks.md", "todo.md", "system_improvements.md", "readme.md")
# These often hold checkboxes that are nobody's tasks, so an edit to their prose does not make them the agent's.
_GENERAL = re.compile(r"readme|contributing|changelog|roadmap|template|^(?:claude|agents|gemini)\.", re.IGNORECASE)


class Candidate(NamedTuple):
    path: str
    own: bool
    is_set: bool = False  # a person named it


def candidates(
    names: Sequence[str], cwd: str, present: Sequence[str], configured: str, edited: Mapping[str, bool], has_todo: bool
) -> Iterator[Candidate]:
    """The files that may be the spec of an agent with these `names`, best first.

    `present` are the Markdown files in `cwd`. `edited` says of each document that the agent edited, the latest last,
    whether it touched a box.
    """
    if configured and (cwd or os.path.isabs(configured)):
        yield Candidate(os.path.join(cwd, configured), own=True, is_set=True)
    own_names = [_words(name) for name in names]
    named = [file for file in present if _words(file[:-3]) in own_names]
    touched = [path for path, box in reversed([*edited.items()]) if box or not _GENERAL.search(os.path.basename(path))]
    usual = [file for name in _USUAL_NAMES for file in present if file.lower() == name]
    for files, own in ((named, True), (touched, True), (usual, False)):
        for file in files:
            if not (has_todo and os.path.basename(file).lower() == "readme.md"):
                yield Candidate(os.path.join(cwd, file), own)


def from_spec(choice: Candidate, tasks: TaskCount) -> Progress:
    return Progress("spec", tasks.done / tasks.total, tasks.done, tasks.total - tasks.done, choice.path, choice.own)


def todo_list(files: Sequence[Task], conversation: Conversation | None, screen: Screen | None) -> Sequence[bool]:
    """Whether each task in the client's own list is done. Its files know best, but it deletes them once all are."""
    if files:
        return [task.done for task in files]
    if conversation:
        return [*conversation.tasks.values()]
    done, total = (screen and screen.tasks) or (0, 0)
    return [index < done for index in range(total)]


def todo_tasks(files: Sequence[Task], conversation: Conversation | None, done: Sequence[bool]) -> tuple[Task, ...]:
    """Gives that list with its words, as far as they are known. A screen tells only how many tasks there are."""
    if files or not conversation:
        return tuple(files[:MOST_TASKS])
    texts = conversation.task_texts
    return tuple(Task(texts[task], each) for task, each in zip(conversation.tasks, done, strict=True) if task in texts)


def finished_spec(spec: Progress | None, conversation: Conversation | None) -> bool:
    """Whether the latest turn ticked the spec's last open box."""
    if not (spec and spec.file and not spec.open and conversation):
        return False
    document = conversation.documents.get(os.path.normpath(spec.file))
    return document is not None and document.ticked_in_turn == conversation.turn_number


def from_todo(done: Sequence[bool]) -> Progress | None:
    return Progress("todo", sum(done) / len(done), sum(done), len(done) - sum(done), own=True) if done else None


def estimated(name: str, actions: int, estimate: Estimate) -> Progress:
    sizes = (size for part, size in estimate.by_name.items() if part.casefold() in name.casefold())
    return Progress("estimate", min(actions / next(sizes, estimate.actions), 1.0))


def _words(name: str) -> str:
    return re.sub(r"[-_ ]+", "-", name.casefold())
