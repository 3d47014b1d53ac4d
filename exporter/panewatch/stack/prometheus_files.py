"""Prometheus's config and rules."""

from typing import Any

from panewatch.server.web.tokens import admin_token, metrics_key
from panewatch.stack.files import Files, as_yaml, bundled_copies
from panewatch.stack.parts import ALERTMANAGER
from panewatch.stack.plan import Plan, Server

SCRAPE_INTERVAL = "5s"
_METRICS_KEY_FILE = "metrics-key"


def prometheus_files(plan: Plan, server: Server, config_dir: str) -> Files:
    groups = [
        {"targets": [plan.address(address, server)], "labels": {"instance": name}}
        for name, address in plan.hosts.items()
    ]
    job: dict[str, Any] = {"job_name": "panewatch", "static_configs": groups}
    key_file = {}
    if plan.settings.public_url or plan.settings.loopback_access == "token":
        job["authorization"] = {"credentials_file": _METRICS_KEY_FILE}
        key_file[_METRICS_KEY_FILE] = metrics_key(admin_token(plan.settings.state_dir))
    config: dict[str, Any] = {
        "global": {"scrape_interval": SCRAPE_INTERVAL, "evaluation_interval": SCRAPE_INTERVAL},
        "rule_files": ["rules/*.yml"],
        "scrape_configs": [job],
    }
    if alertmanager := plan.servers.get(ALERTMANAGER):
        target = plan.address(alertmanager.url, server)
        config["alerting"] = {"alertmanagers": [{"static_configs": [{"targets": [target]}]}]}
    return {"prometheus.yml": as_yaml(config), **key_file, **bundled_copies("alerts/rules", "*.yml", "rules")}
