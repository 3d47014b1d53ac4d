"""Has a release write the state folder that `tests/storage/test_upgrade.py` opens.

Run it in a checkout of that release: `.venv/bin/python PATH/make_state_folder.py OUTPUT`. The exporter is killed, so
part of what it saved is still in the write-ahead logs.
"""

import contextlib
import json
import os
import shutil
import signal
import sys
from pathlib import Path

sys.path.insert(0, os.getcwd())

from tests.faults.checks import after_runs, one_turn, until_exact
from tests.supervisor.supervised import Supervised
from tests.support.exporter import fetch, panewatch
from tests.support.simulation import Simulation
from tests.support.tmux import Tmux

HOME = Path("/tmp/released")
ALERT = {
    "status": "firing",
    "labels": {"alertname": "AgentWaiting", "agent": "api", "severity": "critical"},
    "startsAt": "2026-12-25T10:00:00Z",
    "fingerprint": "00112233aabbccdd",
}


def main(output):
    HOME.mkdir()
    os.environ.update(HOME=str(HOME), TMUX_TMPDIR=str(HOME), SHELL="/bin/sh")
    with contextlib.closing(Tmux(HOME / "tmux.sock")) as tmux, Simulation(tmux, HOME) as simulation:
        simulation.listen()
        api, docs, _, crashed, _ = (
            simulation.start(name, HOME / "projects" / folder)
            for name, folder in {"api": "api", "docs": "docs", "0": "shop", "crashed": "api", "before": "web"}.items()
        )
        with Supervised(HOME / "exporter", tmux.socket, simulation.claude_dir) as exporter:
            for agent in simulation.agents:
                one_turn(agent)
            api.model = "house-model"
            one_turn(api)
            until_exact(exporter, api)
            api.clear()
            api.prompt()
            api.call("Bash", "make deploy", ask=True)
            docs.prompt()
            docs.answer("Which of the two pages should I keep?")
            for agent in simulation.agents:
                until_exact(exporter, agent)
            crashed.crash()
            tmux("rename-session", "-t", "before", "after")
            exporter.until_state("crashed", "exited", "crashed")
            exporter.until_state("after", "idle")
            exporter.until_state("api", "waiting", "permission")
            exporter.send("api", "Deploy to staging first.")
            exporter.until_audited("api", "message", "held")
            token = {"Authorization": "Bearer " + (exporter.state_dir / "webhook-token").read_text()}
            assert fetch(f"{exporter.url}/api/alerts", json.dumps({"alerts": [ALERT]}).encode(), token)[0] == 200
            after_runs(exporter)
            shown = {
                "agents": exporter.json("/api/agents"),
                "transitions": exporter.json("/api/transitions"),
                "audit": exporter.ask("audit"),
                "registry": panewatch("registry", "export", "--state-dir", exporter.state_dir).stdout,
                "alert": ALERT,
            }
            exporter.stop(signal.SIGKILL)
    kept = shutil.ignore_patterns("*-shm", "*token", "*.lock")
    shutil.copytree(exporter.state_dir, output / "state", ignore=kept)
    shutil.copytree(simulation.claude_dir, output / "claude-dir")
    (output / "shown.json").write_text(json.dumps(shown, indent=1) + "\n")
    shutil.rmtree(HOME)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
