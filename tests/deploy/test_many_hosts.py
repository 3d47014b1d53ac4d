"""The two documented configs in real Prometheus servers, with only addresses and waits changed."""

import contextlib
import re
import subprocess

import yaml

from tests.deploy.support import DEPLOY, REPOSITORY, run
from tests.support.exporter import Exporter
from tests.support.prometheus import Prometheus
from tests.support.waiting import free_port


def adapted(file, changes):
    text = file.read_text().replace("interval: 15s", "interval: 1s")
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return text


@contextlib.contextmanager
def remote_writer(folder, config):
    folder.mkdir()
    (folder / "laptop.yml").write_text(config)
    version = run("prometheus", "--version")
    is_old = re.search(r"version 2\.", version.stdout + version.stderr)
    command = ["prometheus", "--enable-feature=agent" if is_old else "--agent", "--config.file=laptop.yml"]
    command += ["--storage.agent.path=wal", f"--web.listen-address=127.0.0.1:{free_port()}"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield process
        finally:
            process.kill()


def test_hosts_write_to_the_centre_and_only_those_that_should_be_up_count_as_down(home):
    (home / "central/rules").mkdir(parents=True)
    for file in REPOSITORY.glob("alerts/rules/*.yml"):
        (home / "central/rules" / file.name).write_text(adapted(file, {}).replace("time() - 90", "time() - 12"))
    exporter = Exporter(home, home / "tmux.sock", home / "claude")
    address = f"127.0.0.1:{exporter.port}"
    changes = {"build.example:3848": address, '["127.0.0.1:9093"]': "[]"}
    config = yaml.safe_load(adapted(DEPLOY / "many-hosts/central.yml", changes))
    central = Prometheus(home / "central", config=config, args=["--web.enable-remote-write-receiver"])

    changes = {"127.0.0.1:3848": address, "http://central.example:9090": central.url}
    laptop = adapted(DEPLOY / "many-hosts/laptop.yml", changes)
    always_on = laptop.replace("instance: laptop", "instance: server").replace('sleeps: "true"', "")

    with (
        exporter,
        central,
        remote_writer(home / "laptop", laptop),
        remote_writer(home / "server", always_on) as server,
    ):
        central.until('panewatch_build_info{job="panewatch", instance="laptop", sleeps="true"}')
        central.until('panewatch_build_info{job="panewatch", instance="build", sleeps=""}')
        central.until('instance:panewatch_scrape:timestamp{job="panewatch", instance="server", sleeps=""}')
        server.kill()
        exporter.stop()
        central.until('ALERTS{alertname="PanewatchAsleep", instance="laptop"}')
        central.until('ALERTS{alertname="PanewatchDown", instance="server"}')
        down = central.until('last_over_time(ALERTS{alertname="PanewatchDown"}[10m])')
        assert {each["metric"]["instance"] for each in down} == {"build", "server"}
