"""Prometheus, Alertmanager and Grafana: whether each runs, and else where `up` would get it."""

import socket
import time
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from panewatch.cli.checks import Finding
from panewatch.config.settings import Settings
from panewatch.stack.addresses import Status, read_addresses, read_statuses
from panewatch.stack.client import NoAnswer, get_json
from panewatch.stack.install import how_to_get, installed
from panewatch.stack.parts import ALERTMANAGER, GRAFANA, PARTS, PROMETHEUS, Part, find_compose
from panewatch.stack.plan import LOOPBACK

# A path, and a key of its JSON by which each server is told from a program that answers 200 to everything.
_SIGNATURES = {
    PROMETHEUS: ("/api/v1/status/buildinfo", "goVersion"),
    ALERTMANAGER: ("/api/v2/status", "versionInfo"),
    GRAFANA: ("/api/health", "database"),
}
_START_PATIENCE_SECONDS = 10.0


class StackCheck:
    """Once `findings` has run, the attributes say what it found."""

    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        self.running: dict[Part, str] = {}  # the URLs of the servers that answer
        self.of_up: set[Part] = set()  # the servers that a running `up` has, or is getting
        self._settings, self._environ = settings, environ

    def findings(self) -> Iterator[Finding]:
        statuses, urls = self._settled_statuses(), read_addresses(self._settings.state_dir)
        for part in PARTS:
            status = statuses.get(part.name, Status("running") if part.name in urls else None)
            if status and status.state != "missing":
                self.of_up.add(part)
                yield self._check_of_up(part, status, urls.get(part.name))
            elif part.name not in self._settings.stack.without:
                yield from self._check_other(part, status)

    def _settled_statuses(self) -> dict[str, Status]:
        """Gives Prometheus and Alertmanager a moment, if `up` is just starting them."""
        deadline = time.monotonic() + _START_PATIENCE_SECONDS
        while True:
            statuses = read_statuses(self._settings.state_dir)
            states = {status.state for name, status in statuses.items() if name != GRAFANA.name}
            if states.isdisjoint({"looking", "starting", "restarting"}) or time.monotonic() > deadline:
                return statuses
            time.sleep(0.2)

    def _check_of_up(self, part: Part, status: Status, url: str | None) -> Finding:
        read_log = f"Read {Path(self._settings.state_dir, 'stack', part.name, 'log')}."
        if url and _answers(part, url):
            self.running[part] = url
            restarts = f" Restarts by `up`: {status.restarts}." if status.restarts else ""
            return Finding("ok", f"{part.title} runs at {url}.{restarts}", read_log if restarts else "")
        if status.state == "restarting":
            return Finding("fail", f"{part.title} has stopped ({status.detail}), and `up` is restarting it.", read_log)
        if doing := {"looking": "looking for", "downloading": "downloading", "starting": "starting"}.get(status.state):
            text = f"`up` is {doing} {part.title}, so it gives no {part.needed_for} yet."
            return Finding("warn", text, "Run `panewatch doctor` again once `up` has printed its address.")
        return Finding("fail", f"{part.title} does not answer at {url}.", f"{read_log} Then restart `panewatch up`.")

    def _check_other(self, part: Part, status: Status | None) -> Iterator[Finding]:
        port = part.port(self._settings)
        if _answers(part, url := f"http://{LOOPBACK}:{port}"):
            self.running[part] = url
            yield Finding("ok", f"{part.title} runs at {url}.")
            return
        if status:
            yield Finding("note", f"`up` runs without {part.title}, so it gives no {part.needed_for}.", status.detail)
        else:
            yield self._check_startable(part)
        if _listens(port):
            remedy = f"`up` takes the next free one, or the one in --{part.name}-port."
            yield Finding("note", f"Another program has {part.title}'s port, {port}.", remedy)

    def _check_startable(self, part: Part) -> Finding:
        if source := part.find(self._environ) or installed(part, self._environ, read_only=True) or self._docker:
            return Finding("ok", f"{part.title} is not running. `panewatch up` would start it from {source}.")
        remedy = f"{how_to_get(part)}, or start Docker."
        return Finding("note", f"{part.title} was not found, so `up` gives no {part.needed_for}.", remedy)

    @cached_property
    def _docker(self) -> str | None:
        return "Docker" if find_compose(self._environ) else None


def _answers(part: Part, url: str) -> bool:
    path, key = _SIGNATURES[part]
    try:
        answer = get_json(url + path)
    except NoAnswer:
        return False
    if isinstance(answer, dict):
        answer = answer.get("data", answer)  # Prometheus wraps each answer so.
    return isinstance(answer, dict) and key in answer


def _listens(port: int) -> bool:
    with socket.socket() as caller:
        caller.settimeout(3)
        return caller.connect_ex((LOOPBACK, port)) == 0
