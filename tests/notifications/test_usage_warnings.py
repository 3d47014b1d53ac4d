"""The warnings about limits and the budget: their words, and that each is told once."""

import asyncio
import contextlib
import json
import time
from datetime import date

import pytest
from msgspec.structs import replace

from panewatch.config.history import UsageSettings
from panewatch.config.notifications import Notifications
from panewatch.config.settings import Settings
from panewatch.hub import Hub
from panewatch.model import Snapshot
from panewatch.server.alerts import terminal
from panewatch.server.alerts.payload import parse_alerts
from panewatch.server.history.today import DayCost
from panewatch.server.notifications import notifier as notifier_module
from panewatch.server.notifications import schedule
from panewatch.server.notifications.notifier import Notifier
from panewatch.server.notifications.relay import AlertRelay
from panewatch.server.notifications.usage_warnings import WarningKeys, WarningPeriod, usage_warnings
from panewatch.storage.notifications import save_sent
from panewatch.text.local_time import local_time
from panewatch.usage_limit import UsageLimit
from tests.notifications.listener import Listener

HOUR = 3600
BUDGET = UsageSettings(daily_budget=50)


def limit(now, account="default", **fields):
    fields = {"minutes": 300, "ratio": 0.57, "resets_at": now + 2 * HOUR, "forecast_at": now + HOUR} | fields
    return UsageLimit(kind="claude", account=account, source="log", **{"read_at": now} | fields)


def spent(dollars, ends_at=86400.0, is_partial=False):
    return DayCost(date(1970, 1, 1), ends_at - 86400, ends_at, dollars, is_partial, 0)


def words(limits=(), today=None, now=1000.0, **settings):
    found = usage_warnings(limits, today, Settings(**settings), now)
    return [f"{notice.headline}. {notice.detail}" for _, notice in found]


def test_the_words_name_the_account_how_full_it_is_and_both_times():
    weekly = limit(1000, "work\n", minutes=10_080, ratio=0.999, forecast_at=999)
    resets = f"resets at {local_time(1000 + 2 * HOUR)}."
    assert words([limit(1000), weekly], spent(1234.5, is_partial=True), usage=BUDGET) == [
        f"The 5-hour limit of claude will run out at about {local_time(1000 + HOUR)}. "
        f"That is at the present rate. It is 57% used, and {resets}",
        "The weekly limit of claude (work ) will run out any moment now. "
        f"That is at the present rate. It is 99% used, and {resets}",
        "The daily budget of $50.00 is spent. Today's conversations have cost at least $1,234.50 at list prices.",
    ]


def test_there_is_none_without_a_fresh_forecast_or_a_spent_budget_or_when_it_is_turned_off():
    assert words([limit(1000, read_at=1), limit(1000, forecast_at=None)], spent(50), usage=BUDGET) == []
    assert words(today=spent(60)) == words(usage=BUDGET) == []
    for off, left in (("limit_forecast", "budget"), ("daily_budget", "limit")):
        (only,) = words([limit(1000)], spent(60), usage=BUDGET, notifications=Notifications(**{off: False}))
        assert left in only


def test_a_window_keeps_its_key_through_jitter_and_a_restart_until_an_hour_after_its_reset():
    keys, restarted = WarningKeys(), WarningKeys()
    key = keys.key_of(WarningPeriod("a b", 50_000))
    restarted.restore([key, "3fa1c07be2d4", "alert-0123"])
    for each in (keys, restarted):
        assert {each.key_of(WarningPeriod("a b", 50_000 + off)) for off in (-3599, -2, 59, 3599)} == {key}
        assert each.forget_ended(53_599) == {key}
    assert key not in (
        keys.key_of(WarningPeriod("a b", 50_000 + 5 * HOUR)),
        keys.key_of(WarningPeriod("other", 50_000)),
    )
    assert restarted.forget_ended(53_600) == set()


class Running:
    """A notifier on this loop with a real channel, whose limits and cost a test sets."""

    def __init__(self, settings):
        self.today = None
        self.notifier = Notifier(settings, Hub(), lambda: self.today)
        self.relay = AlertRelay(self.notifier)

    def publish(self, *limits):
        self.notifier.hub.publish(Snapshot(taken_at=time.time(), limits=limits))

    async def hear(self, name, instance, status="firing", **labels):
        alert = {"status": status, "labels": {"alertname": name, "instance": instance, **labels}}
        await self.relay.relay(parse_alerts(json.dumps({"alerts": [alert]}).encode()))


@contextlib.asynccontextmanager
async def running(settings):
    exporter = Running(settings)
    async with contextlib.asynccontextmanager(exporter.notifier.lifetime)(None):
        yield exporter


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():
            await asyncio.sleep(0.02)


@pytest.fixture
def phone(monkeypatch):
    monkeypatch.setattr(schedule, "_SETTLE_SECONDS", 0)
    monkeypatch.setattr(notifier_module, "_TICK_SECONDS", 0.02)
    with Listener() as listener:
        yield listener


def test_each_is_held_in_quiet_hours_retried_and_told_once_through_flapping_and_a_restart(home, phone):
    now, hour = time.time(), time.localtime().tm_hour
    settings = Settings(state_dir=str(home), notify=(phone.json_url,), usage=BUDGET)
    quiet = Notifications(quiet_hours=f"{hour}:00-{(hour + 2) % 24}:00")

    async def story():
        async with running(replace(settings, notifications=quiet)) as first:
            (channel,) = first.notifier.channels
            first.publish(limit(now))
            first.today = spent(60, now + HOUR)
            await until(lambda: first.notifier.pending_counts.get(channel.key) == 2)
            assert not first.notifier._deliveries
            phone.status = 500
            first.notifier.configure(settings)
            await until(lambda: channel.failures)
            phone.status = 200
            await until(lambda: channel.sent)
            first.publish()
            first.notifier._start_deliveries()
            first.publish(limit(now, resets_at=now + 2 * HOUR + 3), limit(now, "work"))
            await until(lambda: channel.sent == 2)
        async with running(settings) as second:
            second.today = spent(90, now + HOUR)
            second.publish(limit(now, resets_at=now + 2 * HOUR - 59), limit(now, "work", resets_at=now + 7 * HOUR))
            await until(lambda: second.notifier.channels[0].sent)
            second.today = spent(51, now + 25 * HOUR)
            await until(lambda: second.notifier.channels[0].sent == 2)

    asyncio.run(story())
    both, *titles = [each["title"].partition(" will")[0] for each in phone.taken]
    assert both == "2 things need you" and "57% used" in phone.taken[0]["message"]
    assert titles == [*["The 5-hour limit of claude (work)"] * 2, "The daily budget of $50.00 is spent"]


def test_a_weekly_warning_is_remembered_for_longer_than_a_need(home, phone, monkeypatch):
    monkeypatch.setattr(notifier_module, "_UPKEEP_SECONDS", 0.02)
    now, settings = time.time(), Settings(state_dir=str(home), notify=(phone.json_url,))
    ((period, _),) = usage_warnings([limit(now, minutes=10_080)], None, settings, now)
    key = WarningKeys().key_of(period)
    save_sent(home / "notifications.db", "channel", [key, "an-old-need"], now - 3 * 86400)

    async def story():
        async with running(settings) as exporter:
            exporter.publish()
            await until(lambda: "an-old-need" not in exporter.notifier.history.sent_keys())
            assert exporter.notifier.history.sent_keys() == {key}

    asyncio.run(story())


@pytest.mark.parametrize("has_terminal", [True, False])
def test_an_alert_is_told_once_though_it_fires_again_and_our_own_only_where_the_warning_is_not(
    home, phone, monkeypatch, has_terminal
):
    shown = []

    async def show_everywhere(snapshot, text, *, bell):
        shown.append(text.removeprefix("panewatch: "))
        return 1

    monkeypatch.setattr(terminal, "show_everywhere", show_everywhere)
    config = Notifications(terminal=has_terminal, instance="here", daily_budget=False)
    settings = Settings(state_dir=str(home), notify=(phone.json_url,), notifications=config)
    until_then = int(time.time()) + HOUR

    async def story():
        async with running(settings) as exporter:
            for instance in ("here", "there"):
                await exporter.hear("DailyBudgetExceeded", instance, until=str(until_then))
                await exporter.hear("UsageLimitForecast", instance, until=str(until_then))
            await until(lambda: exporter.notifier.channels[0].sent)
        async with running(settings) as exporter:
            for instance in ("here", "there"):
                await exporter.hear("UsageLimitForecast", instance, "resolved", until=str(until_then))
                await exporter.hear("UsageLimitForecast", instance, until=str(until_then + 40))
            await exporter.hear("UsageLimitForecast", "third", until="not a time")
            await until(lambda: exporter.notifier.channels[0].sent)

    asyncio.run(story())
    assert [each["title"] for each in phone.taken] == [f"UsageLimitForecast (on {host})" for host in ("there", "third")]
    assert shown == ["UsageLimitForecast."] * (2 if has_terminal else 3)
