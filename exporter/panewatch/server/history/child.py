"""Runs `worker` for one update, and ends it if it makes no progress."""

import asyncio
import contextlib
import logging
import os
import pickle
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

import panewatch
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.server.history.messages import Failed, Finished, Progressed, Warned, WorkerMessage

log = logging.getLogger(__name__)
WORKER = "panewatch.server.history.worker"
# It is generous, since a busy machine leaves little for a process of the lowest priority.
STALL_SECONDS = 600.0
_EXIT_SECONDS = 1.0
# Even to die, a process of the lowest priority must wait its turn.
_LATE_EXIT_SECONDS = 30.0
_LONGEST_LINE_BYTES = 1 << 21
_DECODER: msgspec.json.Decoder[WorkerMessage] = msgspec.json.Decoder(WorkerMessage)


class IndexChild:
    """There is at most one process at a time."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._warnings: set[str] = set()  # those of the latest update, which the next does not log again

    async def update(self, settings: Settings, on_progress: Callable[[Progressed], None]) -> Finished:
        """Raises UserError. Cancelling it kills the process, which loses only what was not yet saved."""
        # No signal ends a process that waits for some mounts, and each further one would hang beside it.
        if self._process and not await _has_ended(self._process, _LATE_EXIT_SECONDS):
            raise UserError(f"The last indexing process, {self._process.pid}, hangs and cannot be ended.")
        process = self._process = await _start()
        try:
            assert process.stdin
            process.stdin.write(pickle.dumps(replace(settings, notify=(), redis_url="", alert_command="")))
            return await self._follow(process, on_progress)
        finally:
            await _end(process)

    async def _follow(self, process: Process, on_progress: Callable[[Progressed], None]) -> Finished:
        logged, self._warnings = self._warnings, set()
        while True:
            match await _next_message(process):
                case Progressed() as progress:
                    on_progress(progress)
                case Warned(text):
                    if text not in logged and text not in self._warnings:
                        log.warning("%s", text)
                    self._warnings.add(text)
                case Failed(cause):
                    raise UserError(cause)
                case Finished() as finished:
                    return finished


async def _start() -> Process:
    search_path = filter(None, (os.environ.get("PYTHONPATH"), os.path.dirname(panewatch.__path__[0])))
    try:
        return await asyncio.create_subprocess_exec(
            # -P keeps out the modules of the working directory, which may be anyone's project.
            *(sys.executable, "-P", "-X", f"utf8={sys.flags.utf8_mode}", "-m", WORKER),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            limit=_LONGEST_LINE_BYTES,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(search_path)},
            # So that Ctrl-C does not reach it and pass for a failure.
            start_new_session=True,
        )
    except OSError as error:
        raise UserError(f"No indexing process could be started: {error.strerror}.") from None


async def _next_message(process: Process) -> WorkerMessage:
    assert process.stdout
    try:
        async with asyncio.timeout(STALL_SECONDS):
            if (line := await process.stdout.readline()).endswith(b"\n"):
                return _DECODER.decode(line)
            code = await process.wait()
    except TimeoutError:
        hint = "A client's folder may be on a mount that hangs."
        raise UserError(f"Indexing made no progress for {STALL_SECONDS:g} s, and was ended. {hint}") from None
    except msgspec.DecodeError:
        raise UserError("The indexing process is of another version. Restart the exporter.") from None
    if code == -signal.SIGKILL:
        raise UserError("The indexing process was killed, perhaps for lack of memory.")
    how = f"by signal {-code}" if code < 0 else f"with status {code}"
    raise UserError(f"The indexing process ended {how}. `panewatch report` does the same work, and may show why.")


async def _end(process: Process) -> None:
    assert process.stdin
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)
    process.stdin.close()
    await _has_ended(process, _EXIT_SECONDS)


async def _has_ended(process: Process, within: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(within):
            await process.wait()
    return process.returncode is not None
