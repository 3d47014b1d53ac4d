"""Decides when to warn of a usage limit or of the daily budget. It does no I/O, and is given the time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from panewatch.config.settings import Settings
from panewatch.printable import cut, printable
from panewatch.server.alerts.payload import Alert
from panewatch.server.history.today import DayCost
from panewatch.server.notifications.message import Notice
from panewatch.text.amounts import percent
from panewatch.text.local_time import local_time
from panewatch.usage_limit import DEFAULT_ACCOUNT, UsageLimit

LIMIT_ALERT, BUDGET_ALERT = "UsageLimitForecast", "DailyBudgetExceeded"
# A screen may give a reset only to the hour. The alert rules allow the same.
_SAME_END_SECONDS = 3600
_KEY_PREFIX = "usage "
_LONGEST_ACCOUNT = 40


class WarningPeriod(NamedTuple):
    """What a person is warned of only once: one window of one account, or one day."""

    subject: str
    until: int  # the window's reset, or the day's end


class WarningKeys:
    """Gives each period one key in the history of what was sent, though reports of its end may differ."""

    def __init__(self) -> None:
        self._known: dict[str, WarningPeriod] = {}

    def restore(self, sent_keys: Iterable[str]) -> None:
        for key in sent_keys:
            if key.startswith(_KEY_PREFIX):
                subject, _, until = key.removeprefix(_KEY_PREFIX).rpartition(" ")
                self._known[key] = WarningPeriod(subject, int(until))

    def key_of(self, period: WarningPeriod) -> str:
        for key, known in self._known.items():
            if known.subject == period.subject and abs(known.until - period.until) < _SAME_END_SECONDS:
                return key
        key = f"{_KEY_PREFIX}{period.subject} {period.until}"
        self._known[key] = period
        return key

    def forget_ended(self, now: float) -> set[str]:
        """Returns the keys that are left, which must be remembered as sent."""
        self._known = {key: each for key, each in self._known.items() if now < each.until + _SAME_END_SECONDS}
        return set(self._known)


def usage_warnings(
    limits: Iterable[UsageLimit], today: DayCost | None, settings: Settings, now: float
) -> Iterator[tuple[WarningPeriod, Notice]]:
    """Yields those that hold at present, whether or not they have been sent."""
    for limit in limits if settings.notifications.limit_forecast else ():
        if limit.forecast_at and limit.resets_at and limit.is_fresh(now):
            period = _period(LIMIT_ALERT, limit.resets_at, limit.kind, limit.account, limit.window)
            yield period, _limit_notice(limit, limit.forecast_at, limit.resets_at, now)
    budget = settings.usage.daily_budget
    if settings.notifications.daily_budget and today and 0 < budget < today.cost_dollars:
        yield _period(BUDGET_ALERT, today.ends_at), _budget_notice(today, budget)


def period_of(alert: Alert) -> WarningPeriod | None:
    """Returns None for an alert of any other sort. Another host's `default` account may well be another account."""
    until = alert.labels.get("until", "")
    if alert.name not in (LIMIT_ALERT, BUDGET_ALERT) or not (until.isdecimal() and len(until) < 15):
        return None
    names = (alert.labels.get(label, "") for label in ("instance", "kind", "account", "window"))
    return _period(alert.name, int(until), *names)


def is_turned_off(alert: Alert, settings: Settings) -> bool:
    config = settings.notifications
    return not {LIMIT_ALERT: config.limit_forecast, BUDGET_ALERT: config.daily_budget}.get(alert.name, True)


def _period(name: str, until: float, *labels: str) -> WarningPeriod:
    return WarningPeriod(ascii((name, *labels)), int(until))


def _limit_notice(limit: UsageLimit, forecast_at: float, resets_at: float, now: float) -> Notice:
    account = "" if limit.account == DEFAULT_ACCOUNT else f" ({cut(limit.account, _LONGEST_ACCOUNT)})"
    when = f"at about {local_time(forecast_at)}" if forecast_at > now else "any moment now"
    headline = f"The {limit.window_in_words} limit of {limit.kind}{account} will run out {when}"
    detail = f"That is at the present rate. It is {percent(limit.ratio)} used, and resets at {local_time(resets_at)}."
    return Notice("", printable(headline), detail)


def _budget_notice(today: DayCost, budget: float) -> Notice:
    at_least = "at least " if today.cost_partial else ""
    detail = f"Today's conversations have cost {at_least}${today.cost_dollars:,.2f} at list prices."
    return Notice("", f"The daily budget of ${budget:,.2f} is spent", detail)
