"""Finds what keeps happening: the common routes, the recurring blockages, and dialogs that a rule could answer."""

import json
from collections import Counter

from msgspec import Struct

from panewatch.config.shell import simple_words
from panewatch.storage.supervisor_store import opened
from panewatch.supervisor.policy.rules import NO_RULE

_SHOWN, _OFTEN = 10, 3


class Tally(Struct, frozen=True):
    what: str
    count: int


class Patterns(Struct, frozen=True):
    routes: list[Tally]
    blockages: list[Tally]
    rules: list[Tally]  # each a line of TOML for an allow rule


def read_patterns(state_dir: str) -> Patterns:
    with opened(state_dir) as store:
        routes = store.rows("SELECT sender, recipient FROM messages WHERE kind IN ('direct', 'person')")
        blockages = store.rows("SELECT key FROM escalations WHERE reason IN ('cycle', 'bottleneck', 'storm')")
        dialogs = store.rows("SELECT action, subject, why FROM audit WHERE kind = 'dialog'")
    # What has been denied is no candidate, and what a rule has allowed has one already.
    settled = {subject for action, subject, why in dialogs if action == "deny" or why.startswith("allow ")}
    unmatched = ((subject, why) for _, subject, why in dialogs if why.startswith(NO_RULE) and subject not in settled)
    # Of a compound line, it is the part that has no rule.
    asked = [f"command {part}" if (part := why.partition(": ")[2]) else subject for subject, why in unmatched]
    return Patterns(
        _commonest([f"{sender} → {recipient}" for sender, recipient in routes], 1),
        _commonest([key.replace(" ", ": ", 1) for (key,) in blockages], 2),
        _commonest([rule for subject in asked if (rule := _rule_for(subject))], _OFTEN),
    )


def _rule_for(subject: str) -> str | None:
    """The narrowest rule that answers it. None is suggested for what is no simple command."""
    action, _, target = subject.partition(" ")
    key = {"command": "command", "write": "write", "edit": "write", "read": "read"}.get(action)
    usable = simple_words(target) if key == "command" else target.isprintable() and not set(target) & set("*?[")
    return f"{key} = {json.dumps(target, ensure_ascii=False)}" if key and usable else None


def _commonest(things: list[str], at_least: int) -> list[Tally]:
    return [Tally(what, count) for what, count in Counter(things).most_common(_SHOWN) if count >= at_least]
