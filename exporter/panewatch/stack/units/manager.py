"""What panewatch needs of a service manager."""

import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from panewatch.errors import UserError

NAME = "panewatch"
ALTERNATIVE = "With no service, you can run `panewatch up --install` in a tmux window."
# Longer than the units give `up` to stop.
PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Job:
    """What a service runs."""

    command: list[str]
    environ: dict[str, str]


class Manager(ABC):
    """A service manager, and its one unit for panewatch."""

    program: ClassVar[str]
    template: ClassVar[str]  # the bundled unit, of which ours is a copy with another command
    released_digest: ClassVar[str]  # the SHA-256 of the unit that people copied before there was a command
    comment: ClassVar[str]  # the form of a comment line in a unit

    @property
    @abstractmethod
    def file(self) -> Path:
        """Where the unit belongs."""

    @property
    @abstractmethod
    def log(self) -> str:
        """The log's path, or the command that shows it."""

    @abstractmethod
    def require(self) -> None:
        """Raises a UserError unless the manager can be reached."""

    @abstractmethod
    def render(self, job: Job) -> str:
        """The text of a unit that runs the job."""

    @abstractmethod
    def parse(self, text: str) -> Job:
        """The job in a unit's text, as far as it can be understood."""

    @abstractmethod
    def start(self) -> None:
        """Starts the service from its file, now and at each login."""

    @abstractmethod
    def stop(self) -> None:
        """Stops the service if it runs, and waits for that."""

    @abstractmethod
    def is_running(self) -> bool:
        """Whether the service runs or is about to. One that has failed and awaits a restart does not."""

    @abstractmethod
    def last_output(self) -> str:
        """The end of the log, or nothing if it cannot be read."""

    @abstractmethod
    def lifetime(self) -> str:
        """A sentence on when the service runs."""

    def disable(self) -> None:  # noqa: B027
        """Undoes what `start` arranged for later logins, where removing the file is not enough."""

    def note_removal(self) -> None:  # noqa: B027
        """Tells the manager that the file is gone."""


def run_command(*command: str) -> subprocess.CompletedProcess[str]:
    """Runs a manager's command. One that is missing counts as one that failed."""
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=PATIENCE_SECONDS
        )
    except OSError as error:
        return subprocess.CompletedProcess(command, 127, "", str(error))
    except subprocess.TimeoutExpired:
        raise UserError(f"`{' '.join(command)}` gave no answer in {PATIENCE_SECONDS} s. Try again.") from None


def check_command(*command: str) -> None:
    """Runs a manager's command that must succeed."""
    if (done := run_command(*command)).returncode:
        raise UserError(f"`{' '.join(command)}` failed: {error_of(done)}.")


def error_of(done: subprocess.CompletedProcess[str]) -> str:
    return " ".join((done.stderr or done.stdout).split()).rstrip(".") or f"exit status {done.returncode}"
