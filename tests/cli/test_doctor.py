import functools
import http.server
import json
import os
import re
import shutil
import signal
import socket
import threading
from urllib.parse import urlsplit

import pytest

from panewatch.stack.addresses import Status, forget_addresses, write_addresses
from panewatch.stack.health.alert_path import AlertPath
from panewatch.stack.install.releases import VERSIONS, this_platform
from tests.alerts.parts import ALERTS, Alertmanager, Terminal
from tests.support.doctor import has
from tests.support.exporter import panewatch
from tests.support.prometheus import Prometheus
from tests.support.simulation import Simulation
from tests.support.waiting import free_port, until
from tests.web.served import agent, serving


@pytest.fixture
def programs(home):
    """All that is on the doctor's PATH, so that it finds no Docker and no server of this machine's."""
    folder = home / "bin"
    folder.mkdir()
    (folder / "tmux").symlink_to(shutil.which("tmux"))
    return folder


@pytest.fixture
def doctor(home, programs):
    """Every address that it looks at is a free port, unless a test gives one of its own."""
    env = {f"PANEWATCH_{name}_PORT": str(free_port()) for name in ("PROMETHEUS", "ALERTMANAGER", "GRAFANA")}
    env |= {"PANEWATCH_LISTEN": f"127.0.0.1:{free_port()}", "PANEWATCH_STATE_DIR": str(home / "state")}

    def doctor(*flags):
        done = panewatch("doctor", *flags, env=env | {"PATH": str(programs)})
        assert done.stderr == ""
        assert done.returncode == ("\n  fail  " in done.stdout), done.stdout
        return done.stdout

    return doctor


def script(path, text):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_a_sound_set_up(doctor, tmux, home, programs):
    script(programs / "prometheus", "exit 1")
    with Simulation(tmux, home) as simulation:
        asking = simulation.start("asking")
        asking.prompt()
        asking.call("Bash", "echo SECRET", ask=True)
        flags = ("--tmux-socket", tmux.socket, "--claude-dir", simulation.claude_dir)
        report, unreached = doctor(*flags, "--notify", "ntfy://127.0.0.1:1/SECRET?mode=private"), doctor(*flags)
    assert has(unreached, "warn", "You would not be told of a need.*notify = ") and "All is well" not in unreached
    assert has(report, "ok", "You are told through ntfy")
    assert has(report, "note", "Links lead to http://127.0.0.1.*phone cannot open.*--public-url")
    assert has(report, "note", "Answering is off.*--supervisor manual")
    assert has(report, "ok", r"tmux \d")
    assert has(report, "ok", r"tmux.sock has \d+ pane")
    assert has(report, "ok", r"claude: .*claude-dir can be read")
    assert has(report, "ok", r"asking \(claude .*\): waiting. Evidence: session file, screen, transcript")
    assert has(report, "note", "not running, and .* is free. Start it")
    assert has(report, "ok", "Prometheus is not running. .* from .*bin/prometheus")
    assert has(report, "note", "Grafana was not found.*up --install.*brew install grafana")
    assert report.endswith("All is well.\n") and "SECRET" not in report
    assert not (home / "state").exists()


def test_agents_whose_evidence_is_missing(doctor, tmux, home):
    with Simulation(tmux, home) as simulation:
        simulation.start("blank", ready=False)
        simulation.start("busy").prompt()
        report = doctor("--tmux-socket", tmux.socket, "--claude-dir", home / "wrong")
    assert has(report, "warn", "claude: there is no .*wrong.*--claude-dir")
    assert has(report, "note", r"These clients have no folder: codex \(.*, gemini \(.*client_dirs")
    assert has(report, "warn", "blank .*nothing that it shows or writes is recognised.*panewatch record")
    assert has(report, "warn", "busy .*Evidence: screen. With no transcript")


def test_a_client_that_is_read_from_its_screen_alone_needs_no_transcript(doctor, tmux, home):
    (home / "rules").mkdir()
    (home / "rules/quill.toml").write_text('process = ["quill"]\n[rules.ask]\nstate = "waiting"\npattern = "Proceed"\n')
    script(home / "quill", "echo Proceed; read answer")
    tmux("new-session", "-d", "-s", "notes", home / "quill")
    until(lambda: "Proceed" in tmux("capture-pane", "-p", "-t", "notes"))
    report = doctor("--tmux-socket", tmux.socket, "--rules-dir", home / "rules")
    assert has(report, "ok", r"notes \(quill.*waiting. Evidence: screen") and "no transcript" not in report


def test_a_model_with_no_price_is_named_once_and_the_remedy_works(doctor, tmux, home):
    with Simulation(tmux, home) as simulation:
        house = simulation.start("house", model="house-1.5")
        house.prompt()
        house.answer("Done.")
        flags = ("--tmux-socket", tmux.socket, "--claude-dir", simulation.claude_dir)
        with simulation.exporter() as exporter:
            scrape = exporter.until(lambda scrape: scrape.value("panewatch_agent_tokens_total", token_type="output"))
            counted = scrape.value("panewatch_unpriced_tokens_total", model="house-1.5")
            assert counted == scrape.value("panewatch_agent_tokens_total")
            report = doctor(*flags, "--url", exporter.url)
            assert has(report, "warn", "no price for house-1.5") and report.count("no price") == 1
            explained = panewatch("explain", "house", "--url", exporter.url, "--state-dir", exporter.state_dir).stdout
            assert "no price for house-1.5" in explained and "no task list; estimated at 0%" in explained

            (config := home / ".config/panewatch/config.toml").parent.mkdir(parents=True)
            config.write_text(re.search(r"\[prices\..*?\]", report)[0] + "\ninput = 1\noutput = 2\n")
            assert has(doctor(*flags, "--url", exporter.url), "warn", "no price for house-1.5.*restart the exporter")
        assert "no price" not in doctor(*flags)


def test_tmux_missing_old_or_not_running(doctor, programs):
    assert has(doctor(), "warn", "No tmux server of yours is running")
    script(programs / "tmux", "echo tmux 3.2a")
    assert has(doctor(), "fail", "tmux 3.2a .* too old. Install tmux 3.3")
    (programs / "tmux").unlink()
    report = doctor()
    assert has(report, "fail", "tmux was not found.*install tmux") and "Stack" in report


def test_servers_that_are_absent_or_hang(doctor, tmux, home):
    tmux.session("main")
    os.kill(tmux.pid, signal.SIGSTOP)
    report = doctor("--tmux-socket", tmux.socket, "--tmux-socket", home / "typo\x1b[2J")
    assert has(report, "fail", "tmux.sock does not answer.*kill -CONT")
    assert has(report, "fail", "typo\ufffd.*no such file.*socket_path")


def test_each_fault_is_reported_and_none_hides_another(doctor, home):
    (home / "file").touch()
    (home / "rules").mkdir()
    (home / "rules" / "mine.toml").write_text("not toml")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        threading.Thread(target=lambda: taken.accept()[0].sendall(b"SSH-2.0\r\n"), daemon=True).start()
        report = doctor(
            *("--listen", f"127.0.0.1:{taken.getsockname()[1]}", "--state-dir", home / "file" / "state"),
            *("--rules-dir", home / "rules", "--redis-url", f"redis://:hunter2@127.0.0.1:{free_port()}"),
        )
    assert has(report, "fail", "mine.toml is not valid TOML")
    assert has(report, "fail", "Cannot write in .*file.*--state-dir")
    assert has(report, "fail", "could not listen .* already in use. Choose another --listen")
    assert has(report, "warn", "Redis does not answer") and "hunter2" not in report


def test_a_running_exporter(doctor, home):
    with serving(home / "state") as serve:
        served = serve()
        served.publish(agent("a"), age=600, store_up=False)
        (home / "state" / "token").chmod(0o644)
        report = doctor("--url", served.url)
    assert has(report, "ok", f"It runs at {served.url}, and sees 1 agent")
    assert has(report, "fail", "out of date")
    assert has(report, "warn", "cannot write its database")
    assert has(report, "warn", "Other users may read .*token.*chmod 600")
    assert has(doctor("--url", served.url), "fail", "No exporter answers")


def test_how_you_are_reached_is_asked_of_the_running_exporter(doctor, tmux, home):
    tmux.session("main")
    (home / "bell.toml").write_text('[notifications]\nterminal = true\nkinds = ["plan"]\nquiet_hours = "22:00-07:00"')
    flags = ("--config", home / "bell.toml", "--supervisor", "manual", "--notify-after", 7)
    with Simulation(tmux, home).exporter(*flags) as exporter:
        detached = doctor("--url", exporter.url, "--notify", "json://127.0.0.1:1")
        with Terminal(tmux, "main"):
            report = doctor("--url", exporter.url)
    assert has(detached, "warn", "would not be told .* no terminal is attached")
    assert has(detached, "warn", "a channel that the running exporter lacks. Restart it")
    assert has(report, "ok", "You are told by the bell") and has(report, "note", "Nothing reaches you away from")
    assert has(report, "ok", "unseen for 7 s, without private text") and has(report, "ok", "Answering is on")
    assert has(report, "note", "not told of these kinds of need: permission, question, trust")
    assert has(report, "note", "Quiet hours are 22:00-07:00")


def test_the_stack(doctor, home):
    (home / "site" / "api").mkdir(parents=True)
    (home / "site" / "api" / "health").write_text('{"status": "ok"}')
    (home / "state").mkdir()
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=home / "site")
    with Prometheus(home / "prometheus", []) as prometheus, http.server.HTTPServer(("127.0.0.1", 0), files) as other:
        threading.Thread(target=other.handle_request, daemon=True).start()
        write_addresses(
            home / "state", {"prometheus": prometheus.url, "alertmanager": f"http://127.0.0.1:{free_port()}"}
        )
        report = doctor("--grafana-port", other.server_port)
        forget_addresses(home / "state")
        without_up = doctor("--prometheus-port", prometheus.url.rpartition(":")[2])
    assert has(without_up, "warn", "no metrics of panewatch.*/targets")
    assert has(report, "ok", f"Prometheus runs at {prometheus.url}")
    assert has(report, "warn", "path from a rule to the exporter is not proved. No exporter answers")
    assert has(report, "fail", "Alertmanager does not answer")
    assert has(report, "note", f"Another program has Grafana's port, {other.server_port}")


def test_a_prometheus_that_scrapes_the_exporter(doctor, tmux, home):
    with (
        Simulation(tmux, home).exporter() as exporter,
        Prometheus(
            home / "prometheus", {exporter.url: {}, f"127.0.0.1:{free_port()}": {"instance": "gone"}}
        ) as prometheus,
    ):
        prometheus.until("panewatch_build_info")
        prometheus.until("up == 0")
        report = doctor("--url", exporter.url, "--prometheus-port", prometheus.url.rpartition(":")[2])
    assert has(report, "ok", "Prometheus runs at") and "no metrics" not in report
    assert has(report, "ok", "stores fresh samples") and "  fail  " not in report
    assert has(report, "warn", "cannot scrape gone, .*refused") and report.count("cannot scrape") == 1
    assert has(report, "warn", "has not loaded panewatch's rules.*`rule_files`")


def test_servers_that_up_is_still_getting_or_has_lost(doctor, home):
    statuses = {
        "prometheus": Status("downloading"),
        "alertmanager": Status("missing", "The checksum is wrong."),
        "grafana": Status("restarting", "signal 9", 3),
    }
    (home / "state").mkdir()
    write_addresses(home / "state", {"grafana": f"http://127.0.0.1:{free_port()}"}, statuses)
    report = doctor()
    assert has(report, "warn", "`up` is downloading Prometheus")
    assert has(report, "note", "runs without Alertmanager.*The checksum is wrong")
    assert has(report, "fail", r"Grafana has stopped \(signal 9\), and `up` is restarting it.*grafana/log")


def test_a_server_in_the_download_cache(doctor, home):
    (copy := home / f".cache/panewatch/prometheus-{VERSIONS['prometheus']}-{this_platform()}").mkdir(parents=True)
    script(copy / "prometheus", "exit 1")
    assert has(doctor(), "ok", f"Prometheus is not running. .* from {copy}/prometheus")


def test_the_path_through_servers_of_your_own(doctor, tmux, home):
    def write_rules(waiting):
        rules = [{"alert": "Watchdog", "expr": "vector(1)"}, {"alert": "AgentWaiting", "expr": waiting}]
        (home / "rules.yml").write_text(json.dumps({"groups": [{"name": "panewatch", "rules": rules}]}))

    write_rules("up > 1")
    with Simulation(tmux, home).exporter() as exporter:
        config = (ALERTS / "alertmanager.yml").read_text().replace("http://127.0.0.1:3848", exporter.url)
        config = config.replace("webhook-token", str(exporter.state_dir / "webhook-token"))
        with (
            Alertmanager(home / "alertmanager", config) as alertmanager,
            Prometheus(
                home / "prometheus", [exporter.url], rule_files=[home / "rules.yml"], alertmanager=alertmanager.url
            ) as prometheus,
        ):
            prometheus.until("panewatch_build_info")
            flags = ("--url", exporter.url, "--prometheus-port", urlsplit(prometheus.url).port)
            alone, whole = doctor(*flags), doctor(*flags, "--alertmanager-port", urlsplit(alertmanager.url).port)

            write_rules("up + on () group_left panewatch_alerts_received_total")
            prometheus.process.send_signal(signal.SIGHUP)
            until(lambda: prometheus.api("rules")["groups"][0]["rules"][1]["health"] == "err", "the rule to fail")
            _, failing = AlertPath(exporter.url, prometheus.url, alertmanager.url).links(has_heartbeat=True)
    assert has(alone, "note", "No Alertmanager was found.*--alertmanager-port") and "  fail  " not in alone
    assert has(whole, "ok", "reach the exporter's webhook")
    assert failing.state == "broken" and failing.text.startswith("The rule AgentWaiting fails: found duplicate series")
