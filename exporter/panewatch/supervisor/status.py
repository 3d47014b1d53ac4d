"""Holds what the supervisor shows of itself. This is all that is loaded while it is off."""

import shlex
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from panewatch.config.settings import Settings
from panewatch.server.metrics.family import Family, Reading

MODES = ("off", "manual", "dry-run", "act")
ANSWER_OUTCOMES = ("answered", "unconfirmed", "duplicate", "gone", "changed", "held", "invalid")
# How that refusal begins. A command then looks for an agent by its pane, title or folder.
NO_SUCH_AGENT = "There is no agent"
QUEUE_STATUSES = ("queued", "needs_approval", "confirming")
OUTCOMES = ("delivered", "unconfirmed", "expired", "refused", "dry_run")
DECISIONS = ("allow", "deny", "ask", "nudge", "continue")
SUMMARIES = {
    "admin_message": "An agent has a message for you.",
    "approval": "A message waits for your approval.",
    "cycle": "They wait on each other.",
    "bottleneck": "Several agents wait on the first.",
    "unknown_recipient": "A message is for an agent that does not exist.",
    "ambiguous_recipient": "A message is for a name that several agents have.",
    "undelivered": "A message was not delivered, or could not be confirmed.",
    "storm": "Messages are being refused, because there are too many.",
    "error": "An error needs a person.",
    "bad_config": "The config file cannot be loaded, so the last good settings stand.",
    "restart_needed": "A change in the config file takes effect only after a restart.",
}


class Escalation(Struct, frozen=True):
    id: int
    key: str  # at most one is open for each
    reason: str
    agents: tuple[str, ...]
    text: str  # it may quote a message, so it is not public
    since: float

    @property
    def can_clear(self) -> bool:
        """The others last until the message is approved or denied, the error ends, or the config is in force."""
        return self.reason not in ("approval", "error", "bad_config", "restart_needed")


class Status(Struct, frozen=True, kw_only=True):
    mode: str
    suspended: str = ""  # the cause
    last_round: float = 0.0
    queue: Mapping[str, int] = {}
    recipients: tuple[str, ...] = ()  # of the messages that are on their way, casefolded
    queue_age: float = 0.0
    deliveries: Mapping[str, int] = {}
    decisions: Mapping[str, int] = {}
    answers: Mapping[str, int] = {}
    escalations: tuple[Escalation, ...] = ()


def scan_command(settings: Settings, *flags: str) -> str:
    """The command line that shows this exporter's escalations."""
    return shlex.join(["panewatch", "scan", "--url", settings.url, *flags])


def _while_on(name: str, about: str, read: Callable[[Status], Reading], *labels: str) -> Family[Status]:
    about += " Absent while the supervisor is off."
    return Family(f"panewatch_supervisor_{name}", about, lambda s: None if s.mode == "off" else read(s), labels)


def _each(known: Sequence[str], counts: Mapping[str, int]) -> Reading:
    return {(value,): counts.get(value, 0) for value in known}


METRICS: tuple[Family[Status], ...] = (
    Family(
        "panewatch_supervisor_mode",
        "1 for the supervisor's mode: off, manual, dry-run or act.",
        lambda status: _each(MODES, {status.mode: 1}),
        ("mode",),
    ),
    _while_on(
        "suspended",
        "1 while it does nothing, because it cannot write its audit trail or cannot trust the snapshot.",
        lambda status: int(bool(status.suspended)),
    ),
    _while_on("last_round_timestamp_seconds", "When its last round ended.", lambda status: status.last_round),
    _while_on(
        "queue_depth",
        "Messages that wait for a free pane (queued), a person (needs_approval) or the transcript (confirming).",
        lambda status: _each(QUEUE_STATUSES, status.queue),
        "status",
    ),
    _while_on("queue_age_seconds", "The age of the oldest waiting message, or 0.", lambda status: status.queue_age),
    _while_on(
        "deliveries_total",
        "Messages by how they ended: delivered, unconfirmed, expired, refused or dry_run.",
        lambda status: _each(OUTCOMES, status.deliveries),
        "outcome",
    ),
    _while_on(
        "decisions_total",
        "Dialogs allowed, denied or left to a person (ask), and prompts of its own (nudge, continue).",
        lambda status: _each(DECISIONS, status.decisions),
        "decision",
    ),
    _while_on(
        "answers_total",
        "People's answers by how they ended: answered, unconfirmed, or with nothing typed, duplicate, gone, changed,"
        " held or invalid.",
        lambda status: _each(ANSWER_OUTCOMES, status.answers),
        "outcome",
    ),
    _while_on(
        "escalations",
        "Open escalations, by reason. `panewatch scan` lists them.",
        lambda status: {(key,): sum(each.reason == key for each in status.escalations) for key in SUMMARIES},
        "reason",
    ),
)
