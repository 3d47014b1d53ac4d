"""An agent's verdict with its evidence, as `explain --json` prints it. It may quote the screen."""

from typing import Any

from panewatch.model import TOKEN_TYPES, Agent, Counters
from panewatch.printable import printable


def explanation(agent: Agent) -> dict[str, Any]:
    progress = agent.progress
    return {
        "name": agent.name,
        "kind": agent.kind,
        "state": agent.state.value,
        "reason": agent.reason,
        "evidence": [printable(line) for line in agent.evidence],
        "counters": _by_metric_name(agent.counters, agent.lines) if agent.counters else {},
        "progress": progress
        and {"source": progress.source, "ratio": progress.ratio, "done": progress.done, "open": progress.open},
        "context_tokens": agent.context_tokens,
        "background_tasks": agent.background_tasks,
        "limit_reset_timestamp_seconds": agent.limit_reset,
        "wake_timestamp_seconds": agent.wakes_at,
        "open_command": printable(agent.open_command) or None,
        "need": agent.need and {"id": agent.need.id, "kind": agent.need.kind, "since": agent.need.since},
        "cost_is_partial": agent.counters is not None and agent.counters.is_cost_partial,
        "unpriced_models": agent.counters.unpriced_models if agent.counters else [],
        "title": printable(agent.title) or None,
        "repository": printable(agent.repository) or None,
        "branch": printable(agent.branch) or None,
        "read_failure": agent.read_failure,
    }


def _by_metric_name(counters: Counters, lines: dict[str, int]) -> dict[str, Any]:
    plain = (
        name for name in Counters.__struct_fields__ if name not in ("tokens", "dollars", "lines_added", "lines_removed")
    )
    named: dict[str, Any] = {f"{name}_total": round(getattr(counters, name), 3) for name in plain}
    named["tokens_total"] = {kind: sum(each[kind] for each in counters.tokens.values()) for kind in TOKEN_TYPES}
    named |= {f"lines_{change}_total": count for change, count in lines.items()}
    if counters.dollars:
        named["cost_dollars_total"] = round(sum(counters.dollars.values()), 6)
    return named
