"""Writes each server's config folder afresh. Its data folder is kept from run to run."""

import os

from panewatch.server.web.tokens import WEBHOOK_FILE, webhook_token
from panewatch.stack.assets import bundled
from panewatch.stack.parts import ALERTMANAGER, GRAFANA, PROMETHEUS
from panewatch.stack.plan import LOOPBACK, Plan, Server
from panewatch.stack.provision.files import Files, write_files
from panewatch.stack.provision.grafana import grafana_files
from panewatch.stack.provision.prometheus import prometheus_files

_CONTAINER_CONFIG = "/config"


def config_files(plan: Plan, server: Server) -> Files:
    render = {PROMETHEUS: prometheus_files, ALERTMANAGER: _alertmanager, GRAFANA: grafana_files}[server.part]
    # Prometheus and Alertmanager run in their config folders. Grafana reads a relative path from its own home.
    here = f"{plan.grafana_folder}/config" if server.part == GRAFANA else "."
    return render(plan, server, here if server.binary else _CONTAINER_CONFIG)


def provision(plan: Plan, server: Server) -> Files:
    """Returns what it wrote."""
    folder = plan.folder / server.part.name
    config = folder / "config"
    plan.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for each in (plan.folder, folder, folder / "data", config):
        each.mkdir(mode=0o700, exist_ok=True)
    files = config_files(plan, server)
    # What is still wanted is replaced in one step, as the server may be running.
    for old in list(config.rglob("*")):
        if not old.is_dir() and str(old.relative_to(config)) not in files:
            old.unlink()
    write_files(config, files)
    return files


def compose_variables(plan: Plan) -> dict[str, str]:
    stack = plan.settings.stack
    return {
        "STACK_UID": str(os.getuid()),
        "STACK_GID": str(os.getgid()),
        "STACK_BIND": "0.0.0.0" if plan.is_on_desktop else LOOPBACK,
        "STACK_RETENTION_DAYS": str(stack.retention_days),
        "STACK_RETENTION_SIZE": stack.retention_size,
        **{f"STACK_{part.name.upper()}_PORT": str(server.port) for part, server in plan.servers.items()},
    }


def write_compose_project(plan: Plan) -> None:
    assert plan.docker
    files = {
        "compose.yaml": bundled("deploy/compose/compose.yaml").read_text("utf-8"),
        "compose.override.yaml": bundled(f"deploy/compose/{plan.docker.engine}.yaml").read_text("utf-8"),
        ".env": "".join(f"{name}={value}\n" for name, value in compose_variables(plan).items()),
    }
    write_files(plan.folder, files)


def _alertmanager(plan: Plan, server: Server, config_dir: str) -> Files:
    text, files = plan.routing.fitted(plan.address(plan.settings.url, server), config_dir)
    return {"alertmanager.yml": text, WEBHOOK_FILE: webhook_token(plan.settings.state_dir), **files}
