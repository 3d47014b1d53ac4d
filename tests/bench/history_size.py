"""How much disk Prometheus takes for each agent and day."""

import json
import time

from panewatch.demo.fleet import Fleet
from panewatch.stack.provision.prometheus import SCRAPE_INTERVAL
from tests.alerts.parts import RULE_FILES
from tests.support.exporter import Exporter, fetch
from tests.support.prometheus import Prometheus

# Prometheus writes a block, with an index of its own, every two hours.
BLOCKS_A_DAY = 12


def history_size(folder, minutes):
    options = {"config": {"global": {"scrape_interval": SCRAPE_INTERVAL}}, "args": ["--web.enable-admin-api"]}
    with (
        Fleet() as fleet,
        Exporter(folder, None, None, *fleet.flags) as exporter,
        Prometheus(folder / "prometheus", [exporter.url], rule_files=RULE_FILES, **options) as prometheus,
    ):
        time.sleep(60 * minutes)
        status, reply = fetch(f"{prometheus.url}/api/v1/admin/tsdb/snapshot", b"")
        assert status == 200, reply
        agents = len(fleet.names)
    [block] = (prometheus.data / "snapshots" / json.loads(reply)["data"]["name"]).iterdir()
    span = json.loads((block / "meta.json").read_text())
    days = (span["maxTime"] - span["minTime"]) / 86_400_000
    chunks, index = sum(file.stat().st_size for file in block.glob("chunks/*")), (block / "index").stat().st_size
    a_day = (chunks / days + BLOCKS_A_DAY * index) / agents
    return (
        f"{agents} agents for {minutes:g} minutes: {chunks / 1e3:.0f} kB of chunks, {index / 1e3:.0f} kB of index. "
        f"That makes {a_day / 1e6:.1f} MB for each agent and day."
    )
