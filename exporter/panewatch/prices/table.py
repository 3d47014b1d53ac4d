"""Finds the price of a request by its model and its terms."""

import logging
import re
import subprocess
import sys
import threading
import time
import zlib
from collections.abc import Callable, Mapping

import msgspec

from panewatch.config.settings import Price
from panewatch.prices import supplement
from panewatch.prices.rates import STANDARD, Rates, Schedule, flat_schedule

log = logging.getLogger(__name__)

_DEADLINE_SECONDS = 30
_RETRY_SECONDS = 60
_MAX_REMEMBERED = 1024
_MAX_NAME_LENGTH = 256
# Each is taken off in turn. None of them makes a name mean another model.
_DECORATIONS = tuple(
    re.compile(pattern)
    for pattern in (
        r"\[\w+\]$",  # the client's choice of context window
        r"^.*/",  # a gateway's prefix, an ARN, a Vertex path
        r"^(?:[a-z-]+\.)?(?:anthropic|openai)\.",  # Bedrock's region and maker
        r"-v\d+(?::\w+)*$|-v\d+(?=@)|-\d:\d$",  # Bedrock's and Vertex's revision
        r"[-@](?:\d{8}|\d{4}-\d\d-\d\d|latest|default|00\d)$",
        r"-customtools$|-preview-\d\d-(?:\d\d|\d{4})$",  # Gemini's variants of one model
    )
)


def load_list_prices() -> dict[str, Schedule]:
    """The table that genai-prices ships. Importing that takes some 30 MB for good, so another process does it."""
    command = [sys.executable, "-P", "-m", "panewatch.prices.library"]
    # In a session of its own, so that Ctrl-C does not reach it and pass for a failure.
    child = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_DEADLINE_SECONDS,
        check=True,
        start_new_session=True,
    )
    return msgspec.json.decode(child.stdout, type=dict[str, Schedule])


class PriceTable:
    def __init__(
        self,
        overrides: Mapping[str, Price],
        load: Callable[[], Mapping[str, Schedule]] = load_list_prices,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._own = {name.lower(): flat_schedule(price) for name, price in overrides.items()}
        self._today = time.time()
        self._load, self._clock = load, clock
        self._listed: Mapping[str, Schedule] | None = None
        self._checksum: int | None = None
        self._retry_at = float("-inf")
        self._loading = threading.Lock()
        self._remembered: dict[str, tuple[Schedule, bool]] = {}

    def cost(
        self,
        model: str,
        *,
        input: int = 0,
        output: int = 0,
        cache_read: int = 0,
        cache_write: int = 0,
        cache_write_1h: int = 0,
        searches: int = 0,
        prompt_size: int | None = None,
        at: float = 0,
        tier: str = STANDARD,
        region: str = "",
    ) -> float | None:
        """Dollars, or None for an unknown model. `cache_write_1h` is a part of `cache_write`; no others overlap.

        For the tokens of several requests together, `prompt_size` is that of each one. With no time `at`, the price is
        today's. A tier or a region with no price of its own costs the standard one.
        """
        schedule, is_own = self._remembered.get(model) or self._find(model)
        if not schedule:
            return None
        size = input + cache_read + cache_write if prompt_size is None else prompt_size
        rates = _rates(schedule, tier, at or self._today, size)
        factor = 1 if is_own else supplement.REGION_FACTORS.get(region, 1)
        long_lived = min(cache_write_1h, cache_write)
        try:
            return (
                input * rates.input
                + output * rates.output
                + cache_read * rates.cache_read
                + (cache_write - long_lived) * rates.cache_write
                + long_lived * rates.cache_write_1h
            ) / 1e6 * factor + searches * rates.search
        except OverflowError:
            return None

    @property
    def revision(self) -> int:
        """A checksum of all the prices, which differs whenever a cost might."""
        if self._checksum is None and (listed := self._list_prices()) is not None:
            # Tokens of no known time follow each new price as its day comes.
            dates = {each.since for schedule in listed.values() for history in schedule.values() for each in history}
            latest = max((since for since in dates if since <= self._today), default=0)
            everything = [self._own, supplement.MODELS, supplement.REGION_FACTORS, listed, latest]
            self._checksum = zlib.crc32(msgspec.json.encode(everything, order="sorted"))
        return self._checksum or 0

    def load(self) -> None:
        """Ahead of need, and on any thread, so that the first `cost` does not take half a second."""
        self._list_prices()

    def _find(self, model: str) -> tuple[Schedule, bool]:
        """Its prices, and whether they are the user's own."""
        # Claude Code gives the name `<synthetic>` to messages that no model wrote.
        if not model or len(model) > _MAX_NAME_LENGTH or model.startswith("<"):
            return {}, False
        own = _by_name(model, self._own)
        schedule = own or _by_name(model, supplement.MODELS)
        if not schedule:
            if (listed := self._list_prices()) is None:
                return {}, False
            schedule = _by_name(model, listed)
        if len(self._remembered) >= _MAX_REMEMBERED:
            self._remembered.clear()
        found = self._remembered[model] = schedule, bool(own)
        return found

    def _list_prices(self) -> Mapping[str, Schedule] | None:
        with self._loading:
            if self._listed is None and self._clock() >= self._retry_at:
                try:
                    self._listed = self._load()
                except (OSError, subprocess.SubprocessError, msgspec.DecodeError) as error:
                    log.warning("Cannot load the price list, so costs are left out until it loads: %s", error)
                    self._retry_at = self._clock() + _RETRY_SECONDS
            return self._listed


def _by_name(model: str, table: Mapping[str, Schedule]) -> Schedule:
    """Whole names only: genai-prices also matches by prefix, which prices a new model as an older one."""
    name = model.strip().lower()
    for decoration in _DECORATIONS:
        if name in table:
            break
        name = decoration.sub("", name)
    return table.get(name, {})


def _rates(schedule: Schedule, tier: str, at: float, prompt_size: int) -> Rates:
    history = schedule.get(tier) or schedule[STANDARD]
    steps = next((each for each in reversed(history) if each.since <= at), history[0]).steps
    return next((each for each in reversed(steps) if each.above < prompt_size), steps[0])
