"""The panels whose metrics only `panewatch up` has, on its own Prometheus and Alertmanager."""

import tempfile
import time
from pathlib import Path

from tests.dashboards.grafana import ONLY_UNDER_UP, Page, panels
from tests.deploy.support import Up
from tests.support.prometheus import Prometheus
from tests.support.waiting import until


def test_every_query_has_data_and_the_whole_path_works(grafana, tmp_path):
    # A tmux socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="pw") as folder, Up(Path(folder), "prometheus", "alertmanager") as up:
        prometheus = Prometheus(tmp_path)
        prometheus.url = up.start().address("Prometheus")
        targets = [target for title in ONLY_UNDER_UP for target in panels("efficiency")[title]["targets"]]
        seen = {}

        def all_is_well():
            page = Page(grafana, prometheus, at=int(time.time()), seconds=300, step=5, board="efficiency")
            seen["empty"] = [target["refId"] for target in targets if not page.has_data(target)]
            if not seen["empty"]:
                seen["servers"] = page.table("Servers", "Server", "Status", "Restarts")
                seen["path"] = page.table("From a rule to the receiver", "Samples", "Rules", "Alertmanager", "Webhook")
            servers = [("alertmanager", "answers", "0"), ("prometheus", "answers", "0")]
            return seen == {"empty": [], "servers": servers, "path": [("ok",) * 4]}

        until(all_is_well, lambda: f"data in every query; saw {seen}", 120)
