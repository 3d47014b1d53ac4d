"""The command that starts each server."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from panewatch.stack.child import Launch
from panewatch.stack.parts import ALERTMANAGER, PROMETHEUS, grafana_home
from panewatch.stack.plan import LOOPBACK, Plan, Server

_SECRET_VARIABLES = ("PANEWATCH_NOTIFY", "PANEWATCH_REDIS_URL")


def launch_for(plan: Plan, server: Server, environ: Mapping[str, str]) -> Launch:
    folder = plan.folder / server.part.name
    # These outrank our files, and were set for some other Grafana or compose project.
    environ = {name: value for name, value in environ.items() if not name.startswith(("GF_", "COMPOSE_"))}
    # These hold passwords, which no server needs.
    environ = {name: value for name, value in environ.items() if name not in _SECRET_VARIABLES}
    if server.binary is None:
        return _container(plan, server, environ, folder)

    config, data = folder / "config", folder / "data"
    web = [f"--web.listen-address={LOOPBACK}:{server.port}", f"--web.external-url={server.url}"]
    # These two join their config's folder to patterns of file names, so a `[` in its path would match nothing.
    # They run in that folder, and are never told its path.
    if server.part == PROMETHEUS:
        flags = ["--config.file=prometheus.yml", f"--storage.tsdb.path={data}", *web]
    elif server.part == ALERTMANAGER:
        flags = ["--config.file=alertmanager.yml", f"--storage.path={data}", "--cluster.listen-address=", *web]
    else:
        flags = [] if Path(server.binary).name == "grafana-server" else ["server"]
        flags += [f"--homepath={home}"] if (home := grafana_home(server.binary)) else []
        flags += [f"--config={config}/grafana.ini"]
        environ |= {
            "GF_SERVER_HTTP_ADDR": LOOPBACK,
            "GF_SERVER_HTTP_PORT": str(server.port),
            "GF_PATHS_PROVISIONING": f"{config}/provisioning",
            "GF_PATHS_DATA": str(data),
            "GF_PATHS_LOGS": f"{data}/log",
            "GF_PATHS_PLUGINS": f"{data}/plugins",
        }
    return Launch([server.binary, *flags], environ, folder)


def _container(plan: Plan, server: Server, environ: dict[str, str], folder: Path) -> Launch:
    # A project for each server lets one fail to download, or die, and leave the others running.
    stack_id = hashlib.sha256(bytes(plan.folder)).hexdigest()[:8]
    compose = [*plan.compose, "--project-directory", str(plan.folder)]
    compose += ["--project-name", f"panewatch-{stack_id}-{server.part.name}"]
    for file in ("compose.yaml", "compose.override.yaml"):
        compose += ["--file", str(plan.folder / file)]
    up = [*compose, "up", "--force-recreate", "--no-log-prefix", server.part.name]
    return Launch(up, environ, folder, clean_up=[*compose, "down"])
