"""What the servers' threads share: the present plan, each server's port, and how each fares."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import replace

from panewatch.stack.addresses import Status, write_addresses
from panewatch.stack.parts import Part
from panewatch.stack.plan import Docker, Plan, Server, wanted_parts
from panewatch.stack.ports import free_port


class ServerRegistry:
    def __init__(self, plan: Plan, say: Callable[[str], None]) -> None:
        # It is replaced at each change, so a reader needs no lock. Its servers are those that the others are told of.
        self.plan = plan
        self._say = say
        self._placed: dict[Part, Server] = {}
        self._statuses = {part.name: Status("looking") for part in wanted_parts(plan.settings)}
        self._is_saved = False
        self._lock = threading.RLock()

    def statuses(self) -> dict[str, Status]:
        with self._lock:
            return dict(self._statuses)

    def use_docker(self, docker: Docker) -> None:
        with self._lock:
            self.plan = replace(self.plan, docker=docker)

    def assign_port(self, part: Part, binary: str | None) -> Server:
        """Gives a server a port that is free now: the one that it had or asks for, or else a later one."""
        settings = self.plan.settings
        with self._lock:
            asked = self._placed[part].port if part in self._placed else part.port(settings)
            # A server that has to move must not take the port that another has asked for.
            avoid = {other.port(settings) for other in wanted_parts(settings)} - {asked}
            avoid |= {settings.address[1], *(each.port for other, each in self._placed.items() if other != part)}
            server = self._placed[part] = Server(part, free_port(part, asked, avoid), binary)
            self._is_saved = False
        if server.port != asked:
            self._say(f"Port {asked} is in use, so {part.title} takes {server.port}. Choose with --{part.name}-port.")
        return server

    def publish(self, server: Server) -> None:
        """Has the other servers' configs name this one."""
        with self._lock:
            if self.plan.servers.get(server.part) != server:
                self.plan = self.plan.with_server(server)

    def unpublish(self, part: Part) -> None:
        with self._lock:
            servers = {other: server for other, server in self.plan.servers.items() if other != part}
            self.plan = replace(self.plan, servers=servers)

    def report(self, part: Part, status: Status) -> None:
        """Notes a server's status, and saves all that has changed or that a full disk kept from being saved."""
        with self._lock:
            if self._is_saved and self._statuses[part.name] == status:
                return
            self._statuses[part.name], self._is_saved = status, False
            urls = {each.name: server.url for each, server in self._placed.items()}
            with contextlib.suppress(OSError):
                write_addresses(self.plan.settings.state_dir, urls, self._statuses)
                self._is_saved = True
