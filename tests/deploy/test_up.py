"""`panewatch up` with the real Prometheus and Alertmanager."""

import configparser
import json
import re
import shutil
import signal
import socket
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import yaml

from panewatch.config.settings import Settings
from panewatch.stack.addresses import read_addresses, read_statuses
from panewatch.stack.child import Child, Launch
from panewatch.stack.launch import launch_for
from panewatch.stack.log import ServerLog
from panewatch.stack.parts import GRAFANA
from panewatch.stack.plan import Server, plan_to_run
from tests.deploy.support import (
    ODD_NAME,
    REPOSITORY,
    Up,
    deliver_an_alert,
    is_running,
    run,
    server_process,
    write_script,
    write_stand_in,
)
from tests.support.exporter import PANEWATCH, Exporter, Scrape, answers, fetch
from tests.support.waiting import until


@pytest.fixture(scope="module")
def whole_stack():
    folder = Path(tempfile.mkdtemp(prefix="pw")).resolve()
    other = Exporter(folder / "other", folder / "other.sock", folder / "claude", env={"HOME": str(folder)})
    with other, Up(folder, "prometheus", "alertmanager", state=ODD_NAME) as up:
        # Laid out as Homebrew does.
        write_stand_in(folder / "cellar/bin/grafana", "grafana")
        (up.bin / "grafana").symlink_to(folder / "cellar/bin/grafana")
        (folder / "cellar/share/grafana/conf").mkdir(parents=True)
        (folder / "cellar/share/grafana/conf/defaults.ini").touch()
        up.env["GF_SERVER_PROTOCOL"] = "https"
        up.start("--scrape", f"other=127.0.0.1:{other.port}")
        for title in ("Prometheus", "Alertmanager", "Grafana"):
            up.address(title)
        yield up
    shutil.rmtree(folder)


def test_it_prints_every_address(whole_stack):
    up = whole_stack
    assert up.address("Live page") == up.url("exporter")
    assert up.address("Prometheus") == up.url("prometheus")
    assert up.address("Alertmanager") == up.url("alertmanager")
    uid = json.loads((REPOSITORY / "dashboards/json/fleet.json").read_text())["uid"]
    assert up.address("Grafana") == f"{up.url('grafana')}/d/{uid}"
    assert read_addresses(up.state) == {name: up.url(name) for name in ("prometheus", "alertmanager", "grafana")}


def test_everything_listens_on_loopback_only(whole_stack):
    processes = [psutil.Process(whole_stack.process.pid), *filter(is_running, whole_stack.descendants())]
    listening = set()
    for process in processes:
        try:
            listening |= {tuple(each.laddr) for each in process.net_connections() if not each.raddr}
        except psutil.NoSuchProcess:
            assert process.pid != whole_stack.process.pid
    assert listening == {("127.0.0.1", port) for port in whole_stack.ports.values()}


def test_the_webhook_takes_alertmanagers_token(whole_stack):
    deliver_an_alert(whole_stack.url("alertmanager"), whole_stack.url("exporter"))


def test_prometheus_scrapes_each_host_by_name(whole_stack):
    labels = [target["labels"] for target in whole_stack.healthy_targets(2)]
    assert {each["instance"] for each in labels} == {socket.gethostname().partition(".")[0], "other"}
    assert {each["job"] for each in labels} == {"panewatch"}


def test_prometheus_has_every_rule_and_reaches_alertmanager(whole_stack):
    shipped = [yaml.safe_load(file.read_text()) for file in sorted(REPOSITORY.glob("alerts/rules/*.yml"))]
    names = [rule.get("alert") or rule["record"] for file in shipped for g in file["groups"] for rule in g["rules"]]
    assert "AgentWaiting" in names
    loaded = [rule["name"] for group in whole_stack.api("rules")["groups"] for rule in group["rules"]]
    assert sorted(loaded) == sorted([*names, "instance:panewatch_removed:group"])
    found = until(lambda: whole_stack.api("alertmanagers")["activeAlertmanagers"], "Alertmanager")
    assert found == [{"url": f"{whole_stack.url('alertmanager')}/api/v2/alerts"}]


def test_grafana_is_pointed_at_files_that_lead_to_prometheus_and_the_dashboards(whole_stack):
    started = json.loads(fetch(whole_stack.url("grafana"))[1])
    assert started["args"][:2] == ["server", f"--homepath={whole_stack.folder}/cellar/share/grafana"]
    assert "GF_SERVER_PROTOCOL" not in started["env"]
    ini = configparser.ConfigParser(interpolation=None)
    assert ini.read(started["args"][2].removeprefix("--config="))
    assert ini["auth.anonymous"]["org_role"] == "Viewer"
    assert ini["security"]["admin_password"] == (whole_stack.state / "stack/grafana/admin-password").read_text()
    assert Path(ini["dashboards"]["default_home_dashboard_path"].strip('"')).is_file()
    assert whole_stack.url("grafana") + ini["users"]["home_page"] == whole_stack.address("Grafana")
    # Grafana would misread these characters of the state folder's name.
    assert not re.search(r"[$%?#]", str([started["env"], ini["dashboards"]["default_home_dashboard_path"]]))
    assert Path(started["env"]["GF_PATHS_DATA"]).resolve() == whole_stack.state / "stack/grafana/data"

    provisioning = Path(started["env"]["GF_PATHS_PROVISIONING"])
    [source] = yaml.safe_load((provisioning / "datasources/panewatch.yml").read_text())["datasources"]
    assert source["url"] == whole_stack.url("prometheus")
    [provider] = yaml.safe_load((provisioning / "dashboards/panewatch.yml").read_text())["providers"]
    copies = Path(provider["options"]["path"]).iterdir()
    shipped = REPOSITORY.glob("dashboards/json/*.json")
    assert {file.name: file.read_bytes() for file in copies} == {file.name: file.read_bytes() for file in shipped}


def test_the_makers_package_of_grafana_is_run_without_its_wrapper_and_with_its_plugins(home):
    share, plugins = home / "usr/share/grafana", home / "var/lib/grafana/plugins-bundled"
    for file in (home / "usr/sbin/grafana", share / "bin/grafana", share / "conf/defaults.ini"):
        write_script(file, "")
    (plugins / "prometheus").mkdir(parents=True)
    part = replace(GRAFANA, off_path=tuple(f"{home}{folder}" for folder in GRAFANA.off_path))
    server = Server(GRAFANA, 3000, part.find({"PATH": f"{home}/usr/bin"}))
    launch = launch_for(plan_to_run(Settings(state_dir=str(home)), {}), server, home / "data", {})
    assert launch.command[:3] == [f"{share}/bin/grafana", "server", f"--homepath={share}"]
    assert launch.environ["GF_PATHS_BUNDLED_PLUGINS"] == str(plugins)


def test_history_is_kept_for_a_year_within_a_size(whole_stack):
    assert whole_stack.api("status/runtimeinfo")["storageRetention"] == "1y or 10GiB"


def test_configs_are_private(whole_stack):
    stack = whole_stack.state / "stack"
    assert {file.stat().st_mode & 0o077 for file in [stack, *stack.glob("*/config/**/*")]} == {0}


def test_a_second_up_on_the_same_state_fails_and_harms_nothing(whole_stack, home):
    config = whole_stack.state / "stack/prometheus/config/prometheus.yml"
    before = config.read_text(), read_addresses(whole_stack.state)
    done = Up(home, "prometheus").run("--state-dir", whole_stack.state)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1), done.stderr
    assert (config.read_text(), read_addresses(whole_stack.state)) == before


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=lambda s: s.name)
def test_however_it_ends_its_servers_end(home, how):
    with Up(home, "prometheus", "alertmanager").start() as up:
        up.address("Prometheus"), up.address("Alertmanager")
        servers, started = [server_process(up, "prometheus"), server_process(up, "alert")], up.descendants()
        status = up.stop(how)
    if how != signal.SIGKILL:
        assert status == 0
        assert not any(map(is_running, servers))
        assert "stopped (" not in up.log.read_text()
    until(lambda: not any(map(is_running, started)), "every process to end")
    assert read_addresses(up.state) == {}


def test_a_server_that_ignores_the_request_to_stop_is_killed(home):
    log = ServerLog(home)
    child = Child(Launch(["/bin/sh", "-c", "trap '' TERM; echo $$; exec /bin/sleep 600"], {}, home), log)
    process = psutil.Process(int(until(lambda: log.file.exists() and log.file.read_text())))
    child.finish(patience=0.5)
    assert not is_running(process)
    assert child.cause_of_death() == "signal 9"


def test_if_the_exporter_cannot_start_nothing_else_does(home):
    up = Up(home, "prometheus", "alertmanager")
    with socket.create_server(("127.0.0.1", up.ports["exporter"])):
        done = up.run()
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    assert str(up.ports["exporter"]) in line
    assert not (up.state / "stack").exists()


def test_with_no_servers_it_serves_and_says_how_to_get_each(home):
    with Up(home).start("--without", "alertmanager") as up:
        assert answers(up.address("Live page") + "/metrics")
        assert "apt install prometheus" in up.line("Prometheus")
        assert "grafana.com" in up.line("Grafana")
        assert "Alertmanager" not in up.log.read_text()


def test_a_taken_port_moves_one_server_and_a_death_leaves_the_rest(home):
    up = Up(home, "prometheus", "alertmanager")
    asked = up.ports["alertmanager"]
    with socket.create_server(("127.0.0.1", asked)), up.start():
        moved = up.address("Alertmanager")
        assert moved != up.url("alertmanager")
        assert f"takes {moved.rpartition(':')[2]}." in up.line(f"Port {asked} is in use")
        up.address("Prometheus")
        assert f"- {moved.removeprefix('http://')}\n" in up.api("status/config")["yaml"]

        server_process(up, "alert").kill()
        assert "(signal 9), so no pages" in up.line("Alertmanager stopped")
        assert answers(f"{up.url('prometheus')}/-/ready") and answers(f"{up.url('exporter')}/metrics")
        up.line("Alertmanager is running again")
        assert answers(f"{moved}/-/ready")
        assert up.stop() == 0


def test_a_config_of_ones_own_reaches_both_its_service_and_the_exporter(home):
    (home / "mine").mkdir()
    shutil.copy(REPOSITORY / "alerts/examples/slack.yml", home / "mine")
    up = Up(home, "alertmanager")
    up.env["PANEWATCH_ALERTMANAGER_CONFIG"] = "mine/slack.yml"
    with socket.create_server(("127.0.0.1", 0)) as slack:
        (home / "mine/slack-url").write_text(f"http://127.0.0.1:{slack.getsockname()[1]}/made-up\n")
        with up.start():
            deliver_an_alert(up.address("Alertmanager"), up.url("exporter"))
            slack.settimeout(60)
            with slack.accept()[0] as call, call.makefile("rb") as request:
                assert request.readline().startswith(b"POST /made-up ")


def test_a_config_that_alertmanager_rejects_is_reported_with_its_own_line_number(home):
    text = (REPOSITORY / "alerts/alertmanager.yml").read_text() + "recievers: []\n"
    (home / "mine.yml").write_text(text)
    with Up(home, "alertmanager").start("--alertmanager-config", "mine.yml") as up:
        up.address("Live page")
        until(lambda: (status := read_statuses(up.state).get("alertmanager")) and status.restarts >= 2, "retries", 90)
        assert f"line {len(text.splitlines())}: field recievers not found" in up.line("Alertmanager stopped")
        assert answers(f"{up.url('exporter')}/metrics")


def test_the_demo_goes_through_the_stack_and_leaves_nothing(home):
    up = Up(home, "prometheus")
    (home / "tmp").mkdir()
    up.env["TMPDIR"] = str(home / "tmp")
    with up.start("--demo", "--alert-command", "false"):
        up.line("A demo ignores")
        scratch = Path(up.line("These agents are simulated").split()[-2]).parent
        up.address("Prometheus")
        query = "query?query=panewatch_agent_state%7Bstate%3D%22waiting%22%7D%3D%3D1"

        def waiting():
            return {(each["metric"]["instance"], each["metric"]["agent"]) for each in up.api(query)["result"]}

        until(lambda: len({host for host, _ in waiting()}) == 2, "a waiting agent on each machine", 90)
        assert {agent for host, agent in waiting() if host == "build"} == {"db-migration"}
        agents = {agent for host, agent in waiting() if host != "build"}
        assert agents <= Scrape(fetch(f"{up.url('exporter')}/metrics")[1]).states.keys()
        answer = run(*PANEWATCH, "answer", "build/db-migration", "yes", "--url", up.url("exporter"), env=up.env)
        assert answer.stdout.startswith("Answered build/db-migration (permission: pg_restore")
        assert "build is away" not in up.log.read_text()
        started = up.descendants()
        assert scratch.is_dir()
        assert up.stop() == 0
    until(lambda: not any(map(is_running, started)), "every process to end")
    assert not scratch.exists()
    assert not up.state.exists()


def test_commands_work_on_the_demo_with_no_flags(home):
    up = Up(home)
    elsewhere = up.env | {"PANEWATCH_LISTEN": f"127.0.0.1:{up.ports['grafana']}"}
    here = up.env | {"PANEWATCH_LISTEN": f"127.0.0.1:{up.ports['exporter']}"}

    def output(*args, env=here):
        return run(*PANEWATCH, *args, env=env, cwd=home).stdout

    (home / "config.toml").write_text(f'[[supervision.agents]]\nname = "real"\ndir = "{home}"\n')
    with up.start("--demo", "--supervisor", "dry-run", "--config", "config.toml"):
        assert up.line("Commands such as").endswith(f"panewatch status --url {up.url('exporter')}")
        until(lambda: "infra-rollout: dialog ask" in output("audit"), "a decision", 90)
        assert "infra-rollout waits at a dialog" in output("scan")
        assert "infra-rollout waits at a dialog" in output("scan", "--url", up.url("exporter"), env=elsewhere)
        assert output("explain", "infra-rollout").startswith("infra-rollout: waiting (permission)")
        output("record", "infra-rollout", "saved")
        assert (home / "saved/transcript.jsonl").exists()
        assert output("explain", "saved").startswith("saved: waiting (permission)")
        assert output("audit", "--state-dir", up.state).startswith(f"Nothing is recorded in {up.state}.")
        assert output("audit", env=elsewhere).startswith("Nothing is recorded")
        with (home / "config.toml").open("a") as config:
            config.write('[supervision]\nname = "boss"\n')
        until(lambda: "(supervision.name)" in output("audit"), "a reload that changes only the name")
        scrape = Scrape(fetch(f"{up.url('exporter')}/metrics")[1])
        assert scrape.value("panewatch_config_keys_awaiting_restart") == 0
        assert "not in the exporter's config" in run(*PANEWATCH, "start", "real", env=here, check=False).stderr


@pytest.mark.parametrize(
    ("args", "config", "complaint"),
    [
        (["--alertmanager-config", "absent.yml"], "", "absent.yml: no such file"),
        (["--scrape", "build"], "", "must be NAME=HOST:PORT"),
        (["--scrape", "a=127.0.0.1:70000"], "", "must be NAME=HOST:PORT"),
        (["--scrape", "a=127.0.0.1:1,a=127.0.0.1:2"], "", "repeats a name"),
        (["--without", "loki"], "", "Use prometheus, alertmanager or grafana"),
        (["--listen", "127.0.0.1:0"], "", "a port other than 0"),
        (["--containers"], "", "start Docker"),
        (["--demo", "--write-compose", "linux"], "", "Leave out --demo"),
        ([], "containers = true", "start Docker"),
        ([], "alertmanager_config = 'mine.yml'", "Give its whole path"),
        (["--retention-size", "10"], "", "--retention-size is '10'. Give 100MB or more"),
        ([], "retention_size = '5MB'", "`stack.retention_size` is '5MB'. Give 100MB or more"),
        ([], "retention_days = 0", "stack.retention_days"),
        ([], "grafana_port = 0", "stack.grafana_port"),
    ],
)
def test_bad_input_gets_one_line(home, args, config, complaint):
    (home / "config.toml").write_text(f"[stack]\n{config}\n")
    done = Up(home).run("--config", "config.toml", *args)
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    assert complaint in line
