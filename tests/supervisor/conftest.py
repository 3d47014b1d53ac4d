import pytest

from tests.supervisor.supervised import Supervised
from tests.support.simulation import Simulation


@pytest.fixture
def simulation(tmux, home):
    with Simulation(tmux, home) as simulation:
        simulation.listen()
        yield simulation


@pytest.fixture
def supervise(simulation, home):
    """Starts an exporter, and waits until it has read the history of every agent there is."""
    started = []

    def supervise(config="", mode="act", *args):
        exporter = Supervised(home / "exporter", simulation.tmux.socket, simulation.claude_dir, config, mode, *args)
        started.append(exporter.start())
        for simulated in simulation.agents:
            exporter.until(lambda scrape, name=simulated.name: scrape.select("panewatch_agent_turns_total", agent=name))
        return exporter

    yield supervise
    for exporter in started:
        exporter.stop()
        assert "Traceback" not in exporter.log.read_text(), exporter.log.read_text()
