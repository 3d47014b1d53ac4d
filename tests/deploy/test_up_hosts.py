"""`up --host`: a real Prometheus scrapes the other machine through the exporter's ssh connection."""

import socket
import urllib.request
from urllib.parse import quote

import pytest

from tests.deploy.support import Up
from tests.support.doctor import has
from tests.support.exporter import Scrape, fetch, panewatch
from tests.support.simulation import Simulation
from tests.support.sshd import Sshd
from tests.support.waiting import until

THIS_MACHINE = socket.gethostname().partition(".")[0]


def test_a_host_is_scraped_under_its_name_and_its_links_lead_here(home, tmux):
    with Sshd(home / "sshd") as sshd, Simulation(tmux, home) as simulation, Up(home / "near", "prometheus") as up:
        simulation.start("asking").call("Bash", "make db-reset", ask=True)
        (up.bin / "ssh").symlink_to(sshd.folder / "bin/ssh")

        def series(query):
            return [each["metric"] for each in up.api(f"query?query={quote(query)}")["result"]]

        with simulation.exporter("--loopback-access=token") as far:
            up.start(f"--host=build={sshd.address(far.state_dir)}").address("Prometheus")
            targets = {(each["labels"]["job"], each["labels"]["instance"]) for each in up.healthy_targets(2)}
            assert targets == {("panewatch", THIS_MACHINE), ("panewatch", "build")}
            [need] = until(lambda: series("panewatch_agent_need_info"), "the need in Prometheus")
            assert (need["instance"], need["agent"]) == ("build", "asking")

            here = up.url("exporter")
            assert Scrape(fetch(f"{here}/metrics")[1]).states == {}
            assert fetch(f"{here}/hosts/build/metrics")[0] == 401
            [page] = series('panewatch_page_info{instance="build"}')
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(f"{page['url']}/?need={need['need']}") as response:
                assert response.url == f"{here}/?need=build.{need['need']}"

            sshd.cut()
            until(lambda: series('up{instance="build"} == 0'), "the host to be down")
            assert not series("instance:panewatch_removed:group")
            report = panewatch("doctor", "--url", here, "--state-dir", up.state, env=up.env).stdout
            assert has(report, "ok", "Prometheus stores fresh samples") and has(report, "fail", "build is away"), report

            sshd.restore()
            up.healthy_targets(2)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([f"--host={THIS_MACHINE}=ssh://far"], "this machine's own name"),
        (["--host=build=ssh://far", "--scrape=build=127.0.0.1:9"], "Leave out --scrape"),
    ],
)
def test_a_name_that_would_mix_two_machines_is_refused(home, flags, cause):
    done = Up(home).run(*flags)
    assert done.returncode == 1 and cause in done.stderr
