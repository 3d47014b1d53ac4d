"""What the indexing process tells the exporter. Each message is one line of JSON."""

from msgspec import Struct


class ProblemFile(Struct, frozen=True):
    """A log or a folder that could not be counted in full."""

    location: str
    cause: str


class Progressed(Struct, frozen=True, tag=True):
    bytes_read: int
    bytes_to_read: int


class Warned(Struct, frozen=True, tag=True):
    """A line for the exporter's log."""

    text: str


class Finished(Struct, frozen=True, tag=True):
    problem_count: int
    problems: tuple[ProblemFile, ...]  # the first of them


class Failed(Struct, frozen=True, tag=True):
    cause: str


WorkerMessage = Progressed | Warned | Finished | Failed
