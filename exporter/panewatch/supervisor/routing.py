"""Decides whether a message may join the queue, and whether its recipient's pane is free for it."""

import fnmatch
from collections.abc import Sequence
from typing import NamedTuple

from panewatch.clients.keyboard import Box, Dialog
from panewatch.config.patterns import name_patterns, names
from panewatch.config.supervision import EVERYONE, Supervision
from panewatch.model import BUSY_STATES, Agent, State
from panewatch.supervisor.directory import names_of
from panewatch.supervisor.messages import Message
from panewatch.supervisor.pane import InputView, untypable

MAX_OPEN = 2000
# Within this long of a paste, a stand-in for a long paste in a box that was empty is ours.
_JUST_PASTED_SECONDS = 5.0


class Admission(NamedTuple):
    status: str
    why: str = ""
    escalation: str | None = None


class Traffic(NamedTuple):
    """Within the rate window, refusals apart."""

    on_route: int = 0
    broadcasts: int = 0  # counted only for a broadcast
    open: int = 0


class Recipient(NamedTuple):
    name: str  # as it was written
    agent: Agent | None = None
    rivals: Sequence[str] = ()  # what the name might mean, where that cannot be told
    is_person: bool = False
    is_broadcast: bool = False

    @property
    def key(self) -> str:
        """The same for each of an agent's names."""
        return (self.agent.id or self.agent.name.casefold()) if self.agent else self.name.casefold()


def admit(sender: Agent | None, to: Recipient, body: str, traffic: Traffic, config: Supervision) -> Admission:
    """With no sender it is the person's, and passes the routes and the rate limits."""
    if sender and (traffic.on_route >= config.rate_limit or traffic.broadcasts >= config.broadcast_limit):
        limit = "rate_limit" if traffic.on_route >= config.rate_limit else "broadcast_limit"
        return Admission("refused", f"it is over `{limit}`", "storm")
    if to.is_person:
        return Admission("delivered", "escalated", "admin_message")
    if to.rivals:
        choice = " or ".join(to.rivals) if len(to.rivals) > 1 else f"{to.rivals[0]}, outside its writer's team"
        return Admission("refused", f"{to.name} could mean {choice}", "ambiguous_recipient")
    if (agent := to.agent) is None:
        why = "no other agent of its team runs" if to.name == EVERYONE else f"there is no agent {to.name}"
        return Admission("refused", why, "unknown_recipient")
    if len(body) > config.max_length:
        return Admission(
            "refused", f"it has {len(body)} characters, and `max_length` is {config.max_length}", "undelivered"
        )
    if cause := untypable(agent):
        return Admission("refused", cause, "undelivered")
    if traffic.open >= MAX_OPEN:
        return Admission("refused", f"{MAX_OPEN} messages are waiting already", "storm")
    routes = (each for each in config.routes if sender and _is_named(each.sender, sender) and _is_named(each.to, agent))
    if (route := next(routes, None)) is None or route.action == "deliver":
        return Admission("queued")
    why = f"the route from {route.sender} to {route.to}"
    return Admission("needs_approval" if route.action == "approve" else "refused", why)


def _is_named(pattern: str, agent: Agent) -> bool:
    """`deploy` is every team's, and `shop.deploy` is one's. `shop*` is about names, and does not take in a session."""
    forms = names_of(agent)
    return names(pattern, *agent.names, agent.plain_name) or any(
        fnmatch.filter(forms, each) if "." in each else each in forms for each in name_patterns(pattern)
    )


def hold_by_state(message: Message, agent: Agent, config: Supervision, now: float) -> str | None:
    """What the snapshot says against typing now. It saves a look, and never stands in for one."""
    if agent.state is State.EXITED:
        return "it has exited"
    if agent.state is State.WAITING:
        return "a dialog is open"
    if agent.state is State.UNKNOWN:
        return "its state is unknown"
    if agent.watched and config.leave_watched and message.kind not in ("person", "identity"):
        return "a person is watching it"
    if agent.state is State.ERROR and (agent.limit_reset or 0) > now:
        return "its usage limit has not reset"
    if agent.reason in ("auth", "billing", "context") and message.kind != "person":
        return "its error needs a person first"
    return None


def hold_paste(view: InputView, agent: Agent, earlier: Sequence[Message]) -> str | None:
    """`earlier` are the messages that it has been sent, and that its transcript does not show yet."""
    if isinstance(view.focus, Dialog) or view.screen.state is State.WAITING:
        return "a dialog is open"
    if not (isinstance(view.focus, Box) and view.screen.is_client):
        return "its input box is not showing"
    if view.focus.text:
        return "there is a draft in its input box"
    may_be_busy = bool(earlier) or is_busy(agent) or _looks_busy(view)
    return "it is busy" if may_be_busy and not view.keyboard.is_safe_while_busy(agent.version) else None


def hold_enter(view: InputView, agent: Agent, message: Message, text: str) -> str | None:
    box = view.focus
    if not isinstance(box, Box) or (view.screen.state is State.WAITING and not box.dialog_waits):
        return "its input box is not showing"
    just_pasted = view.at - message.status_at < _JUST_PASTED_SECONDS
    if not (view.keyboard.holds(box, text) or (just_pasted and view.keyboard.holds_folded(box, text))):
        return "its input box does not hold just the message"
    return "it is busy" if _looks_busy(view) and not view.keyboard.is_safe_while_busy(agent.version) else None


def is_busy(agent: Agent) -> bool:
    """In the middle of a turn, however badly that is going."""
    return agent.state in BUSY_STATES or agent.reason in ("retrying", "stalled", "looping")


def _looks_busy(view: InputView) -> bool:
    return view.screen.state in BUSY_STATES or view.screen.reason == "retrying"
