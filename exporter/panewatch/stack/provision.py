"""Writes each server's config folder afresh. Its data folder is kept from run to run."""

import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from panewatch.server.web.tokens import WEBHOOK_FILE, admin_token, metrics_key, read_token, webhook_token
from panewatch.stack.assets import bundled
from panewatch.stack.parts import ALERTMANAGER, GRAFANA, PROMETHEUS
from panewatch.stack.plan import LOOPBACK, Plan, Server

_INTERVAL = "5s"
_CONTAINER_CONFIG = "/config"
_METRICS_KEY_FILE = "metrics-key"
_Files = Mapping[str, str | bytes]


def provision(plan: Plan, server: Server) -> None:
    folder = plan.folder / server.part.name
    config = folder / "config"
    plan.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for each in (plan.folder, folder, folder / "data", config):
        each.mkdir(mode=0o700, exist_ok=True)
    render = {PROMETHEUS: _prometheus, ALERTMANAGER: _alertmanager, GRAFANA: _grafana}[server.part]
    files = render(plan, server, str(config) if server.binary else _CONTAINER_CONFIG)
    # The folder itself stays, as a running container has it mounted.
    for old in config.iterdir():
        if old.is_dir():
            shutil.rmtree(old)
        else:
            old.unlink()
    _write(config, files)


def write_compose_project(plan: Plan) -> None:
    variables = {
        "STACK_UID": os.getuid(),
        "STACK_GID": os.getgid(),
        "STACK_BIND": "0.0.0.0" if plan.engine == "desktop" else LOOPBACK,
        **{f"STACK_{part.name.upper()}_PORT": server.port for part, server in plan.servers.items()},
    }
    files = {
        "compose.yaml": bundled("deploy/compose/compose.yaml").read_text("utf-8"),
        "compose.override.yaml": bundled(f"deploy/compose/{plan.engine}.yaml").read_text("utf-8"),
        ".env": "".join(f"{name}={value}\n" for name, value in variables.items()),
    }
    _write(plan.folder, files)


def _prometheus(plan: Plan, server: Server, config_dir: str) -> _Files:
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
        "global": {"scrape_interval": _INTERVAL, "evaluation_interval": _INTERVAL},
        "rule_files": ["rules/*.yml"],
        "scrape_configs": [job],
    }
    if alertmanager := plan.servers.get(ALERTMANAGER):
        target = plan.address(alertmanager.url, server)
        config["alerting"] = {"alertmanagers": [{"static_configs": [{"targets": [target]}]}]}
    return {"prometheus.yml": _yaml(config), **key_file, **_copies("alerts/rules", "*.yml", "rules")}


def _alertmanager(plan: Plan, server: Server, config_dir: str) -> _Files:
    text, files = plan.routing.fitted(plan.address(plan.settings.url, server), config_dir)
    return {"alertmanager.yml": text, WEBHOOK_FILE: webhook_token(plan.settings.state_dir), **files}


def _grafana(plan: Plan, server: Server, config_dir: str) -> _Files:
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
        "jsonData": {"timeInterval": _INTERVAL},
    }
    # Grafana expands $NAME in provisioning files.
    provider = {"name": "panewatch", "type": "file", "options": {"path": f"{config_dir}/dashboards".replace("$", "$$")}}
    ini = bundled("deploy/grafana.ini").read_text("utf-8")
    return {
        "grafana.ini": ini.format(url=server.url, password=_grafana_password(plan), config_dir=config_dir),
        "provisioning/datasources/panewatch.yml": _yaml({"apiVersion": 1, "datasources": [source]}),
        "provisioning/dashboards/panewatch.yml": _yaml({"apiVersion": 1, "providers": [provider]}),
        **_copies("dashboards/json", "*.json", "dashboards"),
    }


def _grafana_password(plan: Plan) -> str:
    """Grafana takes it once, when it makes its database, so it is kept as long as that is."""
    file = plan.folder / GRAFANA.name / "admin-password"
    if not file.exists():
        _write(file.parent, {file.name: secrets.token_hex(16)})
    return read_token(file)


def _copies(source: str, pattern: str, target: str) -> _Files:
    return {f"{target}/{file.name}": file.read_bytes() for file in bundled(source).glob(pattern)}


def _yaml(value: dict[str, Any]) -> str:
    return yaml.safe_dump(value, sort_keys=False)


def _write(folder: Path, files: _Files) -> None:
    for name, content in files.items():
        for parent in reversed(Path(name).parents):
            (folder / parent).mkdir(mode=0o700, exist_ok=True)
        with open(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(content if isinstance(content, bytes) else os.fsencode(content))
