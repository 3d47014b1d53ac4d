"""Holds what was counted in a conversation, and the totals and cost that are derived from it."""

import math
from typing import NamedTuple, Protocol

from msgspec import Struct

from panewatch.model import TOKEN_TYPES, Counters

# Every time zone's day begins at a multiple of this.
PERIOD_SECONDS = 900
# The sizes of prompt above which some maker charges more. A test holds them to the price list.
PROMPT_SIZES = (0, 32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 1_000_000)
COUNT_NAMES = tuple(name for name in Counters.__struct_fields__ if name not in ("tokens", "dollars"))
_MOST_MODELS = 32


class Terms(NamedTuple):
    """All that the price of a request can depend on. Tokens on the same terms are added up."""

    model: str
    period: int = 0  # the start of its quarter of an hour, or 0 if that is not known
    prompt_above: int = 0  # the largest of PROMPT_SIZES that its prompt exceeded
    tier: str = ""
    region: str = ""


class Prices(Protocol):
    def cost(
        self,
        model: str,
        *,
        input: int,
        output: int,
        cache_read: int,
        cache_write: int,
        cache_write_1h: int,
        searches: int,
        prompt_size: int,
        at: float,
        tier: str,
        region: str,
    ) -> float | None: ...


class Figures(Struct):
    """One agent's share of one conversation. Nothing in it ever falls."""

    counts: dict[str, float] = {}  # by one of COUNT_NAMES; any other name is kept, and not shown
    tokens: dict[Terms, list[int]] = {}  # TOKEN_TYPES, then the part of cache_write that is kept for an hour
    # By model: what stored format 1 had worked out for the tokens that it kept without their terms.
    recorded_dollars: dict[str, float] = {}
    searches: dict[Terms, int] = {}  # paid searches of the web; each of these terms is in `tokens` too

    def add(self, other: "Figures", by_day: bool = False) -> None:
        """No price changes within a day in UTC, so a total that is only to be priced can do with fewer periods."""
        for name, amount in other.counts.items():
            self.counts[name] = self.counts.get(name, 0) + amount
        for terms, tokens in other.tokens.items():
            into = terms._replace(period=terms.period - terms.period % 86400) if by_day else terms
            own = self.tokens.get(into, [0] * len(tokens))
            self.tokens[into] = [mine + more for mine, more in zip(own, tokens, strict=True)]
            if searches := other.searches.get(terms):
                self.searches[into] = self.searches.get(into, 0) + searches
        for model, dollars in other.recorded_dollars.items():
            self.recorded_dollars[model] = self.recorded_dollars.get(model, 0.0) + dollars


def counters_of(figures: Figures, prices: Prices) -> Counters:
    """Cost is worked out anew each time, so that a price which is added later applies to all."""
    tokens: dict[str, dict[str, int]] = {}
    costs: dict[str, list[float]] = {}
    for terms, used in figures.tokens.items():
        model = terms.model if terms.model in tokens or len(tokens) < _MOST_MODELS else "other"
        totals = tokens.setdefault(model, dict.fromkeys(TOKEN_TYPES, 0))
        for kind, amount in zip(TOKEN_TYPES, used, strict=False):
            totals[kind] += amount
        if model == terms.model and (cost := _cost(figures, terms, used, prices)) is not None:
            costs.setdefault(model, []).append(cost)
    return Counters(
        **{name: int(figures.counts.get(name, 0)) for name in COUNT_NAMES if name != "thinking_seconds"},
        thinking_seconds=figures.counts.get("thinking_seconds", 0.0),
        tokens=tokens,
        # An exact sum is the same in any order, so a restart cannot make it fall by a rounding.
        dollars={model: math.fsum(each) for model, each in costs.items()},
    )


def _cost(figures: Figures, terms: Terms, used: list[int], prices: Prices) -> float | None:
    fresh, output, read, written, for_an_hour = used
    cost = prices.cost(
        terms.model,
        input=fresh,
        output=output,
        cache_read=read,
        cache_write=written,
        cache_write_1h=for_an_hour,
        searches=figures.searches.get(terms, 0),
        prompt_size=terms.prompt_above + 1,
        at=terms.period,
        tier=terms.tier,
        region=terms.region,
    )
    if terms.period or (recorded := figures.recorded_dollars.get(terms.model)) is None:
        return cost
    # Without their terms, tokens are priced at the lowest rate. What was recorded knew the higher ones.
    return max(cost or 0.0, recorded)
