"""The three servers, and where on this machine they can be had."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass

from panewatch.config.settings import Settings

_COMMAND_TIMEOUT = 10.0
_CANCEL_POLL = 0.2


@dataclass(frozen=True)
class Part:
    name: str
    programs: tuple[str, ...]
    health_path: str
    start_page: str
    how_to_get: str
    needed_for: str
    off_path: tuple[str, ...] = ()  # folders where a package puts it, and that a user's PATH may lack

    @property
    def title(self) -> str:
        return self.name.capitalize()

    def port(self, settings: Settings) -> int:
        """The port that is asked for. `up` takes a later one if it is in use."""
        port: int = getattr(settings.stack, f"{self.name}_port")
        return port

    def find(self, environ: Mapping[str, str]) -> str | None:
        folders = (environ.get("PATH", os.defpath), *self.off_path)
        found = (shutil.which(program, path=path) for path in folders for program in self.programs)
        return next((os.path.abspath(path) for path in found if path), None)


PROMETHEUS = Part(
    "prometheus",
    ("prometheus",),
    "/-/ready",
    "",
    "`apt install prometheus` or `brew install prometheus`",
    "stored metrics or alerts",
)
ALERTMANAGER = Part(
    "alertmanager",
    ("alertmanager", "prometheus-alertmanager"),
    "/-/ready",
    "",
    "`apt install prometheus-alertmanager` or https://prometheus.io/download",
    "pages",
)
GRAFANA = Part(
    "grafana",
    ("grafana", "grafana-server"),
    "/api/health",
    "/d/panewatch-fleet",
    "https://grafana.com/grafana/download or `brew install grafana`",
    "dashboards",
    ("/usr/sbin",),
)
PARTS = (PROMETHEUS, ALERTMANAGER, GRAFANA)


def find_compose(environ: Mapping[str, str]) -> list[str] | None:
    """A compose command whose engine answers."""
    return compose_command(environ) if describe_engine(environ) else None


def compose_command(environ: Mapping[str, str], cancel: threading.Event | None = None) -> list[str] | None:
    commands = (["docker", "compose"], ["docker-compose"])
    return next((command for command in commands if output_of([*command, "version"], environ, cancel)), None)


def describe_engine(environ: Mapping[str, str], cancel: threading.Event | None = None) -> str | None:
    """The Docker engine's system and security options, or None if no engine answers."""
    # Some clients exit 0 with empty fields when they reach no engine.
    template = "{{if .ServerVersion}}{{.OperatingSystem}} {{.SecurityOptions}}{{end}}"
    return output_of(["docker", "info", "--format", template], environ, cancel)


def output_of(command: list[str], environ: Mapping[str, str], cancel: threading.Event | None = None) -> str | None:
    """What a command prints, or None if it fails, hangs or is cancelled."""
    deadline, unused = time.monotonic() + _COMMAND_TIMEOUT, subprocess.DEVNULL
    with (
        contextlib.suppress(OSError),
        subprocess.Popen(
            command, env=environ, stdin=unused, stdout=subprocess.PIPE, stderr=unused, start_new_session=True
        ) as process,
    ):
        try:
            while time.monotonic() < deadline and not (cancel and cancel.is_set()):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    output = process.communicate(timeout=_CANCEL_POLL)[0].decode(errors="replace").strip()
                    return output if output and process.returncode == 0 else None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    return None
