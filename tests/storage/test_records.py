import contextlib
import json
import os
import re
import sqlite3
from pathlib import Path

import pytest
from msgspec import inspect

from panewatch.core.conversation import Conversation
from panewatch.core.figures import Figures, Terms
from panewatch.core.state import AgentState
from panewatch.model import RosterEntry
from panewatch.storage import codec, records
from panewatch.storage.database import connect
from panewatch.storage.formats import AGENT_STATE, SUPERVISOR
from panewatch.storage.history_format import HISTORY
from panewatch.storage.reading_codec import decode_reading
from panewatch.storage.record_text import UnreadableRecord

HERE = Path(__file__).parent
STORED = (records.AgentRecord, records.ReadingRecord, records.FiguresRecord, records.SaidRecord, records.RosterRecord)
NOT_SAVED = ("samples", "due", "cpu_sample_due", "is_expired")


def fields(kind, path=""):
    """Every field at any depth, with its type."""
    if isinstance(kind, inspect.StructType):
        for place, field in enumerate(kind.fields):
            name = f"{path}[{place}]{field.name}" if kind.array_like else f"{path}.{field.name}"
            yield name, type(field.type).__name__, field.required
            yield from fields(field.type, name)
    inner = [getattr(kind, name, None) for name in ("item_type", "value_type")]
    for each in filter(None, (*inner, *getattr(kind, "types", ()))):
        yield from fields(each, path)


def names(kind):
    return {name for name, _, _ in fields(inspect.type_info(kind))}


def layout(form):
    with contextlib.closing(connect(None, form)) as database:
        return sorted(" ".join(sql.split()) for (sql,) in database.execute("SELECT sql FROM sqlite_master") if sql)


def test_all_that_is_remembered_has_a_place_in_the_format():
    assert {name for name in names(AgentState) if name.split(".")[1] not in NOT_SAVED} == names(records.AgentRecord)
    assert names(RosterEntry) == names(records.RosterRecord)
    assert names(Conversation) == names(records.ConversationRecord)


def test_the_format_changes_only_with_its_version():
    """A new version gets a file of its own, which UPDATE_GOLDEN=1 writes. An optional field may be added to one."""
    present = {
        "tables": {form.file_name: layout(form) for form in (AGENT_STATE, SUPERVISOR)},
        "required": sorted(
            f"{kind.__name__}{name}" for kind in STORED for name, _, must in fields(inspect.type_info(kind)) if must
        ),
        "fields": sorted(
            f"{kind.__name__}{name}: {of}" for kind in STORED for name, of, _ in fields(inspect.type_info(kind))
        ),
    }
    file = HERE / f"format-{AGENT_STATE.version}-{SUPERVISOR.version}.json"
    if os.environ.get("UPDATE_GOLDEN") and not file.exists():
        file.write_text(json.dumps(present, indent=1) + "\n")
    written = json.loads(file.read_text())
    assert (present["tables"], present["required"]) == (written["tables"], written["required"])
    assert set(written["fields"]) <= set(present["fields"])


def test_the_tables_of_the_index_change_only_with_its_version():
    file = HERE / f"history-format-{HISTORY.version}.json"
    if os.environ.get("UPDATE_GOLDEN") and not file.exists():
        file.write_text(json.dumps(layout(HISTORY), indent=1) + "\n")
    assert layout(HISTORY) == json.loads(file.read_text())


def test_the_manual_names_every_table_column_and_field():
    manual = set(re.findall(r"`(\w+)`", (HERE.parents[1] / "docs/reference/storage.md").read_text()))
    wanted = {re.split(r"[.\]]", name)[-1] for kind in STORED for name in names(kind)}
    for form in (AGENT_STATE, SUPERVISOR, HISTORY):
        with contextlib.closing(connect(None, form)) as database:
            query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
            wanted |= {name for row in database.execute(query) if not row[0].startswith("sqlite_") for name in row}
    assert sorted(wanted - manual) == []


def test_figures_come_back_whole():
    figures = Figures({"turns": 2, "later": 1}, {Terms("caf\udce9", 900, 0, "fast", "us"): [1, 2, 3, 4, 5]}, {"a": 0.5})
    assert codec.decode_figures(codec.encode_figures(figures)) == figures
    sqlite3.connect(":memory:").execute("SELECT ?", [codec.encode_figures(figures)])


@pytest.mark.parametrize("text", ["", "null", "[]", '{"usage": [[1]]}', "[" * 100_000], ids=range(5))
@pytest.mark.parametrize("decode", [codec.decode_agent, decode_reading, codec.decode_figures])
def test_what_is_no_record_is_called_so(decode, text):
    with pytest.raises(UnreadableRecord):
        decode(text)
