"""What is OpenCode's own: its database, its dialogs and their keys. test_recorded_clients.py has the verdicts."""

import json
import shlex
import subprocess
import sys
import tracemalloc
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from panewatch.clients.answering import Unanswerable
from panewatch.clients.attributes import plain
from panewatch.clients.keyboard import Box
from panewatch.clients.registry import load_clients
from panewatch.config.settings import Settings
from panewatch.core import entries
from panewatch.model import Progress, Reply
from panewatch.monitor.recording import judge_recording
from panewatch.prices import PriceTable
from panewatch.system.sqlite_snapshot import SnapshotReader
from tests.against_ccusage.figures import TOTAL, differences, of_ccusage, of_panewatch
from tests.rig.opencode_scenarios import LONG_COMMAND
from tests.support.opencode_database import OpenCodeDatabase
from tests.support.recordings import RECORDINGS, cases, screens
from tests.support.waiting import until

CLIENTS = load_clients()
CLIENT, PRICES = CLIENTS["opencode"], PriceTable({})
TOTALS = sorted((RECORDINGS / "opencode/totals").glob("*[0-9]"))


def moments(note):
    """The moment with that note, in each version."""
    found = [folder for folder, case in cases("opencode").items() if case["note"] == note]
    assert len(found) >= 2, note
    return found


def judged(folder):
    return judge_recording(folder, CLIENTS, Settings(), PRICES)


def shown(folder):
    return screens("opencode")[folder]


def read_all(location, cursor=None):
    reader, found, cursor = CLIENT.log.open(location), [], cursor or {}
    while batch := reader.read(cursor):
        assert not batch.errors
        found += batch.entries
        cursor = json.loads(json.dumps(batch.cursor))
    return found, cursor


def of_kind(kind, found):
    return [each for each in found if isinstance(each, kind)]


@pytest.fixture
def database(home):
    return OpenCodeDatabase(home / ".local/share/opencode")


@pytest.mark.parametrize(
    ("note", "text"),
    [
        ("leave to run a command", "make deploy"),
        ("leave to edit a file", "edit src/cart.py"),
        ("leave to call an MCP tool", 'shop_restock {"item": "tea"}'),
        ("the second of two commands", "touch two"),
        ("a subagent asks leave to run a command", "make audit"),
        ("leave to run a long command, at 170x45", f"pytest -q; {LONG_COMMAND}"),
        ("leave to run a long command, at 36x14", f"pytest -q; {LONG_COMMAND}"),
        ("a question, at 36x14", "Which currency should the shop use?"),
        ("the answer ends in a question, at 170x45", "Shall I ship it?"),
    ],
)
def test_a_need_says_what_is_asked(note, text):
    assert {judged(folder).need.text for folder in moments(note)} == {text}


def test_the_screen_alone_gives_the_request_and_says_if_it_may_be_cut():
    def request(folder):
        return CLIENT.read_request(shown(folder), CLIENT.read_screen(shown(folder), ""), (), "")

    for folder in moments("leave to edit a file"):
        assert request(folder).diff.endswith("\n+    return sum(i.price * i.qty for i in items)")
    for folder in moments("leave to run a long command, at 60x24"):
        assert request(folder).is_cut
    for folder in moments("a question, at 170x45"):
        (question,) = request(folder).questions
        assert [(each.label, each.description) for each in question.options] == [
            ("Euro", "For Europe."),
            ("Dollar", "For the US."),
        ]


def test_the_screen_alone_gives_the_state_in_a_pane_of_ordinary_size():
    wrong = set()
    for folder, case in cases("opencode").items():
        if case["pid"] and case["height"] >= 40 and not case.get("headless"):
            screen = CLIENT.read_screen(shown(folder), "")
            assert screen.is_client, folder
            if screen.state != case["state"].replace("complete", "idle"):
                wrong.add((case["note"], screen.state))
    assert wrong == {
        ("the subagent's own conversation is shown", None),
        ("the person's own command runs", "idle"),  # 1.2.27 gives no sign of it below the input box
        ("a search is under way", "thinking"),  # 1.15.13 had not drawn the call yet
    }


def test_a_window_that_the_person_opened_needs_nobody():
    for name in ("/models", "/sessions", "/help"):
        assert [judged(folder).need for folder in moments(f"the person opened {name}") if judged(folder).need] == []


def test_a_spinner_is_no_progress():
    for frame in map(shown, moments("a build runs")):
        later = frame.translate({**dict.fromkeys(range(0x2801, 0x2900), "⠿"), ord("■"): "⬝", ord("⬝"): "■"})
        printed = frame.replace("building shop-api", "building shop-app")
        first, second, third = (CLIENT.read_screen(text, "").still for text in (frame, later, printed))
        assert first == second != third


def test_title_tasks_and_lines():
    for agent in map(judged, moments("the turn went on from a failed command")):
        assert (agent.title, agent.progress) == ("Fix cart totals", Progress("todo", 0.5, 1, 1, own=True))
    for counters in (judged(folder).counters for folder in moments("a headless run has ended")):
        assert (counters.files_written, counters.files_edited) == (1, 1)
        assert (counters.lines_added, counters.lines_removed) == (3, 1)


def test_a_fork_counts_only_its_own_turn():
    for counters in (judged(folder).counters for folder in moments("completion claim in a fork of that conversation")):
        assert (counters.turns, counters.commands) == (1, 0)
        assert sum(each["output"] for each in counters.tokens.values()) == 45


def steps(folder, reply):
    return CLIENT.answerer.dialog_steps((folder / "screen.ansi").read_text(), judged(folder), reply)


@pytest.mark.parametrize("note", ["leave to run a command", "leave to run a command; restyled"])
def test_enter_is_pressed_only_while_allow_once_is_selected(note):
    for folder in moments(note):
        (step,), capture = steps(folder, Reply("yes")), (folder / "screen.ansi").read_text()
        assert (step.key, step.is_due(capture), step.is_due(plain(capture))) == ("Enter", True, False)


@pytest.mark.parametrize("note", ["the cursor is on the second option", "the command palette over that dialog"])
def test_a_yes_that_might_do_something_else_is_refused(note):
    for folder in moments(note):
        with pytest.raises(Unanswerable):
            steps(folder, Reply("yes"))


def test_a_dialog_other_than_the_one_shown_is_not_answered():
    for folder in moments("leave to run a command"):
        agent = judged(folder)
        other = replace(agent, request=replace(agent.request, command="make clean"))
        with pytest.raises(Unanswerable, match="no longer"):
            CLIENT.answerer.dialog_steps(shown(folder), other, Reply("no"))


@pytest.mark.parametrize(
    ("note", "box"),
    [
        ("fresh prompt, nothing sent yet", Box("")),
        ("completion claim; restyled", Box("")),
        ("the answer ends in a question, at 170x45", Box("")),
        ("a draft typed during the turn", Box("and the taxes")),
        ("shell mode", None),
        ("the person opened /models", None),
        ("leave to run a command", None),
        ("killed while a command ran", None),
    ],
)
def test_the_input_box(note, box):
    assert {CLIENT.answerer.box(shown(folder)) for folder in moments(note)} == {box}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", (True, None, False, False)),
        ("--agent serve -c", (True, None, True, False)),
        ("-s ses_d316772b0ffeRz3X6Z4V5csMnC", (True, "ses_d316772b0ffeRz3X6Z4V5csMnC", True, False)),
        ("--session=ses_d316772b0ffeRz3X6Z4V5csMnC --fork", (True, None, False, False)),
        ("-m a/b run serve", (True, None, False, True)),
        ("--port 1 serve", (False, None, False, False)),
    ],
)
def test_its_command_line(line, expected):
    launch = CLIENT.launch(shlex.split(line))
    assert (launch.is_agent, launch.session_id, launch.resumes, launch.headless) == expected


@pytest.mark.parametrize("folder", TOTALS, ids=lambda each: each.name)
def test_report_has_the_true_totals_as_ccusage_does_and_changes_nothing(home, database, folder):
    database.load(folder)
    before = {each.name: each.read_bytes() for each in database.folder.iterdir()}
    ours = of_panewatch(home)
    assert {each.name: each.read_bytes() for each in database.folder.iterdir()} == before
    assert ours[TOTAL].tokens == json.loads((folder / "totals.json").read_text())["tokens_total"]
    assert differences(ours, of_ccusage(home, "opencode")) == {}


def test_report_takes_up_a_conversation_that_has_grown(home, database):
    session = database.session()
    for turns in (1, 2):
        database.turn(session)
        assert of_panewatch(home, ["model"])[TOTAL].tokens["output"] == 10 * turns


def test_each_entry_is_given_once_however_the_rows_arrive(database, home):
    rows = [json.loads(line) for line in (TOTALS[0] / "transcript.jsonl").read_text().splitlines()]
    whole, _ = read_all(OpenCodeDatabase(home / "whole").load(TOTALS[0]))
    found, cursor = [], {}
    database.put(**rows[0])
    for message in (row for row in rows if row["table"] == "message"):
        begun = {**message, "data": {**message["data"], "time": {"created": message["time_created"]}}}
        for row in (begun, *(each for each in rows if each.get("message_id") == message["id"]), message):
            database.put(**row)
            more, cursor = read_all(f"{database.file}#{rows[0]['id']}", cursor)
            found += more
    assert found == whole


@pytest.mark.parametrize(("total", "output"), [(1111, 10), (1114, 13)])
def test_reasoning_is_output_once(database, total, output):
    tokens = {"total": total, "input": 1, "output": 10, "reasoning": 3, "cache": {"read": 100, "write": 1000}}
    database.turn(session := database.session(), tokens=tokens)
    (usage,) = of_kind(entries.Usage, read_all(f"{database.file}#{session}")[0])
    assert (usage.input, usage.output, usage.cache_read, usage.cache_write) == (1, output, 100, 1000)


def test_a_crash_or_a_damaged_row_costs_nothing_after_it(database):
    session = database.session()
    database.message(session, "assistant", "{cut", is_open=True)
    database.connection.execute("UPDATE message SET data = x'ff' WHERE id = ?", (database.message(session, "user"),))
    database.turn(session)
    batch = CLIENT.log.open(f"{database.file}#{session}").read({})
    assert (batch.malformed, len(of_kind(entries.Usage, batch.entries))) == (2, 1)


def test_a_poll_opens_nothing_while_nothing_is_written(database, monkeypatch):
    database.turn(session := database.session())
    until(SnapshotReader(str(database.file)).version)
    location = f"{database.file}#{session}"
    reader = CLIENT.log.open(location)
    cursor = reader.read({}).cursor

    def poll():
        return (
            reader.read(cursor),
            CLIENT.log.subagents(location, session),
            CLIENT.log.find(str(database.folder), "", session, False),
        )

    assert poll() == (None, [], location)
    monkeypatch.delattr(SnapshotReader, "read")
    assert poll() == (None, [], location)


def test_a_long_conversation_is_read_in_little_memory(database):
    session = database.session()
    for _ in range(120):
        database.turn(session, answer="word " * 40_000)
    reader, cursor, kinds = CLIENT.log.open(f"{database.file}#{session}"), {}, Counter()
    tracemalloc.start()
    while batch := reader.read(cursor):
        cursor = batch.cursor
        kinds.update(map(type, batch.entries))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (kinds[entries.Prompt], kinds[entries.Usage]) == (120, 120)
    assert peak < 6_000_000


def test_a_recording_of_a_conversation_reads_as_the_database_does(database, tmp_path):
    location = database.load(TOTALS[0])
    (file := tmp_path / "transcript.jsonl").write_bytes(b"".join(CLIENT.log.export(location)))
    assert read_all(str(file))[0] == read_all(location)[0]


@settings(max_examples=60)
@given(data=st.data())
def test_any_field_may_hold_anything(tmp_path_factory, data):
    rows = [json.loads(line) for line in (TOTALS[0] / "transcript.jsonl").read_text().splitlines()]
    for _ in range(8):
        holder = data.draw(st.sampled_from(rows[1:]))["data"]
        while isinstance(holder[key := data.draw(st.sampled_from(sorted(holder)))], dict) and holder[key]:
            holder = holder[key]
        holder[key] = data.draw(st.sampled_from([None, -1, 10**30, "", "\ud83d", [], [[1]], {}]))
    (file := tmp_path_factory.mktemp("spoiled") / "transcript.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert read_all(str(file))[0]


def test_report_does_not_load_sqlite_for_a_client_that_is_not_there():
    script = "import sys; from panewatch.clients.opencode.log import LOG; [*LOG().list_all('/no/such', print)];"
    subprocess.run([sys.executable, "-c", f"{script} assert 'apsw' not in sys.modules"], check=True)


def test_a_command_that_goes_on_with_blank_lines_may_be_cut():
    for whole in map(shown, moments("leave to run a command")):
        padded = whole.replace("  ┃  $ make deploy\n", "  ┃  $ make deploy\n" + "  ┃\n" * 6)
        requests = (CLIENT.read_request(text, CLIENT.read_screen(text, ""), (), "") for text in (whole, padded))
        assert [(each.command, each.is_cut) for each in requests] == [("make deploy", False), ("make deploy", True)]
