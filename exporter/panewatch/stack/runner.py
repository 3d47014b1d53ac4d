"""Starts the servers once the exporter is up, tells the person how each fares, and ends them."""

import contextlib
import http.client
import threading
from collections.abc import Callable, Mapping

from panewatch.errors import UserError
from panewatch.stack.addresses import forget_addresses, write_addresses
from panewatch.stack.child import Child
from panewatch.stack.launch import launch_for
from panewatch.stack.plan import LOOPBACK, Plan, Server
from panewatch.stack.provision import provision, write_compose_project

_STOP_PATIENCE = 20.0
_READY_POLL = 0.2
_SLOW_START_POLLS = 150


def address_line(title: str, url: str) -> str:
    return f"{title:<13} {url}"


class Stack:
    """Nothing is written or started before `start`, so a second `up` on one state folder cannot harm the first."""

    def __init__(self, plan: Plan, environ: Mapping[str, str], say: Callable[[str], None]) -> None:
        self._plan, self._environ, self._say = plan, environ, say
        self._children: list[Child] = []
        self._stopping = threading.Event()
        self._starter = threading.Thread(target=self._start_all, name="stack")

    def start(self) -> None:
        """Returns at once."""
        self._starter.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._starter.ident is None:
            return
        self._starter.join()
        forget_addresses(self._plan.settings.state_dir)
        for child in self._children:
            child.ask_to_stop()
        for child in self._children:
            child.finish(_STOP_PATIENCE)

    def _start_all(self) -> None:
        plan = self._plan
        for note in plan.notes:
            self._say(note)
        with contextlib.suppress(OSError):
            write_addresses(plan.settings.state_dir, {part.name: at.url for part, at in plan.servers.items()})
        project_is_written = False
        for server in plan.servers.values():
            try:
                provision(plan, server)
                if server.binary is None and not project_is_written:
                    write_compose_project(plan)
                    project_is_written = True
                child = Child(launch_for(plan, server, self._environ))
            except (OSError, UserError) as error:
                self._say(f"{server.part.title} cannot start, so no {server.part.needed_for}: {error}")
                continue
            self._children.append(child)
            threading.Thread(target=self._watch, args=(server, child), name=server.part.name, daemon=True).start()

    def _watch(self, server: Server, child: Child) -> None:
        part, polls = server.part, 0
        while not child.wait(_READY_POLL) and not self._stopping.is_set():
            if _is_ready(server):
                self._say(address_line(part.title, server.url + part.start_page))
                break
            if (polls := polls + 1) == _SLOW_START_POLLS:
                self._say(f"{part.title} is still starting. Its log is {child.log}")
        child.wait()
        if not self._stopping.is_set():
            remedy = "then run `up` again" if server.binary else f"or get it without Docker ({part.how_to_get})"
            cause = child.cause_of_death()
            self._say(f"{part.title} stopped ({cause}), so no {part.needed_for}. Read {child.log}, {remedy}.")


def _is_ready(server: Server) -> bool:
    connection = http.client.HTTPConnection(LOOPBACK, server.port, timeout=2)
    try:
        connection.request("GET", server.part.health_path)
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
