"""Decides where each server comes from, starts its thread once the exporter is up, and ends them all."""

import contextlib
import threading
from collections.abc import Callable, Mapping

from aiohttp import web

from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.server.metrics.family import FamilyCollector
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import ACCESS
from panewatch.stack.addresses import Status, forget_addresses
from panewatch.stack.health import paging_watch
from panewatch.stack.install import how_to_get, installed, outdated, unavailable
from panewatch.stack.install.progress import Downloads
from panewatch.stack.metrics import METRICS
from panewatch.stack.parts import Part
from panewatch.stack.plan import DESKTOP_HOST, Plan, find_docker, wanted_parts
from panewatch.stack.registry import ServerRegistry
from panewatch.stack.server_thread import ServerThread

_DOWNLOAD_PATIENCE = 2.0


class _Output(Downloads):
    def say(self, line: str) -> None:
        # The terminal may have closed, which is no reason to leave a server unwatched.
        with contextlib.suppress(OSError):
            super().say(printable(line))


class Stack:
    """Nothing is written or started before `start`, so a second `up` on one state folder cannot harm the first."""

    def __init__(self, plan: Plan, environ: Mapping[str, str]) -> None:
        self._settings, self._environ = plan.settings, environ
        self._output = _Output()
        self._registry = ServerRegistry(plan, self._output.say)
        self._threads: list[ServerThread] = []
        self._admit_host: Callable[[str], None] = lambda name: None
        self._stopping = threading.Event()
        self._starter = threading.Thread(target=self._start_all, name="stack")

    def attach(self, app: web.Application, runtime: Runtime) -> None:
        """Makes the stack a part of the exporter."""
        runtime.registry.register(FamilyCollector(METRICS, self.statuses))
        paging_watch.install(app, runtime, self._registry)
        self._admit_host = app[ACCESS].origins.admit

    def statuses(self) -> dict[str, Status]:
        return self._registry.statuses()

    def start(self) -> None:
        """Returns at once."""
        self._starter.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._starter.ident is None:
            return
        with self._output:
            self._starter.join()
            for thread in self._threads:
                is_downloading = self.statuses()[thread.part.name].state == "downloading"
                thread.join(_DOWNLOAD_PATIENCE if is_downloading else None)
        forget_addresses(self._settings.state_dir)

    def _start_all(self) -> None:
        binaries = {part: self._find(part) for part in wanted_parts(self._settings)}
        self._start({part: binary for part, binary in binaries.items() if binary})
        if not (absent := [part for part, binary in binaries.items() if not binary]):
            return
        for part in absent:
            self._registry.report(part, Status("looking"))
        remedy = self._ask_docker()
        if self._stopping.is_set():
            return
        if not remedy:
            self._start(dict.fromkeys(absent))
            return
        for part in absent:
            if self._settings.stack.install and not unavailable(part):
                self._start_thread(part, None, download_first=True)
            else:
                self._say_not_found(part, remedy)

    def _find(self, part: Part) -> str | None:
        if self._settings.stack.containers:
            return None
        return part.find(self._environ) or installed(part, self._environ)

    def _ask_docker(self) -> str:
        """Returns what the person could do to have containers, or nothing if they can be had."""
        if not self._registry.plan.docker:
            try:
                self._registry.use_docker(find_docker(self._environ, self._stopping))
            except UserError as remedy:
                return str(remedy)
        if self._registry.plan.is_on_desktop:
            self._admit_host(DESKTOP_HOST)
        return ""

    def _start(self, binaries: Mapping[Part, str | None]) -> None:
        # All get their ports first, so that each one's first config names the others.
        for part, binary in binaries.items():
            with contextlib.suppress(UserError):  # Its thread meets the same error, and reports it.
                self._registry.publish(self._registry.assign_port(part, binary))
        for part, binary in binaries.items():
            may_update = bool(self._settings.stack.install and binary) and not part.find(self._environ)
            self._start_thread(part, binary, download_first=may_update and outdated(part, self._environ))

    def _start_thread(self, part: Part, binary: str | None, download_first: bool) -> None:
        thread = ServerThread(part, binary, download_first, self._registry, self._environ, self._output, self._stopping)
        self._threads.append(thread)
        thread.start()

    def _say_not_found(self, part: Part, docker_remedy: str) -> None:
        remedy = f"{how_to_get(part)}, or {docker_remedy}."
        self._registry.report(part, Status("missing", f"{part.title} was not found. {remedy}"))
        self._output.say(f"{part.title} not found, so no {part.needed_for}. {remedy}")
