"""The child process that updates the index once. It reads pickled settings, and writes `messages`.

In the exporter's own process, parsing would hold the GIL, and a mount that hangs would hold a thread for good.
"""

import contextlib
import logging
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

import msgspec

from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.history.index import open_index, update_index
from panewatch.printable import cut, printable
from panewatch.server.history.messages import Failed, Finished, ProblemFile, Progressed, Warned, WorkerMessage

MOST_PROBLEMS = 100
_LONGEST_TEXT = 1000
_PROGRESS_SECONDS = 0.25
_LOWEST_PRIORITY = 19
# Most updates need less. At the lowest priority they would take minutes on a busy machine, while a person waits.
_CPU_SECONDS_AT_USUAL_PRIORITY = 1.0


class _Reporter(logging.Handler):
    """Passes progress and the index's warnings to the exporter."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._next_progress = 0.0

    def send(self, message: WorkerMessage) -> None:
        sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
        sys.stdout.buffer.flush()

    def progress(self, bytes_read: int, bytes_to_read: int) -> None:
        if (now := time.monotonic()) >= self._next_progress:
            self._next_progress = now + _PROGRESS_SECONDS
            self.send(Progressed(bytes_read, bytes_to_read))

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Warned(_one_line(record.getMessage())))


def _one_line(text: str) -> str:
    return printable(cut(text, _LONGEST_TEXT))


def _give_way() -> None:
    """Makes this process the first to be killed for lack of memory, and once it has run a while, last for the CPU."""
    _write_setting("oom_score_adj", 1000)
    signal.signal(signal.SIGPROF, lambda number, frame: _lower_priority())
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_AT_USUAL_PRIORITY)


def _lower_priority() -> None:
    os.nice(_LOWEST_PRIORITY)
    # Linux may share the CPU between sessions first, and then `nice` counts only within one.
    _write_setting("autogroup", _LOWEST_PRIORITY)


def _write_setting(name: str, value: int) -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self", name).write_text(str(value))


def _end_with_exporter() -> None:
    """The kernel closes the exporter's end of the pipe however it ends, even by `kill -9`."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGKILL)


def _update(settings: Settings, reporter: _Reporter) -> Finished | Failed:
    try:
        with contextlib.closing(open_index(settings)) as database:
            problems = update_index(database, settings, os.environ, reporter.progress).problems
    except UserError as error:
        return Failed(_one_line(str(error)))
    except Exception as error:
        # The error's own text may quote a conversation.
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}, line {place.lineno}"
        return Failed(f"panewatch itself failed, with {type(error).__name__} in {where}. Please report it.")
    first = (ProblemFile(_one_line(each.location), _one_line(each.cause)) for each in problems[:MOST_PROBLEMS])
    return Finished(len(problems), tuple(first))


def main() -> None:
    settings, reporter = pickle.load(sys.stdin.buffer), _Reporter()
    # A thread has a priority of its own, so this one stays prompt on a busy machine.
    threading.Thread(target=_end_with_exporter, daemon=True).start()
    _give_way()
    logging.getLogger("panewatch").addHandler(reporter)
    reporter.send(_update(settings, reporter))


if __name__ == "__main__":
    main()
