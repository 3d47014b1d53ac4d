"""The lines in which `status` gives the usage limits."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from panewatch.printable import printable
from panewatch.server.view import LimitView
from panewatch.text.amounts import duration, percent
from panewatch.text.local_time import local_time
from panewatch.usage_limit import DEFAULT_ACCOUNT, window_in_words


def limit_lines(limits: Sequence[LimitView], now: float) -> Iterator[Text]:
    names = [_name(limit) for limit in limits]
    width = max(map(cell_len, names))
    for name, limit in zip(names, limits, strict=True):
        style = "dim" if not limit.fresh else "red" if limit.ratio == 1 else "yellow" if limit.forecast_at else ""
        yield Text(f"{set_cell_size(name, width)}  {', '.join(_facts(limit, now))}", style)


def _name(limit: LimitView) -> str:
    account = "" if limit.account == DEFAULT_ACCOUNT else f" ({limit.account})"
    return printable(f"{limit.kind}{account} {window_in_words(limit.window_minutes)} limit")


def _facts(limit: LimitView, now: float) -> Iterator[str]:
    age = f"{duration(now - limit.read_at)} ago"
    if limit.resets_at and limit.resets_at <= now:
        yield f"not known: it reset at {local_time(limit.resets_at)}, and was last read {age}"
        return
    yield f"{percent(limit.last_ratio)} used {age}" if limit.fresh else f"stale: was {percent(limit.last_ratio)} {age}"
    if limit.forecast_at:
        yield f"full by {local_time(limit.forecast_at)} at this rate"
    if limit.resets_at:
        yield f"resets {local_time(limit.resets_at)}"
