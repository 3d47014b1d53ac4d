"""What Efficiency shows for histories whose right answers are known. Each scene is a job of its own."""

import math

import pytest

from panewatch.model import State
from panewatch.server.metrics.waits import BUCKETS
from tests.dashboards.grafana import SHOWN_COLOURS
from tests.dashboards.history import NOW, SCRAPE_INTERVAL, minutes_ago, scrapes
from tests.support.records import need_kind

DAY = 86400
COST_CHART = "Cost every $__interval (estimate)"


def add_waits(history, job, instance, kind, waits, open_for=0, buckets=BUCKETS):
    """`waits` end 10 minutes ago, after 50 that took a second and ended before the range."""
    history.host(job, instance, times := scrapes(20))
    labels, ended_at = {"job": job, "instance": instance, "kind": kind}, minutes_ago(10)

    def count(edge):
        return lambda at: 50 + (at >= ended_at) * sum(wait <= edge for wait in waits)

    def longest(at):
        return max(0, open_for - (NOW - at), *(waits if ended_at <= at < ended_at + 120 else ()))

    for edge, text in (*((edge, str(float(edge))) for edge in buckets), (math.inf, "+Inf")):
        history.add("panewatch_need_wait_seconds_bucket", {**labels, "le": text}, times, count(edge))
    history.add("panewatch_need_wait_seconds_count", labels, times, count(math.inf))
    history.add("panewatch_need_longest_wait_seconds", labels, times, longest)


def waits(history):
    add_waits(history, "waits", "laptop", "permission", [3, 20, 22])
    add_waits(history, "waits", "server", "permission", [25, 400])
    add_waits(history, "waits", "laptop", "question", [31])
    add_waits(history, "waits", "laptop", "plan", [], open_for=540)
    add_waits(history, "waits", "laptop", "trust", [])
    add_waits(history, "waits", "laptop", "review", [7200] * 9)
    add_waits(history, "days", "laptop", "asked", [2 * DAY, 3 * DAY])
    add_waits(history, "no waits", "laptop", "permission", [])
    # An older exporter has fewer buckets.
    add_waits(history, "mixed", "laptop", "plan", [40, 100])
    add_waits(history, "mixed", "server", "plan", [41], buckets=(30, 60, 120))


def add_spend(host, name, times, base=0, model="opus", read_at=None, **info):
    """It spends $1 a minute, on top of `base`."""
    host.add(name, "info", times, 1, **info)
    host.add(name, "history_read_timestamp_seconds", times, read_at or times[0])
    host.add(name, "cost_dollars_total", times, lambda at: base + (at - times[0]) / 60, model=model)


def spend(history):
    """Each agent spends for 10 minutes, beside $1,000 of history."""
    host = history.host("spend", "desk", scrapes(30))
    add_spend(host, "appears", scrapes(10), 1000, project="shop", repository="shop")
    add_spend(host, "resumes", scrapes(30, 25), project="shop-fix", repository="shop")
    add_spend(host, "resumes", scrapes(24.5, 19.5), 1005, project="shop-fix", repository="shop")
    add_spend(host, "moves", scrapes(10, 6), 1000, "sonnet", repository="blog")
    add_spend(host, "moves", scrapes(5.75), 1004.25, "sonnet", read_at=minutes_ago(10), project="notes")
    # One request to a second model, whose series begins with it.
    host.add("appears", "cost_dollars_total", scrapes(2), 0.5, model="haiku")
    for token_type, pace in {"input": 1, "cache_read": 3, "output": 9}.items():
        host.add("appears", "tokens_total", scrapes(10), lambda at, pace=pace: pace * at, token_type=token_type)
    for instance, model, tokens in (("desk", "house", 300), ("other", "house", 40), ("desk", "new", 500)):
        labels = {"job": "unpriced", "instance": instance, "model": model}
        history.add("panewatch_unpriced_tokens_total", labels, scrapes(1), tokens)


def month(history):
    """Three agents each run for 20 minutes, spending and waiting all the while: 29, 20 and 6 days ago."""
    for days in (29, 20, 6):
        # Each starts a second after a step, which loses the most.
        start = NOW // 120 * 120 - days * DAY + 1
        host = history.host("month", "desk", times := range(start, start + 1201, SCRAPE_INTERVAL))
        add_spend(host, "api", times, 1000, repository="shop")
        host.add("api", "need_seconds_total", times, lambda at, start=start: at - start)
        # The exporter's own counters begin at 0 each time.
        labels = {"job": "month", "instance": "desk", "channel": "ntfy"}
        history.add("panewatch_notifications_sent_total", labels, times, lambda at, half=start + 600: 2 * (at > half))


def lost_time(history):
    stays = [
        (State.EXITED, "crashed", 6),
        (State.WAITING, "permission", 12),
        (State.ERROR, "retrying", 3),
        (State.WORKING, None, 3),
        (State.ERROR, "auth", 6),
        (State.WORKING, None, 3),
        (State.STUCK, "idle", 9),
        (State.EXITED, "quit", 3),
    ]
    host, start = history.host("lost", "desk", scrapes(45)), 45
    # It has a long past, which the range must not take in.
    seconds = {at: dict.fromkeys(State, 90_000) for at in scrapes(45)}
    in_need = dict.fromkeys(scrapes(45), 90_000)
    for state, reason, minutes in stays:
        host.agent("api", scrapes(start, start - minutes + 0.25 * (start > minutes)), state, reason)
        for at, totals in seconds.items():
            totals[state] += (spent := min(max(at - minutes_ago(start), 0), 60 * minutes))
            in_need[at] += spent if need_kind(state, reason) else 0
        start -= minutes
    host.add("api", "need_seconds_total", scrapes(45), in_need.get)
    for state in State:
        host.add("api", "state_seconds_total", scrapes(45), lambda at, state=state: seconds[at][state], state=state)


def renames(history):
    """For 20 minutes two agents each spend $1 a minute and wait all the while. Half way, they swap names."""
    host, start = history.host("renames", "swap", scrapes(20)), minutes_ago(20)
    for name, before, after in (("api", 1000, 0), ("web", 0, 1000)):
        for times, base in ((scrapes(20, 10.25), before), (scrapes(10), after)):
            add_spend(host, name, times, base)
            host.add(name, "need_seconds_total", times, lambda at, base=base: 60 * base + at - start)
            host.add(name, "state_seconds_total", times, lambda at, base=base: 60 * base + at - start, state="stuck")


def channels(history):
    history.host("channels", "desk", times := scrapes(30))
    host = {"job": "channels", "instance": "desk"}
    history.add("panewatch_signed_in_devices", host, times, 2)
    for channel, is_up in (("ntfy", True), ("slack", False)):
        labels = {**host, "channel": channel}
        moving, still = ("notifications_sent", "notification_failures")[:: 1 if is_up else -1]
        history.add(f"panewatch_{moving}_total", labels, times, lambda at: 7 + 3 * (at > minutes_ago(10)))
        history.add(f"panewatch_{still}_total", labels, times, 5)
        history.add("panewatch_notification_channel_up", labels, times, int(is_up))
        history.add("panewatch_notifications_pending", labels, times, int(not is_up))


def exporters(history):
    for instance, is_stale in (("well", 0), ("stale", 1)):
        history.host("exporters", instance, scrapes(20), stale=is_stale)
        labels = {"job": "exporters", "instance": instance, "job_name": "poll"}
        history.add("panewatch_job_errors_total", labels, scrapes(20), lambda at: 4 + (at >= minutes_ago(10)))
        history.add("panewatch_agents_resumable", {"job": "exporters", "instance": instance}, scrapes(1), 3 * is_stale)
        config = {"last_reload_successful": is_stale, "keys_awaiting_restart": 2 * is_stale}
        for name, value in (config | {"last_reload_success_timestamp_seconds": NOW - 38}).items():
            history.add(f"panewatch_config_{name}", {"job": "exporters", "instance": instance}, scrapes(1), value)
    well = {"job": "exporters", "instance": "well"}
    for host, is_up in {"build": 1, "gpu": 0}.items():
        history.add("panewatch_host_up", {**well, "host": host}, scrapes(1), is_up)
    history.add("panewatch_disk_free_bytes", well, scrapes(1), 3 * 2**30)
    history.add("panewatch_alert_heartbeat_timestamp_seconds", well, scrapes(1), NOW - 38)
    for link, works in {"samples": 1, "rules": 1, "alertmanager": 0}.items():
        history.add("panewatch_alert_path_up", {**well, "link": link}, scrapes(1), works)
    for server, restarts in {"prometheus": 0, "grafana": 3}.items():
        labels = {**well, "server": server}
        history.add("panewatch_server_up", labels, scrapes(20), int(not restarts))
        history.add(
            "panewatch_server_restarts_total", labels, scrapes(20), lambda at, last=restarts: last * (at > NOW - 60)
        )
    history.host("exporters", "gone", scrapes(20, 10))
    history.add("up", {"job": "exporters", "instance": "never up"}, scrapes(20), 0)
    history.add("up", {"job": "node", "instance": "not ours"}, scrapes(20), 0)
    for job, instance in (("node", "not ours"), ("exporters", "well")):
        history.add("process_resident_memory_bytes", {"job": job, "instance": instance}, scrapes(1), 5e7)


SCENES = (waits, spend, month, lost_time, renames, channels, exporters)


def headline_waits(page, job):
    cells = (page.open("efficiency", job=job).number(title) for title in ("Median wait (at most)", "Worst wait"))
    return [cell and cell.value for cell in cells]


def test_the_headline_waits_leave_out_reviews_and_take_in_an_open_need(page):
    assert headline_waits(page, "waits") == [30, 540]


def test_each_kind_has_its_exact_worst_and_a_median_that_is_never_above_it(page):
    rows = page.open("efficiency", job="waits").rows("Waits, by kind of need")
    assert [tuple(cell.value for cell in row.values()) for row in rows] == [
        ("plan", 0, None, 540),
        ("permission", 5, 30, 400),
        # Its bucket reaches from 30 to 45 seconds.
        ("question", 1, 31, 31),
        ("review", 9, 7200, 7200),
    ]


def test_the_median_is_a_true_bound_beyond_the_last_bucket_and_where_buckets_differ(page):
    assert headline_waits(page, "days") == [3 * DAY, 3 * DAY]
    assert headline_waits(page, "mixed") == [60, 100]


def test_no_wait_is_shown_where_no_need_was(page):
    assert headline_waits(page, "no waits") == [None, None]
    assert page.open("efficiency", job="no waits").rows("Waits, by kind of need") == []


def test_history_is_never_fresh_spend(page):
    efficiency = page.open("efficiency", job="spend")
    assert efficiency.number("Cost (estimate)").text == "$30.50"
    by_model = efficiency.table("Cost by model (estimate)", "Model", "Cost")
    assert by_model == [("opus", "$20.00"), ("sonnet", "$10.00"), ("haiku", "$0.50")]
    assert efficiency.number("Cache hit ratio").text == "75%"
    assert efficiency.over(3600, COST_CHART).bars(COST_CHART)["sonnet"] == pytest.approx([1] * 10)


def test_worktrees_count_together_and_spend_stays_where_it_was_made(page):
    assert page.open("efficiency", job="spend").table("Cost by repository (estimate)", "Repository", "Cost") == [
        ("shop", "$20.50"),
        ("(no repository)", "$6.00"),
        ("blog", "$4.00"),
    ]


@pytest.mark.parametrize(("days", "agents", "lost_each"), [(7, 1, 0.75), (30, 3, 1.75)])
def test_a_long_range_loses_no_more_than_each_agents_first_step(page, days, agents, lost_each):
    efficiency = page.open("efficiency", job="month").over(days * DAY, COST_CHART)
    minutes = agents * (20 - lost_each)
    assert efficiency.number("Cost (estimate)").value == pytest.approx(minutes)
    assert efficiency.rows("Cost by repository (estimate)")[0]["Cost"].value == pytest.approx(minutes)
    assert sum(efficiency.bars(COST_CHART)["opus"]) == pytest.approx(minutes)
    assert efficiency.latest("Agent-hours")["lost waiting"].value == pytest.approx(minutes / 60)
    assert efficiency.table("Notification channels", "Sent") == [(str(2 * agents),)]


def test_models_with_no_price_are_named(page):
    def shown(job):
        return page.open("efficiency", job=job).table("Tokens with no price", "Model", "Tokens")

    assert shown("unpriced") == [("new", "500"), ("house", "340")]
    assert shown("spend") == [("(none)", "0")]
    assert shown("month") == [], "no host of that job reports"


def test_hours_lost_leave_out_retries_mere_idleness_and_quitting(page):
    efficiency = page.open("efficiency", job="lost")
    # 6 minutes crashed, 12 at a dialog, and 6 without a login.
    assert efficiency.latest("Agent-hours")["lost waiting"].text == "0.4 h"
    assert efficiency.table("Time lost, by agent", "Agent", "Host", "Lost") == [("api", "desk", "24 mins")]
    assert efficiency.latest("Agent-hours")["at work"].text == "0.1 h"
    hours = {name: cell.text for name, cell in efficiency.latest("Time by state").items() if cell.value}
    assert hours.pop("crashed") == "0.10 h"
    assert hours == {"waiting": "0.20 h", "error": "0.15 h", "stuck": "0.15 h", "working": "0.10 h", "exited": "0.05 h"}


def test_a_state_has_its_colour(page):
    efficiency = page.open("efficiency", job="lost")
    assert {name: cell.colour for name, cell in efficiency.latest("Time by state").items()} == SHOWN_COLOURS
    drawn = efficiency.series("Agents by state")
    assert list(drawn) == ["waiting", "error", "stuck", "working", "crashed", "exited"]
    assert all(cell.colour == SHOWN_COLOURS[name] for name, cells in drawn.items() for cell in cells if cell.value)


def test_a_bar_that_has_only_begun_is_drawn(page):
    month = page.open("efficiency", job="spend").over(30 * DAY, COST_CHART)
    assert NOW % month.interval > 1800, "all of the spend must be in the last bar"
    assert month.bars(COST_CHART)["sonnet"] == pytest.approx([10])
    states = month.open("efficiency", job="lost").bars("Agents by state")
    assert sum(height for (height,) in states.values()) == pytest.approx(1)


def test_a_new_name_makes_no_jump(page):
    efficiency = page.open("efficiency", job="renames")
    # Each loses the one step in which it was renamed.
    assert efficiency.number("Cost (estimate)").text == "$39.50"
    assert efficiency.latest("Agent-hours")["lost waiting"].value == pytest.approx(39.5 / 60)
    assert efficiency.latest("Time by state")["stuck"].text == "0.66 h"


def test_a_channel_that_fails_comes_first_with_the_figures_of_the_range(page):
    efficiency = page.open("efficiency", job="channels")
    assert efficiency.table("Notification channels", "Channel", "Status", "Sent", "Failed", "Pending") == [
        ("slack", "failing", "0", "3", "1"),
        ("ntfy", "ok", "3", "0", "0"),
    ]
    assert efficiency.number("Devices signed in").value == 2


def test_silent_exporters_come_first(page):
    assert page.open("efficiency", job="exporters").table("Exporters", "Host", "Exporter", "Version") == [
        ("gone", "silent", "–"),
        ("never up", "silent", "–"),
        ("stale", "silent", "1.10"),
        ("well", "reporting", "1.10"),
    ]


def test_a_refused_edit_of_the_config_comes_first(page):
    assert page.open("efficiency", job="exporters").table(
        "Config", "Host", "Last edit", "Last load", "Need a restart"
    ) == [
        ("well", "refused", "38s", "0"),
        ("stale", "loaded", "38s", "2"),
    ]


def test_a_broken_link_a_failing_server_and_the_free_disk_are_shown(page):
    efficiency = page.open("efficiency", job="exporters", instance="well")
    path = efficiency.table("From a rule to the receiver", "Rules", "Alertmanager", "Webhook", "Last heartbeat")
    assert path == [("ok", "broken", "–", "38s")]
    assert efficiency.table("Servers", "Server", "Status", "Restarts") == [
        ("grafana", "no answer", "3"),
        ("prometheus", "answers", "0"),
    ]
    assert efficiency.table("Other hosts", "Follows", "Status") == [("gpu", "out of reach"), ("build", "connected")]
    assert efficiency.table("Exporters", "Free disk") == [("3 GiB",)]


def test_one_failure_is_one_and_its_host_is_named_only_among_several(page):
    title = "Failed runs per $__interval"
    assert page.open("efficiency", job="exporters").over(3600, title).bars(title) == {
        "poll · stale": [1],
        "poll · well": [1],
    }
    assert page.open("efficiency", job="exporters", instance="well").over(3600, title).bars(title) == {"poll": [1]}


def test_other_jobs_in_the_same_prometheus_stay_out(page):
    efficiency = page.open("efficiency")
    assert "node" not in efficiency.choices("job")
    assert ("node",) not in efficiency.table("Exporters", "Job")
    assert list(efficiency.series("Memory")) == ["well"]


def test_agents_to_resume_are_counted_for_each_host(page):
    rows = page.open("efficiency", job="exporters").table("Agents read", "Host", "To resume")
    assert sorted(rows) == [("stale", "3"), ("well", "0")]
