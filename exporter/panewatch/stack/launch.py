"""The command that starts each server."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from panewatch.stack.child import Launch
from panewatch.stack.grafana_paths import grafana_home, moved_plugins, unwrapped
from panewatch.stack.parts import GRAFANA, PROMETHEUS
from panewatch.stack.plan import LOOPBACK, Plan, Server
from panewatch.stack.provision.folders import compose_variables

_SECRET_VARIABLES = ("PANEWATCH_NOTIFY", "PANEWATCH_REDIS_URL")


def launch_for(plan: Plan, server: Server, data: Path, environ: Mapping[str, str]) -> Launch:
    # These outrank our files, and were set for some other Grafana or compose project.
    environ = {name: value for name, value in environ.items() if not name.startswith(("GF_", "COMPOSE_"))}
    # These hold passwords, which no server needs.
    environ = {name: value for name, value in environ.items() if name not in _SECRET_VARIABLES}
    if server.binary is None:
        return _container(plan, server, environ)
    if server.part == GRAFANA:
        return _grafana(server.binary, server.port, plan.grafana_folder, environ)

    # These two join their config's folder to patterns of file names, so a `[` in its path would match nothing.
    # They run in that folder, and are never told its path.
    flags = [f"--config.file={server.part.name}.yml"]
    flags += [f"--web.listen-address={LOOPBACK}:{server.port}", f"--web.external-url={server.url}"]
    if server.part == PROMETHEUS:
        # Late versions of 3 deprecate these flags for keys in the config file, which earlier versions reject.
        flags += [
            f"--storage.tsdb.path={data}",
            f"--storage.tsdb.retention.time={plan.settings.stack.retention_days}d",
            f"--storage.tsdb.retention.size={plan.settings.stack.retention_size}",
        ]
        # Or a restart would begin each firing alert's wait anew, and Alertmanager could meanwhile call it resolved.
        flags += ["--rules.alert.for-grace-period=15s"]
    else:
        flags += [f"--storage.path={data}", "--cluster.listen-address="]
    return Launch([server.binary, *flags], environ, plan.folder / server.part.name / "config")


def _grafana(binary: str, port: int, folder: Path, environ: dict[str, str]) -> Launch:
    flags = [f"--config={folder}/config/grafana.ini"]
    environ |= {
        "GF_SERVER_HTTP_ADDR": LOOPBACK,
        "GF_SERVER_HTTP_PORT": str(port),
        "GF_PATHS_PROVISIONING": f"{folder}/config/provisioning",
        "GF_PATHS_DATA": f"{folder}/data",
        "GF_PATHS_LOGS": f"{folder}/data/log",
        "GF_PATHS_PLUGINS": f"{folder}/data/plugins",
    }
    if home := grafana_home(binary):
        binary, flags = unwrapped(binary, home), [f"--homepath={home}", *flags]
        if plugins := moved_plugins(home):
            environ["GF_PATHS_BUNDLED_PLUGINS"] = str(plugins)
    subcommand = [] if Path(binary).name == "grafana-server" else ["server"]
    return Launch([binary, *subcommand, *flags], environ, folder)


def _container(plan: Plan, server: Server, environ: dict[str, str]) -> Launch:
    assert plan.docker
    # A project for each server lets one fail to download, or die, and leave the others running.
    stack_id = hashlib.sha256(bytes(plan.folder)).hexdigest()[:8]
    compose = [*plan.docker.compose, "--project-directory", str(plan.folder)]
    compose += ["--project-name", f"panewatch-{stack_id}-{server.part.name}"]
    for file in ("compose.yaml", "compose.override.yaml"):
        compose += ["--file", str(plan.folder / file)]
    up = [*compose, "up", "--force-recreate", "--no-log-prefix", server.part.name]
    # The variables outrank the shared .env, which another server's thread may be writing.
    return Launch(up, environ | compose_variables(plan), plan.folder, clean_up=[*compose, "down"])
