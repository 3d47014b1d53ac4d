"""Proves the path from a rule to the exporter's webhook, or names the link at which it breaks."""

import time
from collections.abc import Iterator

from panewatch.cli.checks import Finding
from panewatch.cli.checks.stack import StackCheck
from panewatch.cli.remote import NoExporter, Refused, Remote
from panewatch.stack.client import NoAnswer, get_json
from panewatch.stack.health.alert_path import AlertPath, Link
from panewatch.stack.parts import ALERTMANAGER, PROMETHEUS

# How long a link may stay in a state before that is the verdict. A heartbeat comes every 6 s.
_PATIENCE_SECONDS = {"ok": 0.0, "unproved": 0.0, "broken": 15.0, "pending": 30.0}
LONGEST_WAIT_SECONDS = 50.0


def check_alert_path(remote: Remote, stack: StackCheck) -> Iterator[Finding]:
    prometheus, is_of_up = stack.running.get(PROMETHEUS), PROMETHEUS in stack.of_up
    if not remote.is_local:
        yield Finding("note", "The path from a rule to that exporter is not checked.", "Run `doctor` on its machine.")
        return
    if not prometheus:
        yield Finding("note", "With no Prometheus running here, there is no path from a rule to check.")
        return
    if not is_of_up and not _has_our_metrics(prometheus):
        remedy = f"See {prometheus}/targets. It needs a job that scrapes {remote.url}/metrics."
        yield Finding("warn", "Prometheus has no metrics of panewatch.", remedy)
        return
    # The Prometheus of `up` sends to no Alertmanager but that of `up`.
    alertmanager = stack.running.get(ALERTMANAGER) if ALERTMANAGER in stack.of_up or not is_of_up else None
    try:
        links = _settled(AlertPath(remote.url, prometheus, alertmanager, is_of_up), remote)
    except (NoExporter, Refused) as error:
        yield Finding("warn", "The path from a rule to the exporter is not proved.", str(error))
        return
    yield from map(_finding, links)
    yield from _check_other_hosts(prometheus, remote)
    if not alertmanager and is_of_up:
        yield Finding("note", "With no Alertmanager running, alerts reach nobody.")
    elif not alertmanager:
        remedy = "If one runs on this machine, give its port with --alertmanager-port."
        yield Finding("note", "No Alertmanager was found, so alerts were followed no further.", remedy)


def _settled(path: AlertPath, remote: Remote) -> list[Link]:
    """Asks until each link has a verdict. Only a heartbeat that comes from now on counts."""
    since: dict[tuple[str, str], float] = {}
    began, deadline = time.time(), time.monotonic() + LONGEST_WAIT_SECONDS
    while True:
        heard_at = remote.get("/api/alerts/heartbeat")["heardAt"] or 0
        links, now = list(path.links(has_heartbeat=heard_at > began)), time.monotonic()
        since = {(link.name, link.state): since.get((link.name, link.state), now) for link in links}
        if all(now - at >= _PATIENCE_SECONDS[state] for (_, state), at in since.items()) or now > deadline:
            return links
        time.sleep(0.5)


def _check_other_hosts(prometheus: str, remote: Remote) -> Iterator[Finding]:
    try:
        targets = get_json(f"{prometheus}/api/v1/targets", state="active")["data"]["activeTargets"]
    except NoAnswer:
        return  # The links have said so.
    for target in targets:
        # A host that is scraped through this exporter has a check of its own.
        labels, is_other = target["labels"], not target["scrapeUrl"].startswith(f"{remote.url}/")
        if target["health"] == "down" and labels["job"] == "panewatch" and is_other:
            text = (
                f"Prometheus cannot scrape {labels['instance']}, so its agents raise no alerts: {target['lastError']}."
            )
            yield Finding("warn", text, "Run `panewatch doctor` on that host, and check the way to it.")


def _finding(link: Link) -> Finding:
    if link.state == "pending":
        return Finding("warn", f"Not proved yet: {link.text}", "Run `panewatch doctor` again in a minute.")
    if link.state == "unproved":
        return Finding("warn", link.text, link.remedy)
    return Finding("ok" if link.state == "ok" else "fail", link.text, link.remedy)


def _has_our_metrics(prometheus: str) -> bool:
    """Looks back a day, since one that has stopped storing them is a fault, and not a Prometheus for other things."""
    try:
        answer = get_json(f"{prometheus}/api/v1/query", query="last_over_time(panewatch_build_info[1d])")
    except NoAnswer:
        return False
    return bool(answer["data"]["result"])
