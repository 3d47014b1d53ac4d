"""TLS, idle connections and the limit on descriptors, on a real exporter."""

import contextlib
import http.client
import json
import resource
import socket
import ssl
import sys

import psutil
import pytest

from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.server.web.tls import Certificate
from panewatch.server.web.tokens import admin_token
from tests.support.exporter import Exporter, fetch, panewatch
from tests.support.waiting import until
from tests.web.served import Listener
from tests.web.signing_in import certificate

GET = b"GET /-/healthy HTTP/1.1\r\nHost: localhost\r\n\r\n"
TRICKLE = b"POST /api/session HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900000\r\n\r\n"
WEBSOCKET = (
    b"GET /ws HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)
IDLERS = {
    "silent": b"",
    "half a request": GET[:-6],
    "half a handshake": b"\x16\x03\x01\x02\x00\x01",
    "kept alive": GET,
    "a body that trickles": TRICKLE,
}


def after(statement):
    """The `panewatch` command, in a process that first runs `statement`."""
    return [sys.executable, "-c", f"{statement}; from panewatch.__main__ import main; main()"]


def with_tls(home, tmux, name="box.example", **options):
    cert, key = certificate(home / "tls", name)
    return Exporter(home, tmux.socket, home / "claude", "--tls-cert", cert, "--tls-key", key, **options), cert


def connect(cleanup, exporter, first_bytes):
    connection = cleanup.enter_context(socket.create_connection(("127.0.0.1", exporter.port), timeout=60))
    connection.sendall(first_bytes)
    return connection


def secured(connection, cert):
    return ssl.create_default_context(cafile=cert).wrap_socket(connection, server_hostname="box.example")


def is_closed(connection):
    """Reads whatever has come, without waiting."""
    connection.setblocking(False)
    try:
        while connection.recv(65536):
            pass
    except (BlockingIOError, ssl.SSLWantReadError):
        return False
    except OSError:
        pass
    return True


def test_every_kind_of_idle_connection_is_closed_and_a_websocket_is_not(home, tmux):
    exporter, cert = with_tls(
        home, tmux, command=after("import panewatch.server.web.connections as c; c.IDLE_SECONDS=3")
    )
    with exporter, contextlib.ExitStack() as cleanup:
        reader = connect(cleanup, exporter, WEBSOCKET)
        idlers = {name: connect(cleanup, exporter, sent) for name, sent in IDLERS.items()}
        idlers["silent after a handshake"] = cleanup.enter_context(secured(connect(cleanup, exporter, b""), cert))
        idlers["headers that trickle"] = connect(cleanup, exporter, GET[:-2] + b"X: ")

        def all_closed():
            for name in ("a body that trickles", "headers that trickle"):
                with contextlib.suppress(OSError):
                    idlers[name].send(b"x")
            return all(map(is_closed, idlers.values()))

        until(all_closed, lambda: [name for name, each in idlers.items() if not is_closed(each)])
        assert not is_closed(reader)
        until(lambda: len(psutil.Process(exporter.process.pid).net_connections("tcp")) == 2, "the descriptors to go")
    assert "Traceback" not in exporter.log.read_text()


def test_with_256_descriptors_and_hundreds_of_connections_it_polls_and_serves(home, tmux):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 1024), hard))
    # Idle connections are given an hour, so it is the limit alone that is tried.
    limited = "import resource as r, panewatch.server.web.connections as c; r.setrlimit(r.RLIMIT_NOFILE, (256, 256))"
    exporter, _ = with_tls(home, tmux, command=after(f"{limited}; c.IDLE_SECONDS = 3600"))
    tmux.session("first", "exec cat")
    with exporter, contextlib.ExitStack() as cleanup:
        page = cleanup.enter_context(Listener(f"{exporter.url}/ws"))
        page.say(json.dumps({"type": "hello", "key": admin_token(exporter.state_dir)}))
        until(lambda: page.next()["type"] == "health")
        for sent in [*IDLERS.values(), *[WEBSOCKET] * 5] * 60:
            connect(cleanup, exporter, sent)
        assert fetch(f"{exporter.url}/-/ready")[0] == 200  # It stands behind them all, so all have been accepted.
        assert 100 < psutil.Process(exporter.process.pid).num_fds() < 200

        # Only by running tmux can the exporter see its server go.
        until(lambda: exporter.json("/api/health")["servers"] == {str(tmux.socket): "up"}, "the server")
        tmux("kill-server")
        until(lambda: page.next().get("servers") == {str(tmux.socket): "absent"}, "the page to hear of it")
        with Listener(f"{exporter.url}/ws") as newcomer:
            assert newcomer.next()["type"] == "snapshot"
        assert exporter.scrape().value("panewatch_stale") == 0
    assert not any(sign in exporter.log.read_text() for sign in ("Traceback", "open files"))


def test_with_tls_this_machines_commands_work_and_a_renewal_needs_no_restart(home, tmux):
    exporter, cert = with_tls(home, tmux)
    with exporter, contextlib.ExitStack() as cleanup:
        with secured(connect(cleanup, exporter, b""), cert) as connection:
            connection.sendall(GET)
            assert connection.recv(100).startswith(b"HTTP/1.1 200")
        settings = {"PANEWATCH_LISTEN": f"127.0.0.1:{exporter.port}", "PANEWATCH_STATE_DIR": str(exporter.state_dir)}
        settings["PANEWATCH_TLS_CERT"] = str(cert)
        assert panewatch("status", "--line", env=settings).stdout == fetch(f"{exporter.url}/api/status-line")[1]
        assert panewatch("devices", "--json", env=settings).stdout == "[]\n"

        by_https = ("devices", "--json", "--url", f"https://localhost:{exporter.port}")
        trusting = {**settings, "SSL_CERT_FILE": str(cert)}
        assert "cannot be trusted: Hostname mismatch" in panewatch(*by_https, env=trusting).stderr
        certificate(home / "tls", "localhost")
        assert "cannot be trusted: self" in panewatch(*by_https, env=settings).stderr
        assert panewatch(*by_https, env=trusting).stdout == "[]\n"
        (home / "tls/key.pem").write_text("half written")
        assert panewatch(*by_https, env=trusting).stdout == "[]\n"
    assert "earlier certificate" in exporter.log.read_text() and "Traceback" not in exporter.log.read_text()


def test_with_tls_another_machine_is_not_served_in_the_clear(home, tmux):
    stranger = after("import panewatch.server.web.connections as c; c.is_loopback = lambda peer: False")
    exporter, _ = with_tls(home, tmux, command=stranger)
    with exporter:
        connection = http.client.HTTPConnection("127.0.0.1", exporter.port, 30, source_address=("127.0.0.2", 0))
        with contextlib.closing(connection):
            connection.request("GET", "/metrics")
            reply = connection.getresponse()
            assert reply.status == 400 and b"https://" in reply.read()


def test_a_certificate_that_cannot_serve_is_explained(home):
    cert, key = certificate(home / "one", "box.example")
    _, other_key = certificate(home / "two", "box.example")
    locked = certificate(home / "three", "box.example", "-passout", "pass:secret")
    (home / "damaged.pem").write_text(cert.read_text()[:200])
    for files, said in {
        ("", key): "Give --tls-cert too",
        (cert, ""): "holds no private key",
        (key, cert): "holds no certificate",
        (home / "absent", key): "Cannot read .*absent.*--tls-cert",
        (cert, home): "Cannot read .*--tls-key",
        (cert, other_key): "is not the key of",
        (home / "damaged.pem", key): "Cannot use .*damaged",
        locked: "has a passphrase",
    }.items():
        with pytest.raises(UserError, match=said):
            Certificate(Settings(tls_cert=str(files[0]), tls_key=str(files[1])))
    (home / "both.pem").write_text(key.read_text() + cert.read_text())
    assert Certificate(Settings(tls_cert=str(home / "both.pem"))).context()
