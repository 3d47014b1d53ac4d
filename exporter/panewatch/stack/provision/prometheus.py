"""Prometheus's config and rules."""

import json
import re
from typing import Any

from panewatch.server.web.tokens import admin_token, metrics_key
from panewatch.stack.parts import ALERTMANAGER
from panewatch.stack.plan import Plan, Server
from panewatch.stack.provision.files import Files, as_yaml, bundled_copies

SCRAPE_INTERVAL = "5s"
_JOB = "panewatch"
_METRICS_KEY_FILE = "metrics-key"
_LOOPBACK_URL = r"https?://(localhost|127(\.\d+){3}|\[::1\]):\d+"


def prometheus_files(plan: Plan, server: Server, config_dir: str) -> Files:
    groups = [
        {"targets": [plan.address(address, server)], "labels": {"instance": name}}
        for name, address in plan.hosts.items()
    ]
    job: dict[str, Any] = {
        "job_name": _JOB,
        "static_configs": groups,
        "metric_relabel_configs": _page_corrections(plan),
    }
    if plan.settings.public_url or plan.settings.loopback_access == "token":
        job["authorization"] = {"credentials_file": _METRICS_KEY_FILE}
    jobs = [job, _followed_hosts_job(plan, server)] if plan.followed_hosts else [job]
    key_file = {}
    if any("authorization" in each for each in jobs):
        key_file[_METRICS_KEY_FILE] = metrics_key(admin_token(plan.settings.state_dir))
    config: dict[str, Any] = {
        "global": {"scrape_interval": SCRAPE_INTERVAL, "evaluation_interval": SCRAPE_INTERVAL},
        "rule_files": ["rules/*.yml"],
        "scrape_configs": jobs,
    }
    if alertmanager := plan.servers.get(ALERTMANAGER):
        target = plan.address(alertmanager.url, server)
        config["alerting"] = {"alertmanagers": [{"static_configs": [{"targets": [target]}]}]}
    rules = {**bundled_copies("alerts/rules", "*.yml", "rules"), "rules/removed-hosts.yml": _removed_hosts_rule(plan)}
    return {"prometheus.yml": as_yaml(config), **key_file, **rules}


def _followed_hosts_job(plan: Plan, server: Server) -> dict[str, Any]:
    """It is a job of its own so that its key goes to no `--scrape` host, but its series have the usual `job` label."""
    target = plan.address(plan.settings.url, server)
    return {
        "job_name": f"{_JOB}-hosts",
        "authorization": {"credentials_file": _METRICS_KEY_FILE},
        "static_configs": [
            {
                "targets": [target],
                "labels": {"job": _JOB, "instance": name, "__metrics_path__": f"/hosts/{name}/metrics"},
            }
            for name in plan.followed_hosts
        ],
        # Links to a host's needs lead to this page, where the person is signed in.
        "metric_relabel_configs": [
            {
                "source_labels": ["__name__", "instance"],
                "regex": "panewatch_page_info;(.+)",
                "target_label": "url",
                "replacement": plan.settings.page_url.replace("$", "$$") + "/hosts/${1}",
            }
        ],
    }


def _page_corrections(plan: Plan) -> list[dict[str, Any]]:
    """Another host's loopback address leads to the wrong page from here, so the address that we scrape replaces it."""
    _, *other_hosts = plan.hosts.items()
    return [
        {
            "source_labels": ["__name__", "instance", "url"],
            "regex": f"panewatch_page_info;{re.escape(name)};{_LOOPBACK_URL}",
            "target_label": "url",
            "replacement": f"http://{address}",
        }
        for name, address in other_hosts
    ]


def _removed_hosts_rule(plan: Plan) -> str:
    """The rule names the hosts that only an earlier run scraped, which would pass for remote writers that stopped."""
    names = (*plan.hosts, *plan.followed_hosts)
    others = "".join(f", instance!={json.dumps(name, ensure_ascii=False)}" for name in names)
    scrapes = f'instance:panewatch_scrape:timestamp{{job="{_JOB}"{others}}}'
    rule = {
        "record": "instance:panewatch_removed:group",
        "expr": f"group by (job, instance) (last_over_time({scrapes}[1d]))",
    }
    return as_yaml({"groups": [{"name": "panewatch-removed-hosts", "rules": [rule]}]})
