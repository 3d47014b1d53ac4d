"""Hands a reloaded config to the supervisor, and has it record the reload and escalate what is wrong."""

import logging
from collections.abc import Iterator

from panewatch.errors import UserError
from panewatch.server.reload.status import ReloadStatus
from panewatch.server.runtime import Runtime
from panewatch.supervisor.engine import Supervisor
from panewatch.supervisor.escalations import Concern
from panewatch.supervisor.worker import Worker

log = logging.getLogger(__name__)


async def follow_reload(runtime: Runtime, worker: Worker, status: ReloadStatus) -> None:
    settings = runtime.settings

    def follow(supervisor: Supervisor) -> None:
        if supervisor.status.mode == "off":
            return
        # These come before the audit row, so that a database that fails cannot hold back a deny rule.
        supervisor.configure(settings.supervision)
        if settings.supervisor != supervisor.status.mode:
            supervisor.set_mode(settings.supervisor)
        supervisor.config_concerns = tuple(_concerns(status))
        action, why = ("refused", status.error) if status.error else ("reloaded", ", ".join(status.applied))
        supervisor.components.store.record("", "config", action, status.file, why or "no change")

    try:
        await worker.call(follow)
    except UserError as error:
        log.warning("The audit has no row for this reload. %s", error)


def _concerns(status: ReloadStatus) -> Iterator[Concern]:
    # Each is known by its text, so that another fault takes the place of the last.
    if status.error:
        yield Concern("bad_config", status.error, (), status.failure_text)
    if status.need_restart:
        yield Concern("restart_needed", " ".join(status.need_restart), (), status.restart_text)
