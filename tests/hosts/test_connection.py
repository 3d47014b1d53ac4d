"""Connecting to another exporter: through a real sshd, and by HTTP."""

import asyncio
import contextlib
import http.server
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import aiohttp
import pytest

from panewatch import __version__
from panewatch.config.hosts import parse_hosts
from panewatch.config.settings import Settings
from panewatch.server.hosts import connection as connections
from panewatch.server.hosts import ssh
from panewatch.server.hosts.connection import Unreachable, connect
from tests.support.exporter import Exporter
from tests.support.sshd import Sshd
from tests.support.waiting import free_port, until


@pytest.fixture(scope="module")
def far(scratch_environment):
    with (
        tempfile.TemporaryDirectory(prefix="pw it's $far ") as folder,
        Exporter(folder, f"{folder}/no-tmux", f"{folder}/claude") as exporter,
    ):
        yield exporter


@pytest.fixture
def start_sshd(home, monkeypatch):
    with contextlib.ExitStack() as running:

        def start(**options):
            sshd = running.enter_context(Sshd(home / "sshd", **options))
            monkeypatch.setenv("PATH", sshd.env["PATH"])
            return sshd

        yield start


def connected(address):
    (host,) = parse_hosts([f"build={address}"])
    return connect(host, Settings(state_dir=os.environ["HOME"]))


def private_answer(address):
    """The status of a route that needs the token."""

    async def ask():
        async with connected(address) as connection, connection.session.get(connection.url("/api/needs")) as response:
            assert connection.version == __version__
            return response.status

    return asyncio.run(ask())


def failure(address):
    with pytest.raises(Unreachable) as raised:
        private_answer(address)
    return raised.value.kind, str(raised.value)


def test_ssh_finds_the_token_and_the_port_in_the_default_folder_with_one_login(far, start_sshd):
    sshd = start_sshd()
    (sshd.home / ".local/state").mkdir(parents=True)
    (sshd.home / ".local/state/panewatch").symlink_to(far.state_dir)
    assert private_answer("ssh://far") == 200
    assert sshd.logins == 1
    sshd.wait_for_no_logins()


def test_a_state_folder_in_the_address_stays_text_in_the_far_shell(far, start_sshd):
    sshd = start_sshd()
    assert private_answer(sshd.address(far.state_dir)) == 200
    (sshd.home / "$(touch ran) `touch ran`").symlink_to(far.state_dir)
    assert private_answer("ssh://far/~/$(touch ran) `touch ran`") == 200


def test_the_tunnel_is_a_socket_that_only_its_owner_can_reach_and_is_removed(far, start_sshd):
    async def look():
        async with connected(start_sshd().address(far.state_dir)) as connection:
            folder = Path(connection.session.connector.path).parent
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700
            return folder

    assert not asyncio.run(look()).exists()


def test_the_persons_own_forwards_commands_and_greetings_do_not_get_in_the_way(far, start_sshd):
    port = free_port()
    sshd = start_sshd(
        client_options=[
            f"LocalForward {port} 127.0.0.1:9",
            "RemoteCommand false",
            "RequestTTY force",
            "LogLevel QUIET",
        ],
        server_options=["ForceCommand printf 'Welcome\\nno line end'; sh"],
    )

    async def ask():
        async with connected(sshd.address(far.state_dir)):
            socket.create_server(("127.0.0.1", port)).close()  # It would raise, had our ssh taken the port.

    asyncio.run(ask())


def test_a_connection_that_the_person_has_open_is_used_and_left_open(far, start_sshd, home):
    sshd = start_sshd(client_options=["ControlMaster auto", f"ControlPath {home}/control-%p"])
    with subprocess.Popen(["ssh", "-N", "far"]) as own:
        try:
            until((home / f"control-{sshd.port}").exists)
            (sshd.folder / "authorized_keys").write_text("")  # As if a new login wanted a second factor.
            assert private_answer(sshd.address(far.state_dir)) == 200
            assert subprocess.run(["ssh", "far", "true"]).returncode == 0
            assert sshd.logins == 1
        finally:
            own.kill()


def test_ssh_ends_when_the_process_that_started_it_is_killed(far, start_sshd, home):
    sshd = start_sshd()
    script = """if True:
        import asyncio, sys
        from panewatch.config.hosts import SshTarget
        from panewatch.server.hosts.ssh import open_tunnel
        async def hold():
            async with open_tunnel(SshTarget("far", None, sys.argv[1])):
                print("open", flush=True)
                await asyncio.Event().wait()
        asyncio.run(hold())
    """
    command, env = [sys.executable, "-c", script, far.state_dir], {**os.environ, "TMPDIR": str(home)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as holder:
        line = holder.stdout.readline()
        holder.send_signal(signal.SIGKILL)
    assert line == b"open\n"
    sshd.wait_for_no_logins()


@pytest.mark.parametrize(
    ("emptied", "cause"), [("authorized_keys", "Permission denied"), ("known_hosts", "Host key verification failed")]
)
def test_a_login_that_needs_a_person_says_so_and_prompts_nobody(far, start_sshd, emptied, cause):
    sshd = start_sshd()
    (sshd.folder / emptied).write_text("")
    kind, message = failure(sshd.address(far.state_dir))
    assert kind == "refused" and cause in message and "`ssh far`" in message


@pytest.mark.parametrize(
    ("option", "cause"), [("AllowTcpForwarding no", "port forwarding"), ("ForceCommand echo no", "gives no shell")]
)
def test_a_server_that_allows_too_little_is_named_as_the_cause(far, start_sshd, option, cause):
    kind, message = failure(start_sshd(server_options=[option]).address(far.state_dir))
    assert kind == "refused" and cause in message


def test_a_machine_with_no_exporter_says_where_it_looked(start_sshd):
    sshd = start_sshd()
    kind, message = failure("ssh://far")
    assert kind == "away" and f"no panewatch token in {sshd.home}/.local/state/panewatch" in message

    (sshd.home / "token").write_text("secret")
    (sshd.home / "address").write_text(address := f"127.0.0.1:{free_port()}")
    kind, message = failure("ssh://far/~")
    assert kind == "away" and f"Nothing answers at {address} on far" in message


def test_a_link_that_is_cut_is_away_and_one_that_is_frozen_is_hung(far, start_sshd, monkeypatch):
    sshd = start_sshd()

    async def cut_while_open():
        async with connected(sshd.address(far.state_dir)) as connection:
            sshd.cut()
            with pytest.raises(aiohttp.ClientError) as raised:
                await connection.session.get(connection.url("/api/needs"))
            return connection.explain(raised.value).kind

    assert asyncio.run(cut_while_open()) == "away"
    kind, message = failure(sshd.address(far.state_dir))
    assert kind == "away" and message.startswith("ssh cannot reach far: ")

    sshd.restore()
    sshd.freeze()
    monkeypatch.setattr(ssh, "LOGIN_SECONDS", 0.5)
    assert failure(sshd.address(far.state_dir))[0] == "hung"


def test_without_ssh_it_says_to_install_it(monkeypatch, home):
    monkeypatch.setenv("PATH", str(home))
    assert failure("ssh://far") == ("refused", "There is no `ssh` on this machine's PATH. Install OpenSSH.")


def test_http_takes_the_token_from_a_file_and_says_which(far, home):
    file = home / "host-tokens/build"
    kind, message = failure(far.url)
    assert kind == "refused" and str(file) in message
    file.parent.mkdir()
    file.write_text("two words")
    assert "Copy the file `token`" in failure(far.url)[1]
    shutil.copy(far.state_dir / "token", file)
    assert private_answer(far.url) == 200


@pytest.fixture
def with_token(home):
    (home / "host-tokens").mkdir()
    (home / "host-tokens/build").write_text("secret")


@pytest.mark.parametrize("status", [401, 302])
def test_another_program_on_the_port_never_gets_the_token_and_cannot_redirect(with_token, far, status):
    seen = []

    class Other(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(str(self.headers))
            self.send_response(status)
            self.send_header("Location", far.url + self.path)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Other) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        kind, message = failure(f"http://127.0.0.1:{server.server_port}")
    assert kind == "refused" and "is not panewatch" in message
    assert len(seen) == 1 and "secret" not in seen[0]


def test_http_tells_a_closed_port_from_a_silent_one_and_from_no_tls(far, with_token, monkeypatch):
    assert failure(f"http://127.0.0.1:{free_port()}")[0] == "away"
    assert "does not speak TLS" in failure(far.url.replace("http", "https"))[1]
    monkeypatch.setattr(connections, "ANSWER_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert failure(f"http://127.0.0.1:{silent.getsockname()[1]}")[0] == "hung"
