"""The compose files, as far as they can be checked with no engine."""

import json
import os
import shlex
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from panewatch.stack.parts import find_compose
from tests.deploy.support import (
    DEPLOY,
    ODD_NAME,
    SERVERS,
    TOOLS,
    Up,
    deliver_an_alert,
    real,
    run,
    with_docker,
    write_script,
)
from tests.support.exporter import fetch
from tests.support.prometheus import Prometheus

COMPOSE = TOOLS / "docker-compose"


def written_project(home, engine, *args):
    up = Up(home, state=ODD_NAME)
    done = up.run("--write-compose", engine, *args)
    assert done.returncode == 0, done.stderr
    services = json.loads(run(COMPOSE, "config", "--format", "json", cwd=up.state / "compose").stdout)["services"]
    assert services.keys() == set(SERVERS)
    return up, services, done.stdout


def listen_address(service):
    if variables := service.get("environment"):
        return f"{variables['GF_SERVER_HTTP_ADDR']}:{variables['GF_SERVER_HTTP_PORT']}"
    return dict(flag.split("=", 1) for flag in service["command"])["--web.listen-address"]


@pytest.mark.parametrize("engine", ["linux", "desktop"])
def test_the_files_pass_as_they_are_shipped_and_a_planted_error_does_not(engine, home):
    files = ["--file", DEPLOY / "compose/compose.yaml", "--file", DEPLOY / f"compose/{engine}.yaml"]
    assert run(COMPOSE, *files, "config", "--quiet").stderr == ""
    (home / "planted.yaml").write_text("services: {grafana: {network-mode: host}}")
    assert "network-mode" in run(COMPOSE, *files, "--file", home / "planted.yaml", "config", check=False).stderr


def test_on_linux_each_server_binds_the_hosts_loopback(home):
    up, services, _ = written_project(home, "linux")
    for name, service in services.items():
        assert (service["network_mode"], listen_address(service)) == ("host", f"127.0.0.1:{up.ports[name]}")


def test_on_desktop_each_server_is_published_on_loopback_only(home):
    up, services, printed = written_project(home, "desktop")
    for name, service in services.items():
        [port] = service["ports"]
        assert (port["host_ip"], port["published"]) == ("127.0.0.1", str(up.ports[name]))
        assert listen_address(service) == f"0.0.0.0:{port['target']}"
    assert shlex.split(printed.splitlines()[-1])[-2:] == ["--allow-host", "host.docker.internal"]
    sources = yaml.safe_load((up.state / "compose/grafana/config/provisioning/datasources/panewatch.yml").read_text())
    assert sources["datasources"][0]["url"] == f"http://host.docker.internal:{up.ports['prometheus']}"


def test_the_container_keeps_history_as_the_settings_say(home):
    _, services, _ = written_project(home, "linux", "--retention-days", "30", "--retention-size", "1.5 GiB")
    flags = set(services["prometheus"]["command"])
    assert {"--storage.tsdb.retention.time=30d", "--storage.tsdb.retention.size=1536MB"} <= flags


def test_each_container_runs_as_the_owner_of_what_it_mounts(home):
    _, services, _ = written_project(home, "linux")
    for service in services.values():
        assert service["user"] == f"{os.getuid()}:{os.getgid()}"
        mounts = {volume["target"]: Path(volume["source"].replace("$$", "$")) for volume in service["volumes"]}
        assert all(folder.is_dir() for folder in mounts.values())
        values = [flag.partition("=")[2] for flag in service.get("command") or []]
        named = [value for value in [*values, *service.get("environment", {}).values()] if value.startswith("/config/")]
        assert named
        assert all((mounts["/config"] / value.removeprefix("/config/")).exists() for value in named)


def test_what_is_not_on_path_comes_from_compose(home):
    up = with_docker(Up(home), "Debian GNU/Linux 12 [name=seccomp]")
    up.env |= {"IMAGE_PROMETHEUS": real("prometheus"), "IMAGE_ALERTMANAGER": real("alertmanager")}
    with up.start():
        assert "cannot pull grafana/grafana" in up.line("Grafana stopped")
        assert "brew install grafana" in up.line("Grafana stopped")
        deliver_an_alert(up.address("Alertmanager"), up.url("exporter"))
        up.address("Prometheus")
        up.healthy_targets()
        assert up.stop() == 0
    calls = [json.loads(line) for line in (home / "docker.log").read_text().splitlines()]
    started, removed = ({c[c.index("--project-name") + 1] for c in calls if verb in c} for verb in ("up", "down"))
    assert len(started) == 3
    assert removed == started


def test_on_desktop_the_exporter_admits_the_host_that_the_containers_send(home):
    with with_docker(Up(home), "Docker Desktop [name=seccomp]").start() as up:
        up.line("Prometheus stopped"), up.line("Alertmanager stopped")
        [job] = yaml.safe_load((up.state / "stack/prometheus/config/prometheus.yml").read_text())["scrape_configs"]
        target = f"host.docker.internal:{up.ports['exporter']}"
        assert job["static_configs"][0]["targets"] == [target]
        # As its own proxy, the exporter gets Prometheus's real request for that name, and nothing looks the name up.
        config = {"scrape_configs": [job | {"proxy_url": up.url("exporter")}]}
        with Prometheus(home / "prometheus", config=config) as prometheus:
            prometheus.until("panewatch_build_info")

        config = up.state / "stack/alertmanager/config"
        receivers = yaml.safe_load((config / "alertmanager.yml").read_text())["receivers"]
        hooks = [hook for receiver in receivers for hook in receiver.get("webhook_configs", [])]
        assert {urlsplit(hook["url"]).netloc for hook in hooks} == {target}
        assert {hook["http_config"]["authorization"]["credentials_file"] for hook in hooks} == {"/config/webhook-token"}
        headers = {
            "Authorization": f"Bearer {(config / 'webhook-token').read_text()}",
            "Content-Type": "application/json",
        }
        body = json.dumps({"version": "4", "status": "firing", "alerts": []}).encode()
        assert fetch(f"{up.url('exporter')}/api/alerts", body, headers | {"Host": target})[0] == 200
        assert fetch(f"{up.url('exporter')}/api/alerts", body, headers | {"Host": "other.example"})[0] == 403


def test_without_desktop_that_host_is_refused_and_rootless_docker_is_passed_over(home):
    with with_docker(Up(home), "Debian GNU/Linux 12 [name=rootless]").start() as up:
        assert "not rootless" in up.line("Grafana not found")
        up.address("Live page")
        headers = {"Host": f"host.docker.internal:{up.ports['exporter']}"}
        assert fetch(f"{up.url('exporter')}/metrics", headers=headers)[0] == 403


def test_a_client_with_no_engine_is_no_compose(home):
    environ = {"PATH": str(home)}
    (home / "docker-compose").symlink_to(COMPOSE)
    write_script(home / "docker", "exit 1")
    assert find_compose(environ) is None
    write_script(home / "docker", '[ "$1" = info ] && echo Debian')
    assert find_compose(environ) == ["docker-compose"]
