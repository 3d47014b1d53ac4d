"""The makers' archives: where they are, and what happens on the way here."""

import os
import platform
import ssl
import subprocess
import sys
import threading
from pathlib import Path

import certifi
import pytest
import yaml

from panewatch.stack.grafana_paths import grafana_home
from panewatch.stack.install import download, installed, unavailable
from panewatch.stack.install.releases import VERSIONS, release_of, this_platform
from panewatch.stack.parts import ALERTMANAGER, GRAFANA, PARTS, PROMETHEUS
from tests.deploy.support import DEPLOY, ODD_NAME, real
from tests.install.support import REFUSING, Mirror, cached, failure, get, member, output_of, release_archive
from tests.web.signing_in import certificate


def test_the_versions_are_those_of_the_compose_file():
    services = yaml.safe_load((DEPLOY / "compose/compose.yaml").read_text())["services"]
    assert {part.name: services[part.name]["image"].rpartition(":")[2].lstrip("v") for part in PARTS} == VERSIONS


@pytest.mark.parametrize(
    ("system", "machine", "name"),
    [
        ("Linux", "x86_64", "linux-amd64"),
        ("Linux", "aarch64", "linux-arm64"),
        ("Darwin", "x86_64", "darwin-amd64"),
        ("Darwin", "arm64", "darwin-arm64"),
    ],
)
def test_the_makers_addresses(monkeypatch, system, machine, name):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    for part in PARTS:
        version, release = VERSIONS[part.name], release_of(part, this_platform(), {})
        assert unavailable(part) is None
        assert release.archive == f"{part.name}-{version}.{name}.tar.gz"
        assert (release.folder_url, release.checksums) == (
            ("https://dl.grafana.com/oss/release", f"{release.archive}.sha256")
            if part == GRAFANA
            else (f"https://github.com/prometheus/{part.name}/releases/download/v{version}", "sha256sums.txt")
        )


def test_another_platform_is_named(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")
    assert "riscv64" in unavailable(PROMETHEUS)
    assert installed(PROMETHEUS, os.environ) is None


def test_a_real_server_is_downloaded_once_and_runs(mirror, home, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / ODD_NAME))
    path = mirror.publish(ALERTMANAGER, release_archive(ALERTMANAGER, program=Path(real("alertmanager")).read_bytes()))
    assert installed(ALERTMANAGER, os.environ) is None
    reports = []
    program = get(ALERTMANAGER, lambda *report: reports.append(report))
    assert program.is_relative_to(home / ODD_NAME / "panewatch")
    assert output_of(program, "--version").startswith("alertmanager, version")
    assert reports[-1] == (len(mirror.files[path]),) * 2
    assert installed(ALERTMANAGER, os.environ) == str(get(ALERTMANAGER)) == str(program)
    assert len(mirror.requests) == 2


def test_grafana_comes_with_its_home(mirror):
    mirror.publish(GRAFANA, release_archive(GRAFANA, member("top/conf/defaults.ini")))
    program = get(GRAFANA)
    assert grafana_home(str(program)) == program.parents[1]


def test_a_folder_can_be_the_mirror(mirror, home, monkeypatch):
    mirror.publish(GRAFANA)
    for path, content in mirror.files.items():
        file = home / "my mirror" / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    monkeypatch.setenv("PANEWATCH_DOWNLOAD_MIRROR", (home / "my mirror").as_uri() + "/")
    assert output_of(get(GRAFANA)) == "served\n"


@pytest.mark.parametrize(
    "address", ["mirror", "ftp://127.0.0.1:1", "http://me:secret@127.0.0.1:1", "http://[", "http://"]
)
def test_a_bad_mirror_is_explained(mirror, monkeypatch, address):
    monkeypatch.setenv("PANEWATCH_DOWNLOAD_MIRROR", address)
    line = failure(PROMETHEUS)
    assert "PANEWATCH_DOWNLOAD_MIRROR" in line
    assert "secret" not in line


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: content[:-1] + b"!", "does not match its checksum"),
        (lambda content: lambda request: request.begin(len(content), content[:20]), "cut short"),
        (lambda content: lambda request: request.begin(None, content[:20]), "does not match its checksum"),
        (lambda content: lambda request: request.begin(2**40, content), "too large"),
    ],
    ids=["tampered", "cut", "cut with no length", "huge"],
)
def test_a_spoilt_archive_is_thrown_away_and_no_other_source_is_tried(mirror, spoil, cause):
    path = mirror.publish(PROMETHEUS)
    mirror.files[path] = spoil(mirror.files[path])
    assert cause in failure(PROMETHEUS)
    assert mirror.requests[-1] == path
    mirror.publish(PROMETHEUS)
    assert output_of(get(PROMETHEUS)) == "served\n"


@pytest.mark.parametrize("listing", [None, b"", b"<html>Sign in</html>", b"0" * 64 + b"  other.tar.gz\n"])
def test_an_archive_without_a_checksum_is_not_even_fetched(mirror, listing):
    path = mirror.publish(GRAFANA)
    mirror.files[mirror.paths(GRAFANA)[1]] = listing
    assert ("answered 404" if listing is None else "no checksum") in failure(GRAFANA)
    assert path not in mirror.requests


def test_grafana_out_of_reach_is_one_calm_line(mirror, monkeypatch):
    monkeypatch.setenv("PANEWATCH_DOWNLOAD_MIRROR", REFUSING)
    assert failure(GRAFANA) == "Grafana was not downloaded: 127.0.0.1:1 is out of reach (Connection refused)."
    assert not mirror.requests


def test_a_stall_times_out(mirror, monkeypatch):
    monkeypatch.setattr(download, "STALL_SECONDS", 2)
    mirror.hold(mirror.publish(GRAFANA))
    assert "cut short (timed out)" in failure(GRAFANA)


def test_cancelling_does_not_wait_for_a_stalled_server(mirror, monkeypatch):
    monkeypatch.setattr(download, "STALL_SECONDS", 3600)
    mirror.hold(mirror.publish(GRAFANA))
    cancel = threading.Event()
    assert "cancelled" in failure(GRAFANA, progress=lambda *_: cancel.set(), cancel=cancel)


def test_a_proxy_is_used_unless_the_host_is_exempt(mirror, monkeypatch):
    mirror.publish(GRAFANA)
    monkeypatch.setenv("PANEWATCH_DOWNLOAD_MIRROR", REFUSING)
    monkeypatch.setenv("http_proxy", mirror.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert "out of reach" in failure(GRAFANA)
    monkeypatch.delenv("no_proxy")
    get(GRAFANA)
    assert mirror.requests[-1].startswith(f"{REFUSING}/oss/release/")


@pytest.fixture
def secure(mirror, home, monkeypatch):
    cert, key = certificate(home / "tls", "localhost")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cert, key)
    with Mirror(context) as server:
        server.cert = str(cert)
        monkeypatch.setenv("PANEWATCH_DOWNLOAD_MIRROR", server.url)
        yield server


def test_a_certificate_must_be_trusted_by_the_system_or_by_certifi(secure, monkeypatch):
    secure.publish(GRAFANA)
    assert "certificate is not trusted" in failure(GRAFANA)
    monkeypatch.setattr(certifi, "where", lambda: secure.cert)
    get(GRAFANA)


def test_redirects_are_followed_but_not_out_of_https(secure, mirror, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", secure.cert)
    path = secure.publish(GRAFANA)
    secure.files["/moved"] = mirror.files["/moved"] = secure.files[path]

    def redirect(request):
        request.send_response(302)
        request.send_header("Location", f"{target.url}/moved")
        request.end_headers()

    secure.files[path], target = redirect, mirror
    assert "without HTTPS" in failure(GRAFANA)
    target = secure
    get(GRAFANA)


@pytest.mark.parametrize("content", [os.urandom(2**21), bytes(2**21)], ids=["downloading", "unpacking"])
def test_a_full_disk_is_named_and_given_back(mirror, home, content):
    mirror.publish(GRAFANA, release_archive(GRAFANA, member("top/large", content)))
    (home / ".cache").mkdir()
    script = 'mount -t tmpfs -o size=1m tmpfs ~/.cache && "$0" -m tests.install.get grafana; ls -A ~/.cache/panewatch'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, sys.executable]
    done = subprocess.run(command, cwd=DEPLOY.parent, input="", capture_output=True, text=True)
    (line,) = (done.stdout + done.stderr).splitlines()
    assert f"No space left on device in {home}/.cache/panewatch" in line


def test_a_cache_that_cannot_be_made_is_named(mirror, home):
    (home / ".cache").touch()
    assert f"{home}/.cache/panewatch" in failure(GRAFANA)
    assert installed(GRAFANA, os.environ) is None
    assert not cached()
