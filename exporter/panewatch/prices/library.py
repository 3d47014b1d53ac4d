"""Prints the makers' prices from genai-prices as JSON. It is run as a program, and the exporter never imports it."""

import json
import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from statistics import mode
from typing import Any

from genai_prices import Usage, calc_price
from genai_prices.data import providers
from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, TimeOfDateConstraint

from panewatch.config.settings import Price
from panewatch.prices.rates import STANDARD, DatedRates, Rates, Schedule, rates_of, with_tier
from panewatch.prices.supplement import FAST_FACTORS, OTHER_NAMES

# Each maker has its own word for a service tier.
_TIER_KEYS = ("speed", "service_tier", "processing")


def listed_prices() -> dict[str, Schedule]:
    makers = (provider for provider in providers if provider.model_match is not None)
    names = {name for maker in makers for model in maker.models for name in (model.id.lower(), *_names_in(model.match))}
    listed, by_model = {}, {}
    for name in sorted(names):
        try:
            found = calc_price(Usage(input_tokens=1), name)
        except LookupError:
            continue
        # Most models have several names.
        if (key := (found.provider.id, found.model.id)) not in by_model:
            by_model[key] = _schedule(found.model)
        listed[name] = by_model[key]
    return {other: listed[name] for other, name in OTHER_NAMES.items() if name in listed} | listed


def _names_in(clause: Any) -> Iterator[str]:
    for inner in getattr(clause, "or_", ()):
        yield from _names_in(inner)
    for kind in ("equals", "starts_with", "contains"):
        if name := getattr(clause, kind, None):
            yield name.lower()


def _schedule(model: ModelInfo) -> Schedule:
    standard = _history(model, {})
    if not standard:
        return {}
    schedule = {STANDARD: standard}
    for tier in sorted({each.when.get(key, "") for each in model.price_variants or () for key in _TIER_KEYS} - {""}):
        if (history := _history(model, dict.fromkeys(_TIER_KEYS, tier))) != standard:
            schedule[tier] = history
    if model.id in FAST_FACTORS and "fast" not in schedule:
        return with_tier(schedule, "fast", FAST_FACTORS[model.id])
    return schedule


def _history(model: ModelInfo, context: dict[str, str]) -> tuple[DatedRates, ...]:
    constraints = [each.constraint for each in (model.prices if isinstance(model.prices, list) else ())]
    constraints += (each.constraint for each in model.price_variants or ())
    days = {date(1970, 1, 1), *(each.start_date for each in constraints if isinstance(each, StartDateConstraint))}
    # Totals are kept by the day, so a price that changes with the hour is taken at what it is for most of a day.
    hours = range(24 if any(isinstance(each, TimeOfDateConstraint) for each in constraints) else 1)
    history: list[DatedRates] = []
    for midnight in (datetime.combine(day, time(), UTC) for day in sorted(days)):
        steps = mode(_steps(model.get_prices(midnight + timedelta(hours=hour), context)) for hour in hours)
        if steps and not (history and history[-1].steps == steps):
            history.append(DatedRates(int(midnight.timestamp()) if history else 0, steps))
    return tuple(history)


def _steps(listed: ModelPrice) -> tuple[Rates, ...]:
    """Each of the prices is None, a number, or a `base` with `tiers`."""
    prices = {kind: getattr(listed, f"{kind}_mtok") for kind in Price.__struct_fields__}
    if prices["input"] is None or prices["output"] is None:
        return ()
    by_size = {
        kind: {0: getattr(price, "base", price)} | {tier.start: tier.price for tier in getattr(price, "tiers", ())}
        for kind, price in prices.items()
        if price is not None
    }
    searches: Any = listed.web_searches_kcount or 0
    search = float(getattr(searches, "base", searches)) / 1000
    steps = []
    current: dict[str, float] = {}
    for above in sorted({start for step in by_size.values() for start in step}):
        current |= {kind: float(step[above]) for kind, step in by_size.items() if above in step}
        steps.append(rates_of(Price(**current), above, search))
    return tuple(steps)


if __name__ == "__main__":
    json.dump(listed_prices(), sys.stdout)
