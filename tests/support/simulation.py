"""Simulated Claude Code agents in a test's own tmux server. `SimulatedAgent` lists what one can do."""

import tempfile
import threading
from collections import defaultdict
from pathlib import Path

from panewatch.demo.agent import start_agents
from panewatch.demo.client import DEFAULT_MODEL
from panewatch.demo.keyboard import Keyboard
from panewatch.demo.machine import Machine, Placement
from panewatch.model import TOKEN_TYPES
from tests.support.exporter import Exporter

_COUNTERS = (
    *("files_written", "files_edited", "files_read", "commands"),
    *("tool_errors", "api_errors", "turns", "thinking_blocks"),
)


class Simulation:
    """`with Simulation(tmux, home) as simulation`. An agent stands still between the calls that a test makes on it."""

    def __init__(self, tmux, folder):
        self.tmux, self.folder, self.claude_dir = tmux, Path(folder), Path(folder) / "claude-dir"
        scratch = Path(tempfile.mkdtemp(prefix="machine", dir=folder))
        self.machine = Machine(tmux.socket, scratch, self.claude_dir, tmux.program)
        self.agents, self.typed = [], defaultdict(str)
        self._closing, self._listener = threading.Event(), None

    def start(self, name, cwd=None, *, session=None, model=DEFAULT_MODEL, ready=True):
        """An agent at its prompt, in a tmux session of its name, or in a window of its name in `session`."""
        placement = Placement(name, Path(cwd or self.folder / "projects" / name), session)
        return self._started([placement], model, ready)[0]

    def start_many(self, names, session="fleet", cwd=None):
        return self._started([Placement(name, cwd or self.folder / "projects" / name, session) for name in names])

    def _started(self, placements, model=DEFAULT_MODEL, ready=True):
        agents = start_agents(self.machine, placements, [model] * len(placements))
        for agent in agents if ready else ():
            agent.ready()
        self.agents += agents
        return agents

    def exporter(self, *args, **options):
        """Not yet started."""
        return Exporter(self.folder / "exporter", self.tmux.socket, self.claude_dir, *args, **options)

    def listen(self):
        """From now on the agents act on keys, as the client does, and `typed[name]` holds all that each was sent."""

        def listen():
            keyboards = {}
            while not self._closing.wait(0.03):
                for agent in list(self.agents):
                    self.typed[agent.name] += keyboards.setdefault(agent, Keyboard(agent)).listen()

        self._listener = threading.Thread(target=listen, daemon=True)
        self._listener.start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._closing.set()
        if self._listener:
            self._listener.join()
        for agent in self.agents:
            agent.pane.terminal.close()


def true_counts(*agents):
    """What they really did, together. It equals `scraped_counts` whenever no call is in flight."""
    counts = {name: sum(agent.counts[name] for agent in agents) for name in (*_COUNTERS, *TOKEN_TYPES)}
    return counts | {"thinking_seconds": round(sum(agent.thinking_seconds for agent in agents), 2)}


def scraped_counts(scrape, name):
    """None while the agent's counters are withheld."""
    if scrape.value("panewatch_agent_turns_total", agent=name) is None:
        return None
    counts = {each: scrape.value(f"panewatch_agent_{each}_total", agent=name) for each in _COUNTERS}
    for kind in TOKEN_TYPES:
        counts[kind] = scrape.value("panewatch_agent_tokens_total", agent=name, token_type=kind) or 0
    return counts | {"thinking_seconds": round(scrape.value("panewatch_agent_thinking_seconds_total", agent=name), 2)}
