"""`report`, `digest` and `history` from end to end: transcripts go in, and there is no exporter or tmux."""

import contextlib
import csv
import io
import json
import os
import subprocess
import time
import uuid

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from tests.history.made_index import at
from tests.support import claude_records as records
from tests.support.exporter import PANEWATCH, panewatch
from tests.support.past_conversations import PastConversations
from tests.web.served import agent, serving

# Each message of `records` then costs a dollar for each token of its output.
CONFIG = "[history]\ntext_days = 36500\n[prices.house]\ninput = 0\noutput = 1000000\n"


@pytest.fixture(autouse=True)
def configured(home, monkeypatch):
    (home / "config.toml").write_text(CONFIG)
    monkeypatch.setenv("PANEWATCH_CONFIG", str(home / "config.toml"))
    monkeypatch.setenv("PANEWATCH_LISTEN", "127.0.0.1:1")  # No demo or exporter of another test is there.
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.delenv("COLUMNS", raising=False)


class Transcript:
    def __init__(self, home, title=None, repository="shop"):
        self.id, self.cwd = str(uuid.uuid4()), f"/work/{repository}"
        self.file = home / ".claude/projects/project" / f"{self.id}.jsonl"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        if title:
            self.add({"type": "custom-title", "customTitle": title})

    def add(self, *added):
        with self.file.open("a") as file:
            file.write(
                records.as_lines({"sessionId": self.id, "cwd": self.cwd, "gitBranch": "main"} | each for each in added)
            )
        return self

    def turn(self, dollars, when=None, text="Done.", model="house"):
        return self.add(records.prompt(at=when), records.answer(text, at=when, output=dollars, model=model))


def output(*words, **options):
    done = panewatch(*words, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def as_json(*words, **options):
    return json.loads(output(*words, "--json", **options))


def costs(*words, **options):
    return {row["key"]: row["costDollars"] for row in as_json("report", *words, **options)["rows"]}


def test_days_are_those_of_the_persons_zone_and_until_includes_its_day(home):
    transcript = Transcript(home)
    for dollars, when in enumerate(("03-28T22:59", "03-28T23:00", "03-29T21:59", "03-29T22:00")):
        transcript.turn(10**dollars, at(f"2026-{when}Z"))
    berlin = {"2026-03-28": 1, "2026-03-29": 110, "2026-03-30": 1000}
    assert costs(env={"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}) == berlin
    assert costs() == {"2026-03-28": 11, "2026-03-29": 1100}
    made = as_json("report", "--timezone", "Europe/Berlin", "--since", "29 March 2026", "--until", "20260329")
    assert made["total"]["tokens"] == {"input": 20, "output": 110, "cache_read": 200, "cache_write": 0}
    assert (made["total"]["costDollars"], made["until"] - made["since"]) == (110, 23 * 3600)


def test_the_table_has_a_total_and_says_what_has_no_date_or_price(home):
    Transcript(home).turn(1234, at("2026-03-04T12:00Z")).turn(5, at("2026-03-05T12:00Z"), model="homemade")
    Transcript(home).add(records.answer("Hello", output=2, model="house") | {"timestamp": None})
    assert output("report").splitlines() == [
        "                                  CACHE  CACHE",
        "DAY         TURNS  INPUT  OUTPUT   READ  WRITE  TOKENS        COST",
        "2026-03-04      1     10   1.23K    100      0   1.34K   $1,234.00",
        "2026-03-05      1     10       5    100      0     115    no price",
        "(no date)       0     10       2    100      0     112       $2.00",
        "Total           2     30   1.24K    300      0   1.57K  $1,236.00+",
        "",
        "The cost leaves out 115 tokens with no known price, of homemade. Give one under",
        "[prices] in the config.",
    ]


@pytest.mark.parametrize("by", ["conversation", "branch"])
def test_the_table_fits_and_no_name_can_steer_the_terminal(home, by):
    Transcript(home, "日本語" * 40, repository="[red]\x1b[2J" + "語" * 50).turn(123456)
    table = output("report", "--by", by)
    assert {cell_len(line) for line in table.splitlines() if "CACHE" not in line} == {80}
    assert "[red]\ufffd[2J" in table and "\x1b" not in table and table.count("$123,456.00") == 2


def test_a_title_that_looks_like_a_formula_stays_text_in_csv(home):
    titles = ['=HYPERLINK("a", "b")', "+1", "-1", "@SUM(A1)", "＝1+1", 'Plain, with "quotes"']
    for dollars, title in enumerate(titles):
        Transcript(home, title, repository="\t=1").turn(10 - dollars)
    rows = list(csv.DictReader(io.StringIO(output("report", "--by", "conversation", "--csv"))))
    assert [row["title"] for row in rows] == [*(f"'{title}" for title in titles[:-1]), titles[-1]]
    assert (rows[0]["repository"][0], rows[0]["output"], float(rows[0]["cost_dollars"])) == ("'", "10", 10)


def test_a_damaged_file_is_named_and_the_rest_are_counted(home):
    Transcript(home).turn(1)
    damaged = Transcript(home).turn(10)
    with damaged.file.open("a") as file:
        file.write('{"type": "assistant", "message": {"usage\n')
    damaged.turn(100)
    done = panewatch("report", "--json")
    made = json.loads(done.stdout)
    assert (done.returncode, made["total"]["costDollars"]) == (0, 111)
    assert [problem["location"] for problem in made["problems"]] == [str(damaged.file)]
    assert f"warning: {damaged.file}: " in done.stderr


def test_an_empty_history_says_where_it_looked(home):
    assert f"{home}/.claude" in output("report")
    done = panewatch("report", "--json")
    assert (json.loads(done.stdout)["rows"], f"{home}/.claude" in done.stderr) == ([], True)


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (("report", "--since", "03/04/2026"), 1, "could be 3 April or 4 March"),
        (("report", "--timezone", "Mars"), 1, "not the name of a time zone"),
        (("report", "--json", "--csv"), 2, "not both"),
        (("report", "--state-dir", "/dev/null/state"), 1, "Not a directory"),
        (("digest", "--since", "9000-01-01"), 1, "is in the future"),
        (("history", "purge", "--before", "soon"), 1, "--before 'soon' is not a date"),
    ],
)
def test_a_mistake_ends_with_its_cause(words, status, cause):
    done = panewatch(*words)
    assert (done.returncode, done.stdout) == (status, "")
    assert cause in done.stderr and "Traceback" not in done.stderr


def test_the_first_report_draws_a_bar_in_a_terminal_and_a_later_one_does_not(home):
    PastConversations(home / ".claude").grow_to(6_000_000)
    drawn = []
    for _ in range(2):
        reader, writer = os.openpty()
        environ = os.environ | {"TERM": "xterm"}
        with subprocess.Popen(
            [*PANEWATCH, "report", "--json"], stdout=subprocess.PIPE, stderr=writer, env=environ
        ) as run:
            os.close(writer)
            drawn.append(read_until_closed(reader))
            assert json.load(run.stdout)["rows"]
    assert b"Reading conversations" in drawn[0] and drawn[1] == b""


def read_until_closed(terminal):
    shown = b""
    with contextlib.suppress(OSError), open(terminal, "rb", buffering=0) as file:  # Linux ends it with EIO.
        while more := file.read(4096):
            shown += more
    return shown


def test_each_digest_goes_on_from_the_last_that_was_printed(home):
    transcript = Transcript(home).turn(1000, time.time() - 2 * 86400).turn(1)
    assert as_json("digest", "--since", "3d")["total"]["costDollars"] == 1001
    assert as_json("digest", "--since", "3d", "--until", "1d")["total"]["costDollars"] == 1000
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed_pipe, open("/dev/full", "wb") as full_disk:
        for sink, said in (
            (closed_pipe, ""),
            (full_disk, "panewatch: Cannot write the output: No space left on device.\n"),
        ):
            done = subprocess.run([*PANEWATCH, "digest"], stdout=sink, stderr=subprocess.PIPE, text=True)
            assert (done.returncode, done.stderr) == (1, said)
    assert as_json("digest")["total"]["costDollars"] == 1
    transcript.add(records.record("system", subtype="turn_duration", durationMs=5))
    assert output("digest").splitlines()[1:] == ["Nothing happened."]
    transcript.turn(20)
    total = as_json("digest")["total"]
    assert (total["costDollars"], total["turns"], total["finished"]) == (20, 1, 1)


def test_the_digest_tells_what_finished_changed_failed_and_waits(home):
    patch = {"filePath": "/work/shop/cart.py", "structuredPatch": [{"lines": ["+a", "+b", "-c"]}]}
    edit = records.used("Edit", details=patch, file_path="/work/shop/cart.py")
    commit = records.call("Bash", command="git commit -m 'Add the cart'")
    work = [*edit, commit, records.result(commit, "[main 1a2b3c4] Add the cart\n 1 file changed")]
    Transcript(home, "Checkout").add(records.prompt(), *work, records.answer("The **cart** works.", model="house"))
    Transcript(home, "Feed", "blog").add(records.prompt(), records.api_error("API Error: 500", error="server_error"))
    with serving(home / "state") as serve:
        served = serve()
        served.publish(agent("infra", "waiting", "plan"))
        text = output("digest", "--url", served.url, "--state-dir", home / "state")
    for told in (
        "2 conversations: 1 finished, 1 failed.",
        "Changes: 1 file (+2 -1 lines), 1 commit.",
        "Finished: Checkout — main, $20.",
        '"The cart works."\n      Files: cart.py\n      Commit 1a2b3c4: Add the cart',
        'Failed (api): Feed — main\n      "API Error: 500"',
        "so far: plan, infra",
    ):
        assert told in text


def test_markdown_keeps_every_word_as_text_and_stays_short(home):
    nasty = "<img src=x> [a](http://b) ![c](d) *e* _f_ ~~g~~ &amp; | # \\"
    for number in range(150):
        Transcript(home, nasty, f"*repo{number % 15}*").turn(1, text=f"{nasty}\n\n1. @all\n---\n" + "word " * 500)
    text = output("digest", "--markdown")
    tokens = MarkdownIt("commonmark").enable(["strikethrough", "table"]).parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert f"Finished: {nasty} — main, $1.00" in [child.content for child in inline]
    assert (
        "150 conversations: 150 finished" in text and "And 4 more conversations" in text and "5 more, with 50" in text
    )
    assert len(text.splitlines()) < 220 and "@all" not in text


def test_a_time_beyond_the_calendar_is_no_date(home):
    never = {"timestamp": "9999-12-31T23:59:59Z"}
    Transcript(home).add(records.prompt() | never, records.answer("Done.") | never)
    for words in (("history", "search"), ("report",)):
        assert "(no date)" in output(*words, "--timezone", "Asia/Tokyo")


def test_a_search_gives_the_resume_command_and_a_purge_leaves_only_figures(home):
    old = Transcript(home, "Secret cart").turn(1, at("2026-03-04T12:00Z"), "The secret works.")
    Transcript(home, "Secret feed").turn(10, at("2026-03-05T12:00Z"))
    assert output("history", "search", "CART", "secret").splitlines() == [
        "2026-03-04 12:00  Secret cart",
        "    claude, shop on main, answered, 1 turn, $1.00",
        '    "The secret works."',
        f"    cd /work/shop && claude --resume {old.id}",
    ]
    assert "1 conversation from" in output("history", "purge", "--before", "2026-03-05")
    assert [each["title"] for each in as_json("history", "search")["conversations"]] == ["Secret feed", ""]
    output("history", "purge")
    assert costs("--by", "repository") == {"shop": 11}
    assert not [file for file in (home / ".local/state/panewatch").iterdir() if b"ecret" in file.read_bytes()]


def test_a_folder_that_only_the_flag_names_stays_out_of_the_persons_history(home):
    Transcript(home).turn(2, at("2026-03-01T12:00Z"))
    other = Transcript(home / "backup", "Zebra").turn(10, at("2026-03-01T12:00Z"))
    flag = ("--claude-dir", str(home / "backup/.claude"))
    assert [costs(*words) for words in ((), flag, ())] == [{"2026-03-01": each} for each in (2, 10, 2)]
    other.file.unlink()
    assert costs(*flag) == {"2026-03-01": 10}
    assert "2 conversations" in output("history", "purge")
    assert not any(b"Zebra" in file.read_bytes() for file in home.glob(".local/**/history.db*"))
    mistyped = panewatch("report", "--claude-dir", str(home / "bakcup"))
    assert "bakcup is not a folder" in mistyped.stderr and "No conversations were found" in mistyped.stdout
    shared = panewatch("report", *flag, "--state-dir", str(home / ".local/state/panewatch"))
    assert f"the figures also include {home}/.claude." in shared.stderr


def test_an_empty_digest_is_no_look(home):
    assert "No conversations were found" in panewatch("digest").stderr
    Transcript(home).turn(10, time.time() - 7200)
    assert as_json("digest")["total"]["costDollars"] == 10


def test_a_digest_says_where_its_figures_begin_and_keeps_addresses_whole(home):
    Transcript(home).turn(10, at("2026-03-01T21:26Z"), "See https://e.test/a_b_c and _this_.")
    text = output("digest", "--since", "2026-03-01 21:25", "--markdown")
    assert "from the full quarter hour, 2026-03-01 21:15." in text and r"https://e.test/a_b_c and \_this\_" in text


def test_a_purge_takes_text_that_is_dated_ahead_and_names_old_copies(home):
    Transcript(home, "Zebra").turn(1, time.time() + 3600)
    output("report")
    (copy := home / ".local/state/panewatch/history.db.damaged-1").write_text("Zebra")
    done = panewatch("history", "purge")
    assert "1 conversation" in done.stdout and f"{copy} is an old copy" in done.stderr
    assert "Zebra" not in output("history", "search")


def test_a_setting_in_the_wrong_table_is_sent_to_its_own(home):
    (home / "config.toml").write_text("[history]\ndaily_budget = 5\n")
    assert "It belongs under `[notifications]` or `[usage]`." in panewatch("report").stderr
