"""What tokens cost, at their maker's list price."""

import json
import logging
import re
import subprocess
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from panewatch.config.settings import Price

log = logging.getLogger(__name__)


class Rates(NamedTuple):
    """Dollars per million tokens, for a request with more than `above` tokens of input, cached or not."""

    above: int
    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float


Tiers = tuple[Rates, ...]  # by rising `above`

# What genai-prices lacks. The price of a one-hour cache write is Anthropic's usual one, twice that of input.
SUPPLEMENT = {"claude-opus-5-6": Price(input=4, output=20, cache_read=0.2, cache_write=5, cache_write_1h=8)}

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


def load_list_prices() -> dict[str, Tiers]:
    """The table that genai-prices ships. Importing that takes some 30 MB for good, so another process does it."""
    command = [sys.executable, "-P", "-m", __name__]
    child = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_DEADLINE_SECONDS, check=True
    )
    return msgspec.json.decode(child.stdout, type=dict[str, Tiers])


class PriceTable:
    def __init__(
        self,
        overrides: Mapping[str, Price],
        load: Callable[[], Mapping[str, Tiers]] = load_list_prices,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._own = {name.lower(): _tiers(price) for name, price in (*SUPPLEMENT.items(), *overrides.items())}
        self._load, self._clock = load, clock
        self._listed: Mapping[str, Tiers] | None = None
        self._checksum: int | None = None
        self._retry_at = float("-inf")
        self._loading = threading.Lock()
        self._remembered: dict[str, Tiers] = {}  # empty for a model with no price

    def cost(
        self,
        model: str,
        *,
        input: int = 0,
        output: int = 0,
        cache_read: int = 0,
        cache_write: int = 0,
        cache_write_1h: int = 0,
        prompt_size: int | None = None,
    ) -> float | None:
        """Dollars, or None for an unknown model. `cache_write_1h` is a part of `cache_write`; no others overlap.

        For the tokens of several requests together, `prompt_size` is that of each one.
        """
        tiers = self._remembered.get(model)
        if tiers is None:
            tiers = self._find(model)
        if not tiers:
            return None
        rates = tiers[0]
        for tier in tiers[1:]:
            if (input + cache_read + cache_write if prompt_size is None else prompt_size) > tier.above:
                rates = tier
        long_lived = min(cache_write_1h, cache_write)
        try:
            return (
                input * rates.input
                + output * rates.output
                + cache_read * rates.cache_read
                + (cache_write - long_lived) * rates.cache_write
                + long_lived * rates.cache_write_1h
            ) / 1e6
        except OverflowError:
            return None

    @property
    def revision(self) -> int:
        """A checksum of all the prices, which differs whenever a cost might."""
        if self._checksum is None and (listed := self._list_prices()) is not None:
            self._checksum = zlib.crc32(msgspec.json.encode([self._own, listed], order="sorted"))
        return self._checksum or 0

    def load(self) -> None:
        """Ahead of need, and on any thread, so that the first `cost` does not take half a second."""
        self._list_prices()

    def _find(self, model: str) -> Tiers:
        # Claude Code gives the name `<synthetic>` to messages that no model wrote.
        if not model or len(model) > _MAX_NAME_LENGTH or model.startswith("<"):
            return ()
        tiers = _by_name(model, self._own)
        if not tiers:
            if (listed := self._list_prices()) is None:
                return ()
            tiers = _by_name(model, listed)
        if len(self._remembered) >= _MAX_REMEMBERED:
            self._remembered.clear()
        self._remembered[model] = tiers
        return tiers

    def _list_prices(self) -> Mapping[str, Tiers] | None:
        with self._loading:
            if self._listed is None and self._clock() >= self._retry_at:
                try:
                    self._listed = self._load()
                except (OSError, subprocess.SubprocessError, msgspec.DecodeError) as error:
                    log.warning("Cannot load the price list, so costs are left out until it loads: %s", error)
                    self._retry_at = self._clock() + _RETRY_SECONDS
            return self._listed


def _by_name(model: str, table: Mapping[str, Tiers]) -> Tiers:
    """Whole names only: genai-prices also matches by prefix, which prices a new model as an older one."""
    name = model.strip().lower()
    for decoration in _DECORATIONS:
        if name in table:
            break
        name = decoration.sub("", name)
    return table.get(name, ())


def _tiers(price: Price, above: int = 0) -> Tiers:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    write_1h = write if price.cache_write_1h is None else price.cache_write_1h
    return (Rates(above, price.input, price.output, read, write, write_1h),)


def _shipped_prices() -> Iterator[tuple[str, Tiers]]:
    from genai_prices import Usage, calc_price
    from genai_prices.data import providers

    for provider in providers:
        if provider.model_match is None:
            continue  # a reseller
        for model in provider.models:
            for name in {model.id.lower(), *_names_in(model.match)}:
                try:
                    price = calc_price(Usage(input_tokens=1), name).model_price
                except LookupError:
                    continue
                yield name, _listed_tiers({kind: getattr(price, f"{kind}_mtok") for kind in Price.__struct_fields__})


def _names_in(clause: Any) -> Iterator[str]:
    for inner in getattr(clause, "or_", ()):
        yield from _names_in(inner)
    for kind in ("equals", "starts_with", "contains"):
        if name := getattr(clause, kind, None):
            yield name.lower()


def _listed_tiers(prices: dict[str, Any]) -> Tiers:
    """Each of `prices` is None, a number, or a `base` with `tiers`."""
    if prices["input"] is None or prices["output"] is None:
        return ()
    steps = {
        kind: {0: getattr(price, "base", price)} | {tier.start: tier.price for tier in getattr(price, "tiers", ())}
        for kind, price in prices.items()
        if price is not None
    }
    tiers: Tiers = ()
    current: dict[str, float] = {}
    for above in sorted({start for step in steps.values() for start in step}):
        current |= {kind: float(step[above]) for kind, step in steps.items() if above in step}
        tiers += _tiers(Price(**current), above)
    return tiers


if __name__ == "__main__":
    json.dump(dict(_shipped_prices()), sys.stdout)
