"""The real apt, with a source on loopback, where the makers' files are missing."""

import os
import re
import threading
from pathlib import Path

import psutil
import pytest

from panewatch.stack.install import debian, outdated
from panewatch.stack.install.releases import VERSIONS
from panewatch.stack.parts import PROMETHEUS
from tests.deploy.support import ODD_NAME, is_running
from tests.install.support import PROGRAM, cached, failure, get, output_of
from tests.support.waiting import until

FILES = {"usr/bin/prometheus": PROGRAM}


def test_no_script_or_hook_runs_and_the_systems_lists_stay_empty(mirror, home):
    mirror.apt.publish("prometheus", FILES | {"DEBIAN/postinst": f"#!/bin/sh\ntouch {home}/ran\n".encode()})
    with mirror.apt.config.open("a") as config:
        config.write(f'APT::Update::Post-Invoke-Success {{ "touch {home}/ran"; }};\n')
    assert output_of(get(PROMETHEUS)) == "served\n"
    assert not (home / "ran").exists()
    assert [path.name for path in mirror.apt.lists.rglob("*")] == ["partial"]
    assert len(cached()) == 1


def test_good_lists_are_used_as_they_are(mirror):
    path = mirror.apt.publish("prometheus", FILES)
    mirror.apt.update_system_lists()
    mirror.requests.clear()
    reports = []
    get(PROMETHEUS, lambda *report: reports.append(report))
    assert "/apt/./Packages" not in mirror.requests
    assert reports[-1] == (len(mirror.files[path]),) * 2


def test_stale_lists_and_a_dead_source_are_no_obstacle(mirror):
    mirror.apt.publish("prometheus", FILES)
    mirror.apt.update_system_lists()
    # apt gives up on every port of an address at once.
    mirror.apt.sources.write_text(f"deb http://127.0.0.2:1/apt ./\n{mirror.apt.sources.read_text()}")
    mirror.apt.publish("prometheus", {"usr/bin/prometheus": b"#!/bin/sh\necho newer\n"}, version="2")
    assert output_of(get(PROMETHEUS)) == "newer\n"


def test_a_tampered_package_is_refused(mirror):
    path = mirror.apt.publish("prometheus", FILES)
    mirror.files[path] = mirror.files[path][:-1] + b"!"
    assert "Hash Sum mismatch" in failure(PROMETHEUS)


def test_an_unsigned_source_is_refused_and_its_password_is_not_shown(mirror):
    path = mirror.apt.publish("prometheus", FILES)
    mirror.files["/apt/Release"] = b"Suite: test\n"
    mirror.apt.sources.write_text(f"deb {mirror.url.replace('//', '//me:secret@')}/apt ./\n")
    line = failure(PROMETHEUS)
    assert "is not signed" in line
    assert "secret" not in line
    assert path not in mirror.requests


def test_with_no_apt_the_makers_failure_is_all_there_is_to_say(mirror, monkeypatch):
    monkeypatch.setattr(debian, "has_apt", lambda environ: False)
    assert failure(PROMETHEUS).endswith("answered 404 for sha256sums.txt.")


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_library_that_the_system_lacks_comes_along_or_is_named(mirror, home, monkeypatch, is_declared):
    # `ls` stands for the server, and needs its SELinux library under a name that no system has.
    library = Path(re.search(r"=> (\S+/libselinux.so.1)", output_of("ldd", "/bin/ls"))[1])
    program, content = (
        file.read_bytes().replace(b"libselinux.so", b"libmadeup1.so") for file in (Path("/bin/ls"), library)
    )
    mirror.apt.publish("libmadeup1", {f"usr/lib/{library.parent.name}/libmadeup1.so.1": content})
    present = mirror.apt.publish("libselinux1", {})
    mirror.apt.publish("prometheus", {"usr/bin/prometheus": program}, "libselinux1" + ", libmadeup1" * is_declared)
    if is_declared:
        monkeypatch.setenv("XDG_CACHE_HOME", str(home / ODD_NAME))
        assert output_of(get(PROMETHEUS), "-d", "/") == "/\n"
        assert not [path for path in mirror.requests if path.endswith(Path(present).name)]
    else:
        assert "libmadeup1.so.1" in failure(PROMETHEUS)


def test_cancelling_ends_apt(mirror):
    mirror.hold(mirror.apt.publish("prometheus", FILES))
    cancel, started = threading.Event(), []

    def cancel_midway(done, total):
        if any(path.endswith(".deb") for path in mirror.requests):
            started.extend(each for each in psutil.Process().children(recursive=True) if "/apt" in each.exe())
            cancel.set()

    assert failure(PROMETHEUS, progress=cancel_midway, cancel=cancel).endswith(": the download was cancelled.")
    assert started
    until(lambda: not any(map(is_running, started)))


def test_the_makers_archive_replaces_the_package_at_the_next_upgrade(mirror, monkeypatch):
    mirror.apt.publish("prometheus", FILES)
    package = get(PROMETHEUS)
    assert not outdated(PROMETHEUS, os.environ)
    monkeypatch.setitem(VERSIONS, "prometheus", "99.0.0")
    mirror.publish(PROMETHEUS)
    assert [get(PROMETHEUS).parent.name] == cached() != [package.parent.name]
