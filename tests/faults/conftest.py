from pathlib import Path

import pytest

from tests.support.simulation import Simulation
from tests.support.tmux import TMUX_PROGRAMS, Tmux


@pytest.fixture
def simulation(tmux, home):
    with Simulation(tmux, home) as simulation:
        yield simulation


@pytest.fixture(params=TMUX_PROGRAMS)
def each_tmux(request, home, monkeypatch):
    """Simulation in each version of tmux, which is also the one that the exporter finds on its PATH."""
    program = TMUX_PROGRAMS[request.param]
    if isinstance(program, Path):
        assert program.exists(), "run `make tools`"
        monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    server = Tmux(home / "tmux.sock", program)
    with Simulation(server, home) as simulation:
        yield simulation
    server.close()
