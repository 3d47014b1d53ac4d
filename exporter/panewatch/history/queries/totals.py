"""Adds up rows of the index, and works out their cost."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from panewatch.core.figures import Prices

# No price changes within a day in UTC, so SQL can add up a day's tokens on the same terms before they are priced.
USAGE_TERMS = "model, period - period % 86400, prompt_above, tier, region"
USAGE_SUMS = "sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cache_write_1h), sum(searches)"
ACTIVITY_SUMS = "sum(turns), sum(lines_added), sum(lines_removed)"
_UNNAMED_MODEL = "unknown"


class Tokens(Struct):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Totals(Struct, rename="camel", kw_only=True):
    """The figures of some work."""

    tokens: Tokens = field(default_factory=Tokens)
    total_tokens: int = 0
    cost_dollars: float | None = 0.0  # of the models that have a price; None if there are tokens and none has one
    models: list[str] = []
    unpriced_models: list[str] = []
    unpriced_tokens: int = 0
    turns: int = 0
    lines_added: int = 0
    lines_removed: int = 0


def add_usage(row: Sequence[Any], prices: Prices, *totals: Totals) -> None:
    """Adds a row of USAGE_TERMS and USAGE_SUMS to each of `totals`."""
    model, day, prompt_above, tier, region, fresh, output, read, written, for_an_hour, searches = row
    count = fresh + output + read + written
    if not count and not searches:
        return
    cost = prices.cost(
        model,
        input=fresh,
        output=output,
        cache_read=read,
        cache_write=written,
        cache_write_1h=for_an_hour,
        searches=searches,
        prompt_size=prompt_above + 1,
        at=day,
        tier=tier,
        region=region,
    )
    model = model_name(model)
    for each in totals:
        each.tokens.input += fresh
        each.tokens.output += output
        each.tokens.cache_read += read
        each.tokens.cache_write += written
        each.total_tokens += count
        if model not in each.models:
            each.models = sorted([*each.models, model])
        if cost is not None:
            each.cost_dollars = (each.cost_dollars or 0.0) + cost
            continue
        each.unpriced_tokens += count
        if model not in each.unpriced_models:
            each.unpriced_models = sorted([*each.unpriced_models, model])
        if each.unpriced_models == each.models:
            each.cost_dollars = None


def add_activity(row: Sequence[int], *totals: Totals) -> None:
    """Adds a row of ACTIVITY_SUMS to each of `totals`."""
    turns, added, removed = row
    for each in totals:
        each.turns += turns
        each.lines_added += added
        each.lines_removed += removed


def model_name(model: str) -> str:
    return model or _UNNAMED_MODEL
