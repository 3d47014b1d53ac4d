"""Writes the made-up conversations of the weeks before the demo began, which give History something to show."""

import time
from collections import defaultdict
from importlib.resources import files
from itertools import count
from pathlib import Path
from random import Random
from typing import Literal

import msgspec

from panewatch.demo.checkout import MAIN, check_out
from panewatch.demo.past_conversation import PastConversation
from panewatch.demo.transcript import reset_hour

_DAYS = 28
_HOUR, _DAY = 3600, 86400
# When the last conversations began. The digest opens on the last day, so that has one of each ending, whatever the
# weekday. No conversation takes two hours, so all have ended when the demo begins.
_LAST_DAY_HOURS_AGO = (21, 17, 12, 8, 6, 2)
_TEST_COMMANDS = {
    "shop-api": "pytest -q",
    "storefront": "npm test",
    "data-pipeline": "cargo test",
    "infra": "terraform validate",
    "docs-site": "mkdocs build --strict",
    "mobile-app": "npx jest",
}


class _Conversation(msgspec.Struct, forbid_unknown_fields=True):
    """An entry of past_weeks.toml."""

    title: str
    repository: str
    branch: str
    model: str
    prompt: str
    files: list[str]  # those that it reads and changes
    steps: int  # how many reads, edits and test runs it takes
    plan: str = ""  # a plan that the person approves first
    question: str = ""  # a question that the person answers, with the first of `choices`
    choices: tuple[str, ...] = ()
    commit: str = ""  # the subject of its commit, which goes into a pull request unless it is on main
    ending: Literal["complete", "asked", "error", "limit", "interrupted"] = "complete"
    answer: str = ""  # its last answer, or the error's text


def write_past_weeks(claude_dir: Path, home: Path, now: float, seed: int) -> None:
    """The repositories' folders are made in `home`."""
    listed = msgspec.toml.decode(
        files(__package__).joinpath("past_weeks.toml").read_bytes(), type=dict[str, list[_Conversation]]
    )["conversations"]
    random = Random(seed)
    pull_requests = defaultdict[str, "count[int]"](lambda: count(random.randint(40, 900)))
    for told, began_at in zip(listed, _start_times(len(listed), now, random), strict=True):
        cwd = check_out(home, told.repository, told.branch)
        conversation = PastConversation(claude_dir, cwd, told.model, began_at, random)
        _work(conversation, told, random)
        if told.commit:
            conversation.commit(told.branch, told.commit)
            if told.branch != MAIN:
                conversation.open_pull_request(told.repository, next(pull_requests[told.repository]))
        _end(conversation, told)
        conversation.save()


def _start_times(number: int, now: float, random: Random) -> list[float]:
    """Oldest first. Before the last day, each weekday has at least one conversation and the weekends have none."""
    noon = time.mktime((*time.localtime(now)[:3], 12, 0, 0, 0, 0, -1))
    # From two days ago, so that none falls among those of the last day.
    days = [at for ago in range(2, _DAYS + 1) if time.localtime(at := noon - ago * _DAY).tm_wday < 5]
    days += random.choices(days, k=number - len(days) - len(_LAST_DAY_HOURS_AGO))
    earlier = sorted(day + random.uniform(-3, 5) * _HOUR for day in days)
    return [*earlier, *(now - hours * _HOUR for hours in _LAST_DAY_HOURS_AGO)]


def _work(conversation: PastConversation, told: _Conversation, random: Random) -> None:
    conversation.prompt(told.prompt, told.title)
    conversation.read(told.files[0])
    if told.plan:
        conversation.plan(f"# {told.title}\n\n{told.plan}", random.uniform(40, 1500))
    if told.question:
        conversation.ask(told.question, told.choices, random.uniform(20, 2400))
    for step in range(told.steps):
        if step % 3 == 0:
            conversation.edit(told.files[step // 3 % len(told.files)], random.randint(3, 45), random.randint(0, 14))
        elif random.random() < 0.6:
            conversation.read(random.choice(told.files))
        else:
            conversation.run(_TEST_COMMANDS[told.repository])


def _end(conversation: PastConversation, told: _Conversation) -> None:
    if told.ending == "error":
        conversation.fail("server_error", 529, told.answer)
    elif told.ending == "limit":
        conversation.fail("rate_limit", 429, told.answer.format(hour=reset_hour(conversation.now + 2 * _HOUR)))
    elif told.ending == "interrupted":
        conversation.interrupt()
    else:
        conversation.answer(told.answer)
