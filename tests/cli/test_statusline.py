"""`panewatch statusline`, as Claude Code runs it."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from panewatch.status_notes import keep_note
from tests.support.disk import fill, small_disk
from tests.support.exporter import PANEWATCH
from tests.support.limits import status_input

GIVEN = json.dumps(status_input()).encode()


@pytest.fixture
def state(home):
    return home / ".local/state/panewatch"


def statusline(*arguments, data=GIVEN, enter=(), **variables):
    command = [*map(str, enter), *PANEWATCH, "statusline", *map(str, arguments)]
    return subprocess.run(command, input=data, capture_output=True, env=os.environ | variables, timeout=60)


def read_at(state, given):
    keep_note(str(state), given)
    return json.loads((state / f"statusline/{given['session_id']}.json").read_text())["rate_limits"]["five_hour"][
        "read_at"
    ]


def test_alone_it_prints_a_line_and_keeps_a_private_note(state):
    done = statusline()
    assert done.stdout.decode() == "Opus 5.6 · context 2% · 5-hour 41% · weekly 12%\n"
    assert (done.returncode, done.stderr) == (0, b"")
    (note,) = (state / "statusline").iterdir()
    assert [each.stat().st_mode & 0o777 for each in (state, note.parent, note)] == [0o700, 0o700, 0o600]
    assert "41.5" in note.read_text()
    assert "private title" not in note.read_text()


@pytest.mark.parametrize(
    "data",
    [GIVEN, b"", b"{not json\xff\n", b"[" * 300_000, b'{"session_id": "s", "rate_limits": 3, "model": []}'],
    ids=["good", "empty", "broken", "larger than a pipe", "odd"],
)
def test_the_command_gets_any_input_unchanged_and_has_the_last_word(data):
    done = statusline("cat; echo own >&2; exit 7", data=data)
    assert (done.returncode, done.stdout) == (7, data)
    assert done.stderr.endswith(b"own\n")


def test_a_command_may_be_words_with_flags_or_a_script_with_a_space_in_its_path(home):
    assert statusline("printf", "%s|", "--help", "--line", "a b", "$HOME").stdout == b"--help|--line|a b|$HOME|"
    assert statusline("--state-dir", home / "s", "--", "head", "-c", "2").stdout == GIVEN[:2]
    (script := home / "my line.sh").write_text("echo mine\n")
    script.chmod(0o755)
    assert statusline(script).stdout == b"mine\n"
    missing = statusline("no-such-program", "-x")
    assert missing.returncode == 127
    assert b"no-such-program" in missing.stderr


def test_the_command_runs_with_a_broken_config_and_on_a_full_disk(home):
    (config := home / "config.toml").write_text("state_dir = [")
    broken = statusline("cat", PANEWATCH_CONFIG=str(config))
    assert (broken.returncode, broken.stdout) == (0, GIVEN)
    assert b"config.toml" in broken.stderr
    with small_disk(home / "disk") as (enter, disk):
        statusline("--state-dir", home / "disk", enter=enter)
        before = {file.name: file.read_text() for file in (disk / "statusline").iterdir()}
        fill(disk)
        newer = json.dumps(status_input(percent=50)).encode()
        full = statusline("--state-dir", home / "disk", "cat", data=newer, enter=enter)
        assert {file.name: file.read_text() for file in (disk / "statusline").iterdir()} == before
    assert (full.returncode, full.stdout) == (0, newer)
    assert b"No space left" in full.stderr


def test_it_finds_the_state_folder_as_the_exporter_does(home):
    (config := home / ".config/panewatch/config.toml").parent.mkdir(parents=True)
    config.write_text('state-dir = "~/by-file"')
    statusline()
    statusline(PANEWATCH_STATE_DIR=str(home / "by-variable"))
    statusline("--state-dir=~/by-flag", PANEWATCH_STATE_DIR=str(home / "unused"))
    config.unlink()
    statusline(XDG_STATE_HOME=str(home / "xdg"))
    found = {str(note.parents[1].relative_to(home)) for note in home.rglob("s-1.json")}
    assert found == {"by-file", "by-variable", "by-flag", "xdg/panewatch"}


def test_without_input_it_says_what_it_is_for():
    done = statusline(data=b"")
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"statusline --help" in done.stderr
    assert b'"statusLine"' in statusline("--help").stdout


def test_it_loads_next_to_nothing():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PANEWATCH[1:], "statusline"], input=GIVEN, capture_output=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "panewatch.status_notes" in loaded
    assert not loaded & {"click", "msgspec", "subprocess", "tomllib", "panewatch.model"}


@pytest.mark.parametrize("session", ["../out", "", "a/b", None, 7])
def test_an_odd_session_id_names_no_file(home, state, session):
    keep_note(str(state), status_input() | {"session_id": session})
    assert [*home.rglob("*.json")] == []


def test_repeated_figures_keep_their_time_until_the_next_response(state):
    first = read_at(state, status_input())
    assert read_at(state, status_input(model="claude-sonnet-5-6")) == first
    after_clear = status_input("s-2", api_ms=0)
    assert read_at(state, after_clear) == first
    assert read_at(state, status_input(api_ms=80)) > first


def test_a_session_that_was_idle_before_the_setting_is_dated_by_its_transcript(home, state):
    given = status_input(folder=home / ".claude")
    (transcript := home / given["transcript_path"]).parent.mkdir(parents=True)
    transcript.touch()
    os.utime(transcript, (1000, 1000))
    assert read_at(state, given) == 1000


def test_old_notes_go_when_a_session_begins(state):
    for session in ("old", "recent"):
        keep_note(str(state), status_input(session))
    os.utime(state / "statusline/old.json", (0, time.time() - 4 * 86_400))
    keep_note(str(state), status_input("new"))
    assert sorted(os.listdir(state / "statusline")) == ["new.json", "recent.json"]


def test_runs_at_the_same_time_leave_one_whole_note(state):
    with ThreadPoolExecutor(6) as pool:
        runs = pool.map(lambda each: statusline(data=json.dumps(status_input(percent=each)).encode()), range(6))
        assert [done.stderr for done in runs] == [b""] * 6
    (note,) = (state / "statusline").iterdir()
    assert json.loads(note.read_text())["rate_limits"]["five_hour"]["used_percentage"] in range(6)
