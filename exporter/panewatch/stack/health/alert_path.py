"""Checks each link between a scrape and the exporter's webhook. It only reads, so it pages nobody."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from panewatch.server.health.heartbeat import WATCHDOG
from panewatch.stack.assets import bundled
from panewatch.stack.client import NoAnswer, get_json
from panewatch.stack.plan import DESKTOP_HOST

# Only a config that has this receiver repeats Watchdog often enough to be a heartbeat.
HEARTBEAT_RECEIVER = "panewatch-heartbeat"
# Prometheus repeats a firing alert to Alertmanager after a minute, at its next evaluation.
_RESEND_SECONDS = 90.0
_DISCOVERY_SECONDS = 20.0
_NEEDED_ALERTS = {WATCHDOG, "AgentWaiting"}

# `pending` is too early to tell. `unproved` cannot be told, however long one waits.
State = Literal["ok", "pending", "unproved", "broken"]


class Link(NamedTuple):
    name: str
    state: State
    text: str
    remedy: str = ""


@dataclass(frozen=True)
class AlertPath:
    """The URLs of the exporter and its servers. With no Alertmanager, the path ends at the rules."""

    exporter: str
    prometheus: str
    alertmanager: str | None
    # A Prometheus of the person's own may be meant for history alone, or for other hosts.
    is_of_up: bool = True

    def links(self, has_heartbeat: bool) -> Iterator[Link]:
        """Yields the links in the order in which an alert passes them, as far as they can be judged."""
        yield _judged("samples", self._samples)
        yield (rules := _judged("rules", self._rules))
        if self.alertmanager and rules.state in ("ok", "pending"):
            yield (handed_over := _judged("alertmanager", self._hand_over))
            if handed_over.state == "ok":
                yield _judged("webhook", lambda: self._delivery(has_heartbeat))

    def _samples(self) -> tuple[State, str, str]:
        see_targets = f"See {self.prometheus}/targets."
        if not (target := self._own_target()):
            state: State = "pending" if self._prometheus_age() < _DISCOVERY_SECONDS else self._when_not_set_up
            return state, f"Prometheus does not scrape {self.exporter}.", see_targets
        if target["health"] == "unknown":
            return "pending", "Prometheus has not scraped the exporter yet.", see_targets
        if target["health"] != "up":
            return "broken", f"Prometheus cannot scrape the exporter: {target['lastError']}.", see_targets
        # A scrape counts as healthy even when its samples could not be written.
        stored = self._ask("query", query="timestamp(panewatch_build_info)")["result"]
        own = (each for each in stored if each["metric"].get("instance") == target["labels"]["instance"])
        if not any(float(each["value"][1]) > _timestamp(target["lastScrape"]) - 1 for each in own):
            remedy = "Check that its disk has room and that the clock is right, then restart it. Its log has the cause."
            return "broken", "Prometheus scrapes the exporter, but does not store the samples.", remedy
        return "ok", "Prometheus stores fresh samples.", ""

    def _rules(self) -> tuple[State, str, str]:
        groups = self._ask("rules", exclude_alerts="true")["groups"]
        rules = [rule for group in groups if group["name"].startswith("panewatch") for rule in group["rules"]]
        see_rules = f"See {self.prometheus}/rules."
        if not {rule["name"] for rule in rules} >= _NEEDED_ALERTS:
            remedy = self._remedy(f"Name the files in {bundled('alerts/rules')} under `rule_files` in its config.")
            return self._when_not_set_up, "Prometheus has not loaded panewatch's rules.", remedy
        if failing := next((rule for rule in rules if rule["health"] == "err"), None):
            return "broken", f"The rule {failing['name']} fails: {failing.get('lastError')}.", see_rules
        if any(rule["health"] != "ok" for rule in rules):
            return "pending", "Prometheus has not evaluated its rules yet.", see_rules
        return "ok", f"Prometheus evaluates {len(rules)} rules without error.", ""

    def _hand_over(self) -> tuple[State, str, str]:
        known = self._ask("alertmanagers")["activeAlertmanagers"]
        remedy = self._remedy("See `alerting` in its config, and its log.")
        if urlsplit(self.alertmanager).port not in (urlsplit(each["url"]).port for each in known):
            state: State = "pending" if self._prometheus_age() < _DISCOVERY_SECONDS else self._when_not_set_up
            return state, f"Prometheus is not set to send alerts to {self.alertmanager}.", remedy
        if self._watchdog():
            return "ok", "Prometheus's alerts reach Alertmanager.", ""
        started = _timestamp(get_json(f"{self.alertmanager}/api/v2/status")["uptime"])
        if min(self._prometheus_age(), time.time() - started) < _RESEND_SECONDS:
            return "pending", "No alert has reached Alertmanager since the servers started.", remedy
        return "broken", "Prometheus's alerts do not reach Alertmanager.", remedy

    def _delivery(self, has_heartbeat: bool) -> tuple[State, str, str]:
        if has_heartbeat:
            return "ok", "Alertmanager's alerts reach the exporter's webhook, with the right token.", ""
        unproved = "Nothing shows that Alertmanager's alerts reach the exporter"
        if not (watchdog := self._watchdog()):
            return "pending", f"{unproved}.", ""
        if watchdog["status"]["state"] == "suppressed":
            remedy = f"Other alerts may be too. See {self.alertmanager}/#/silences."
            return "unproved", f"{unproved}: {WATCHDOG} is silenced or inhibited.", remedy
        if HEARTBEAT_RECEIVER not in (receiver["name"] for receiver in watchdog["receivers"]):
            remedy = f"Copy the route and the receiver {HEARTBEAT_RECEIVER} from {bundled('alerts/alertmanager.yml')}."
            return "unproved", f"{unproved}: its config does not send {WATCHDOG} there as a heartbeat.", remedy
        remedy = (
            f"Its config must name {self.exporter}/api/alerts, and the token in the state folder's file "
            "`webhook-token`. Its log has the cause. Fix that, and restart it or `panewatch up`."
        )
        return "broken", "Alertmanager's alerts do not reach the exporter's webhook.", remedy

    @property
    def _when_not_set_up(self) -> State:
        return "broken" if self.is_of_up else "unproved"

    def _remedy(self, for_own_prometheus: str) -> str:
        return "Restart `panewatch up`, which writes its config anew." if self.is_of_up else for_own_prometheus

    def _own_target(self) -> Any:
        """Finds the exporter among the targets. From a container it has another host's name, and the same port."""
        exporter, targets = urlsplit(self.exporter), self._ask("targets", state="active")["activeTargets"]
        # Other hosts' metrics are passed through on the same port.
        direct = (each for each in targets if not urlsplit(each["scrapeUrl"]).path.startswith("/hosts/"))
        same_port = [each for each in direct if urlsplit(each["scrapeUrl"]).port == exporter.port]
        hosts = (exporter.hostname, "localhost", DESKTOP_HOST)
        return min(same_port, key=lambda each: urlsplit(each["scrapeUrl"]).hostname not in hosts, default=None)

    def _watchdog(self) -> Any:
        """Returns the Watchdog alert that Alertmanager holds, if Prometheus has sent it lately."""
        held = get_json(f"{self.alertmanager}/api/v2/alerts", filter=f'alertname="{WATCHDOG}"')
        return next((each for each in held if time.time() - _timestamp(each["updatedAt"]) < _RESEND_SECONDS), None)

    def _prometheus_age(self) -> float:
        return time.time() - _timestamp(self._ask("status/runtimeinfo")["startTime"])

    def _ask(self, path: str, **query: str) -> Any:
        return get_json(f"{self.prometheus}/api/v1/{path}", **query)["data"]


def _judged(name: str, check: Callable[[], tuple[State, str, str]]) -> Link:
    try:
        return Link(name, *check())
    except NoAnswer as address:
        return Link(name, "broken", f"No proper answer comes from {address}.", "See that server's log.")
    except (LookupError, TypeError, ValueError) as error:
        return Link(name, "unproved", f"The check of {name} does not understand this server's answer ({error!r}).")


def _timestamp(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
