"""How servers join `panewatch up --install`. The mirror's archives hold scripts that run this machine's servers."""

import hashlib
import json
import os
import shlex
import signal
import socket
import tarfile
import threading
from collections import defaultdict
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from panewatch.stack.addresses import read_statuses
from panewatch.stack.install.releases import MIRROR_VARIABLE, program_in_archive, release_of, this_platform
from panewatch.stack.parts import ALERTMANAGER, GRAFANA, PARTS, PROMETHEUS
from tests.deploy.support import Up, is_running, real, with_docker, write_script, write_stand_in
from tests.support.exporter import answers, fetch
from tests.support.waiting import until


class Mirror(ThreadingHTTPServer):
    """It holds each archive back until `release` is called."""

    def __init__(self, folder):
        self.folder, self.gates = folder, defaultdict(threading.Event)
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.environ = {MIRROR_VARIABLE: f"http://127.0.0.1:{self.server_port}"}
        self.archives = {part: self._publish(part) for part in PARTS}

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            self.directory = str(self.server.folder)
            if self.path.endswith(".tar.gz"):
                self.server.gates[Path(self.path).name].wait()
            super().do_GET()

    def release(self, part):
        self.gates[self.archives[part].name].set()

    def _publish(self, part):
        release = release_of(part, this_platform(), self.environ)
        folder = self.folder / release.folder_url.split("/", 3)[3]
        program = folder / "unpacked" / program_in_archive(part)
        if part == GRAFANA:
            write_stand_in(program, "grafana")
        else:
            write_script(program, f'exec {shlex.quote(real(part.name))} "$@"')
        archive = folder / release.archive
        with tarfile.open(archive, "w:gz") as tar:
            tar.add(folder / "unpacked", part.name)
        (folder / release.checksums).write_text(f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n")
        self.gates[archive.name].clear()
        return archive


@pytest.fixture
def mirror(home):
    with Mirror(home / "mirror") as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        yield mirror
        for part in PARTS:
            mirror.release(part)
        mirror.shutdown()


@pytest.fixture
def up(home, mirror):
    with Up(home) as up:
        up.env |= mirror.environ
        yield up


def wait_for_states(up, **expected):
    def states():
        return {name: status.state for name, status in read_statuses(up.state).items()}

    until(lambda: states() == expected, states, 90)


def test_servers_join_in_the_worst_order_though_their_ports_were_taken_meanwhile(up, mirror):
    up.start("--install")
    wait_for_states(up, prometheus="downloading", alertmanager="downloading", grafana="downloading")
    assert answers(f"{up.url('exporter')}/metrics")
    mirror.release(GRAFANA)
    up.address("Grafana")

    def grafanas_source():
        return answers(up.url("grafana")) and json.loads(fetch(up.url("grafana"))[1])["source"]

    with (
        socket.create_server(("127.0.0.1", up.ports["prometheus"])),
        socket.create_server(("127.0.0.1", up.ports["alertmanager"])),
    ):
        mirror.release(PROMETHEUS)
        prometheus = up.address("Prometheus")
        assert prometheus != up.url("prometheus")
        up.ports["prometheus"] = int(prometheus.rpartition(":")[2])
        assert "alerting" not in yaml.safe_load(up.api("status/config")["yaml"])
        started = up.api("status/runtimeinfo")["startTime"]
        until(lambda: grafanas_source() == prometheus, grafanas_source, 90)

        mirror.release(ALERTMANAGER)
        alertmanager = up.address("Alertmanager")
        assert alertmanager != up.url("alertmanager")
    found = until(lambda: up.api("alertmanagers")["activeAlertmanagers"], "Alertmanager", 90)
    assert found == [{"url": f"{alertmanager}/api/v2/alerts"}]
    assert up.api("status/runtimeinfo")["startTime"] == started
    assert {status.restarts for status in read_statuses(up.state).values()} == {0}
    assert "stopped" not in up.log.read_text()


def test_a_bad_download_gets_one_line_and_a_hung_one_does_not_hold_up_ctrl_c(up, mirror, home):
    with mirror.archives[ALERTMANAGER].open("ab") as archive:
        archive.write(b"tampered")
    mirror.release(ALERTMANAGER)
    mirror.release(PROMETHEUS)
    up.env["PANEWATCH_INSTALL"] = "1"
    up.start()
    wait_for_states(up, prometheus="running", alertmanager="missing", grafana="downloading")
    assert "checksum" in up.line("Alertmanager")
    assert "alerting" not in yaml.safe_load(up.api("status/config")["yaml"])
    assert up.stop() == 0
    assert "Grafana was not" not in up.log.read_text()
    assert [each.name.partition("-")[0] for each in (home / ".cache/panewatch").iterdir() if each.is_dir()] == [
        "prometheus"
    ]


def test_what_docker_cannot_pull_is_downloaded(up, mirror, home):
    mirror.release(PROMETHEUS)
    (home / "config.toml").write_text("[stack]\ninstall = true\n")
    with_docker(up, "Debian GNU/Linux 12").env["IMAGE_ALERTMANAGER"] = real("alertmanager")
    up.start("--config", "config.toml", "--without", "grafana")
    assert "cannot pull prom/prometheus" in up.line("Docker cannot give Prometheus")
    wait_for_states(up, prometheus="running", alertmanager="running")
    assert "Downloading Alertmanager" not in up.log.read_text()
    assert f"127.0.0.1:{up.ports['alertmanager']}" in up.api("status/config")["yaml"]


def test_a_demo_downloads_into_the_real_cache_which_later_serves_without_the_flag(up, mirror, home):
    mirror.release(GRAFANA)
    up.start("--demo", "--install", "--without", "prometheus,alertmanager").address("Grafana")
    assert up.stop() == 0
    assert list(home.glob(".cache/panewatch/grafana-*/bin/grafana"))
    mirror.archives[GRAFANA].unlink()
    up.start("--install", "--no-install").address("Grafana")
    assert "Run `panewatch up --install`" in up.line("Prometheus not found")


def test_a_docker_that_hangs_holds_up_neither_the_exporter_nor_other_servers_nor_the_end(home):
    up = Up(home, "alertmanager")
    write_script(up.bin / "docker", "sleep 600")
    with up.start("--without", "grafana"):
        wait_for_states(up, prometheus="looking", alertmanager="running")
        assert answers(f"{up.url('exporter')}/metrics")
        started = up.descendants()
        assert "sleep" in [each.name() for each in started if is_running(each)]
        os.kill(up.process.pid, signal.SIGTERM)
        assert up.process.wait(90) == 0
    until(lambda: not any(map(is_running, started)), "every process to end")
    assert "not found" not in up.log.read_text()
