"""Past conversations are found by words, and each comes with a line that resumes it."""

import contextlib
import subprocess

import pytest

from panewatch.config.settings import Settings
from panewatch.history.index import open_index
from panewatch.history.queries.resume import resume_command
from panewatch.history.queries.search import search
from tests.history.made_index import ENVIRON, MILLION, PRICES, MadeIndex, at, session_id

NOON = at("2026-03-04T12:00Z")
ID = session_id(1)


@pytest.fixture
def index(tmp_path):
    with contextlib.closing(open_index(Settings(state_dir=str(tmp_path)))) as database:
        made = MadeIndex(database)
        made.conversation(1, title="Größe of the cart", branch="fix/size", last_at=3)
        made.conversation(2, repository="blog", answer="It's 100% done", last_at=2)
        made.conversation(3, title="Cart icons", has_log=0, last_at=1)
        yield made


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        ("", [1, 2, 3]),
        ("CART", [1, 3]),
        ("icons  shop", [3]),
        ("GRÖSSE", [1]),
        ("fix/size", [1]),
        ("%", [2]),
        ("it's", [2]),
        ("c_rt", []),
        ("\ud800\0", []),
        (session_id(2), [2]),
    ],
)
def test_every_word_must_be_there_as_text(index, words, numbers):
    found = search(index.database, PRICES, ENVIRON, words)
    assert [each.session_id for each in found.conversations] == [session_id(number) for number in numbers]


def test_a_page_says_how_many_match_in_all(index):
    found = search(index.database, PRICES, ENVIRON, limit=1, offset=2)
    assert (found.total, [each.title for each in found.conversations]) == (3, ["Cart icons"])
    assert found.conversations[0].resume_command is None, "its log is gone"


def test_a_conversation_has_all_its_figures(index):
    index.use(1, NOON, input=MILLION)
    index.use(1, 0, "large", input=MILLION)
    index.work(1, NOON, turns=2)
    for number in range(25):
        index.change(1, NOON + 900 * number, f"file{number}", number, 1)
    index.deliver(1, NOON, "commit", "abc", "Fix")
    index.need(1, NOON, 30)
    index.need(1, NOON + 50, 500, "review")
    (found,) = search(index.database, PRICES, ENVIRON, ID).conversations
    assert (found.client, found.models, found.cost_dollars, found.turns) == ("claude", ["large", "small"], 3, 2)
    assert (found.files_changed, found.lines_added, len(found.files), found.files[0].path) == (25, 300, 20, "file24")
    assert (found.commits, found.pull_requests, found.waits, found.waited_seconds) == (1, 0, 1, 30)
    assert found.resume_command == f"cd /src/shop && claude --resume {ID}"


@pytest.mark.parametrize(
    ("kind", "session", "cwd", "folder", "line"),
    [
        ("codex", ID, "/a", "/home/ann/.codex", f"cd /a && codex resume {ID}"),
        ("codex", ID, "", "/work", f"CODEX_HOME=/work codex resume {ID}"),
        ("gemini", ID, "/a", "/work/.gemini", f"cd /a && GEMINI_CLI_HOME=/work gemini --resume {ID}"),
        ("claude", "--dangerously-skip-permissions", "/a", "", None),
        ("claude", ID, "/a\x1b[2J", "", None),
        ("other", ID, "/a", "", None),
    ],
)
def test_the_resume_command_of_each_client(kind, session, cwd, folder, line):
    assert resume_command(kind, session, cwd, folder, ENVIRON) == line


@pytest.mark.parametrize("is_default", [False, True])
def test_a_shell_runs_the_resume_command_in_the_right_folders_whatever_their_names(tmp_path, is_default):
    cwd = tmp_path / 'it\'s $(a) `b` "c"; d'
    cwd.mkdir()
    folder = tmp_path / (".claude" if is_default else "my $HOME")
    (tmp_path / "claude").write_text('#!/bin/sh\nprintf "%s\\n" "$PWD" "${CLAUDE_CONFIG_DIR-unset}" "$@"\n')
    (tmp_path / "claude").chmod(0o755)
    environ = {"HOME": str(tmp_path), "PATH": f"{tmp_path}:/usr/bin:/bin", "CLAUDE_CONFIG_DIR": "/another"}
    line = resume_command("claude", ID, str(cwd), str(folder), environ)
    printed = subprocess.run(["sh", "-c", line], env=environ, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == [str(cwd), "unset" if is_default else str(folder), "--resume", ID]


def test_accents_make_no_difference(index):
    index.database.execute("UPDATE conversations SET title = 'Café menu' WHERE id = 1")
    for words in ("cafe", "CAFÉ", "ménu"):
        assert [each.title for each in search(index.database, PRICES, ENVIRON, words).conversations] == ["Café menu"]
