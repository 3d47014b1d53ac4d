"""Delivers the queue: paste, see the text, press Enter in a later round, and find the tag in the transcript."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from panewatch.clients.registry import Clients
from panewatch.config.supervision import NAME, Supervision
from panewatch.core.entries import Prompt
from panewatch.model import TYPING_MODES, Agent, Said, State
from panewatch.supervisor import escalations
from panewatch.supervisor.directory import Directory
from panewatch.supervisor.escalations import Concern
from panewatch.supervisor.keys import Keys, TmuxRefused
from panewatch.supervisor.message_format import tagged
from panewatch.supervisor.messages import Message, Messages
from panewatch.supervisor.pane import Held, InputView, untypable
from panewatch.supervisor.routing import hold_by_state, hold_enter, hold_paste, is_busy
from panewatch.text.message_tags import tags_in

# An Enter that a client reads together with a paste becomes part of the paste.
_ENTER_APART_SECONDS = 0.3
_RECHECK_SECONDS = 1.0
# A round starts no more deliveries than this, so that each Enter follows its paste closely.
_PASTES_PER_ROUND = 10
_NAMES = re.compile(rf"@({NAME}) → @{NAME}(?=: | \[|↑|↓)")


class MessageSender:
    def __init__(self, messages: Messages, keys: Keys, clients: Clients, config: Supervision) -> None:
        self._messages, self._keys, self._clients, self.config = messages, keys, clients, config
        self._store = messages.store
        self.holds: dict[int, str] = {}  # why each open message waits
        self._next_check: dict[str, float] = {}
        self._excused_at: dict[int, float] = {}  # when a sent message last had good cause not to show
        self._began_at = time.time()

    def confirm(self, said: Said) -> bool:
        """Whether the prompt is a message of ours."""
        tags = tags_in(said.text)
        for tag in tags[:100]:
            for message in self._messages.where("status IN ('typed', 'entered', 'unconfirmed') AND tag = ?", tag):
                is_its = (message.recipient_id or message.recipient) in (said.agent.id, said.agent.name.casefold())
                if is_its or message.pid == said.agent.pid:
                    with self._store.transaction():
                        self._messages.move(message, "delivered", "seen in its transcript")
                        escalations.close(self._store, self._undelivered(message, None, "").key)
        return bool(tags)

    def deliver(self, directory: Directory, is_still_wanted: Callable[[Message, Agent], bool]) -> None:
        by_recipient: dict[str, list[Message]] = defaultdict(list)
        agents: dict[str, Agent | None] = {}
        for message in self._messages.open():
            if agent := directory.recipient_of(message):
                message = self._readdressed(message, agent, directory)
            if not self._ends(message, agent, is_still_wanted):
                key = agent.id if agent else message.address or message.recipient
                agents[key] = agent
                by_recipient[key].append(message)
        waiting = {message.id for queue in by_recipient.values() for message in queue}
        self.holds = {number: why for number, why in self.holds.items() if number in waiting}
        self._excused_at = {number: at for number, at in self._excused_at.items() if number in waiting}
        self._next_check = {key: at for key, at in self._next_check.items() if at > time.monotonic()}

        pastes = 0
        for key, queue in by_recipient.items():
            agent = agents[key]
            head = next((each for status in ("typed", "queued") for each in queue if each.status == status), None)
            if head is None or (head.status == "queued" and (key in self._next_check or pastes >= _PASTES_PER_ROUND)):
                continue
            try:
                if agent is None:
                    raise Held("it is not running")
                if head.status == "typed":
                    self._enter(head, agent)
                else:
                    self._next_check[key] = time.monotonic() + _RECHECK_SECONDS
                    self._paste(head, agent, [each for each in queue if each.status == "entered"])
                    pastes += 1
            except (Held, TmuxRefused) as held:
                if self.holds.get(head.id) != str(held):
                    self._store.record(head.recipient, "message", "held", f"#{head.id}", str(held))
                    self.holds[head.id] = str(held)

    def _readdressed(self, message: Message, agent: Agent, directory: Directory) -> Message:
        """Until it is typed, its names are kept such that a reply to it reaches its sender."""
        if agent.state is State.EXITED:
            return message
        text = message.text
        if message.is_unsent and (names := _NAMES.match(text)):
            sender = directory.sender_of(message)
            signature = directory.name_for(sender, agent) if sender else names[1]
            text = f"@{signature} → @{directory.name_for(agent, agent)}".upper() + text[names.end() :]
        return self._messages.readdress(message, agent, directory.address_of(agent), text)

    def _paste(self, message: Message, agent: Agent, earlier: Sequence[Message]) -> None:
        def check(view: InputView) -> None:
            _unless(hold_paste(view, agent, earlier))

        _unless(hold_by_state(message, agent, self.config, time.time()))
        check(view := self._keys.view_input(agent))
        self.holds.pop(message.id, None)
        if self._store.mode not in TYPING_MODES:
            self._messages.move(message, "dry_run", "it would be typed now")
            return
        message = self._messages.move(message, "typed", pid=agent.pid)
        try:
            self._keys.paste(agent, _as_typed(message, view), check, f"message #{message.id}")
        except Held:
            # Any other failure leaves it `typed`, because the text may have gone.
            self._messages.move(message, "queued", "nothing was typed")
            raise

    def _enter(self, typed: Message, agent: Agent) -> None:
        def check(view: InputView) -> None:
            _unless(hold_enter(view, agent, typed, _as_typed(typed, view)))

        if time.time() - typed.status_at < _ENTER_APART_SECONDS:
            return
        if agent.pid != typed.pid:
            raise Held("the client that it was typed into has gone")
        check(self._keys.view_input(agent))
        self.holds.pop(typed.id, None)
        # It stays `typed` on disk until Enter has gone. A second Enter needs the text to be in the box still.
        self._keys.press(agent, "Enter", check, f"message #{typed.id}")
        self._messages.move(typed, "entered")

    def _ends(self, message: Message, agent: Agent | None, is_still_wanted: Callable[[Message, Agent], bool]) -> bool:
        now, why = time.time(), self.holds.get(message.id)
        too_old = now - message.created_at > self.config.expire_after
        if message.status in ("typed", "entered"):
            # A busy client keeps a prompt back until its next step, and a dialog may hide the box.
            if agent and agent.pid == message.pid and (is_busy(agent) or agent.state is State.WAITING):
                self._excused_at[message.id] = now
            # While no supervisor ran, nobody could press its Enter.
            waited = now - max(message.status_at, self._excused_at.get(message.id, self._began_at))
            if waited <= self.config.confirm_within and now - message.status_at <= self.config.expire_after:
                return False
            if agent and self._is_in_transcript(message, agent):
                self._messages.move(message, "delivered", "found in its transcript")
                return True
            why = f"Enter was not pressed, as {why}" if why else "its transcript does not show it"
            self._fail(message, agent, "unconfirmed", f"{why}. It will not be sent again, so look at the input box")
        elif message.is_auto_prompt and (too_old or not (agent and is_still_wanted(message, agent))):
            self._messages.move(message, "expired", "it is no longer called for")
        elif too_old:
            why = "nobody approved it" if message.status == "needs_approval" else why or "its turn never came"
            self._fail(message, agent, "expired", why)
        elif agent and (why := untypable(agent)):
            self._fail(message, agent, "refused", why)
        else:
            return False
        return True

    def _fail(self, message: Message, agent: Agent | None, status: str, why: str) -> None:
        with self._store.transaction():
            self._messages.move(message, status, why)
            escalations.escalate(self._store, self._undelivered(message, agent, f"{status}: {why}"))

    def _undelivered(self, message: Message, agent: Agent | None, why: str) -> Concern:
        text = f"Message {message.id} is {why}. {message.text}"
        return Concern("undelivered", f"#{message.id}", [agent.name] if agent else [], text)

    def _is_in_transcript(self, message: Message, agent: Agent) -> bool:
        """For a prompt that arrived while the exporter was down, of which no event tells."""
        source = self._clients[agent.kind].log
        entries = source.latest_mentions(agent.transcript, message.tag) if source and agent.transcript else ()
        return any(isinstance(entry, Prompt) and message.tag in tags_in(entry.text) for entry in entries)


def _as_typed(message: Message, view: InputView) -> str:
    return tagged(view.keyboard.literal(message.text), message.tag)


def _unless(why: str | None) -> None:
    if why:
        raise Held(why)
