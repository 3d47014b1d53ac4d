import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panewatch.config.load import load_settings
from panewatch.config.settings import Price
from panewatch.errors import UserError


@pytest.fixture
def load(home):
    def load(content=None, flags=None, **variables):
        if content is not None:
            file = home / ".config/panewatch/config.toml"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(flags or {}, {"HOME": str(home), **variables})

    return load


def test_no_setting_is_needed(load, home):
    settings = load()
    assert (settings.listen, settings.stuck_after) == ("127.0.0.1:3848", 300)
    assert settings.state_dir == f"{home}/.local/state/panewatch"


def test_a_flag_outranks_a_variable_which_outranks_the_file(load):
    file = "stuck_after = 1\npoll_interval = 1\nspec_refresh = 1\ncapture_lines = 1"
    flags = {"stuck_after": "3", "poll_interval": None, "capture_lines": "0"}
    settings = load(file, flags, PANEWATCH_STUCK_AFTER="2", PANEWATCH_POLL_INTERVAL="2", PANEWATCH_SPEC_REFRESH="")
    assert (settings.stuck_after, settings.poll_interval, settings.spec_refresh) == (3, 2, 1)
    assert settings.capture_lines == 0


def test_a_list_replaces_a_weaker_one(load):
    assert load('allow-host = "a"').allow_host == ("a",)
    assert load(PANEWATCH_ALLOW_HOST="b, c,").allow_host == ("b", "c")
    assert load(flags={"allow_host": ("d",)}, PANEWATCH_ALLOW_HOST="b").allow_host == ("d",)


def test_a_path_is_relative_to_where_it_was_written(load, home, monkeypatch):
    monkeypatch.chdir(home)
    settings = load('state_dir = "s"\ntmux_socket = ["~/a", "~/a"]', {"claude_dir": "c"})
    assert (settings.state_dir, settings.claude_dir) == (f"{home}/.config/panewatch/s", f"{home}/c")
    assert settings.tmux_socket == (f"{home}/a",)


def test_tables(load):
    settings = load('[specs]\napi = "a.md"\n[prices."gpt-5.1"]\ninput = 1\noutput = 2\n[estimate]\nactions = 5')
    assert (settings.specs, settings.prices) == ({"api": "a.md"}, {"gpt-5.1": Price(1, 2)})
    assert settings.estimate.actions == 5


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_however_it_was_saved(load, encoding, line_end):
    settings = load('# é\nstuck_after = 9\n[specs]\n"café" = "a.md"'.replace("\n", line_end).encode(encoding))
    assert (settings.stuck_after, settings.specs) == (9, {"café": "a.md"})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("stuck_afer = 1", "unknown key `stuck_afer`. Did you mean `stuck_after`?"),
        ("[estimate]\naction = 1", "unknown key `estimate.action`"),
        ("[estimate]\nstuck_after = 1", "Move it above the first [table]"),
        ("[specs]\nstuck_after = 1", "Move it above the first [table]"),
        ("stuck_after = 1\nstuck-after = 2", "`stuck_after` is set twice"),
        ('stuck_after = "5m"', "bad value for `stuck_after`: expected a number"),
        ("stuck_after = 0", "bad value for `stuck_after`"),
        ("stuck_after = nan", "bad value for `stuck_after`"),
        ("stuck_after = true", "bad value for `stuck_after`"),
        ("capture_lines = " + "9" * 5000, "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ('listen = "3848"', "must be HOST:PORT"),
        ('supervisor = "on"', "Use off, manual, dry-run or act"),
        ('log_level = "loud"', "Use debug, info, warning or error"),
        ("[prices.a]\ninput = 1", "`output`"),
        ('state_dir = "a\\u0000"', "`state_dir`"),
        ("\nlisten: a", "line 2"),
        ("listen = “a:1”", "straight quotes"),
        ("supervisor = manual", "Put the value in quotes"),
        ("notify = ntfy://ntfy.sh/topic", "Put the value in quotes"),
        ("[history]\nbackground = False", "small letters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_named_with_its_fault(load, content, words):
    with pytest.raises(UserError) as raised:
        load(content)
    assert "config.toml" in str(raised.value)
    assert words in str(raised.value)


def test_a_bad_flag_or_variable_is_named(load):
    with pytest.raises(UserError, match=r"^--poll-interval: bad value"):
        load(flags={"poll_interval": "fast"})
    with pytest.raises(UserError, match=r"^PANEWATCH_STUCK_AFTER: bad value"):
        load(PANEWATCH_STUCK_AFTER="-1")


@pytest.mark.parametrize(("written", "seconds"), [(".5", 0.5), ("5.", 5), (" 5 ", 5), ("05", 5), ("+5", 5)])
def test_numbers_as_people_type_them(load, written, seconds):
    assert load(flags={"poll_interval": written}).poll_interval == seconds


def test_a_path_that_is_not_utf_8(load):
    assert load(flags={"state_dir": "/a\udcff"}).state_dir == "/a\udcff"
    with pytest.raises(UserError, match="--stuck-after"):
        load(flags={"stuck_after": "\udcff"})


def test_a_named_file_must_be_readable(load, home):
    os.mkfifo(home / "pipe")
    for name, cause in {"gone": "no such file", "pipe": "not a regular file"}.items():
        with pytest.raises(UserError, match=cause):
            load(PANEWATCH_CONFIG=f"~/{name}")


def test_a_working_directory_that_is_gone_matters_only_to_a_relative_path(load, home, monkeypatch):
    (gone := home / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert load(flags={"stuck_after": "5", "state_dir": "/a"}).state_dir == "/a"
    with pytest.raises(UserError, match="working directory"):
        load(flags={"state_dir": "a"})


KEYS = st.sampled_from(["listen", "stuck_after", "tmux_socket", "supervisor", "specs.a", "prices.a.input", "estimate"])
VALUES = st.sampled_from(["1", "-1", "inf", '""', '"a"', "[]", "[1]", "{}", "true", "2026-01-01"]) | st.text(max_size=4)


@given(st.lists(st.tuples(KEYS, VALUES), max_size=3))
def test_any_file_gives_settings_or_an_error_that_names_it(load, pairs):
    try:
        assert load("\n".join(f"{key} = {value}" for key, value in pairs)).stuck_after > 0
    except UserError as error:
        assert "config.toml" in str(error)
