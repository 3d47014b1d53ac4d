"""What `up` is to run: which servers, where their files go, and how they reach one another."""

import re
import socket
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from panewatch.config.hosts import parse_hosts
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.stack.client import answers
from panewatch.stack.parts import GRAFANA, PARTS, Part, compose_command, describe_engine
from panewatch.stack.provision.routing import Routing

LOOPBACK = "127.0.0.1"
DESKTOP_HOST = "host.docker.internal"
# Containers share the host's network on Linux. On Docker Desktop they are in a virtual machine.
Engine = Literal["linux", "desktop"]


@dataclass(frozen=True)
class Docker:
    engine: Engine
    compose: tuple[str, ...] = ()  # the command


@dataclass(frozen=True)
class Server:
    part: Part
    port: int
    binary: str | None  # None in a container

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    def answers(self) -> bool:
        return answers(self.url + self.part.health_path)


@dataclass(frozen=True)
class Plan:
    settings: Settings
    folder: Path
    routing: Routing
    hosts: dict[str, str]  # the exporters to scrape directly, this one first: HOST:PORT by `instance`
    servers: dict[Part, Server] = field(default_factory=dict)
    docker: Docker | None = None
    grafana_link: Path | None = None  # leads to Grafana's folder, if Grafana would misread that folder's path

    @property
    def followed_hosts(self) -> list[str]:
        """The names that `--host` gives. Those are scraped through this exporter, which holds their connections."""
        return [host.name for host in parse_hosts(self.settings.host)]

    @property
    def is_on_desktop(self) -> bool:
        return self.docker is not None and self.docker.engine == "desktop"

    @property
    def grafana_folder(self) -> Path:
        return self.grafana_link or self.folder / GRAFANA.name

    def with_server(self, server: Server) -> "Plan":
        return replace(self, servers=self.servers | {server.part: server})

    def address(self, of: str, seen_from: Server) -> str:
        """The HOST:PORT by which a server reaches what this machine reaches at the address or URL `of`."""
        host, _, port = of.removeprefix("http://").rpartition(":")
        in_machine = seen_from.binary is None and self.is_on_desktop
        return f"{DESKTOP_HOST if in_machine and host in (LOOPBACK, 'localhost', '[::1]') else host}:{port}"


def plan_to_run(settings: Settings, environ: Mapping[str, str]) -> Plan:
    """It has no servers yet: each is added as it is found."""
    plan = Plan(settings, Path(settings.state_dir) / "stack", Routing(settings), _hosts(settings))
    if not settings.stack.containers or not wanted_parts(settings):
        return plan
    try:
        return replace(plan, docker=find_docker(environ))
    except UserError as remedy:
        raise UserError(f"Cannot run containers: {remedy}, or leave out --containers.") from None


def plan_to_write(settings: Settings, engine: Engine) -> Plan:
    """For a compose project that its owner runs, and that may hold its ports already."""
    servers = {part: Server(part, part.port(settings), None) for part in wanted_parts(settings)}
    folder = Path(settings.state_dir) / "compose"
    return Plan(settings, folder, Routing(settings), _hosts(settings), servers, Docker(engine))


def wanted_parts(settings: Settings) -> list[Part]:
    return [part for part in PARTS if part.name not in settings.stack.without]


def _hosts(settings: Settings) -> dict[str, str]:
    if settings.address[1] == 0:
        raise UserError("Prometheus must know the exporter's port. Give --listen a port other than 0.")
    hosts = {socket.gethostname().partition(".")[0]: settings.url.removeprefix("http://")}
    for given in settings.stack.scrape:
        found = re.fullmatch(r"([\w.-]+)=((?:[\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5}))", given, re.ASCII)
        if not found or not 0 < int(found[3]) < 65536:
            raise UserError(f"--scrape is {given!r}, but must be NAME=HOST:PORT, such as build=127.0.0.1:13848.")
        if found[1] in hosts or found[2] in hosts.values():
            raise UserError(f"--scrape {given} repeats a name or an address, perhaps this machine's. Give each once.")
        hosts[found[1]] = found[2]
    for host in parse_hosts(settings.host):
        if host.name == next(iter(hosts)):
            raise UserError(f"--host {host.name} has this machine's own name, so dashboards would mix them. Rename it.")
        if host.name in hosts:
            raise UserError(f"Both --host and --scrape name {host.name}. Leave out --scrape: --host scrapes it too.")
    return hosts


def find_docker(environ: Mapping[str, str], cancel: threading.Event | None = None) -> Docker:
    """Raises a UserError whose text is the remedy alone, to be put in a sentence."""
    if not (description := describe_engine(environ, cancel)):
        raise UserError("start Docker")
    if "rootless" in description:
        raise UserError("use a Docker that is not rootless and so can reach loopback")
    if not (compose := compose_command(environ, cancel)):
        raise UserError("install Docker Compose")
    on_desktop = "Docker Desktop" in description or sys.platform != "linux"
    return Docker("desktop" if on_desktop else "linux", tuple(compose))
