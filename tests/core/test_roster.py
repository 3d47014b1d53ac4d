import pytest
from msgspec.structs import replace

from panewatch.core import roster
from panewatch.model import Place, RosterEntry

NOW, DAY = 1_800_000_000.0, 86400


def entry(name, status, ago=0.0, *, before_server=False, server="1", socket="/s", **more):
    place, ended = Place(socket, "a", name, "%1"), {"ended_at": NOW - ago, "ended_before_server": before_server}
    return RosterEntry(id=name, name=name, kind="any", place=place, server=server, status=status, **ended, **more)


def statuses(entries):
    return {each.name: each.status for each in entries}


@pytest.mark.parametrize(
    ("fate", "ago", "expected"),
    [("lives", 1, None), ("lives", 6, "quit"), ("lives", -3600, "quit"), ("emptied", 0, "quit"), ("killed", 1, "lost")],
)
def test_an_end_is_judged_by_what_becomes_of_the_server(fate, ago, expected):
    assert statuses(roster.settled([entry("a", "ending", ago, before_server=True)], fate, NOW)).get("a") == expected


@pytest.mark.parametrize("status", ["running", "ending", "lost"])
def test_one_that_ends_while_another_lasts_as_long_as_the_server_was_quit(status):
    entries = [entry("early", "ending", 1, before_server=True), entry("last", status)]
    assert statuses(roster.settled(entries, "killed", NOW))["early"] == "quit"


def test_a_crash_stands_until_its_server_is_lost():
    crashed = [entry("a", "crashed", 60, before_server=True)]
    assert roster.settled(crashed, "lives", NOW) == roster.settled(crashed, "emptied", NOW) == []
    assert statuses(roster.settled(crashed, "killed", NOW)) == {"a": "lost"}


def test_a_lost_server_supersedes_only_the_earlier_ones_on_its_socket():
    entries = [entry("old", "lost", server="0"), entry("own", "lost"), entry("other", "lost", server="0", socket="/t")]
    assert statuses(roster.superseded(entries, "/s", "1")) == {"old": "lost_earlier"}


def test_a_reboot_takes_what_ran_and_what_ended_just_before_it():
    entries = [
        entry("ran", "running"),
        entry("crashed", "crashed", 3600),
        entry("just before the exporter", "quit", 2),
        entry("with its server", "lost", 90),
        entry("just before that server", "quit", 92),
        entry("in between", "quit", 30),
        entry("told to exit", "closed", 1),
        entry("last week", "lost", 7 * DAY),
    ]
    assert statuses(roster.after_reboot(entries, NOW)) == {
        **dict.fromkeys(("ran", "crashed", "just before the exporter", "just before that server"), "lost"),
        "last week": "lost_earlier",
    }


def test_a_second_reboot_with_nothing_running_changes_nothing():
    assert roster.after_reboot([entry("a", "lost", DAY), entry("b", "quit", DAY + 60)], NOW) == []


def test_each_conversation_is_resumed_once_and_the_oldest_agent_first():
    entries = [
        entry("young", "lost", started_at=3),
        entry("again", "crashed", 1, started_at=2, session_id="x"),
        entry("first try", "lost", 9, started_at=0, session_id="x"),
        entry("old", "lost", started_at=1),
        entry("quit", "quit"),
    ]
    assert [each.name for each in roster.to_resume(entries)] == ["old", "again", "young"]


def test_short_runs_push_out_no_agent_that_waits_to_be_resumed():
    runs = [replace(entry("run", "quit", ago), id=str(ago)) for ago in range(roster.MOST_ENDED)]
    others = [entry("waits", "lost", 30 * DAY), entry("ancient", "lost", 91 * DAY), entry("runs", "running", NOW)]
    assert {each.id for each in roster.expired([*runs, *others], NOW)} == {"ancient", runs[-1].id, runs[-2].id}
