import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from panewatch.core.entries import Malformed
from panewatch.core.figures import Figures
from panewatch.monitor.conversations import ConversationReader
from panewatch.storage.agent_store import AgentStore

RECORDINGS = Path(__file__).parents[1] / "recordings"
LINES = sorted({line for file in RECORDINGS.glob("claude/*/*/screen.txt") for line in file.read_text().splitlines()})
WHOLE = (RECORDINGS / "totals/2.1.358/transcript.jsonl").read_bytes()
RECORDS = [json.loads(line) for line in WHOLE.splitlines()]
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner),
    max_leaves=5,
)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(LINES) | st.text("❯>●⎿│─✻…() 1.\u00a0\u3000\x0ba", max_size=8) | st.text(), max_size=14)
)
def test_any_screen_can_be_read(clients, lines):
    text = "\n".join(lines)
    assert clients["claude"].read_screen(text, "") == clients["claude"].read_screen(text + "\n\n", "")
    assert all(amount >= 0 for row in clients["claude"].rows(text) for _, amount in row.counts)


@pytest.mark.parametrize("piece", [" ", "1", "a", "─", "(", "· ", "1s ", "a - ", "⎿ ", "1.", "retrying ", "a$"])
def test_no_pattern_is_worse_than_linear(clients, piece):
    """A quadratic one would take minutes on these."""
    for start in ("", "✻ ", "● "):
        line = start + piece * (100_000 // len(piece)) + "\x00"
        assert not [
            name for name, pattern in clients["claude"].rules.patterns.items() if pattern.fullmatch(line + "\n\n")
        ]
        for pattern in clients["claude"].rules.patterns.values():
            pattern.search(line)


def paths(value, path=()):
    yield path
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from paths(inner, (*path, key))


@settings(max_examples=400)
@given(
    st.sampled_from([each for each in RECORDS if each["type"] in ("user", "assistant", "system")]), ANY_JSON, st.data()
)
def test_a_record_with_any_value_in_any_place_is_read_or_called_malformed(clients, record, value, data):
    holder = {"record": json.loads(json.dumps(record))}
    *parents, last = ("record", *data.draw(st.sampled_from([*paths(record)])))
    inner = holder
    for key in parents:
        inner = inner[key]
    inner[last] = value
    with suppress(Malformed):
        assert all(
            entry.at >= 0 for entry in clients["claude"].log.read_record(json.dumps(holder["record"]).encode(), {})
        )


def counted_in_pieces(client, folder, cuts):
    """With a restart after each piece."""
    file, figures = folder / "transcript.jsonl", Figures()
    for end in [*sorted(cuts), len(WHOLE)]:
        file.write_bytes(WHOLE[:end])
        store = AgentStore(folder / "state.db")
        reader = ConversationReader(store, live_from=float("inf"))
        opened = reader.open("claude", client.log, "one", str(file))
        while not opened.has_caught_up:
            if gained := reader.read(opened, thoroughly=True):
                figures.add(gained.figures)
        assert (reader.malformed_lines, reader.parser_errors) == (0, 0)
        store.save(0, {})
        store.close()
    return {name: round(each, 6) for name, each in figures.counts.items()}, figures.tokens, opened.stored.conversation


@settings(max_examples=15)
@given(st.lists(st.integers(0, len(WHOLE)), max_size=8))
def test_the_counts_are_the_same_however_a_transcript_is_cut_into_reads(clients, tmp_path_factory, cuts):
    whole = counted_in_pieces(clients["claude"], tmp_path_factory.mktemp("whole"), [])
    assert whole[0]["turns"] == 4
    assert counted_in_pieces(clients["claude"], tmp_path_factory.mktemp("cut"), cuts) == whole
