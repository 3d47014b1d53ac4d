"""A pane, the exporter, Prometheus and Alertmanager, with the shipped files. Only their waits are shortened."""

import re
import shutil
import signal
from unittest.mock import ANY

from panewatch.model import Place
from tests.alerts.parts import ALERTS, RULE_FILES, Alertmanager, Terminal, json_lines, stored
from tests.support.prometheus import Prometheus
from tests.support.simulation import Simulation
from tests.support.waiting import until


def quick_rules(folder):
    for file in RULE_FILES:
        text = re.sub(r"\b(for|keep_firing_for): \d\w+", r"\1: 3s", file.read_text())
        (folder / file.name).write_text(text.replace("interval: 15s", "interval: 1s"))
        yield folder / file.name


def alertmanager_for(exporter, folder):
    text = re.sub(r"(group_wait|group_interval): \w+", r"\1: 1s", (ALERTS / "alertmanager.yml").read_text())
    server = Alertmanager(folder, text.replace("http://127.0.0.1:3848", exporter.url))
    shutil.copy(exporter.state_dir / "webhook-token", folder)
    return server


def test_a_blocked_pane_pages_once_through_a_restart_and_resolves_when_it_moves_on(home, tmux):
    log = home / "alerts.jsonl"

    def heard(name):
        return [each for each in json_lines(log) if each["labels"]["alertname"] == name]

    with Simulation(tmux, home) as simulation, simulation.exporter("--alert-command", f"cat >> {log}") as exporter:
        builder = simulation.start("builder")
        tmux.session("elsewhere")
        with (
            Terminal(tmux, "elsewhere") as terminal,
            alertmanager_for(exporter, home / "alertmanager") as alertmanager,
            Prometheus(
                home / "prometheus", [exporter.url], rule_files=quick_rules(home), alertmanager=alertmanager.url
            ) as prometheus,
        ):
            builder.prompt("Deploy it")
            builder.call("Bash", "make deploy", ask=True)
            (page,) = until(lambda: heard("AgentWaiting"), exporter.log.read_text, 90)
            who = {"job": "panewatch", "instance": f"127.0.0.1:{exporter.port}", "agent": "builder"}
            assert page["labels"] == {"alertname": "AgentWaiting", "severity": "critical", "since": ANY, **who}
            assert page["annotations"]["reason"] == "permission"
            assert page["annotations"]["command"] == Place(tmux.socket, "", "", builder.pane.id).jump_command
            terminal.until_shown("panewatch: builder is waiting for you. It asks permission to use a tool.")
            assert terminal.bells == 1
            until(lambda: stored(exporter.state_dir))

            exporter.stop(signal.SIGKILL)
            prometheus.until('ALERTS{alertname="PanewatchDown", alertstate="firing"}')
            exporter.start()
            prometheus.until("count_over_time(agent:panewatch_need:live[8s]) >= 7")
            prometheus.until('absent(ALERTS{alertname="PanewatchDown"})')
            (firing,) = prometheus.query('changes(ALERTS_FOR_STATE{alertname="AgentWaiting"}[1h])')
            assert firing["value"][1] == "0"
            assert len(heard("AgentWaiting")) == 1

            builder.approve()
            until(lambda: len(heard("AgentWaiting")) > 1, exporter.log.read_text, 90)
            assert [each["status"] for each in heard("AgentWaiting")] == ["firing", "resolved"]
            until(lambda: ("AgentWaiting", "resolved") in stored(exporter.state_dir, "alertname, status"))
