"""Works out who waits on whom, from the messages that have had no answer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from panewatch.config.supervision import Supervision
from panewatch.model import Agent, State
from panewatch.supervisor.directory import Directory
from panewatch.supervisor.escalations import Concern
from panewatch.supervisor.messages import Message
from panewatch.supervisor.routing import is_busy

Waits = Mapping[str, set[str]]


def has_arrived(message: Message) -> bool:
    """Until it has, a message back from its recipient crosses it, and does not answer it."""
    return message.status in ("entered", "delivered", "unconfirmed", "dry_run")


def blocked(awaited: Iterable[Message], directory: Directory, config: Supervision, now: float) -> Waits:
    """For each agent that has stood still since it wrote, the live agents that have not answered it."""
    waits = defaultdict(set)
    for message in awaited:
        sender, recipient = directory.sender_of(message), directory.recipient_of(message)
        if sender and recipient and _stands(sender):
            stood_since = max(message.created_at, sender.last_activity or sender.since)
            if now - stood_since >= config.blocked_after:
                waits[sender.name].add(recipient.name)
    return waits


def blockages(waits: Waits, config: Supervision) -> Iterator[Concern]:
    for members in _cycles(waits):
        links = "; ".join(f"{name} on {', '.join(sorted(waits[name] & set(members)))}" for name in members)
        yield Concern("cycle", " ".join(members), members, f"They wait on each other: {links}.")
    waiters = defaultdict(list)
    for name in sorted(waits):
        for other in waits[name]:
            waiters[other].append(name)
    for name, others in sorted(waiters.items()):
        if len(others) >= config.bottleneck:
            yield Concern("bottleneck", name, [name, *others], f"{', '.join(others)} all wait on {name}.")


def _stands(agent: Agent) -> bool:
    return (
        agent.state in (State.IDLE, State.STUCK)
        and not is_busy(agent)
        and not (agent.background_tasks or agent.wakes_at)
    )


def _cycles(waits: Waits) -> Iterator[list[str]]:
    """Each largest group in which every agent waits, directly or not, on every other."""
    backward = defaultdict(set)
    for name, others in waits.items():
        for other in others:
            backward[other].add(name)
    placed: set[str] = set()
    for name in sorted(waits.keys() & backward.keys()):
        if name not in placed and (members := _reached(name, waits) & _reached(name, backward)):
            placed |= members
            yield sorted(members)


def _reached(start: str, links: Waits) -> set[str]:
    found, frontier = set(), [start]
    while frontier:
        for name in links.get(frontier.pop(), ()):
            if name not in found:
                found.add(name)
                frontier.append(name)
    return found
