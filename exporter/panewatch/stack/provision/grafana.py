"""Grafana's settings, data source and dashboards."""

import secrets

from panewatch.server.web.tokens import read_token
from panewatch.stack.assets import bundled
from panewatch.stack.parts import GRAFANA, PROMETHEUS
from panewatch.stack.plan import LOOPBACK, Plan, Server
from panewatch.stack.provision.files import Files, as_yaml, bundled_copies, write_files
from panewatch.stack.provision.prometheus import SCRAPE_INTERVAL


def grafana_files(plan: Plan, server: Server, config_dir: str) -> Files:
    # Without a Prometheus of ours, one of the person's own is expected at the port that the settings name.
    ours = plan.servers.get(PROMETHEUS)
    prometheus = ours.url if ours else f"{LOOPBACK}:{PROMETHEUS.port(plan.settings)}"
    source = {
        "name": "Prometheus",
        "uid": "panewatch-prometheus",
        "type": "prometheus",
        "access": "proxy",
        "url": f"http://{plan.address(prometheus, server)}",
        "isDefault": True,
        "jsonData": {"timeInterval": SCRAPE_INTERVAL},
    }
    provider = {"name": "panewatch", "type": "file", "options": {"path": f"{config_dir}/dashboards"}}
    ini = bundled("deploy/grafana.ini").read_text("utf-8")
    password = _grafana_password(plan)
    return {
        "grafana.ini": ini.format(url=server.url, password=password, config_dir=config_dir, home=GRAFANA.start_page),
        "provisioning/datasources/panewatch.yml": as_yaml({"apiVersion": 1, "datasources": [source]}),
        "provisioning/dashboards/panewatch.yml": as_yaml({"apiVersion": 1, "providers": [provider]}),
        **bundled_copies("dashboards/json", "*.json", "dashboards"),
    }


def _grafana_password(plan: Plan) -> str:
    """Grafana takes it once, when it makes its database, so it is kept as long as that is."""
    file = plan.folder / GRAFANA.name / "admin-password"
    if not file.exists():
        write_files(file.parent, {file.name: secrets.token_hex(16)})
    return read_token(file)
