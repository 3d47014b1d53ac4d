import pytest

from tests.dashboards.grafana import GrafanaData, Page
from tests.dashboards.history import NOW, SCRAPE_INTERVAL, History
from tests.support.prometheus import Prometheus


@pytest.fixture(scope="session")
def grafana():
    with GrafanaData() as data:
        yield data


@pytest.fixture(scope="module")
def page(request, grafana, tmp_path_factory):
    """The last hour of a real Prometheus that holds the test module's `SCENES`."""
    history = History()
    for scene in request.module.SCENES:
        scene(history)
    prometheus = Prometheus(tmp_path_factory.mktemp("history"), args=["--storage.tsdb.retention.time=1y"])
    history.write(prometheus)
    with prometheus:
        yield Page(grafana, prometheus, at=NOW, seconds=3600, step=SCRAPE_INTERVAL)
