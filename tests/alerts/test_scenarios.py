"""What fires, minute by minute, in the situations that make false and missed pages."""

import pytest

from panewatch.model import NEED_KINDS, REASONS, Place, State
from tests.alerts.scenario import FOREVER, NO_NEEDS, Scenario

PAGES = [
    ("AgentStuck", "stuck/stalled", 1),
    ("AgentWaiting", "waiting/permission", 2),
    ("AgentError", "error/auth", 0.75),
    ("AgentCrashed", "exited/crashed", 1),
]
NOTICES = [("AgentIdle", "stuck/idle", 1), ("AgentComplete", "complete", 0.5), ("AgentUnknown", "unknown", 5)]

ALERT_FOR_NEED = dict.fromkeys((*REASONS[State.WAITING], "asked"), ("AgentWaiting", 2)) | {
    **dict.fromkeys(("blocked", "unfinished", "stalled", "looping"), ("AgentStuck", 1)),
    **dict.fromkeys(("error", "limit"), ("AgentError", 0.75)),
    "crashed": ("AgentCrashed", 1),
    "review": ("AgentComplete", 0.5),
}
EVERY_STATE = [f"{state}/{reason}" for state in State for reason in REASONS.get(state, [""])]


def about_a_plan(agent, command):
    return {
        "summary": f"{agent} is waiting for you",
        "description": "It has a plan to be approved.",
        "kind": "plan",
        "reason": "plan",
        "need": "id0",
        "url": "http://page/?need=id0",
        "command": command,
        "runbook": "docs/alerts.md#agentwaiting",
    }


@pytest.fixture
def story(tmp_path):
    return Scenario(tmp_path)


def test_every_kind_of_need_has_its_alert_whatever_else_is_exported(story):
    host = story.host()
    for kind in NEED_KINDS:
        host.metric("panewatch_agent_need_since_timestamp_seconds", 0, agent=kind, kind=kind)
    story.fires(*((ALERT_FOR_NEED[kind][0], kind, ALERT_FOR_NEED[kind][1], FOREVER) for kind in NEED_KINDS), until=4)


def test_no_state_pages_without_a_need(story):
    """So it is with a dismissed need, an overlay, a teammate's dialog, and a limit that passes by itself."""
    host = story.host()
    for state in EVERY_STATE:
        host.agent(state, state, need={}, limit_reset_timestamp_seconds=120, progress_ratio=1)
    story.fires(("AgentIdle", "stuck/idle", 1, FOREVER), ("AgentUnknown", "unknown/", 5, FOREVER), until=8)


def test_an_exporter_that_is_too_old_to_have_needs_alerts_by_its_states(story):
    alerts = {
        "waiting": ("AgentWaiting", 2),
        "error": ("AgentError", 3),
        "stuck": ("AgentStuck", 1),
        "stuck/idle": ("AgentIdle", 1),
        "stuck/asked": ("AgentWaiting", 2),
        "exited/crashed": ("AgentCrashed", 1),
        "complete": ("AgentComplete", 0.5),
        "unknown": ("AgentUnknown", 5),
    }
    host, expected = story.host(), []
    for state in EVERY_STATE:
        host.agent(state, {0: "working", 1: state}, need=NO_NEEDS)
        if alert := alerts.get(state) or alerts.get(state.partition("/")[0]):
            expected.append((alert[0], state, 1 + alert[1], FOREVER))
    retries = {0: "working", 1: "error/retrying", 3.5: "thinking", 4: "error/retrying", 6.5: "testing"}
    host.agent("retries", retries, need=NO_NEEDS)
    story.fires(*expected, until=8)


def test_a_usage_limit_on_such_an_exporter_is_one_alert_too(story):
    host = story.host()
    for name in "ab":
        host.agent(name, "error/rate_limit", need=NO_NEEDS, limit_reset_timestamp_seconds=7200)
    story.fires(("UsageLimitReached", "", 1, FOREVER), until=5)


def test_each_ends_once_the_agent_moves_on(story):
    host = story.host()
    for name, state, _ in PAGES + NOTICES:
        host.agent(name, {0: state, 8: "thinking"})
    story.fires(*((n, n, wait, 9) for n, _, wait in PAGES), *((n, n, wait, 8.5) for n, _, wait in NOTICES))


def test_brief_trouble_is_quiet(story):
    host = story.host()
    for name, state, wait in PAGES + NOTICES:
        host.agent(name, {0: "working", 1: state, 1 + wait: "working"})
    story.fires()


@pytest.mark.parametrize("link", ["up", {0: "up", 4.75: "silent", 5: "up"}], ids=["ended", "left-lingering"])
def test_a_need_whose_kind_or_reason_changes_pages_once(story, link):
    host = story.host(link=link)
    need = {0: ("dialog", 0), 1: ("question", 0), 5: ("plan", 0)}
    host.agent("a", {0: "waiting/dialog", 1: "waiting/question", 5: "waiting/plan"}, need=need)
    host.agent("b", {0: "error/retrying", 0.5: "error/api", 5: "error/auth"}, need={0: ("error", 0)})
    host.agent("c", {0: "idle/asked", 5: "stuck/asked"}, need={0: ("asked", 0)})
    story.fires(
        ("AgentWaiting", "a", 2, FOREVER), ("AgentError", "b", 0.75, FOREVER), ("AgentWaiting", "c", 2, FOREVER)
    )


def test_a_new_session_restarts_nothing_even_where_the_old_series_lingers(story):
    host = story.host().agent("a", "waiting/plan")
    host.metric("panewatch_agent_info", {1: 1}, agent="a", socket="/tmp/s", pane="%1", session_id="new", model="other")
    story.fires(("AgentWaiting", "a", 2, FOREVER))


def test_a_need_that_drops_out_of_a_few_scrapes_is_not_paged_again(story):
    story.host().agent("a", "waiting/plan", need={0: ("plan", 0), 5: None, 5.75: ("plan", 0)})
    story.fires(("AgentWaiting", "a", 2, FOREVER))


def test_dialogs_that_are_each_answered_in_20_seconds_page_nobody(story):
    story.host().agent("a", {third / 3: "waiting/permission" for third in range(46)})
    story.fires()


def test_a_dialog_that_opens_as_a_paged_one_is_answered_gets_its_own_page(story):
    story.host().agent("a", {0: "waiting/permission", 5: "waiting/permission"})
    story.fires(("AgentWaiting", "a", 2, 6), ("AgentWaiting", "a", 7, FOREVER))


def test_a_need_that_ends_while_nothing_is_scraped_is_over_though_its_series_lingers(story):
    host = story.host(link={0: "up", 3: "silent", 3.5: "up"})
    for name, state, _ in PAGES:
        host.agent(name, {0: "working", 2.75: state, 3.25: None})
    host.agent("paged", {0: "waiting/plan", 3.25: "working", 4: "waiting/question"})
    host.agent("open", "waiting/plan")
    paged = [("AgentWaiting", "paged", 2, 4.5), ("AgentWaiting", "paged", 6, FOREVER)]
    story.fires(*paged, ("AgentWaiting", "open", 2, FOREVER), until=10)


def test_a_page_links_to_its_own_need_though_the_last_one_lingers(story):
    host = story.host(link={0: "up", 1: "silent", 1.25: "up"})
    host.agent("a", {0: "waiting/trust", 1: "waiting/plan"}, need={0: ("trust", -5), 1: ("plan", 0)})
    labels = {**host.target, "agent": "a", "since": "0", "severity": "critical"}
    story.says(3.25, "AgentWaiting", labels, about_a_plan("a", Place("/tmp/s", "", "", "%1").jump_command))
    story.fires(("AgentWaiting", "a", 3.25, FOREVER), until=4)


def test_what_an_earlier_run_of_prometheus_recorded_starts_nothing(story):
    host = story.host(link={0: "up", 0.25: "silent", 0.5: "up"})
    for record in ("live", "last_seen", "due"):
        for kind in NEED_KINDS:
            host.metric(
                f"agent:panewatch_need:{record}", {0: -30, 0.25: None}, agent=record + kind, kind=kind, since="1"
            )
    story.host("mended", link={0: "up", 0.25: "silent", 0.5: "up"}).metric(
        "instance:panewatch_down:timestamp", {0: -30, 0.25: None}
    )
    story.fires(until=6)


def test_a_watched_pane_is_quiet_until_the_person_leaves(story):
    host = story.host()
    for name, state, _ in PAGES + NOTICES:
        host.agent(name, state, watched={0: 1, 8: 0})
    story.fires(*((name, name, 8 + wait, FOREVER) for name, _, wait in PAGES + NOTICES))


def test_a_glance_does_not_end_an_alert(story):
    host = story.host()
    for name, state, _ in PAGES + NOTICES:
        host.agent(name, state, watched={0: 0, 6: 1, 10: 0})
    story.fires(*((name, name, wait, FOREVER) for name, _, wait in PAGES + NOTICES))


def test_missed_scrapes_do_not_put_a_page_off_or_forget_the_person(story):
    host = story.host(link=lambda minute: "down" if minute % 1 == 0.5 else "up")
    for name, state, _ in PAGES:
        host.agent(name, state).agent(f"watched-{name}", state, watched=1)
    story.fires(*((name, name, wait, FOREVER) for name, _, wait in PAGES))


def test_a_scrape_each_minute_is_enough(story):
    host = story.host()
    for name, state, _ in PAGES:
        host.agent(name, state)
    story.fires(*((name, name, wait, FOREVER) for name, _, wait in PAGES), scrape=60)


def test_an_outage_ends_nothing_and_its_own_alert_ends_first(story):
    host = story.host(link={0: "up", 6: "down", 20: "up"})
    for name, state, _ in PAGES + NOTICES:
        host.agent(name, state).agent(f"mended-{name}", {0: state, 10: "working"})
    host.agent("claims", "complete", tasks=2)
    story.fires(
        *((name, name, wait, FOREVER) for name, _, wait in PAGES + NOTICES),
        *((name, f"mended-{name}", wait, 21) for name, _, wait in PAGES),
        *((name, f"mended-{name}", wait, 20.5) for name, _, wait in NOTICES),
        ("AgentCompleteWithOpenTasks", "claims", 1, FOREVER),
        ("PanewatchDown", "@desk", 9, 20.25),
        until=25,
    )


def test_a_restart_that_is_scraped_before_its_first_look_ends_nothing(story):
    host = story.host(link={0: "up", 4: "down", 5: "up"}, stale={0: 0, 5: 1, 6.5: 0})
    host.agent("a", {0: "waiting/plan", 5: None, 6.5: "waiting/plan"}, need={0: ("plan", 0)})
    story.fires(("AgentWaiting", "a", 2, FOREVER))


def test_old_data_starts_no_page_and_ends_none(story):
    host = story.host(stale={0: 0, 5: 1})
    host.agent("paged", "waiting/plan")
    for name, state, _ in PAGES:
        host.agent(name, {0: "working", 4.75: state})
    story.fires(("AgentWaiting", "paged", 2, FOREVER), ("PanewatchStale", "@desk", 8, FOREVER))


def test_one_hung_tmux_server_does_not_silence_another(story):
    host = story.host(stale={0: 0, 3: 1})
    host.metric("panewatch_job_last_success_timestamp_seconds", lambda minute: minute * 60, job_name="poll")
    host.metric("panewatch_tmux_server_up", 1, socket="/tmp/s")
    host.metric("panewatch_tmux_server_up", {0: 1, 3: 0}, socket="/tmp/hung")
    host.agent("sound", {0: "working", 4: "waiting/plan"})
    host.agent("frozen", {0: "working", 2.75: "waiting/plan"}, socket="/tmp/hung")
    host.agent("paged", "stuck/stalled", socket="/tmp/hung")
    story.fires(
        ("AgentWaiting", "sound", 6, FOREVER),
        ("AgentStuck", "paged", 1, FOREVER),
        ("TmuxUnreachable", "@desk", 5, FOREVER),
        ("PanewatchStale", "@desk", 6, FOREVER),
    )


def test_crashes_that_come_close_together_fire_together(story):
    for instance, crashes_at in (("one", 1), ("two", 1.5), ("three", 1.75)):
        story.host(instance).agent("a", {0: "working", crashes_at: "exited/crashed"})
    together = [("AgentCrashed", f"a@{instance}", 2, FOREVER) for instance in ("one", "two")]
    story.fires(*together, ("AgentCrashed", "a@three", 2.75, FOREVER), until=5)


def test_a_crash_that_has_been_seen_pages_nobody(story):
    host = story.host()
    for name, seen_at in (("seen", 0.5), ("late", 5)):
        host.agent(name, {0: "exited/crashed", 10: None}, need={0: ("crashed", 0), seen_at: None})
    story.fires(("AgentCrashed", "late", 1, 6))


def test_the_death_of_a_tmux_server_is_one_alert_through_an_outage_and_until_it_is_dismissed(story):
    host = story.host(link={0: "up", 3: "down", 5: "up"}).metric("panewatch_tmux_up", {0: 0, 9: 1})
    for name in "abc":
        host.agent(name, {0: "exited/crashed", 10: None}, server_lost=1, need={0: ("crashed", 0), 8: None})
    story.says(
        2,
        "AgentCrashed",
        {"job": "agents", "instance": "desk", "burst": "0", "severity": "critical"},
        {
            "summary": "A tmux server on desk has died",
            "description": "Agents were at work in it. `panewatch needs` names them.",
            "agents": "3",
            **dict.fromkeys(("kind", "reason"), "crashed"),
            **dict.fromkeys(("command", "need", "url"), ""),
            "runbook": "docs/alerts.md#agentcrashed",
        },
    )
    story.fires(("AgentCrashed", "@desk", 1, 9))


def test_an_agent_that_is_renamed_or_quits_ends_its_alert(story):
    story.host().agent("old", {0: "waiting/plan", 5: None}).agent("quits", {0: "waiting/plan", 5: "exited/quit"})
    story.fires(("AgentWaiting", "old", 2, 6), ("AgentWaiting", "quits", 2, 6))


def test_two_hosts_may_use_one_name(story):
    story.host("one").agent("a", "waiting/plan")
    story.host("two").agent("a", "waiting/plan", watched=1)
    story.host("three", link={0: "up", 1: "down", 3: "up"}).agent("a", "working")
    story.fires(("AgentWaiting", "a@one", 2, FOREVER))


def test_a_remote_writer_that_falls_silent_is_down_until_it_writes_again(story):
    host = story.host(link={0: "up", 5: "silent", 30: "up"})
    host.agent("paged", "waiting/plan").agent("just-asked", {0: "working", 4.5: "waiting/plan", 10: "working"})
    story.fires(("PanewatchDown", "@desk", 9.25, 30.25), ("AgentWaiting", "paged", 2, FOREVER), until=35)


def test_an_exporter_that_died_stays_down_when_its_remote_writer_stops_too(story):
    story.host(link={0: "up", 1: "down", 6: "silent"})
    story.fires(("PanewatchDown", "@desk", 4, FOREVER), until=20)


@pytest.mark.parametrize(("link", "noticed"), [("down", 8), ("silent", 9.25)])
def test_a_host_that_sleeps_does_not_page(story, link, noticed):
    host = story.host(link={0: "up", 5: link, 20: "up"}, sleeps="true")
    host.agent("a", {0: "working", 4.5: "waiting/plan", 10: "working"})
    story.fires(("PanewatchAsleep", "@desk", noticed, 20), until=25)


def test_a_page_answered_just_before_the_lid_shuts_ends_before_it_could_be_inhibited(story):
    story.host(link={0: "up", 5: "down"}, sleeps="true").agent("a", {0: "waiting/plan", 4.75: "working"})
    story.fires(("AgentWaiting", "a", 2, 5.75), ("PanewatchAsleep", "@desk", 8, FOREVER))


def test_a_target_that_is_removed_on_purpose_is_not_down(story):
    story.host(link={0: "up", 2: "silent", 8: "up", 12: "removed"}).agent("a", {0: "working", 8: "waiting/plan"})
    story.fires(("PanewatchDown", "@desk", 6.25, 8.25), ("AgentWaiting", "a", 10, 13), until=25)


@pytest.mark.parametrize(("job", "ours"), [("panewatch", True), ("agents/panewatch", True), ("node", False)])
def test_a_target_that_never_answered_is_known_by_its_job(story, job, ours):
    story.host(job=job, link="down")
    story.fires(*[("PanewatchDown", "@desk", 3, FOREVER)] * ours, until=5)


def test_up_may_find_no_tmux_server_unless_one_was_named(story):
    story.host("serve").metric("panewatch_tmux_up", 0)
    story.host("up").metric("panewatch_tmux_up", 0).metric("panewatch_server_up", 1, server="prometheus")
    named = story.host("named").metric("panewatch_tmux_up", 0).metric("panewatch_server_up", 1, server="prometheus")
    named.metric("panewatch_tmux_server_up", 0, socket="/tmp/s")
    story.fires(("TmuxUnreachable", "@serve", 2, FOREVER), ("TmuxUnreachable", "@named", 2, FOREVER), until=5)


def test_a_hosts_own_alerts_outlast_its_outage(story):
    host = story.host(link={0: "up", 5: "down", 12: "up"}, stale={0: 1, 10: 0})
    host.metric("panewatch_tmux_up", {0: 0, 10: 1}).metric("panewatch_supervisor_suspended", {0: 1, 10: 0})
    host.metric("panewatch_supervisor_escalations", {0: 1, 10: 0}, reason="cycle")
    story.fires(
        ("PanewatchDown", "@desk", 8, 12.25),
        ("PanewatchStale", "@desk", 3, 12.5),
        ("TmuxUnreachable", "@desk", 2, 13),
        ("SupervisorSuspended", "@desk", 2, 13),
        ("SupervisorEscalation", "@desk", 1, 13),
    )


def test_a_bad_config_pages_and_a_change_that_awaits_a_restart_does_not(story):
    for reason in ("bad_config", "restart_needed"):
        story.host(reason).metric("panewatch_supervisor_escalations", 1, reason=reason)
    story.fires(("SupervisorEscalation", "@bad_config", 1, FOREVER), until=4)


def test_one_usage_limit_across_thirty_agents_is_one_alert_until_it_resets(story):
    names = []
    for instance in ("one", "two", "three"):
        host = story.host(instance, link={0: "up", 10: "down", 12: "up"})
        for number in range(10):
            reset = None if number == 9 else 15 * 60
            states = {0: "working", 1 + number / 2: "error/rate_limit"} | ({16: "thinking"} if number else {})
            host.agent(f"a{number}", states, limit_reset_timestamp_seconds=reset)
        names.append(f"a0@{instance}")
    annotations = {
        "summary": "A usage limit has stopped 30 agents",
        "description": "It resets at 1970-01-01 00:15 UTC.",
        "reset_timestamp": "900",
        "agents": "30",
        "kind": "limit",
        "reason": "rate_limit",
        "runbook": "docs/alerts.md#usagelimitreached",
    }
    story.says(11.75, "UsageLimitReached", {"job": "agents", "since": "60", "severity": "critical"}, annotations)
    left_behind = [("AgentError", name, 18, FOREVER) for name in names]
    story.fires(("UsageLimitReached", "", 2, 16), *left_behind, until=20)


def test_an_agent_left_at_an_old_limit_does_not_hide_the_next(story):
    host = story.host().agent("left", "error/rate_limit", limit_reset_timestamp_seconds=180)
    host.agent("later", {0: "working", 10: "error/rate_limit"}, limit_reset_timestamp_seconds=7200)
    limits = [("UsageLimitReached", "", 1, 4), ("UsageLimitReached", "", 11, FOREVER)]
    story.fires(*limits, ("AgentError", "left", 6, FOREVER))


def test_a_limit_is_not_paged_again_when_its_first_agent_goes_on(story):
    host = story.host()
    host.agent("first", {0: "error/rate_limit", 5: "working"}, limit_reset_timestamp_seconds=7200)
    host.agent("second", {0: "working", 3: "error/rate_limit"}, limit_reset_timestamp_seconds=7200)
    story.fires(("UsageLimitReached", "", 1, FOREVER), until=8)


def test_a_limit_that_was_paged_as_an_error_stays_one_when_another_agent_shows_a_reset_time(story):
    host = story.host().agent("first", "error/rate_limit")
    host.agent(
        "second", {0: "working", 2: "error/rate_limit"}, limit_reset_timestamp_seconds=7200, watched={0: 0, 4: 1}
    )
    story.fires(("AgentError", "first", 0.75, FOREVER), ("UsageLimitReached", "", 3, FOREVER), until=8)


def test_a_limit_seen_only_in_a_watched_pane_is_quiet(story):
    story.host().agent("a", "error/rate_limit", limit_reset_timestamp_seconds=7200, watched=1)
    story.fires(until=5)


def test_only_an_agents_own_open_tasks_contradict_its_claim(story):
    host = story.host()
    host.agent("own", "complete", tasks=2, tasks_own=1)
    host.agent("roadmap", "complete", tasks=9, tasks_own=0)
    host.agent("read-late", "complete", tasks={0: 1, 0.75: 0}, tasks_own=1)
    story.fires(
        ("AgentCompleteWithOpenTasks", "own", 1, FOREVER),
        ("AgentComplete", "roadmap", 0.5, FOREVER),
        ("AgentComplete", "read-late", 1.25, FOREVER),
    )


def test_history_is_not_spending(story):
    host = story.host()
    host.agent("found", "idle", cost_dollars_total={3: 900}, history_read_timestamp_seconds={3: 180})
    cost, read = {0: 5, 3: None, 4: 900}, {0: 0, 3: None, 4: 240}
    host.agent("resumed", "idle", cost_dollars_total=cost, history_read_timestamp_seconds=read)
    host.agent(
        "resumed-at-once", "idle", cost_dollars_total={0: 5, 4: 900}, history_read_timestamp_seconds={0: 0, 4: 9}
    )
    story.fires(until=25)


def test_an_outage_does_not_end_a_spend_alert(story):
    host = story.host(link={0: "up", 10: "down", 30: "up"})
    host.agent("a", "working", cost_dollars_total=lambda m: 4 * m, history_read_timestamp_seconds={0: 0, 30: 1800})
    story.fires(("AgentSpendHigh", "a", 8.25, FOREVER), ("PanewatchDown", "@desk", 13, 30.25), until=38)


def test_a_supervisor_whose_rounds_stop_counts_as_suspended_but_not_one_turned_off(story):
    for instance, present in (("frozen", 0), ("turned-off", {0: 0, 5: None})):
        host = story.host(instance).metric("panewatch_supervisor_suspended", present)
        rounds = {0: lambda minute: minute * 60, 4: 240} | ({5: None} if present else {})
        host.metric("panewatch_supervisor_last_round_timestamp_seconds", rounds)
    story.fires(("SupervisorSuspended", "@frozen", 6.25, FOREVER))


@pytest.mark.parametrize(
    "text", ['say "hi"', "back\\slash\\", "it's $(x) `y`; z", "{{ .Value }} 100%d <b>&", "größe ✅\u00a0\u200b.*"]
)
def test_annotations_survive_any_name_and_an_outage(story, text):
    place = Place(f"/tmp/{text}", "session", "window", "%12")
    host = story.host(text, job=text, link={0: "up", 3: "down", 5.5: "up"})
    host.agent(text, "waiting/plan", socket=place.socket, pane=place.pane).agent("other", "thinking/compacting")
    labels = {**host.target, "agent": text, "since": "0", "severity": "critical"}
    for minute in (2, 5):
        story.says(minute, "AgentWaiting", labels, about_a_plan(text, place.jump_command))
    story.fires(("AgentWaiting", f"{text}@{text}", 2, FOREVER), until=6)


def test_a_host_that_up_no_longer_scrapes_has_no_alerts_though_its_series_linger(story):
    for instance, link in (("sound", "up"), ("was-down", "down")):
        host = story.host(instance, link={0: link, 0.5: "silent"}, stale=1).metric("panewatch_tmux_up", 0)
        host.metric("panewatch_supervisor_suspended", 1).metric("panewatch_supervisor_escalations", 1, reason="cycle")
    story.host("needed", link={0: "up", 0.5: "silent"}).agent("a", "stuck/stalled")
    for host in story.hosts:
        story.recorded("instance:panewatch_removed:group", host.target, since=0.5)
    story.fires(until=8)


def test_a_background_session_in_no_pane_has_no_tmux_command(story):
    host = story.host().agent("builder", "waiting/plan", socket="", pane="")
    labels = {**host.target, "agent": "builder", "since": "0", "severity": "critical"}
    story.says(3, "AgentWaiting", labels, about_a_plan("builder", "claude agents"))
    story.fires(("AgentWaiting", "builder", 2, FOREVER), until=4)
