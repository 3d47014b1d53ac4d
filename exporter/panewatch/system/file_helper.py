"""Reads projects' folders through a process of its own.

A call on a mount that hangs may never return, and no signal ends a process that has a thread in such a call. So the
exporter makes none itself.
"""

import contextlib
import marshal
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple, cast

import panewatch
from panewatch.system import file_worker

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")
_Request = tuple[str, tuple[object, ...]]

# A request that has had no answer for this long is said to hang.
HANG_SECONDS = 3.0
_START_SECONDS = 10.0
_WAIT_SECONDS = 0.25
# Once one request of a round has been late, the others may be on the same mount.
_SHORT_WAIT_SECONDS = 0.005
_LATE_ANSWER_KEPT_SECONDS = 5.0


class NoAnswerYet(Exception):
    """Ask the same again later."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.hangs = seconds > HANG_SECONDS


class FileHelper:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._received = bytearray()
        self._last_number = 0
        self._sent: dict[_Request, float] = {}  # those with no answer yet, each with when it was sent
        self._numbered: dict[int, _Request] = {}
        self._answers: dict[_Request, tuple[float, Any]] = {}
        self._wait = _WAIT_SECONDS

    def begin_round(self) -> None:
        self._wait, now = _WAIT_SECONDS, time.monotonic()
        if self._answers:
            self._answers = {
                key: each for key, each in self._answers.items() if now - each[0] < _LATE_ANSWER_KEPT_SECONDS
            }

    def ask(
        self, operation: Callable[[*Arguments], Answer], *arguments: *Arguments, wait: bool = True
    ) -> Answer | None:
        """What that function of `file_worker` returns, or None if the file is missing. Raises `NoAnswerYet`."""
        if not self._process:
            self._start()
        return cast(Answer | None, self._exchange((operation.__name__, arguments), self._wait if wait else 0.0))

    def close(self) -> None:
        if process := self._process:
            self._process, self._sent, self._numbered, self._received = None, {}, {}, bytearray()
            process.kill()
            for pipe in (process.stdin, process.stdout):
                if pipe:
                    pipe.close()
            # With a thread on a mount that hangs, it cannot end until that does.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.5)

    def _start(self) -> None:
        # With no site packages, and none of the working directory's, which may be anyone's project.
        environment = {**os.environ, "PYTHONPATH": os.path.dirname(panewatch.__path__[0])}
        self._process = subprocess.Popen(
            [sys.executable, "-S", "-P", "-X", f"utf8={sys.flags.utf8_mode}", "-m", file_worker.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env=environment,
            start_new_session=True,
        )
        self._exchange((file_worker.ping.__name__, ()), _START_SECONDS)

    def _exchange(self, request: _Request, wait: float) -> Any:
        is_new = request not in self._sent and request not in self._answers
        try:
            if is_new:
                self._send(request)
            self._receive(request, wait if is_new else 0.0)
        except (EOFError, BrokenPipeError):
            # Someone has killed it. The next request starts another.
            self.close()
            raise NoAnswerYet(0.0) from None
        if request in self._answers:
            return self._answers.pop(request)[1]
        if is_new and wait:
            self._wait = _SHORT_WAIT_SECONDS
        raise NoAnswerYet(time.monotonic() - self._sent[request])

    def _send(self, request: _Request) -> None:
        assert self._process and self._process.stdin
        self._last_number += 1
        self._sent[request], self._numbered[self._last_number] = time.monotonic(), request
        self._process.stdin.write(file_worker.framed((self._last_number, *request)))

    def _receive(self, awaited: _Request, wait: float) -> None:
        assert self._process and self._process.stdout
        descriptor, deadline, received = self._process.stdout.fileno(), time.monotonic() + wait, self._received
        readable = select.poll()
        readable.register(descriptor, select.POLLIN)
        while awaited not in self._answers and readable.poll(max(deadline - time.monotonic(), 0.0) * 1000):
            if not (data := os.read(descriptor, 1 << 16)):
                raise EOFError
            received += data
            while len(received) >= 4 and len(received) >= (end := 4 + int.from_bytes(received[:4])):
                number, answer = marshal.loads(received[4:end])
                del received[:end]
                del self._sent[request := self._numbered.pop(number)]
                self._answers[request] = (time.monotonic(), answer)
