"""The cache through upgrades, kills, and several `up`s at once."""

import os
import subprocess
import sys
from pathlib import Path

from panewatch.stack.install import installed, outdated
from panewatch.stack.install.releases import VERSIONS
from panewatch.stack.parts import GRAFANA, PROMETHEUS
from tests.deploy.support import REPOSITORY
from tests.install.support import cached, failure, get, output_of
from tests.support.waiting import until


def another_process(part):
    command = [sys.executable, "-m", "tests.install.get", part.name]
    return subprocess.Popen(command, cwd=REPOSITORY, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_what_a_killed_download_left_is_swept_at_the_next_start(mirror):
    path = mirror.publish(GRAFANA)
    mirror.hold(path)
    with another_process(GRAFANA) as other:
        until(lambda: path in mirror.requests)
        other.kill()
    assert cached()
    assert installed(PROMETHEUS, os.environ) is None
    assert not cached()


def test_two_downloads_at_once_end_in_one_copy(mirror):
    path = mirror.publish(GRAFANA)
    go_on = mirror.hold(path)
    with another_process(GRAFANA) as other:
        until(lambda: path in mirror.requests)
        mirror.publish(GRAFANA)
        program = get(GRAFANA)
        first = program.stat().st_ino
        go_on.set()
        assert other.stdout.readline() == f"{program}\n"
    assert program.stat().st_ino == first
    assert len(cached()) == 1


def test_an_upgrade_removes_the_old_version_and_a_failed_one_keeps_it(mirror, monkeypatch):
    mirror.publish(PROMETHEUS)
    old = get(PROMETHEUS)
    assert not outdated(PROMETHEUS, os.environ)
    monkeypatch.setitem(VERSIONS, "prometheus", "99.0.0")
    assert outdated(PROMETHEUS, os.environ)

    assert "answered 404" in failure(PROMETHEUS)
    assert not [path for path in mirror.requests if path.startswith("/apt")]
    assert installed(PROMETHEUS, os.environ) == str(old)
    assert output_of(old) == "served\n"

    mirror.publish(PROMETHEUS)
    new = get(PROMETHEUS)
    assert cached() == [new.parent.name] != [old.parent.name]
    assert not outdated(PROMETHEUS, os.environ)


def test_an_old_version_stays_while_another_process_uses_it(mirror, monkeypatch):
    mirror.publish(GRAFANA)
    with another_process(GRAFANA) as other:
        old = Path(other.stdout.readline().strip())
        monkeypatch.setitem(VERSIONS, "grafana", "99.0.0")
        mirror.publish(GRAFANA)
        new = get(GRAFANA)
        assert output_of(old) == "served\n"
    assert installed(GRAFANA, os.environ, read_only=True) == str(new)
    assert len(cached()) == 2
    assert installed(GRAFANA, os.environ) == str(new)
    assert cached() == [new.parents[1].name]


def test_a_copy_that_lost_its_program_is_replaced(mirror):
    mirror.publish(GRAFANA)
    get(GRAFANA).unlink()
    assert installed(GRAFANA, os.environ) is None
    assert output_of(get(GRAFANA)) == "served\n"
    assert len(cached()) == 1
