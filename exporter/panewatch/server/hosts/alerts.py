"""Puts an alert about another host in this exporter's terms, so that its name, link and command work from here."""

import dataclasses
import shlex
from urllib.parse import quote

from panewatch.server.alerts.payload import Alert
from panewatch.server.hosts.agents import id_here
from panewatch.server.hosts.jump import jump_arguments
from panewatch.server.hosts.state import Hosts


def is_about_other_host(alert: Alert, hosts: Hosts) -> bool:
    """Whether its `instance` is a name that `--host` or `--scrape` gives."""
    return any(host.name == alert.labels.get("instance") and host.status != "duplicate" for host in hosts.views())


def alert_here(alert: Alert, hosts: Hosts, page_url: str) -> Alert:
    """An alert about a host that is not followed comes back as it is. The labels stay as they were sent."""
    host = hosts.followed.get(alert.labels.get("instance", ""))
    if not host or host.status == "duplicate":
        return alert
    notes, far_name = dict(alert.annotations), alert.agent
    agent = host.agents.get(far_name)
    name = agent.record.name if agent else far_name and f"{host.name}/{far_name}"
    if far_name and "summary" in notes:
        notes["summary"] = _renamed(notes["summary"], far_name, name)
    if notes.get("need"):
        notes["need"] = id_here(host.name, notes["need"])
        # Any other link is the host's own, and only there can the need of another version be seen.
        if agent or host.status != "other_version":
            notes["url"] = f"{page_url}/?need={quote(notes['need'])}"
    if notes.get("command"):
        notes["command"] = agent.record.jump_command if agent else shlex.join(jump_arguments(host.host, "", ""))
    as_sent = {**alert.as_sent, "annotations": notes}
    return dataclasses.replace(alert, annotations=notes, as_sent=as_sent, host=host.name, shown_agent=name)


def _renamed(summary: str, far_name: str, name: str) -> str:
    """Replaces the name where it first stands as a whole word."""
    return f" {summary} ".replace(f" {far_name} ", f" {name} ", 1)[1:-1]
