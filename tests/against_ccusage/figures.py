"""Asks each tool for the figures of a home, and lists where they differ."""

import contextlib
import io
import json
import os
import subprocess
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from unittest import mock

from panewatch.cli import panewatch
from tests.support.ccusage import daily_command, environment

COST_TOLERANCE = 0.005
TOTAL = "total"
_TOKEN_KEYS = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheCreationTokens",
}


@dataclass
class Figures:
    tokens: Counter = field(default_factory=Counter)
    cost: float | None = 0.0  # None where the tool gives none, or lacks the price of one of the models

    def add(self, tokens, cost):
        self.tokens.update(tokens)
        self.cost = None if None in (self.cost, cost) else self.cost + cost


def of_ccusage(home, kind):
    """Returns Figures by row: the total, each day and each model."""
    rows = defaultdict(Figures)
    done = subprocess.run(daily_command(kind), env=environment(home), cwd=home, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)
    unpriced = set((printed["totals"] or {}).get("unpricedModels", ()))
    for day in printed["daily"]:
        models = day.get("models") or {each["modelName"]: each for each in day["modelBreakdowns"]}
        tokens = _tokens(day)
        # Gemini's thoughts are billed as output. ccusage has them in a day's total, and in no column.
        tokens["output"] += day["totalTokens"] - sum(tokens.values())
        cost = None if unpriced & set(models) else day.get("totalCost", day.get("costUSD"))
        for row in (TOTAL, f"day {day['date']}"):
            rows[row].add(tokens, cost)
        for name, model in models.items():
            used, model_cost = (tokens, cost) if len(models) == 1 else (_tokens(model), model.get("cost"))
            # It lists fast mode as a model of its own.
            rows[f"model {name.removesuffix('-fast')}"].add(used, None if name in unpriced else model_cost)
    return rows


def of_panewatch(home, groupings=("day", "model")):
    rows = defaultdict(Figures)
    for by in groupings:
        printed = _report(home, by)
        named = {f"{by} {row['key']}": row for row in printed["rows"]} | {TOTAL: printed["total"]}
        for name, row in named.items():
            rows[name] = Figures(Counter(row["tokens"]), None if row["unpricedModels"] else row["costDollars"])
    return rows


def differences(ours, theirs):
    """Returns a description of each row that differs, by the row's name."""
    found = {}
    for row in sorted({*ours, *theirs}):
        one, other = ours.get(row, Figures()), theirs.get(row, Figures())
        parts = [
            f"{kind} {one.tokens[kind]:,} against {other.tokens[kind]:,}"
            for kind in _TOKEN_KEYS
            if one.tokens[kind] != other.tokens[kind]
        ]
        if one.cost is None and other.cost:
            parts.append(f"no cost against ${other.cost:.4f}")
        elif None not in (one.cost, other.cost) and abs(one.cost - other.cost) > COST_TOLERANCE * other.cost:
            parts.append(f"${one.cost:.4f} against ${other.cost:.4f}")
        if parts:
            found[row] = ", ".join(parts)
    return found


def _tokens(row):
    return {kind: row[key] for kind, key in _TOKEN_KEYS.items()}


def _report(home, by):
    """The command runs in this process, because starting Python for each of hundreds of sessions takes minutes."""
    try:
        with (
            mock.patch.dict(os.environ, environment(home), clear=True),
            contextlib.redirect_stdout(io.StringIO()) as out,
        ):
            time.tzset()
            panewatch(["report", "--by", by, "--json"], standalone_mode=False)
    finally:
        time.tzset()
    return json.loads(out.getvalue())
