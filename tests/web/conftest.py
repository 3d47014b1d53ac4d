import pytest

from tests.support.simulation import Simulation
from tests.web.past import Past
from tests.web.served import serving


@pytest.fixture
def serve(home):
    with serving(home / "state") as serve:
        yield serve


@pytest.fixture
def served(serve):
    served = serve()
    served.publish()
    return served


@pytest.fixture
def past(tmux, home):
    with Simulation(tmux, home) as simulation:
        past = Past(simulation, "--supervisor", "manual")
        yield past
        past.exporter.stop()
