import pytest

from tests.support.puppet import Puppets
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
    with Puppets(tmux, home) as puppets:
        past = Past(puppets, "--supervisor", "manual")
        yield past
        past.exporter.stop()
