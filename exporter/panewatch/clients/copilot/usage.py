"""Reads the tokens in a Copilot CLI log.

Newer versions log each response's. Older ones log only totals, as they shut down: some for that run, and some for the
whole conversation so far. No version has a compaction's tokens among either.
"""

from collections.abc import Iterator
from typing import Any

from panewatch.clients.fields import Fields
from panewatch.core.entries import Usage

_FIGURES = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


def of_response(usage: Fields, record_id: str, at: float, side: bool, memo: dict[str, Any]) -> Usage:
    memo["logs_responses"] = True
    return _usage(record_id, usage.text("model"), [*map(usage.count, _FIGURES)], at, side)


def note_message(message: Fields, memo: dict[str, Any]) -> None:
    """An older version gives each message's output. That is not counted, but it tells what the totals cover."""
    memo["run_output"] = memo.get("run_output", 0) + message.count("outputTokens")


def of_compaction(used: Fields, record_id: str, at: float, memo: dict[str, Any]) -> Usage:
    older = (used.count("input"), used.count("output"), used.count("cachedInput"), 0)
    figures = [used.count(name) or count for name, count in zip(_FIGURES, older, strict=True)]
    return _usage(record_id, used.text("model") or memo.get("model", ""), figures, at, True, used.count("requestCount"))


def of_shutdown(shutdown: Fields, record_id: str, at: float, memo: dict[str, Any]) -> Iterator[Usage]:
    if memo.get("logs_responses") or not (metrics := shutdown["modelMetrics"]):
        return
    totals = {
        model: [*map(metrics[model]["usage"].count, _FIGURES), metrics[model]["requests"].count("count")]
        for model in metrics.values
    }
    before, memo["totals"] = memo.get("totals", {}), totals
    if not _includes(totals, before, memo.pop("run_output", 0)):
        before = {}
    for model, now in totals.items():
        *figures, requests = (new - old for new, old in zip(now, before.get(model, [0] * len(now)), strict=True))
        yield _usage(f"{record_id} {model}", model, figures, at, True, requests)


def _includes(totals: dict[str, list[int]], before: dict[str, list[int]], run_output: int) -> bool:
    """Whether these totals go on from the earlier ones, which no field says."""
    if not all(model in totals and all(map(int.__le__, old, totals[model])) for model, old in before.items()):
        return False
    output, earlier = (sum(figures[1] for figures in each.values()) for each in (totals, before))
    return abs(output - earlier - run_output) <= abs(output - run_output)


def _usage(usage_id: str, model: str, figures: list[int], at: float, side: bool, requests: int = 1) -> Usage:
    """The client's input includes what the cache gave and took. A sum is priced by the mean size of its prompts."""
    prompt, output, read, written = figures
    fresh = prompt - read - written if prompt >= read + written else prompt
    mean = (fresh + read + written) // requests if requests > 1 else 0
    return Usage(usage_id, model, fresh, output, read, written, last_prompt=mean, at=at, side=side)
