"""Which list measures an agent's progress."""

import os.path
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from panewatch.config.settings import Estimate
from panewatch.model import Progress
from panewatch.system.files import names_in
from panewatch.text.checkboxes import TaskCount

_USUAL_NAMES = ("tasks.md", "todo.md", "system_improvements.md", "readme.md")
# These often hold checkboxes that are nobody's tasks, so an edit to their prose does not make them the agent's.
_GENERAL = re.compile(r"readme|contributing|changelog|roadmap|template|^(?:claude|agents|gemini)\.", re.IGNORECASE)


class Candidate(NamedTuple):
    path: str
    own: bool
    is_set: bool = False  # a person named it


def candidates(name: str, cwd: str, configured: str, edited: Mapping[str, bool]) -> Iterator[Candidate]:
    """In order. `edited` says of each document that the agent edited, the latest last, whether it touched a box."""
    if configured and (cwd or os.path.isabs(os.path.expanduser(configured))):
        yield Candidate(os.path.join(cwd, os.path.expanduser(configured)), own=True, is_set=True)
    present = names_in(cwd, "*.[mM][dD]") if cwd else ()
    for file in present:
        if _words(file[:-3]) == _words(name):
            yield Candidate(os.path.join(cwd, file), own=True)
    for path, touched_a_box in reversed([*edited.items()]):
        if touched_a_box or not _GENERAL.search(os.path.basename(path)):
            yield Candidate(os.path.join(cwd, path), own=True)
    for usual in _USUAL_NAMES:
        for file in present:
            if file.lower() == usual:
                yield Candidate(os.path.join(cwd, file), own=False)


def first_spec(
    choices: Iterator[Candidate], count: Callable[[Candidate], TaskCount | None], has_todo: bool
) -> Progress | None:
    for choice in choices:
        if has_todo and not choice.is_set and os.path.basename(choice.path).lower() == "readme.md":
            continue
        if (tasks := count(choice)) and tasks.total:
            left = tasks.total - tasks.done
            return Progress("spec", tasks.done / tasks.total, tasks.done, left, choice.path, choice.own)
    return None


def from_todo(done: Sequence[bool]) -> Progress | None:
    return Progress("todo", sum(done) / len(done), sum(done), len(done) - sum(done), own=True) if done else None


def estimated(name: str, actions: int, estimate: Estimate) -> Progress:
    sizes = (size for part, size in estimate.by_name.items() if part.casefold() in name.casefold())
    return Progress("estimate", min(actions / next(sizes, estimate.actions), 1.0))


def _words(name: str) -> str:
    return re.sub(r"[-_ ]+", "-", name.casefold())
