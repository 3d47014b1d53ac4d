"""`up` at a real terminal, with none of its servers, and then with a real Alertmanager beside it."""

import socket

from tests.alerts.parts import Terminal, json_lines
from tests.alerts.test_end_to_end import alertmanager_for
from tests.notifications.listener import Listener, ask_permission
from tests.support.simulation import Simulation
from tests.support.waiting import until


def up(simulation, *flags):
    exporter = simulation.exporter("--without", "prometheus,alertmanager,grafana", *flags)
    exporter.command[exporter.command.index("serve")] = "up"
    return exporter


def alert(name, summary, instance=None, **labels):
    """`up` gives its own host the label that this does by default."""
    labels |= {"alertname": name, "job": "panewatch", "severity": "critical"}
    labels["instance"] = instance or socket.gethostname().partition(".")[0]
    return {"labels": labels, "annotations": {"summary": summary}}


def waiting(agent, instance=None):
    return alert("AgentWaiting", f"{agent} is waiting for you", instance, agent=agent)


def test_up_tells_first_and_alertmanager_adds_only_what_is_new(home, tmux):
    log = home / "alerts.jsonl"
    with Listener() as phone, Simulation(tmux, home) as simulation:
        builder, answered = simulation.start_many(["builder", "answered"])
        tmux.session("elsewhere")
        flags = ("--notify", phone.json_url, "--notify-after", 0, "--alert-command", f"cat >> {log}")
        ask_permission(builder)
        ask_permission(answered)
        with up(simulation, *flags) as exporter, alertmanager_for(exporter, home / "alertmanager") as alertmanager:
            phone.until_told("2 agents need you")
            assert exporter.scrape().value("panewatch_notifications_pending", channel="terminal") == 2
            with Terminal(tmux, "elsewhere") as terminal:
                terminal.until_shown("panewatch: builder asks for permission to run a command (and 1 more).")
                assert (terminal.bells, json_lines(log)) == (1, [])

                answered.approve()
                until(lambda: not exporter.json("/api/agents/answered")["need"])
                dismissed = alert("AgentCrashed", "gone has crashed", agent="gone")
                dismissed["annotations"]["need"] = "no-longer-open"
                alertmanager.post(waiting("builder"), waiting("answered"), dismissed)
                until(lambda: len(json_lines(log)) == 3)
                alertmanager.post(waiting("builder", "build-host"))
                terminal.until_shown("panewatch: builder is waiting for you.")
                alertmanager.post(alert("PanewatchDown", "panewatch on far is down", "far"))
                terminal.until_shown("panewatch on far is down")
                phone.until_told("panewatch on far is down")
                assert terminal.bells == 3
                assert phone.text.count("is waiting for you") == phone.text.count("for you (on build-host)") == 1
                assert phone.text.count("asks for permission") == 2
                assert "gone" not in phone.text
                until(lambda: len(json_lines(log)) == 5)


def test_what_alertmanager_tells_first_is_not_told_again_and_an_undelivered_alert_is_kept(home, tmux):
    with Listener() as phone, Simulation(tmux, home) as simulation:
        builder, last = simulation.start_many(["builder", "last"])
        tmux.session("elsewhere")
        with (
            up(simulation, "--notify", phone.json_url, "--notify-after", 3600) as exporter,
            alertmanager_for(exporter, home / "alertmanager") as alertmanager,
            Terminal(tmux, "elsewhere") as terminal,
        ):
            ask_permission(builder)
            exporter.until_state("builder", "waiting", "permission")
            alertmanager.post(waiting("builder"))
            terminal.until_shown("panewatch: builder is waiting for you.")
            phone.until_told("builder asks for permission")

            phone.status = 503
            alertmanager.post(alert("PanewatchDown", "panewatch on far is down", "far"))
            exporter.until(lambda scrape: scrape.value("panewatch_notification_failures_total"))
            exporter.stop()
            phone.status, exporter.command[-1] = 200, "0"
            exporter.start()
            ask_permission(last)
            terminal.until_shown("panewatch: last asks for permission to run a command.")
            phone.until_told("last asks")
            assert terminal.bells == 3
            assert phone.text.count("builder asks") == phone.text.count("far is down") == 1
