"""What Supervisor shows for histories whose right answers are known. Each scene is a job of its own."""

import pytest

from tests.dashboards.history import minutes_ago, scrapes

MESSAGES = "Messages per $__interval"


def add_supervisor(history, job, instance, times, mode, **values):
    """Returns a function that adds one more of its series."""

    def add(suffix, value, **labels):
        history.add(f"panewatch_supervisor_{suffix}", {"job": job, "instance": instance, **labels}, times, value)

    history.host(job, instance, times)
    add("mode", 1, mode=mode)
    for suffix, value in values.items():
        add(suffix, value)
    return add


def deliveries(history):
    def delivered(at):
        """One is on the edge between two bars. The exporter restarts, and delivers two before the next scrape."""
        return 2 if at >= minutes_ago(5) else 7 + (at >= minutes_ago(20))

    add = add_supervisor(history, "deliveries", "desk", scrapes(30), "act", suspended=0)
    add("deliveries_total", delivered, outcome="delivered")
    add("deliveries_total", 0, outcome="unconfirmed")
    add("deliveries_total", 3, outcome="refused")
    # This one expires between the first scrape and the first step.
    add = add_supervisor(history, "failure", "desk", scrapes(10.25), "act", suspended=0)
    add("deliveries_total", lambda at: int(at >= minutes_ago(10)), outcome="expired")


def hosts(history):
    add = add_supervisor(history, "hosts", "desk", scrapes(20), "act", suspended=0, queue_age_seconds=38.6)
    add("escalations", 2, reason="cycle")
    add("escalations", 0, reason="error")
    add_supervisor(history, "hosts", "full", scrapes(20), "dry-run", suspended=1)
    add_supervisor(history, "hosts", "plain", scrapes(20), "off")
    for job in ("hosts", "dark"):
        add = add_supervisor(history, job, "gone", scrapes(20, 10), "act", suspended=0, queue_age_seconds=0)
        add("escalations", 0, reason="error")


SCENES = (deliveries, hosts)


@pytest.mark.parametrize("hours", [1, 6])
def test_each_message_is_drawn_once_and_no_failure_that_never_happened(page, hours):
    supervisor = page.open("supervisor", job="deliveries").over(3600 * hours, MESSAGES)
    assert supervisor.bars(MESSAGES) == {"delivered": [1, 2]}
    assert supervisor.number("Not delivered").value == 0


def test_a_failure_just_after_the_start_is_in_both_the_tile_and_the_chart(page):
    supervisor = page.open("supervisor", job="failure").over(3600, MESSAGES)
    assert (supervisor.number("Not delivered").value, supervisor.bars(MESSAGES)) == (1, {"expired": [1]})


def test_each_host_has_a_row_even_a_silent_one(page):
    supervisor = page.open("supervisor", job="hosts")
    assert supervisor.table("Supervisors", "Host", "Mode", "Status") == [
        ("desk", "act", "running"),
        ("full", "dry-run", "suspended"),
        ("gone", "–", "silent"),
        ("plain", "off", "–"),
    ]
    assert supervisor.table("Left to you", "Host", "Why", "Open") == [("desk", "agents wait in a circle", "2")]
    assert list(supervisor.bars("Escalations")) == ["agents wait in a circle"]
    assert supervisor.number("Oldest in the queue").text == "38s"


def test_no_tile_says_0_for_now_when_no_host_reports(page):
    dark = page.open("supervisor", job="dark")
    assert [dark.number(title) for title in ("Open escalations", "Suspended", "Oldest in the queue")] == [None] * 3
