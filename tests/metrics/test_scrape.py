import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client import CollectorRegistry

from panewatch.hub import Hub
from panewatch.model import Agent, Counters, Place, Snapshot, State
from panewatch.server.metrics.exposition import Exposition
from tests.support.exporter import Exporter, Scrape
from tests.support.prometheus import Prometheus
from tests.support.simulation import Simulation

ROOT = Path(__file__).parents[2]
GOLDEN = Path(__file__).with_name("golden.prom")
MOVING = re.compile(
    r"(?m)^((?:\w+_timestamp_seconds|panewatch_job_\w+(?<!errors_total)|\w+_(?:state|need)_seconds_total"
    r"|panewatch_need_longest_wait_seconds)\{.*\}|panewatch_disk_free_bytes|panewatch_config_\w+_timestamp_seconds) .*"
)


def assert_promtool_is_content(text):
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_recorded_agents_give_the_golden_scrape(tmux, home):
    """UPDATE_GOLDEN=1 writes it anew."""
    for name, case in {"done": "whole-01", "asking": "permission-06", "planner": "todos-03"}.items():
        recording, project = ROOT / "tests/recordings/claude/2.1.358" / case, home / name
        project.mkdir()
        pane = tmux.session(name, f"cat {recording}/screen.txt; exec sleep 600", project, size=(120, 45))
        tmux("rename-window", "-t", pane, name)
        session = json.loads((recording / "session.json").read_text()) | {"procStart": None, "startedAt": None}
        transcript = home / "client/projects/any" / f"{session['sessionId']}.jsonl"
        for folder in (transcript.parent, home / "client/sessions"):
            folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(recording / "transcript.jsonl", transcript)
        if (recording / "subagents").exists():
            shutil.copytree(recording / "subagents", transcript.with_suffix("") / "subagents")
        pid = tmux("display-message", "-p", "-t", pane, "#{pane_pid}")
        (home / "client/sessions" / f"{pid}.json").write_text(json.dumps(session))
    with Exporter(home, tmux.socket, home / "client", "--stuck-after", "1e9") as exporter:
        text = exporter.until(lambda scrape: len(scrape.select("panewatch_agent_turns_total")) == 3).text
    assert_promtool_is_content(text)
    steady = MOVING.sub(r"\1 N", text).replace(tmux.socket, "SOCKET")
    steady = re.sub(r"(?m)^(# \w+ )?process_.*\n|(?<=^panewatch_build_info)\{.*\}", "", steady)
    # These come with the first update of the index, which a slow run may see.
    steady = re.sub(r"(?m)^(# \w+ )?panewatch_(history_index|usage_today)_.*\n", "", steady)
    # A review expires a day after the recording was made.
    steady = re.sub(r'(?m)^panewatch_agent_need_since_timestamp_seconds.*"review".*\n', "", steady)
    steady = re.sub(r'(?m)^panewatch_agent_need_info\{agent="(?!asking).*\n|(?<=,need=")[0-9a-f]{12}', "", steady)
    steady = steady.replace(exporter.url, "URL")
    if os.environ.get("UPDATE_GOLDEN"):
        GOLDEN.write_text(steady)
    assert steady == GOLDEN.read_text()


def test_a_real_prometheus_scrapes_it(tmux, home):
    with (
        Simulation(tmux, home) as simulation,
        simulation.exporter() as exporter,
        Prometheus(home / "p", [exporter.url]) as server,
    ):
        simulation.start("api").prompt("Fix the cart")
        assert server.until('panewatch_agent_state{agent="api",state="thinking"} == 1')


@pytest.mark.parametrize("text", ['a"b', "a\\", "a\nb", "caf\udce9", "{}=,#", "日本語"])
def test_any_text_makes_a_valid_label(text):
    tokens = {text: {"input": 1}}
    place = Place(text, text, text, "%1")
    agent = Agent(
        name=text, kind="claude", place=place, state=State.IDLE, since=1, cwd=text, counters=Counters(tokens=tokens)
    )
    hub = Hub()
    hub.publish(Snapshot(taken_at=1, agents={text: agent}, servers={text: "up"}))
    body = b"".join(Exposition(hub, CollectorRegistry(), 0.5).render()).decode()
    assert_promtool_is_content(body)
    labels = Scrape(body).select("panewatch_agent_info")[0].labels
    assert labels["agent"] == labels["window"] == text.replace("\n", " ").replace("\udce9", "\ufffd")


def test_the_metrics_page_is_up_to_date_and_lists_all_that_is_served():
    page = subprocess.run([sys.executable, ROOT / "scripts/metrics_page.py"], capture_output=True, text=True).stdout
    assert (ROOT / "docs/reference/metrics.md").read_text() == page, "run `make docs`"
    assert [name for name in re.findall(r"# TYPE (\w+)", GOLDEN.read_text()) if f"`{name}`" not in page] == []
