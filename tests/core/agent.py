"""Takes one agent through the core's step, from screens and records, with no tmux, files or clock."""

import json

from msgspec.structs import replace

from panewatch.clients.registry import load_clients
from panewatch.core.conversation import Conversation
from panewatch.core.facts import ClientProcess, Session
from panewatch.core.observation import Moment, Observation, Project
from panewatch.core.state import first_state
from panewatch.core.step import StepSettings, step
from panewatch.model import Place
from panewatch.storage.codec import decode_agent, encode_agent

CLAUDE = load_clients()["claude"]
START = 1_800_000_000.0
PLACE = Place("/tmux", "work", "main", "%1")
PROCESS = ClientProcess(kind="claude", where="local", pid=7, process_start="1", started_at=START - 9000, folder="/c")


class SteppedAgent:
    """What it is told stays true until it is told otherwise. `now` moves only by `wait` and `restart`."""

    def __init__(self, place=PLACE, process=PROCESS):
        self.now, self._clock, self._memo = START, 0.0, {}
        self.seen = Observation(process=process, place=place, project=Project(), screen_size="80x24")
        self.state = replace(first_state("server", place, process, Moment(self.now, 0.0)), name="api")
        self.events = []

    def status(self, status, waiting_for=None, at=None):
        session = Session(id="one", status=status, waiting_for=waiting_for, status_at=at or self.now)
        return self.sees(session=session, session_id="one")

    def shows(self, screen):
        return self.sees(screen=CLAUDE.read_screen(screen, ""))

    def writes(self, *records, at=None):
        conversation = self.seen.conversation or Conversation()
        for record in records:
            for entry in CLAUDE.log.read_record(json.dumps(record).encode(), self._memo):
                conversation.apply(replace(entry, at=at or self.now), side=entry.side)
        return self.sees(conversation=conversation, log="log")

    def sees(self, **fields):
        self.seen = replace(self.seen, **fields)
        return self

    def wait(self, seconds):
        self.now, self._clock = self.now + seconds, self._clock + seconds
        return self

    def restart(self, after):
        """Only what is stored is left, and the watching stands still meanwhile."""
        self.state = decode_agent(encode_agent(self.state))
        self.sees(unwatched_since=self.now)
        self.now += after
        return self

    def step(self):
        now = Moment(self.now, self._clock)
        self.state, agent, events = step(self.state, self.seen, now, StepSettings(stuck_after=300))
        self.events += events
        self.sees(unwatched_since=None, dismissed=None, marked_seen=None, counters_jumped=False)
        return agent
