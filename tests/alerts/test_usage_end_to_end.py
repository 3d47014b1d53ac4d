"""A limit and a budget, from the clients' logs to a channel, a terminal and Slack, on their own host and on another."""

import contextlib
import signal
import time

from tests.alerts.test_alertmanager import PLAIN, SLACK
from tests.alerts.test_end_to_end import quick_rules
from tests.alerts.test_what_a_person_gets import host
from tests.history.background import COST, PRICES, hurried, spend, zone_at_noon
from tests.monitor.conftest import Watch
from tests.monitor.test_limits import codex_with_log
from tests.support.limits import codex_count, codex_window
from tests.support.prometheus import Prometheus
from tests.support.tmux import Tmux
from tests.support.waiting import until

LIMIT, BUDGET = "UsageLimitForecast", "DailyBudgetExceeded"


def test_each_is_told_once_everywhere_through_a_kill_and_a_new_prometheus(home, tmux):
    now, zone = int(time.time()), zone_at_noon()
    runs_out, resets_at = now + 1800, now + 3 * 3600
    hours_behind = int(zone.removeprefix("NOON"))
    local_reset = time.strftime("%H:%M", time.gmtime(resets_at - hours_behind * 3600))
    spend(home, 49)
    own_options = {"settings": f"[usage]\ndaily_budget = 50\n{PRICES}", "command": hurried(SHORT_INTERVAL_SECONDS=2)}
    with (
        contextlib.closing(Tmux(home / "other.sock")) as other_tmux,
        host(home / "own", tmux, home / "claude", SLACK, zone=zone, **own_options) as own,
        host(home / "other", other_tmux, home / "no-agents", PLAIN, zone=zone) as other,
    ):
        addresses = [each.alertmanager.url.removeprefix("http://") for each in (own, other)]
        config = {"alerting": {"alertmanagers": [{"static_configs": [{"targets": addresses}]}]}}
        options = {"rule_files": list(quick_rules(home)), "config": config}

        def slack(text):
            return [each["text"] for body in own.service for each in body["attachments"] if text in each["title"]]

        def statuses(name):
            return [[alert["status"] for alert in each.heard(name)] for each in (own, other)]

        with Prometheus(home / "prometheus", [own.exporter.url], **options) as prometheus:
            prometheus.until(f"{COST} == 49")
            rise = (
                codex_count(now - 60 * (70 - each), codex_window(each, resets_at=resets_at)) for each in range(40, 71)
            )
            codex_with_log(Watch(tmux, home), *rise)
            for each in (own, other):
                each.phone.until_told(f"It is 70% used, and resets at {local_reset}.")
                each.terminal.until_shown("The 5-hour limit of codex will run out")
            (text,) = until(lambda: slack("5-hour limit of codex"))
            assert f"resets at <!date^{resets_at}^" in text
            assert any(f"runs out at <!date^{runs_out + rounding}^" in text for rounding in (-1, 0))

            spend(home, 2)
            for each in (own, other):
                each.phone.until_told("Today's conversations have cost $51.00 at list prices.")
                each.terminal.until_shown("$51.00")
            until(lambda: slack("daily budget"))

            own.exporter.stop(signal.SIGKILL)
            prometheus.until("up == 0")
            own.exporter.start()
            prometheus.until(f"count_over_time({COST}[6s]) >= 5 and up == 1 and min_over_time(up[6s]) == 1")
            assert statuses(LIMIT) == statuses(BUDGET) == [["firing"]] * 2
            assert len(slack("limit of codex")) == len(slack("daily budget")) == 1

        # With no Prometheus the alerts expire, as when a laptop sleeps.
        until(lambda: statuses(LIMIT) == statuses(BUDGET) == [["firing", "resolved"]] * 2, lambda: statuses(LIMIT), 90)
        for each in (own, other):
            each.terminal.seen = b""
        with Prometheus(home / "prometheus", [own.exporter.url], **options) as prometheus:
            again = [["firing", "resolved", "firing"]] * 2
            until(lambda: statuses(LIMIT) == statuses(BUDGET) == again, lambda: statuses(LIMIT), 90)
            prometheus.until("count_over_time(up[8s]) >= 7")
        for each in (own, other):
            assert [each.phone.text.count(text) for text in ("limit of codex", "daily budget")] == [1, 1]
            assert b"limit of codex" not in each.terminal.seen and b"daily budget" not in each.terminal.seen
            assert "UTC" not in each.phone.text
            assert each.exporter.scrape().value("panewatch_notifications_pending") == 0
