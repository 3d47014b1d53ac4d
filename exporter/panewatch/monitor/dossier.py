"""What is kept of an agent, and what all agents share."""

from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct

from panewatch.clients.registry import Clients
from panewatch.collect.specs import Specs
from panewatch.config.settings import Settings
from panewatch.core.timeline import Timeline
from panewatch.model import Place
from panewatch.monitor.discovery import Finder, Sighting
from panewatch.monitor.transcripts import Transcript
from panewatch.prices import PriceTable
from panewatch.storage.database import Store
from panewatch.system.processes import ProcessTable

PaneKey = tuple[str, str, str]  # a server's socket and identity, and a pane's id


class Dossier(Struct, kw_only=True):
    """It outlives a restart of the exporter."""

    server: str  # the identity of the tmux server
    place: Place
    sighting: Sighting
    name: str = ""
    wanted_name: str = ""
    timeline: Timeline = msgspec.field(default_factory=Timeline)
    state_clock: float = 0.0
    session_id: str = ""
    had_session_file: bool = False
    transcript: str | None = None
    last_entry_at: float | None = None
    switched_at: float = 0.0  # when it last took up another conversation, whose past is then history
    # These three are for an agent that is counted by its screen. `rows` is None once it has had a transcript.
    rows: list[int] | None = []
    unconfirmed: dict[str, float] = {}  # seen, while a transcript may yet turn up
    advanced: dict[str, float] = {}  # counted

    @property
    def key(self) -> PaneKey:
        return self.place.socket, self.server, self.place.pane


@dataclass
class Surroundings:
    settings: Settings
    clients: Clients
    store: Store
    table: ProcessTable
    finder: Finder
    prices: PriceTable
    started_at: float
    # How long a new agent's transcript is waited for before its counters are shown. A single look cannot wait.
    patience: float
    specs: Specs = field(default_factory=Specs)
    # Two clients may have resumed one conversation. It is read once.
    transcripts: WeakValueDictionary[str, Transcript] = field(default_factory=WeakValueDictionary)
    malformed_lines: int = 0
