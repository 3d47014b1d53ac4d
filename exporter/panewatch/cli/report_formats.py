"""Writes a report as a table or as CSV."""

import csv
import io
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from msgspec.structs import asdict
from rich.cells import cell_len, set_cell_size

from panewatch.history.queries import wording as words
from panewatch.history.queries.report import BranchRow, ConversationRow, Report, Row
from panewatch.history.queries.totals import Totals
from panewatch.printable import printable
from panewatch.text.amounts import compact

_GAP = "  "
_FIGURES = ("TURNS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "TOKENS", "COST")
_FIRST_TO_GO = ("TURNS", "CACHE WRITE", "CACHE READ", "INPUT", "OUTPUT")
# Columns of figures give way until a name has this much room. Beyond that, the name is cut.
_ROOM_FOR_A_NAME = 50
_LEAST_NAME_WIDTH = 10
_FURTHER_COLUMNS = {"branch": ("repository",), "conversation": ("client", "title", "repository", "branch")}
_FORMULA_STARTS = ("=", "+", "-", "@")


def as_table(report: Report, zone: tzinfo, width: int) -> str:
    notes = [line for note in _notes(report, zone) for line in textwrap.wrap(printable(note), width)]
    if not report.rows:
        return "\n".join(["Nothing was counted.", *notes])
    names = [report.by.upper(), *(printable(_name(row, report)) for row in report.rows), "Total"]
    rows = [_figures(row) for row in (*report.rows, report.total)]
    widths = {heading: max(map(len, (*heading.split(), *(row[heading] for row in rows)))) for heading in _FIGURES}
    if report.by == "model":
        del widths["TURNS"]

    def room() -> int:
        return width - sum(each + len(_GAP) for each in widths.values())

    longest = max(map(cell_len, names))
    for heading in _FIRST_TO_GO:
        if room() < min(longest, _ROOM_FOR_A_NAME):
            widths.pop(heading, None)
    name_width = min(longest, max(room(), _LEAST_NAME_WIDTH))

    def line(name: str, cells: dict[str, str]) -> str:
        name = name if cell_len(name) <= name_width else set_cell_size(name, name_width - 1) + "…"
        figures = (cells[heading].rjust(each) for heading, each in widths.items())
        return _GAP.join([set_cell_size(name, name_width), *figures]).rstrip()

    # A heading of two words takes two lines.
    upper = line("", {heading: heading.rpartition(" ")[0] for heading in widths})
    lower = {heading: heading.rpartition(" ")[2] for heading in widths}
    table = [*filter(None, [upper]), *map(line, names, [lower, *rows])]
    return "\n".join([*table, *[""] * bool(notes), *notes])


def _name(row: Row, report: Report) -> str:
    if isinstance(row, ConversationRow):
        return " ".join(filter(None, (row.key[:8], row.repository and f"{row.repository}:", row.title)))
    if isinstance(row, BranchRow):
        return f"{row.repository or words.NO_REPOSITORY}: {row.key or '(no branch)'}"
    return row.key or (words.NO_REPOSITORY if report.by == "repository" else words.NO_DATE)


def _figures(totals: Totals) -> dict[str, str]:
    counts = (totals.turns, *asdict(totals.tokens).values(), totals.total_tokens)
    return dict(zip(_FIGURES, (*map(compact, counts), words.cost(totals)), strict=True))


def _notes(report: Report, zone: tzinfo) -> Iterator[str]:
    ends = {"from": report.since, "up to": report.until}
    if period := " ".join(f"{word} {words.moment(at, zone)}" for word, at in ends.items() if at is not None):
        yield f"The period is {period}."
    if report.undated_tokens:
        yield f"{compact(report.undated_tokens)} tokens have no date, and count only without --since and --until."
    if report.total.unpriced_models:
        yield f"{words.unpriced_note(report.total)} Give one under [prices] in the config."


def as_csv(report: Report) -> str:
    further = _FURTHER_COLUMNS.get(report.by, ())
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([report.by, *further, *_csv_figures(report.total)])
    for row in report.rows:
        names: Sequence[str] = (row.key, *(getattr(row, name) for name in further))
        writer.writerow([*map(_as_text, names), *_csv_figures(row).values()])
    return text.getvalue().removesuffix("\n")


def _csv_figures(totals: Totals) -> dict[str, int | str]:
    return asdict(totals.tokens) | {
        "total_tokens": totals.total_tokens,
        "cost_dollars": "" if totals.cost_dollars is None else f"{totals.cost_dollars:.6f}",
        "turns": totals.turns,
        "lines_added": totals.lines_added,
        "lines_removed": totals.lines_removed,
        "models": _as_text(" ".join(totals.models)),
        "unpriced_models": _as_text(" ".join(totals.unpriced_models)),
    }


def _as_text(cell: str) -> str:
    """Puts an apostrophe before what a spreadsheet would run as a formula, also after spaces or in full width."""
    is_formula = unicodedata.normalize("NFKC", cell).lstrip().startswith(_FORMULA_STARTS) or cell[:1] in ("\t", "\r")
    return "'" * is_formula + printable(cell)
