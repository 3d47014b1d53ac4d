"""How the updating of the index stands, as the page, `doctor` and the metrics read it."""

from msgspec import Struct

from panewatch.server.history.messages import ProblemFile


class IndexStatus(Struct, frozen=True, rename="camel"):
    """It covers the updates that this exporter has made since it started."""

    background: bool  # whether it updates the index unasked
    updating: bool = False
    bytes_read: int = 0  # by the update under way
    bytes_to_read: int = 0  # by that one in all, or 0 until it knows
    updated_at: float | None = None  # when the last good update ended
    seconds: float | None = None  # how long that one took
    failure: str | None = None  # why the last update failed
    failures: int = 0
    problem_count: int = 0
    problems: tuple[ProblemFile, ...] = ()  # the first of them

    @property
    def has_tried(self) -> bool:
        return self.updated_at is not None or self.failures > 0
