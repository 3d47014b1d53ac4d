"""Runs `panewatch report`, and asks an exporter to index."""

import json
import subprocess

from tests.support.exporter import PANEWATCH, fetch
from tests.support.waiting import until


def report_command(claude_dir, state_dir, *args, command=PANEWATCH):
    return [*command, "report", "--json", "--claude-dir", str(claude_dir), "--state-dir", str(state_dir), *args]


def run(command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def total_of(done):
    """The total that a finished `report --json` printed."""
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["total"]


def counts_in(row):
    """A row's tokens, turns and lines, under the names of `PastConversations.totals`."""
    lines = {"lines_added": row["linesAdded"], "lines_removed": row["linesRemoved"]}
    return {**row["tokens"], "turns": row["turns"], **lines}


def index_status(exporter, start=False):
    token = {"Authorization": "Bearer " + (exporter.state_dir / "token").read_text().strip()}
    status, body = fetch(f"{exporter.url}/api/history/index", b"" if start else None, token)
    assert status < 300, body
    return json.loads(body)


def until_indexed(exporter):
    """Has the exporter update its index now, and returns the status once it has."""
    index_status(exporter, start=True)
    status = until(lambda: not (now := index_status(exporter))["updating"] and now, "the index", 120)
    assert status["updatedAt"] and not status["failure"], status
    return status
