"""Reads a task spec without holding up the exporter: a costly one is parsed in a process of its own."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import msgspec

from panewatch.text.checkboxes import TaskCount, count_tasks
from panewatch.textfile import UnreadableFile, read_text

MAX_SPEC_BYTES = 2 * 1024 * 1024
DEADLINE_SECONDS = 20.0
_MAX_LIGHT_CHARACTERS = 64 * 1024
_MAX_LIGHT_BLOCKS = 2000
# Parsing costs by the line, list item, quote and cell more than by the byte.
_BLOCK_MARK = re.compile(r"[\n>|]|[-+*.)][ \t]")


def read_spec(path: str | Path, *, deadline: float = DEADLINE_SECONDS) -> TaskCount:
    return count_spec(read_text(path, MAX_SPEC_BYTES), deadline=deadline)


def count_spec(text: str, *, deadline: float = DEADLINE_SECONDS) -> TaskCount:
    if "[" not in text:
        return TaskCount(0, 0)
    if len(text) <= _MAX_LIGHT_CHARACTERS and len(_BLOCK_MARK.findall(text)) <= _MAX_LIGHT_BLOCKS:
        return count_tasks(text)
    return _count_apart(text, deadline)


def _count_apart(text: str, deadline: float) -> TaskCount:
    # -P keeps the working directory, which may be anyone's project, off the import path.
    command = [sys.executable, "-P", "-m", __name__]
    try:
        child = subprocess.run(command, input=text.encode(), capture_output=True, timeout=deadline, check=True)
        return msgspec.json.decode(child.stdout.rstrip().rpartition(b"\n")[2], type=TaskCount)
    except subprocess.TimeoutExpired:
        raise UnreadableFile(f"it takes over {deadline:g} s to parse") from None
    except (OSError, subprocess.CalledProcessError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it gave no answer"
        raise UnreadableFile(f"the process that parses large files failed ({cause.lower()})") from None


def _count_standard_input() -> None:
    os.nice(5)
    signal.alarm(3 * int(DEADLINE_SECONDS))  # in case the exporter is killed, and so never ends this process
    count = count_tasks(sys.stdin.buffer.read().decode())
    sys.stdout.buffer.write(b"\n" + msgspec.json.encode(count))


if __name__ == "__main__":
    _count_standard_input()
