"""Runs one round of the supervisor. All of it runs on one thread, so no two keys are ever in flight."""

import logging
import sqlite3
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from panewatch.clients.registry import load_clients
from panewatch.config.supervision import ADMIN, Supervision
from panewatch.errors import UserError
from panewatch.model import CARRYING_MODES, TYPING_MODES, Agent, Said, Snapshot
from panewatch.server.alerts import terminal
from panewatch.server.runtime import Runtime
from panewatch.storage.formats import SUPERVISOR
from panewatch.storage.supervisor_store import SupervisorStore, unusable
from panewatch.supervisor import auto_prompts, escalations, registry
from panewatch.supervisor.dialogs import Dialogs
from panewatch.supervisor.directory import Directory, names_of
from panewatch.supervisor.escalations import Concern
from panewatch.supervisor.keys import Keys
from panewatch.supervisor.known_agents import KnownAgents
from panewatch.supervisor.launcher import Launcher
from panewatch.supervisor.message_format import confirms_identity, wording
from panewatch.supervisor.message_receiver import MessageReceiver
from panewatch.supervisor.message_sender import MessageSender
from panewatch.supervisor.messages import Message, Messages
from panewatch.supervisor.old_buffers import OldBuffers
from panewatch.supervisor.pane import untypable
from panewatch.supervisor.registry_writer import RegistryWriter
from panewatch.supervisor.status import ANSWER_OUTCOMES, SUMMARIES, Status, scan_command
from panewatch.supervisor.visit_order import in_order
from panewatch.supervisor.waits import blockages, blocked
from panewatch.system.tmux import TmuxHung

log = logging.getLogger(__name__)
QUICK_SECONDS, CALM_SECONDS = 0.25, 4.0
_PRUNE_SECONDS = 600.0


class Components:
    """The parts that need the database. It is set up anew after that has failed."""

    def __init__(
        self,
        runtime: Runtime,
        config: Supervision,
        deliveries: Counter[str],
        decisions: Counter[str],
        reserved: set[str],
    ) -> None:
        settings = runtime.settings
        self.clients = clients = load_clients(settings.rules_dir)
        self.store = SupervisorStore(settings.state_dir, settings.supervisor)
        self.keys = keys = Keys(self.store, clients, reserved)
        self.messages = Messages(self.store, deliveries)
        self.known_agents = KnownAgents(self.store)
        self.message_receiver = MessageReceiver(self.messages, config)
        self.message_sender = MessageSender(self.messages, keys, clients, config)
        self.dialogs = Dialogs(self.store, keys, config, decisions, lambda: runtime.hub.snapshot, runtime.config_file)
        self.launcher = Launcher(self.store, keys, clients, settings, config)
        self.registry_writer = RegistryWriter(self.store)


class Supervisor:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self.config = runtime, runtime.settings.supervision
        self.status = Status(mode=runtime.settings.supervisor, last_round=time.time())
        self.alerts: deque[Mapping[str, Any]] = deque(maxlen=10_000)  # any thread may append
        self.identified_at: dict[tuple[str, str], float] = {}  # by casefolded name and session id
        self.reserved: set[str] = set()  # the ids of the agents into which a person's answer is being typed
        self.answers: Counter[str] = Counter(dict.fromkeys(ANSWER_OUTCOMES, 0))  # counted on the event loop
        self.config_concerns: tuple[Concern, ...] = ()  # what is wrong with the config file
        self._taken: set[str] = set()  # of the outbox, what the monitor has yet to remove
        self._deliveries: Counter[str] = Counter()
        self._decisions: Counter[str] = Counter()
        self._components: Components | None = None
        self._old_buffers = OldBuffers()
        self._next_prune, self._last_rung = 0.0, -1

    @property
    def components(self) -> Components:
        if self._components is None:
            self._components = Components(self._runtime, self.config, self._deliveries, self._decisions, self.reserved)
            self._next_prune = 0.0
        return self._components

    @property
    def database(self) -> Path:
        return Path(self._runtime.settings.state_dir) / SUPERVISOR.file_name

    def configure(self, config: Supervision) -> None:
        """Puts other settings in force. The parts are kept, since they know which keys have been sent."""
        self.config = config
        if parts := self._components:
            parts.message_receiver.config = parts.message_sender.config = config
            parts.dialogs.config = parts.launcher.config = config

    def set_mode(self, mode: str) -> None:
        """Goes on in a weaker mode, as if it had been started in that."""
        self.status = structs.replace(self.status, mode=mode)
        self._runtime.hub.supervisor_mode = mode
        if self._components:
            self._components.store.mode = mode

    @property
    def _is_automatic(self) -> bool:
        """In `manual` it does nothing that a person has not asked for."""
        return self.status.mode != "manual"

    def trusted_snapshot(self) -> Snapshot:
        snapshot = self._runtime.hub.snapshot
        if snapshot.is_stale(time.time(), self._runtime.settings.poll_interval):
            raise UserError("The exporter has no fresh view of the panes. Check that tmux answers.")
        return snapshot

    def directory(self, snapshot: Snapshot) -> Directory:
        return Directory(snapshot, self.config, self.components.known_agents.called)

    def close(self) -> None:
        if self._components:
            self._components.store.close()
        self._components = None

    def round(self) -> float:
        """Returns how long it may be until the next, if nothing happens."""
        if self.status.mode == "off":
            self.alerts.clear()
            return CALM_SECONDS
        if not self._runtime.hub.snapshot.taken_at:
            return QUICK_SECONDS
        try:
            pause, cause = self._round(), ""
        except UserError as error:
            pause, cause = 1.0, str(error)
        except TmuxHung as hung:
            pause, cause = 1.0, f"The tmux server at {hung} does not answer."
        except sqlite3.Error as error:
            pause, cause = CALM_SECONDS, str(unusable(self.database, error))
            self.close()
        except Exception:
            pause, cause = CALM_SECONDS, "A round failed. The exporter's log has the cause."
            if cause != self.status.suspended:
                log.exception("A round of the supervisor failed")
        if cause != self.status.suspended:
            log.warning("The supervisor is %s", f"suspended. {cause}" if cause else "at work again.")
        counts = {"deliveries": dict(self._deliveries), "decisions": dict(self._decisions)}
        self.status = structs.replace(self.status, suspended=cause, **counts)
        return pause

    def _round(self) -> float:
        components, snapshot, now = self.components, self.trusted_snapshot(), time.time()
        if self.status.mode in TYPING_MODES:
            self._old_buffers.remove(snapshot.servers)
        if time.monotonic() >= self._next_prune:
            # It also proves that the database can be written.
            components.store.prune(now)
            registry.prune(components.store, now)
            self._next_prune = time.monotonic() + _PRUNE_SECONDS
        components.known_agents.record(snapshot, now)
        directory = self.directory(snapshot)
        self._take_outbox(directory, now)
        components.registry_writer.record(snapshot, now)
        awaited = components.messages.where("awaited")
        has_dialogs = False
        if self._is_automatic:
            agents = in_order(snapshot, now)
            waiting = {sender.id for message in awaited if (sender := directory.sender_of(message))}
            self._queue_auto_prompts(agents, waiting, now)
            has_dialogs = components.dialogs.attend(agents, snapshot.taken_at)
        if (latest := self.trusted_snapshot()).agents is not snapshot.agents:
            directory = self.directory(latest)
        components.message_sender.deliver(directory, self._is_still_wanted)

        queue = components.messages.open()
        concerns = [*blockages(blocked(awaited, directory, self.config, now), self.config)]
        concerns += self._concerns(queue, directory) if self._is_automatic else ()
        concerns += self.config_concerns
        on_its_way = [each for each in queue if each.status != "needs_approval"]
        depth = Counter("confirming" if each.status in ("typed", "entered") else each.status for each in queue)
        self.status = structs.replace(
            self.status,
            last_round=time.time(),
            queue=depth,
            recipients=tuple({agent.name.casefold() for agent in map(directory.recipient_of, on_its_way) if agent}),
            queue_age=max((max(0.0, now - each.created_at) for each in queue), default=0.0),
            escalations=escalations.settle(components.store, concerns, now),
        )
        self._ring(snapshot)
        if any(each.status == "typed" for each in queue):
            return QUICK_SECONDS
        return 2 * QUICK_SECONDS if has_dialogs or depth["queued"] else CALM_SECONDS

    def _take_outbox(self, directory: Directory, now: float) -> None:
        """Each entry leaves the outbox only once what follows from it is on the disk."""
        outbox = directory.snapshot.outbox
        self._taken &= {said.id for said in outbox}
        for said in sorted((each for each in outbox if each.id not in self._taken), key=lambda each: each.at):
            try:
                self._hear(said, directory, now)
            except sqlite3.Error:
                raise
            except Exception:  # One answer must not hold up all that come after it.
                log.exception("What %s said could not be taken", said.agent.name)
                name, why = said.agent.name, "panewatch failed on it; the exporter's log has the cause"
                concern = Concern("undelivered", said.id, [name], f"An answer of {name} was skipped, as {why}.")
                escalations.escalate(self.components.store, concern)
            self._taken.add(said.id)
            self._runtime.hub.taken.append(said.id)

    def _hear(self, said: Said, directory: Directory, now: float) -> None:
        if said.role == "answer":
            if said.mode in CARRYING_MODES:
                self.components.message_receiver.from_agent(said, directory, now)
            if any(confirms_identity(said.text, name) for name in names_of(said.agent)):
                self.identified_at |= {(name, said.agent.session_id): said.at for name in names_of(said.agent)}
        elif not self.components.message_sender.confirm(said):
            # A person has given it something else to go on.
            self.components.messages.stop_waiting(said.agent, said.at)

    def _queue_auto_prompts(self, agents: list[Agent], waiting_on_others: set[str], now: float) -> None:
        fired = defaultdict(set)
        while self.alerts:
            labels = self.alerts.popleft().get("labels") or {}
            fired[str(labels.get("agent", "")).casefold()].add(str(labels.get("alertname")))
        for kind, auto_prompt in auto_prompts.configured(self.config).items():
            earlier = defaultdict(list)
            for message in self.components.messages.where(
                "created_at > ? AND kind = ?", now - auto_prompts.CAP_SECONDS, kind
            ):
                earlier[message.recipient_id or message.recipient].append(message)
            for agent in agents:
                name = agent.name.casefold()
                since = auto_prompts.wanted_since(kind, agent, now)
                if since is None or untypable(agent) or (agent.watched and self.config.leave_watched):
                    continue
                sent = [*earlier[name], *earlier[agent.id]]
                if (kind == "nudge" and agent.id in waiting_on_others) or any(each.is_open for each in sent):
                    continue
                if auto_prompts.is_due(auto_prompt, agent, since, [each.created_at for each in sent], fired[name], now):
                    why = f"{len(sent) + 1} of at most {auto_prompt.limit} in 24 hours"
                    with self.components.store.transaction():
                        self.components.store.record(agent.name, "chore", kind, auto_prompt.prompt, why)
                        text = wording(self.config.name, agent.name, auto_prompt.prompt)
                        self.components.messages.add(
                            kind, self.config.name, name, text, recipient_id=agent.id, priority=-2
                        )
                    self._decisions[kind] += 1

    def _is_still_wanted(self, auto_prompt: Message, agent: Agent) -> bool:
        wanted = auto_prompts.wanted_since(auto_prompt.kind, agent, time.time()) is not None
        return (
            wanted
            and auto_prompt.kind in auto_prompts.configured(self.config)
            and agent.last_activity <= auto_prompt.created_at
        )

    def _concerns(self, queue: list[Message], directory: Directory) -> Iterator[Concern]:
        for message in queue:
            if message.status == "needs_approval":
                names = [each.name for each in (directory.sender_of(message), directory.recipient_of(message)) if each]
                text = f"Send it with `panewatch approve --message {message.id}`, or deny it: {message.text}"
                yield Concern("approval", str(message.id), names, text)
        for agent in directory.snapshot.agents.values():
            # Waiting out a usage limit needs nobody, and one limit stops a whole fleet.
            passes = agent.limit_reset is not None and agent.limit_reset > time.time()
            if agent.need and agent.need.kind in ("error", "limit") and not passes:
                yield Concern("error", agent.name, [agent.name], f"{agent.name} has an error ({agent.reason}).")

    def _ring(self, snapshot: Snapshot) -> None:
        """Once for all that are new. Like the page, the message line shows no text of a message."""
        news = [each for each in self.status.escalations if each.id > self._last_rung]
        if not news:
            return
        self._last_rung = news[-1].id
        names, others = ", ".join(news[0].agents[:5]), f" (and {len(news) - 1} more)" * (len(news) > 1)
        text = f"@{self.config.name.upper()} → @{ADMIN}: {names}{': ' * bool(names)}{SUMMARIES[news[0].reason]}{others}"
        log.info("%s", text)
        for socket, state in snapshot.servers.items():
            if state == "up" and self.status.mode in TYPING_MODES:
                terminal.show(socket, f"{text} See: {scan_command(self._runtime.settings, '--clear')}", bell=True)
