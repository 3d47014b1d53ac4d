"""What is told, when, and in which words. The time is given, so nothing here waits."""

import asyncio
import json
import socket
from contextlib import closing

import pytest

from panewatch.config.load import load_settings
from panewatch.config.notifications import Notifications, split_urls
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.model import NEED_KINDS, Agent, Need, Place, Question, Request, Snapshot, State
from panewatch.server.alerts.payload import parse_alerts
from panewatch.server.notifications.history import KEPT_SECONDS, SentHistory
from panewatch.server.notifications.message import message_of, notice_of
from panewatch.server.notifications.overlap import is_own_instance, is_wanted_on_channels, overlap_of
from panewatch.server.notifications.relay import link_of
from panewatch.server.notifications.schedule import Schedule, next_batch
from panewatch.storage.database import connect
from panewatch.storage.notifications import NOTIFICATIONS, FiringAlert, read_all


def agent(name, since=0.0, kind="permission", text="", socket="/a", **fields):
    need = Need(f"id-{name}", kind, since, text) if kind else None
    place = Place(socket, "s", "w", "%1")
    return Agent(name=name, kind="claude", place=place, state=State.WAITING, since=since, need=need, **fields)


def snapshot(*agents, **fields):
    return Snapshot(agents={each.name: each for each in agents}, **fields)


def messages(snapshot_at, seconds=200, **settings):
    """When each message would go, and whom it would name."""
    schedule, sent, told = Schedule(Settings(**settings)), set(), []
    for now in range(seconds):
        unsent = [each for each in schedule.pending(snapshot_at(now), {}, now, now) if each.key not in sent]
        if batch := next_batch(unsent, now):
            sent.update(each.key for each in batch)
            told.append((now, "".join(each.notice.subject for each in batch)))
    return told


def as_they_begin(*agents, **fields):
    return lambda now: snapshot(*(each for each in agents if each.since <= now), taken_at=now, **fields)


@pytest.mark.parametrize(
    ("starts", "after", "expected"),
    [
        ([5], 20, [(25, "a")]),
        ([5], 0, [(8, "a")]),
        ([0, 4, 9, 15], 20, [(35, "abcd")]),
        ([0, 2, 4, 6], 0, [(9, "abcd")]),
        ([0, 15], 20, [(20, "a"), (35, "b")]),
        ([0, 8, 16, 24, 32], 20, [(40, "abc"), (52, "de")]),
        ([-900, -30], 20, [(3, "ab")]),
    ],
    ids=["lone", "lone-at-once", "storm", "storm-at-once", "apart", "endless-storm", "from-before-the-start"],
)
def test_a_storm_is_gathered_and_a_lone_need_is_not_kept_waiting(starts, after, expected):
    agents = [agent(name, since) for name, since in zip("abcde", starts, strict=False)]
    assert messages(as_they_begin(*agents), notify_after=after) == expected


def test_a_need_that_ends_or_is_seen_in_time_is_never_told():
    assert messages(lambda now: snapshot(*[agent("a")] * (now < 19), taken_at=now)) == []
    assert messages(lambda now: snapshot(agent("a", need_is_seen=now >= 19), taken_at=now)) == []


def test_a_pane_on_show_only_puts_it_off():
    assert messages(as_they_begin(agent("a", watched=True))) == [(80, "a")]
    assert messages(lambda now: snapshot(agent("a", watched=now < 30), taken_at=now)) == [(30, "a")]


def test_nothing_is_told_from_old_data_but_a_hung_server_silences_no_other():
    assert messages(lambda now: snapshot(agent("a"), taken_at=now if now >= 100 else 1)) == [(100, "a")]
    both = as_they_begin(agent("a"), agent("b", socket="/b"), servers={"/a": "hung", "/b": "up"})
    assert messages(both) == [(20, "b")]


def test_kinds():
    both = as_they_begin(agent("a", kind="review"), agent("b", kind="asked"))
    assert messages(both) == [(20, "b")]
    assert messages(both, notifications=Notifications(kinds=("review",))) == [(20, "a")]


@pytest.mark.parametrize(
    ("hours", "quiet", "loud"),
    [
        ("22:00-07:00", [(22, 0), (0, 0), (6, 59)], [(7, 0), (12, 0), (21, 59)]),
        ("12:30 – 13.15", [(12, 30), (13, 14)], [(12, 29), (13, 15), (0, 0)]),
        ("9-24", [(9, 0), (23, 59)], [(0, 0), (8, 59)]),
        ("", [], [(0, 0)]),
    ],
)
def test_quiet_hours(hours, quiet, loud):
    assert [time for time in quiet + loud if Notifications(quiet_hours=hours).is_quiet_at(*time)] == quiet


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        *((f'quiet_hours = "{each}"', "such as '22:00-07:00'") for each in ("10pm-7am", "7-7", "22:00", "1-24:30")),
        ('kinds = ["permissions"]', "'permissions', which is not one of permission, question"),
        ("private = true", "unknown key `notifications.private`"),
    ],
)
def test_a_bad_table_names_its_fault(home, line, cause):
    (home / "config.toml").write_text(f"[notifications]\n{line}\n")
    with pytest.raises(UserError, match=cause):
        load_settings({}, {}, str(home / "config.toml"))


def test_urls_keep_their_own_commas():
    urls = ["ntfy://h/t?tags=a,b&click=https://x", "mailto://u:p@h?to=a@x, b@x", "json://h"]
    assert split_urls(f" {urls[0]},{urls[1]}\n{urls[2]},") == urls


@pytest.mark.parametrize("kind", NEED_KINDS)
def test_private_text_is_sent_only_when_it_is_turned_on(kind):
    private = {"title": "PRIVATE", "request": Request(tool="PRIVATE", command="PRIVATE", path="PRIVATE")}
    one = agent("a\x1b\n", kind=kind, text="PRIVATE", repository="shop", branch="main", **private)
    public, full = (notice_of(one.need, [one], private_text=each) for each in (False, True))
    assert public.headline.startswith("a\ufffd  (shop, main) ")
    for count in (1, 20):
        assert "PRIVATE" not in str(message_of([public] * count, "http://page"))
        assert "PRIVATE" in message_of([full] * count, "http://page").text


def test_the_private_text_is_what_is_asked():
    def detail(one):
        return notice_of(one.need, [one], private_text=True).detail

    assert detail(agent("a", request=Request(questions=(Question("Which?"), Question("Why?"))))) == "Which? Why?"
    assert detail(agent("a", kind="asked", text="word\n" * 500 + "Shall I push?")).endswith("word Shall I push?")


def test_a_digest_of_a_thousand_stays_short():
    notices = [notice_of(each.need, [each], private_text=False) for each in map(agent, map(str, range(1000)))]
    title, text, link = message_of(notices, "http://page")
    assert (title, link) == ("1000 agents need you", "http://page/")
    assert "And 992 more: 8, 9, " in text and len(text) < 1500


def alert(name, summary="", reason="", annotations=(), **labels):
    annotations = {"summary": summary, "reason": reason, **dict(annotations)}
    sent = {"labels": {"alertname": name, **labels}, "annotations": annotations}
    return parse_alerts(json.dumps({"alerts": [sent | {"status": "firing"}]}).encode())[0]


def test_which_instance_is_this_exporter():
    host = socket.gethostname()
    ours = ["", host, f"{host}:3848", "127.0.0.1:3848", "localhost:3848", "[::1]:3848"]
    others = ["far", "far:3848", "127.0.0.1:13848", f"{host}:1", f"{host}-2", "[", "a:b"]
    assert [each for each in ours + others if is_own_instance(each, Settings())] == ours
    named = Settings(notifications=Notifications(instance="far"))
    assert [each for each in ours + others if is_own_instance(each, named)] == ["", "far"]


def test_which_needs_an_alert_reports():
    fleet = snapshot(
        *(agent("w"), agent("l1", kind="limit"), agent("l2", kind="limit"), agent("rests", kind=None)),
        agent("lost", kind="crashed", lost_server=True),
    )

    def reported(*args, **labels):
        return overlap_of(alert(*args, **labels), fleet, Settings())[1:]

    assert reported("AgentWaiting", agent="w") == (True, ("id-w",))
    assert reported("AgentStuck", agent="w") == reported("AgentIdle", agent="rests") == (True, ())
    assert reported("AgentCrashed") == (True, ("id-lost",))
    assert reported("UsageLimitReached", "A usage limit has stopped 2 agents") == (True, ("id-l1", "id-l2"))
    assert reported("UsageLimitReached", "A usage limit has stopped 3 agents") == (False, ())
    assert reported("AgentWaiting", agent="w", instance="far") == reported("AgentSpendHigh", agent="w") == (False, ())


def test_an_alert_that_names_its_need_reports_that_one_alone():
    fleet = snapshot(agent("w"), agent("asks", kind="asked"), agent("l", kind="limit"), taken_at=1)

    def reported(name, annotations, **labels):
        return overlap_of(alert(name, "Reworded 9 times", annotations=annotations, **labels), fleet, Settings())[1:]

    assert reported("AgentWaiting", {"need": "id-asks", "kind": "asked"}, agent="asks") == (True, ("id-asks",))
    assert reported("AgentWaiting", {"need": "id-w"}, agent="w", instance="by-another-name") == (True, ("id-w",))
    assert reported("AgentWaiting", {"need": "its-predecessor"}, agent="w") == (True, ())
    assert reported("AgentCrashed", {"need": "dismissed"}, agent="gone") == (True, ())
    assert reported("AgentCrashed", {"kind": "crashed", "agents": "3"}) == (True, ())
    assert reported("AgentWaiting", {"need": "theirs"}, agent="w", instance="far") == (False, ())
    assert reported("UsageLimitReached", {"agents": "1"}) == (True, ("id-l",))
    assert reported("UsageLimitReached", {"agents": "2"}) == (False, ())


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("https://far.example:8443/pw/?need=3fa1", "https://far.example:8443/pw/?need=3fa1"),
        *((url, "") for url in ("", "http://127.0.0.1:3848/?need=1", "http://[::1]/", "http://[", "javascript:x")),
        ("https://far.example/ <!here>", ""),
    ],
)
def test_which_links_of_another_host_are_passed_on(url, link):
    assert link_of(alert("AgentWaiting", annotations={"url": url})) == link


@pytest.mark.parametrize("text", ["2026-13-45 25:00 UTC", "0000-01-01 00:00 UTC", "at 15:00"])
def test_what_is_no_time_is_left_as_it_is(text):
    assert alert("UsageLimitReached", annotations={"description": text}).description == text


def test_kinds_apply_to_another_hosts_alerts():
    default = Notifications().kinds

    def wanted(*args, kinds=default, **fields):
        return is_wanted_on_channels(alert(*args, **fields), Settings(notifications=Notifications(kinds=kinds)))

    assert wanted("PanewatchDown", kinds=()) and wanted("AgentIdle", reason="asked")
    assert not wanted("AgentIdle", reason="idle") and not wanted("Watchdog", severity="none")
    assert not wanted("AgentComplete") and wanted("AgentComplete", kinds=("review",))
    assert not wanted("AgentWaiting", reason="plan", kinds=("permission",))
    assert not wanted("AgentError", reason="rate_limit", kinds=("error",))
    for name, kind in (("AgentWaiting", "asked"), ("AgentStuck", "blocked")):
        assert wanted(name, annotations={"kind": kind}, kinds=(kind,))
        assert not wanted(name, annotations={"kind": kind}, kinds=("permission", "stalled"))


def test_a_damaged_history_is_set_aside_and_only_what_has_ended_is_forgotten(home):
    async def run():
        history, later = SentHistory(home / "notifications.db"), SentHistory(home / "notifications.db")
        await history.load()
        history.note_sent("c", ["open", "ended"], 0)
        history.note_sent("c", ["recent"], KEPT_SECONDS)
        await history.save()
        history.forget_old({"open"}, KEPT_SECONDS + 1)
        await history.save()
        await later.load()
        return [key for key in ("open", "ended", "recent") if later.was_sent("c", key)]

    (home / "notifications.db").write_bytes(b"no database" * 100)
    assert asyncio.run(run()) == ["open", "recent"]
    assert len(list(home.glob("notifications.db.damaged-*"))) == 1


def test_a_history_of_the_first_format_opens_whole(home):
    file = home / "notifications.db"
    with closing(connect(file, NOTIFICATIONS._replace(migrations=NOTIFICATIONS.migrations[:1]))) as database:
        database.execute("INSERT INTO sent VALUES ('c', 'need', 1)")
        database.execute("INSERT INTO alerts VALUES ('key', 2, 'far is down', 'Look.')")
    assert read_all(file) == ({("c", "need"): 1}, {"key": FiringAlert(2, "far is down", "Look.")})
