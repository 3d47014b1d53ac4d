"""Writes each server's config folder afresh. Its data folder is kept from run to run."""

import os
import shutil

from panewatch.server.web.tokens import WEBHOOK_FILE, webhook_token
from panewatch.stack.assets import bundled
from panewatch.stack.files import Files, write_private
from panewatch.stack.grafana_files import grafana_files
from panewatch.stack.parts import ALERTMANAGER, GRAFANA, PROMETHEUS
from panewatch.stack.plan import LOOPBACK, Plan, Server
from panewatch.stack.prometheus_files import prometheus_files

_CONTAINER_CONFIG = "/config"


def provision(plan: Plan, server: Server) -> None:
    folder = plan.folder / server.part.name
    config = folder / "config"
    plan.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for each in (plan.folder, folder, folder / "data", config):
        each.mkdir(mode=0o700, exist_ok=True)
    render = {PROMETHEUS: prometheus_files, ALERTMANAGER: _alertmanager, GRAFANA: grafana_files}[server.part]
    here = str(config) if server.part == GRAFANA else "."
    files = render(plan, server, here if server.binary else _CONTAINER_CONFIG)
    # The folder itself stays, as a running container has it mounted.
    for old in config.iterdir():
        if old.is_dir():
            shutil.rmtree(old)
        else:
            old.unlink()
    write_private(config, files)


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
    write_private(plan.folder, files)


def _alertmanager(plan: Plan, server: Server, config_dir: str) -> Files:
    text, files = plan.routing.fitted(plan.address(plan.settings.url, server), config_dir)
    return {"alertmanager.yml": text, WEBHOOK_FILE: webhook_token(plan.settings.state_dir), **files}
