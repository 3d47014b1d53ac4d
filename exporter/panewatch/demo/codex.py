"""A simulated Codex agent that has used up its subscription. Its screen and its log are shaped like Codex 0.177.3's.

It is the one agent on that subscription, so the others can go on working while its meter stands at 100%.
"""

import time
import uuid
from collections import Counter
from typing import Any

from panewatch.demo.console import Console, wrapped
from panewatch.demo.machine import Machine, Pane, Placement
from panewatch.demo.transcript import Record, append_records, new_id, timestamp

_VERSION, _CONTEXT_WINDOW = "0.177.3", 258_400
_PLACEHOLDER = "Ask Codex to do anything"
_LIMIT = (
    "You’ve hit your usage limit. Upgrade to Pro (https://chatgpt.com/explore/pro), visit "
    "https://chatgpt.com/settings/usage to purchase more credits or try again at {}."
)
_PROMPT = "Backfill last year's invoices, and check each month against the ledger"
_COMMANDS = (
    "cat schemas/invoices.sql",
    "sed -n '1,240p' src/export/invoices.rs",
    *(
        command
        for month in range(1, 8)
        for command in (f"cargo run --release --bin backfill -- --month {month}", f"scripts/reconcile.sh {month}")
    ),
)
_REMARK = "January to July are loaded, 61,480 invoices, and each month's total matches the ledger. August is next."


class LimitedCodexAgent:
    """It has done some work when the demo opens, and answers every later prompt with its limit."""

    def __init__(self, machine: Machine, placement: Placement, pane: Pane, title: str, model: str, branch: str) -> None:
        self._cwd, self._title, self._model = machine.shortened(placement.cwd), title, model
        self._console = Console(pane.terminal, f"{title} | {placement.cwd.name}")
        self._console.print("", f"  >_ OpenAI Codex (v{_VERSION})", f"     {self._cwd}")
        self._tokens: Counter[str] = Counter()
        self._began_at = self._resets_at = time.time()
        session_id = str(uuid.uuid4())
        name = time.strftime(f"%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{session_id}.jsonl")
        self._log = machine.client_dir("codex") / "sessions" / name
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._unwritten: list[Record] = []
        place = {"cwd": str(placement.cwd), "git": {"branch": branch}}
        self._record("session_meta", id=session_id, timestamp=timestamp(time.time()), cli_version=_VERSION, **place)
        self._record("turn_context", cwd=str(placement.cwd), model=model)
        self._prompt(_PROMPT)
        for number, command in enumerate(_COMMANDS, 1):
            self._complete("CommandExecution", command=["/bin/sh", "-c", command], status="completed", exit_code=0)
            self._count_tokens(context=12_000 + 5300 * number)
        self._console.print("", f"    ▸ {len(_COMMANDS)} tool calls")
        said = [{"type": "output_text", "text": _REMARK}]
        self._record("response_item", type="message", role="assistant", content=said, phase="commentary")
        self._show("• ", _REMARK)
        self._hit_limit()

    def step(self, now: float) -> None:
        for text in self._console.prompts():
            self._prompt(text)
            self._hit_limit()
        draft, rule = self._console.draft, "─" * self._console.width
        first, *others = (draft or _PLACEHOLDER).split("\n")
        box = [rule, f"› {first}", *(f"  {row}" for row in others), rule]
        footer = [f"  {self._model} default · {self._cwd} · {self._title}", "  ← for agents · ? for shortcuts"]
        # The placeholder is dim, which is what tells it from a draft.
        self._console.draw([], [*box, *footer], dim="" if draft else _PLACEHOLDER)

    def _prompt(self, text: str) -> None:
        self._record("event_msg", type="task_started", model_context_window=_CONTEXT_WINDOW)
        self._complete("UserMessage", content=[{"type": "text", "text": text}])
        self._show("› ", text)

    def _count_tokens(self, context: int) -> None:
        used = {"input_tokens": context, "cached_input_tokens": context - 5300, "output_tokens": 640}
        used["total_tokens"] = context + used["output_tokens"]
        self._tokens.update(used)
        info = {"total_token_usage": dict(self._tokens), "last_token_usage": used}
        self._record("event_msg", type="token_count", info=info)

    def _hit_limit(self) -> None:
        if self._resets_at <= time.time():
            self._resets_at = (time.time() // 60 + 100) * 60
        five_hours = {"used_percent": 100.0, "window_minutes": 300, "resets_at": int(self._resets_at)}
        week = {"used_percent": 38.0, "window_minutes": 10080, "resets_at": int(self._began_at + 4.3 * 86400)}
        limits = {"limit_id": "codex", "primary": five_hours, "secondary": week}
        self._record("event_msg", type="token_count", info=None, rate_limits=limits)
        message = _LIMIT.format(time.strftime("%I:%M %p", time.localtime(self._resets_at)).lstrip("0"))
        error = {"message": message, "codex_error_info": "usage_limit_exceeded"}
        self._record("event_msg", type="task_complete", last_agent_message=None, error=error)
        self._show("■ ", message)
        append_records(self._log, self._unwritten)
        self._unwritten.clear()

    def _complete(self, kind: str, **fields: Any) -> None:
        self._record("event_msg", type="item_completed", item={"type": kind, "id": new_id("item"), **fields})

    def _record(self, kind: str, **payload: Any) -> None:
        self._unwritten.append({"timestamp": timestamp(time.time()), "type": kind, "payload": payload})

    def _show(self, bullet: str, text: str) -> None:
        self._console.print("", *wrapped(text, bullet, "  "))
