"""A date typed in any usual way is read, or refused with the cause; and the person's zone is found."""

import os
import subprocess
import sys
from datetime import datetime
from importlib.resources import files
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panewatch.errors import UserError
from panewatch.history.queries.dates import read_period
from panewatch.history.queries.zones import local_zone, named_zone
from tests.history.made_index import at

BERLIN = ZoneInfo("Europe/Berlin")
# A Wednesday, three days after the clocks went forward.
NOW = at("2026-04-01T15:20+02:00")


def local(seconds):
    return (
        datetime.fromtimestamp(seconds, BERLIN).strftime("%Y-%m-%d %H:%M:%S").removesuffix(":00").removesuffix(" 00:00")
    )


def span(text):
    return local(read_period(text, None, NOW, BERLIN).since), local(read_period(None, text, NOW, BERLIN).until)


SPANS = {
    (
        "2025-12-01",
        "2025-12-02",
    ): "2025-12-01|20251201|2025/12/1|2025.12.01|2025-12-1| 2025‑12‑01 |２０２５-１２-０１|2025年12月1日"
    "|1 Dec 2025|Dec 1|1 dec|December 1st, 2025|1st of December|01-Dec-2025|1dec2025|2025-Dec-01|Dec. 1|1.12.2025|1.12."
    "|Mon, 1 Dec 2025|2025-W49-1|12月1日",
    ("2025-12-25", "2025-12-26"): "25/12/2025|12/25/2025|25-12-2025|12/25|25/12",
    ("2026-03-03", "2026-03-04"): "3/3/2026|Mar 3",
    ("2025-12-01", "2026-01-01"): "2025-12|2025/12|12/2025|Dec 2025|december",
    ("2025-01-01", "2026-01-01"): "2025|last year",
    ("2026-04-01", "2026-04-02"): "today|TODAY|wednesday|Apr 1",
    ("2026-03-31", "2026-04-01"): "yesterday|tue|last tuesday",
    ("2026-03-25", "2026-03-26"): "last wednesday",
    ("2026-03-27", "2026-03-28"): "friday",
    ("2026-03-30", "2026-04-06"): "this week|2026-W14",
    ("2026-03-23", "2026-03-30"): "last week",
    ("2026-03-01", "2026-04-01"): "last month|march|last march",
}
MOMENTS = {
    "2026-04-01 15:20": "now|0d",
    "2026-03-25 15:20": "7d|-7d|1w|7 days|7 days ago|a week ago|last 7 days|now-7d|past week|one week ago",
    "2026-03-25 14:20": "168h",
    "2026-03-18 15:20": "2 weeks ago|past two weeks",
    "2026-04-01 13:50": "1h30m|90m|90 min|1.5h|1 hour and 30 minutes ago",
    "2025-12-01 15:20": "4 months ago|4mo",
    "2026-04-01 14:00": "14:00|2pm|2:00 P.M.|today 14:00|12:00Z|12:00 UTC",
    "2026-03-31 16:00": "16:00|yesterday at 4pm|4 pm yesterday|tuesday 16:00",
    "2026-04-01 12:00": "noon|12pm",
    "2026-04-01": "midnight|12am|2026-03-31 24:00",
    "2025-12-01 14:00": "2025-12-01T14:00|2025-12-01 14:00:00|2025-12-01T13:00:00Z|2025-12-01T13:00:00.000Z"
    "|2025-12-01T14|2025-12-01T18:30+05:30|2025-12-01 08:00:00 -0500|20251201T130000Z|20251201T1400"
    "|Mon, 01 Dec 2025 13:00:00 GMT"
    "|Mon Dec  1 14:00:00 CET 2025|Mon Dec 1 14:00:00 2025 +0100|Dec 1, 2pm|1764594000|@1764594000|1764594000000"
    "|2025-12-01 15:00 UTC+2",
}


@pytest.mark.parametrize(("expected", "texts"), SPANS.items(), ids=lambda value: str(value)[:24])
def test_since_takes_the_start_of_what_is_named_and_until_its_end(expected, texts):
    assert {text: span(text) for text in texts.split("|")} == dict.fromkeys(texts.split("|"), expected)


@pytest.mark.parametrize(("expected", "texts"), MOMENTS.items(), ids=lambda value: value[:16])
def test_a_moment_is_the_same_for_both(expected, texts):
    assert {text: span(text) for text in texts.split("|")} == dict.fromkeys(texts.split("|"), (expected, expected))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2026", "could be 3 April or 4 March"),
        ("3M", "could be minutes or months"),
        ("3/4", "could be 3 April or 4 March"),
        ("31 February", "February 2026 has 28 days"),
        ("2026-02-29", "February 2026 has 28 days"),
        ("2026-13-01", "no month 13"),
        ("12/25/26", "four digits"),
        ("1 Dec 26", "four digits"),
        ("2025-W53", "no week 53"),
        ("25:00", "never shows 25:00"),
        ("13pm", "never shows 13pm"),
        ("2026-03-29 02:30", "the clocks skipped 02:30"),
        ("2026-03-01 14:00 EST", "zone EST"),
        ("march 14:00", "no day"),
        ("99999999999 days", "outside the calendar"),
        *(
            (text, "not a date or a time. Give one such as")
            for text in ("", "soon", "7", "202612", "1 Dec soon", "1400")
        ),
    ],
)
def test_a_refusal_names_the_flag_and_the_cause(text, cause):
    with pytest.raises(UserError, match=f"^--until .*{cause}"):
        read_period(None, text, NOW, BERLIN)


@pytest.mark.parametrize(
    ("since", "until", "expected"),
    [
        ("monday", "friday", ("2026-03-30", "2026-04-04")),
        ("Apr 1", "Apr 30", ("2026-04-01", "2026-05-01")),
        ("14:00", "16:00", ("2026-04-01 14:00", "2026-04-01 16:00")),
        ("1900-01-01", "9999-12-31", ("1970-01-01 01:00", "9999-01-01 01:00")),
    ],
)
def test_the_end_of_a_period_may_be_still_to_come(since, until, expected):
    assert tuple(map(local, read_period(since, until, NOW, BERLIN))) == expected


@pytest.mark.parametrize(("since", "until"), [("2026-03-02", "2026-03-01"), ("Mar 10", "Mar 1"), ("1h", "2h")])
def test_since_after_until_is_refused(since, until):
    with pytest.raises(UserError, match="--since must be before --until"):
        read_period(since, until, NOW, BERLIN)


PIECES = "0 1 12 31 99 0000 2026 9999 20261201 dec mon last ago d y t z pm w @ : - + / . , ² ٣ \0"


@given(st.lists(st.sampled_from([*PIECES.split(), " "]), max_size=9).map("".join))
def test_any_text_is_a_time_that_can_be_shown_or_is_refused(text):
    try:
        assert local(read_period(text, None, NOW, BERLIN).since) >= "1970"
    except UserError as error:
        assert str(error).startswith("--since ")


@pytest.mark.parametrize(
    "setting",
    [
        *("Europe/Berlin", ":Asia/Kolkata", f":{files('tzdata') / 'zoneinfo/America/St_Johns'}", "", "No/Such", None),
        *("CET-1CEST,M3.5.0,M10.5.0/3", "AEST-10AEDT,M10.1.0,M4.1.0/3", "<+0545>-5:45", "UTC+3", "JST-9", "AAA5BBB"),
    ],
)
def test_the_local_zone_is_that_of_other_programs(setting):
    environ = {"PATH": os.defpath} | ({} if setting is None else {"TZ": setting})
    moments = (at("2026-01-15T12:00Z"), at("2026-03-29T00:59Z"), at("2026-03-29T01:00Z"), at("2026-07-15T12:00Z"))
    script = f"import time; print([time.localtime(each).tm_gmtoff for each in {moments}])"
    theirs = subprocess.run([sys.executable, "-Sc", script], env=environ, capture_output=True, text=True).stdout
    ours = [int(datetime.fromtimestamp(each, local_zone(environ)).utcoffset().total_seconds()) for each in moments]
    assert str(ours) == theirs.strip()


def test_a_zone_is_named_in_any_case_or_refused():
    assert named_zone("europe/berlin").utcoffset(datetime(2026, 7, 1)).seconds == 7200
    for name in ("", "Europe", "../../etc/passwd", "/etc/localtime", "Mars/Olympus", "a\0"):
        with pytest.raises(UserError, match="not the name of a time zone"):
            named_zone(name)
