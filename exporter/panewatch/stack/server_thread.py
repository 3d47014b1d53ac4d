"""Keeps one server running: downloads it if need be, starts it, and starts it again when it stops."""

import contextlib
import threading
import time
from collections.abc import Mapping

from panewatch.errors import UserError
from panewatch.stack.addresses import State, Status
from panewatch.stack.backoff import Backoff
from panewatch.stack.child import Child
from panewatch.stack.data_folder import data_folder, note_writer
from panewatch.stack.install import install, is_from_debian
from panewatch.stack.install.progress import Downloads
from panewatch.stack.launch import launch_for
from panewatch.stack.log import ServerLog
from panewatch.stack.parts import PROMETHEUS, Part
from panewatch.stack.plan import Server
from panewatch.stack.provision.files import Files
from panewatch.stack.provision.folders import config_files, provision, write_compose_project
from panewatch.stack.registry import ServerRegistry

_STOP_PATIENCE = 20.0
_STARTING_POLL = 0.2
_RUNNING_POLL = 2.0
_SLOW_START_SECONDS = 30.0


def address_line(title: str, url: str) -> str:
    return f"{title:<13} {url}"


class ServerThread(threading.Thread):
    """It runs `binary`, or without one a container. What it downloads takes the place of either."""

    def __init__(
        self,
        part: Part,
        binary: str | None,
        download_first: bool,
        registry: ServerRegistry,
        environ: Mapping[str, str],
        output: Downloads,
        stopping: threading.Event,
    ) -> None:
        # A download that hangs must not keep `up` from ending.
        super().__init__(name=part.name, daemon=True)
        self.part, self._binary, self._registry = part, binary, registry
        self._environ, self._output, self._stopping = environ, output, stopping
        self._log = ServerLog(registry.plan.folder / part.name)
        self._backoff = Backoff()
        self._restarts = 0
        self._download_first = download_first
        self._may_download = registry.plan.settings.stack.install
        self._told_url = ""  # empty until it has answered
        self._notes_told: set[str] = set()

    def run(self) -> None:
        if self._download_first:
            self._download()
            if not self._binary:
                return
        while not self._stopping.is_set():
            try:
                cause = self._run_once()
            except (OSError, UserError) as error:
                self._wait_after_failure(str(error), f"cannot start ({error})", "")
                continue
            if cause is None:
                continue
            if self._docker_has_failed and self._may_download:
                self._output.say(f"Docker cannot give {self.part.title} ({cause}), so it is downloaded.")
                self._registry.unpublish(self.part)
                self._download()
            else:
                self._wait_after_failure(cause, f"stopped ({cause})", self._remedy())

    @property
    def _docker_has_failed(self) -> bool:
        return not self._binary and not self._told_url

    def _download(self) -> None:
        part, self._may_download = self.part, False
        self._report("downloading")
        try:
            with self._output.bar(part.title) as progress:
                self._binary = install(part, self._environ, progress, self._stopping)
            if is_from_debian(part, self._environ):
                self._output.say(f"The makers' {part.title} is out of reach, so this system's package was unpacked.")
        except UserError as error:
            if not self._stopping.is_set():
                self._report("missing", str(error))
                remedy = f"No {part.needed_for} until you run `up` again, or get it yourself ({part.how_to_get})."
                self._output.say(f"{error} {'The earlier version runs.' if self._binary else remedy}")

    def _run_once(self) -> str | None:
        """Returns why the server died, or None if it was ended from here."""
        server = self._registry.assign_port(self.part, self._binary)
        if not self._backoff.delay:
            self._report("starting")
        plan = self._registry.plan.with_server(server)
        files = provision(plan, server)
        if server.binary is None:
            write_compose_project(plan)
        data, note = data_folder(plan, server, self._environ)
        self._say_once(note)
        child = Child(launch_for(plan, server, data, self._environ), self._log)
        try:
            if self._comes_up(server, child):
                note_writer(server, data)
                self._watch(server, child, files)
            has_died = child.has_ended and not self._stopping.is_set()
        finally:
            child.finish(_STOP_PATIENCE)
        return child.cause_of_death() if has_died else None

    def _comes_up(self, server: Server, child: Child) -> bool:
        started = time.monotonic()
        while not self._stopping.wait(_STARTING_POLL) and not child.has_ended:
            if server.answers():
                return True
            if time.monotonic() - started > _SLOW_START_SECONDS:
                self._say_once(f"{self.part.title} is still starting. Its log is {self._log.file}")
        return False

    def _watch(self, server: Server, child: Child, files: Files) -> None:
        """Returns when the server has died, `up` is ending, or a new config needs a restart."""
        self._log.clear_tail()
        self._registry.publish(server)
        ready_at, checked_plan = time.monotonic(), None
        while not child.has_ended:
            if server.answers():
                self._note_running(server, time.monotonic() - ready_at)
            else:
                self._report("silent")
            # Another server may have arrived or moved. If a full disk is in the way, the next round tries again.
            if (plan := self._registry.plan) is not checked_plan:
                with contextlib.suppress(OSError, UserError):
                    if config_files(plan, server) != files:
                        files = provision(plan, server)
                        if self.part != PROMETHEUS or not server.binary:
                            return
                        child.reload()
                    checked_plan = plan
            if self._stopping.wait(_RUNNING_POLL):
                return

    def _note_running(self, server: Server, seconds: float) -> None:
        self._report("running")
        url, is_back = server.url + self.part.start_page, self._backoff.note_running(seconds)
        if url != self._told_url:
            self._output.say(address_line(self.part.title, url))
        elif is_back:
            self._output.say(f"{self.part.title} is running again.")
        self._told_url = url

    def _wait_after_failure(self, cause: str, what_happened: str, remedy: str) -> None:
        part = self.part
        if not self._told_url:
            self._registry.unpublish(part)
        self._report("restarting", cause)
        if self._backoff.add(cause):
            self._output.say(f"{part.title} {what_happened}, so no {part.needed_for}. `up` keeps trying.{remedy}")
        self._stopping.wait(self._backoff.delay)
        self._restarts += 1

    def _remedy(self) -> str:
        read = f" Read {self._log.file}"
        if self._told_url:
            return read
        if self._binary:
            return f"{read}, and if its config is at fault, fix that and run `up` again."
        with_install = "" if self._registry.plan.settings.stack.install else "`up --install`, "
        return f"{read}, or get it without Docker ({with_install}{self.part.how_to_get})."

    def _report(self, state: State, detail: str = "") -> None:
        self._registry.report(self.part, Status(state, detail, self._restarts))

    def _say_once(self, note: str) -> None:
        if note and note not in self._notes_told:
            self._notes_told.add(note)
            self._output.say(note)
