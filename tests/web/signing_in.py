"""What the tests of signing in share: a device, a certificate and a reverse proxy."""

import contextlib
import json
import select
import socket
import socketserver
import subprocess
import threading
from typing import NamedTuple

IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Version/18.1 Mobile Safari/604.1"
# `Served` binds to loopback all the same, and applies the rules of this address.
OFF_LOOPBACK = "192.0.2.7:3848"


class Device(NamedTuple):
    id: str
    key: str
    cookie: dict

    @property
    def bearer(self):
        return {"Authorization": f"Bearer {self.key}"}


def new_code(served):
    return served.request("/api/sign-in-links", served.bearer, "POST").json["code"]


def redeem(served, code, headers=None):
    return served.request("/api/session", headers, "POST", json.dumps({"code": code}))


def cookie_of(reply):
    return {"Cookie": reply.headers.get("Set-Cookie", "").partition(";")[0]}


def sign_in(served, headers=None):
    reply = redeem(served, new_code(served), {"User-Agent": IPHONE, **(headers or {})})
    return Device(reply.json["device"], reply.json["key"], cookie_of(reply))


def certificate(folder, name, *options):
    """Makes a self-signed certificate for `name`. Returns its file and its key's."""
    folder.mkdir(exist_ok=True)
    cert, key = folder / "cert.pem", folder / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-days", "2"]
    command += ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}", "-out", cert, "-keyout", key]
    subprocess.run([*command, *(options or ["-nodes"])], check=True, capture_output=True)
    return cert, key


@contextlib.contextmanager
def proxy(port, upstream_port, prefix):
    """Strips `prefix`, rewrites Host to the upstream's and adds X-Forwarded-For, as many reverse proxies do."""

    class Forward(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", upstream_port)) as upstream:
                first = self.rfile.readline().replace(f" {prefix}/".encode(), b" /", 1)
                lines = list(iter(lambda: self.rfile.readline().strip(), b""))
                kept = [line for line in lines if not line.lower().startswith((b"host:", b"connection:"))]
                upgrades = any(line.lower().startswith(b"upgrade:") for line in kept)
                added = [b"Host: 127.0.0.1:%d" % upstream_port, b"X-Forwarded-For: 192.0.2.9"]
                added.append(b"Connection: upgrade" if upgrades else b"Connection: close")
                upstream.sendall(first + b"\r\n".join([*kept, *added, b"", b""]))
                other = {upstream: self.connection, self.connection: upstream}
                while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads, request_queue_size = True, 64

    with Server(("127.0.0.1", port), Forward) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
