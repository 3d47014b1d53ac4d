"""`up --install` with the makers out of reach, which takes the distribution's real packages."""

import os
import shutil
from pathlib import Path

import psutil

from tests.deploy.support import ODD_NAME, Up, deliver_an_alert, is_running
from tests.install.support import REFUSING
from tests.support.exporter import Scrape, answers, fetch
from tests.support.waiting import until


def on_a_fresh_machine(folder):
    (folder / "checkout").mkdir()
    python = folder / "checkout/.venv/bin/python"
    up = Up(folder, command=[Path(__file__).with_name("fresh_machine.sh"), folder, python, "-m", "panewatch"])
    # Other vendors' sources have nothing to give, and are not to be asked.
    (folder / "sources").mkdir()
    for name in ("debian.sources", "ubuntu.sources"):
        if (source := Path("/etc/apt/sources.list.d", name)).exists():
            shutil.copy(source, folder / "sources")
    (folder / "apt.conf").write_text(f'Dir::Etc::sourceparts "{folder}/sources";\n')
    up.env |= {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    up.env |= {"no_proxy": "127.0.0.1", "PANEWATCH_DOWNLOAD_MIRROR": REFUSING, "APT_CONFIG": str(folder / "apt.conf")}
    up.env["XDG_CACHE_HOME"] = str(folder / ODD_NAME)
    return up


def wait_for_servers(up):
    def is_settled():
        log = up.log.read_text()
        assert up.process.poll() is None, log
        assert not [title for title in ("Prometheus", "Alertmanager") if f"{title} was not" in log], log
        return all(up.url(name) in log for name in ("prometheus", "alertmanager"))

    until(is_settled, up.log.read_text, 600)


def test_a_user_with_no_servers_gets_alerts_from_one_command(home):
    cache = home / ODD_NAME / "panewatch"
    with on_a_fresh_machine(home).start("--install") as up:
        exporter = up.address("Live page")
        assert answers(f"{exporter}/metrics")
        wait_for_servers(up)
        log = up.log.read_text()
        assert log.index("Live page") < log.index("Downloading Prometheus") < log.index(up.url("prometheus"))
        assert len([line for line in log.splitlines() if "Grafana" in line]) == 1
        assert up.line("Grafana was not downloaded")
        assert up.line("The makers' Prometheus is out of reach, so this system's package was unpacked.")

        servers = [each for each in up.descendants() if is_running(each) and each.name().startswith("prometheus")]
        assert [Path(each.exe()).is_relative_to(cache) for each in servers] == [True, True]
        assert all(0 not in each.uids() for each in [psutil.Process(up.process.pid), *servers])
        assert len(list(cache.iterdir())) == 2

        # The Watchdog rule comes all the way from Prometheus, through Alertmanager.
        up.healthy_targets()
        heartbeat = "panewatch_alert_heartbeat_timestamp_seconds"
        until(lambda: Scrape(fetch(f"{exporter}/metrics")[1]).value(heartbeat), "the heartbeat", 120)
        deliver_an_alert(up.url("alertmanager"), exporter)
        assert answers(up.url("alertmanager"))
        assert answers(up.url("prometheus"))
        assert up.stop() == 0
        assert not any(map(is_running, servers))

        up.start()
        wait_for_servers(up)
        assert "Downloading" not in up.log.read_text()
