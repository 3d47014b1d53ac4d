"""The table that `status` draws. Every cell is a `Text`, so no name is read as markup."""

import time
from collections.abc import Callable, Sequence
from typing import NoReturn

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from panewatch.cli.limit_lines import limit_lines
from panewatch.cli.present import Present
from panewatch.cli.wording import shown_state, state_in_words
from panewatch.errors import UserError
from panewatch.model import State
from panewatch.printable import printable
from panewatch.server.hosts.view import host_sentences
from panewatch.server.view import STATE_COLOURS, AgentView
from panewatch.text.amounts import compact, duration, percent

_NOT_KNOWN = "-"
_GAP = 2
_PIPE_WIDTH = 10_000
_HEADINGS = ("AGENT", "STATE", "FOR", "PROGRESS", "WRITTEN", "READ", "THINKING", "TOKENS", "CONTEXT", "CLIENT", "PANE")
_NUMBERS = ("FOR", "WRITTEN", "READ", "THINKING", "TOKENS", "CONTEXT")
_FIRST_TO_GO = ("PANE", "THINKING", "READ", "WRITTEN", "CLIENT", "TOKENS", "CONTEXT", "PROGRESS")


def print_table(present: Present) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    console.print(_report(present, console.width, len(present.agents)))


def watch_table(find: Callable[[], Present], interval: float) -> NoReturn:
    console = Console()
    with Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            try:
                present = find()
                most_rows = console.height - 6 - len(present.limits) - bool(present.limits)
                most_rows -= sum(len(each) // console.width + 1 for each in _warnings(present))
                live.update(_report(present, console.width, max(1, most_rows)), refresh=True)
            except UserError as error:
                live.update(Text(printable(str(error)), "red"), refresh=True)
            time.sleep(interval)


def _report(present: Present, width: int, most_rows: int) -> Group:
    agents = present.agents
    parts: list[Table | Text] = [Text(printable(each), "yellow") for each in _warnings(present)]
    limits = [Text(), *limit_lines(present.limits, present.health.now)] if present.limits else []
    if not agents:
        advice = "Start one in a tmux pane. If one is running already, `panewatch doctor` says why it is not seen."
        return Group(*parts, *[Text(f"No agents. {advice}")] * (not present.warning), *limits)
    parts.append(_table([_cells(agent, present.health.now) for agent in agents[:most_rows]], width))
    parts += limits
    needing = sum(agent.needs_person for agent in agents)
    summary = "No agent is known to need you." if present.warning else "No agent needs you."
    if needing:
        summary = f"{needing} of {len(agents)} need{'s' * (needing == 1)} you. `panewatch jump` goes to the first."
    if len(agents) > most_rows:
        summary += f" {len(agents) - most_rows} more do not fit."
    parts.append(Text(f"\n{summary}"))
    parts += (
        Text(printable(f"{each.name} is only partly seen: {each.read_failure}."), "yellow")
        for each in agents
        if each.read_failure
    )
    if present.is_single_look:
        parts.append(
            Text(
                "No exporter answers. Start `panewatch up`, or give --url, to also see stalls, crashes and waits.",
                "dim",
            )
        )
    return Group(*parts)


def _warnings(present: Present) -> list[str]:
    return [*filter(None, [present.own_warning]), *host_sentences(present.health.hosts)]


def _table(rows: Sequence[dict[str, Text]], width: int) -> Table:
    widths = {heading: max(len(heading), *(row[heading].cell_len for row in rows)) for heading in _HEADINGS}
    if all(row["CONTEXT"].plain == _NOT_KNOWN for row in rows):
        del widths["CONTEXT"]
    if len({row["CLIENT"].plain for row in rows}) == 1:
        del widths["CLIENT"]

    def excess() -> int:
        return sum(widths.values()) + _GAP * (len(widths) - 1) - width

    if excess() > 0:
        widths["AGENT"] = min(widths["AGENT"], max(24, widths["AGENT"] - excess()))
    for heading in _FIRST_TO_GO:
        if excess() > 0:
            widths.pop(heading, None)
    widths["AGENT"] = max(5, widths["AGENT"] - max(0, excess()))

    table = Table(box=None, padding=(0, _GAP // 2), pad_edge=False, header_style="dim")
    for heading, cells in widths.items():
        table.add_column(heading, width=cells, no_wrap=True, justify="right" if heading in _NUMBERS else "left")
    for row in rows:
        table.add_row(*(row[heading] for heading in widths))
    return table


def _cells(agent: AgentView, now: float) -> dict[str, Text]:
    counts = agent.indicators
    texts = (
        agent.name,
        state_in_words(agent),
        duration(now - (agent.resting_since or agent.waiting_since)),
        _progress(agent),
        _compact(counts.files_written),
        _compact(counts.files_read),
        _NOT_KNOWN if counts.thinking_time is None else duration(counts.thinking_time),
        _compact(sum(agent.tokens.values()) if agent.tokens else None),
        _context(agent),
        agent.kind,
        f"{agent.session} {agent.pane}" if agent.pane else agent.jump_command,
    )
    styles = {"AGENT": "bold" if agent.needs_person else "", "STATE": _colour(agent), "PANE": "dim"}
    return {
        heading: Text(printable(text), styles.get(heading, "")) for heading, text in zip(_HEADINGS, texts, strict=True)
    }


def _colour(agent: AgentView) -> str:
    if agent.out_of_date:
        return "dim"
    return STATE_COLOURS[State.ERROR if agent.reason == "crashed" else shown_state(agent)]


def _progress(agent: AgentView) -> str:
    """Never the estimate, which reaches 100% long before most work ends."""
    if agent.tasks_done is None or agent.tasks_open is None:
        actions = agent.actions
        return _NOT_KNOWN if actions is None else f"{_compact(actions):>5} action{'s' * (actions != 1)}"
    return f"{agent.progress:4}% {agent.tasks_done}/{agent.tasks_done + agent.tasks_open} {agent.progress_source}"


def _context(agent: AgentView) -> str:
    if agent.context_ratio is not None:
        return percent(agent.context_ratio)
    return _NOT_KNOWN if agent.until_compaction is None else f"{percent(agent.until_compaction)} left"


def _compact(number: int | None) -> str:
    return _NOT_KNOWN if number is None else compact(number)
