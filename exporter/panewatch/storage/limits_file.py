"""Reads and writes `limits.json`, in which the readings of usage limits outlast a restart."""

import logging
from collections.abc import Mapping
from pathlib import Path

import msgspec

from panewatch.core.limit_forecast import Sample
from panewatch.core.limit_window import LimitWindow
from panewatch.private_file import replace_private
from panewatch.usage_limit import LimitReading, LimitSource

log = logging.getLogger(__name__)

FILE_NAME = "limits.json"
WindowKey = tuple[str, str, int]  # the client's kind, the account, and the window's length in minutes


class _WindowRecord(msgspec.Struct):
    """It is declared apart from the structures in memory, so that a change there cannot alter the file unnoticed."""

    kind: str
    account: str
    minutes: int
    ratio: float
    resets_at: float | None
    read_at: float
    source: LimitSource
    forecast_at: float | None
    trace: list[tuple[float, float]]


class LimitsFile:
    def __init__(self, state_folder: Path) -> None:
        self._file = state_folder / FILE_NAME
        self._has_failed = False

    def load(self) -> dict[WindowKey, LimitWindow]:
        try:
            records = msgspec.json.decode(self._file.read_bytes(), type=list[_WindowRecord])
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, RecursionError) as error:
            log.warning("Cannot read %s (%s). Usage limits are shown again from their next reading.", self._file, error)
            return {}
        return {
            (each.kind, each.account, each.minutes): LimitWindow(
                LimitReading(each.minutes, each.ratio, each.resets_at, each.read_at, each.source),
                tuple(Sample(*sample) for sample in each.trace),
                each.forecast_at,
            )
            for each in records
        }

    def save(self, windows: Mapping[WindowKey, LimitWindow]) -> bool:
        """Returns False if it cannot, as on a full disk."""
        records = [
            _WindowRecord(
                kind, account, **msgspec.structs.asdict(each.reading), forecast_at=each.forecast_at, trace=[*each.trace]
            )
            for (kind, account, _), each in windows.items()
        ]
        try:
            replace_private(self._file, msgspec.json.encode(records), sync=False)
        except OSError as error:
            if not self._has_failed:
                log.warning("Cannot write %s (%s). It is saved once it can be.", self._file, error.strerror)
            self._has_failed = True
        else:
            self._has_failed = False
        return not self._has_failed
