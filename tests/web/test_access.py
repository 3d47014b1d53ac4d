import gzip
import socket
from urllib.parse import urlencode

import aiohttp
import pytest
from aiohttp import web

from panewatch.errors import UserError
from panewatch.server.web.access import needs_token, needs_webhook_token
from panewatch.server.web.tokens import admin_token, webhook_token
from tests.web.served import Listener, agent

MEGABYTE = 1024 * 1024
OPEN = ("/metrics", "/-/healthy", "/-/ready")
PUBLIC = ("/", "/api/agents", "/api/agents/a", "/api/agents/a/transitions", "/api/transitions", "/api/health")
PUBLIC += ("/api/limits",)


async def unmarked(request):
    return web.json_response(len(await request.read()))


@needs_webhook_token
async def hook(request):
    return web.json_response(len(await request.read()))


@needs_token
async def broken(request):
    raise (UserError("Bad. Mend it.") if request.query else KeyError("a secret"))


@pytest.fixture
def start(serve):
    def start(**settings):
        served = serve(web.post("/change", unmarked), web.post("/hook", hook), web.get("/broken", broken), **settings)
        served.publish(agent("a"))
        return served

    return start


def test_loopback_names_are_at_home(start):
    served = start()
    for host in ("localhost", "LOCALHOST.:1", "127.0.0.1:9999", "[::1]:3848", "127.8.8.8"):
        assert served.request("/api/agents", {"Host": host}).status == 200, host
    for origin in (served.url, f"http://localhost:{served.port}"):
        assert served.request("/api/agents", {"Origin": origin}).status == 200, origin


def test_a_foreign_host_is_refused_everywhere_even_with_the_token(start):
    served = start()
    hosts = ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "evil.example@localhost", "[", "a:b")
    for host in hosts:
        for path in (*OPEN, *PUBLIC, "/ws"):
            reply = served.request(path, {"Host": host, **served.bearer})
            assert reply.status == 403, (host, path)
            assert host in reply.json["error"] and "--allow-host" in reply.json["error"]


@pytest.mark.parametrize("listen", ["127.0.0.1:3848", "0.0.0.0:3848"])
def test_a_foreign_origin_is_refused(start, listen):
    served = start(listen=listen)
    for origin in ("https://evil.example", "null", "", "http://localhost:1", f"{served.url}.evil.example", "file://"):
        reply = served.request("/api/agents", {"Origin": origin, **served.bearer})
        assert reply.status == 403 and "Origin" in reply.json["error"], origin
    for path in ("/", "/ws"):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            Listener(served.url + path, origin="https://evil.example", headers=served.bearer).__enter__()


def test_allow_host_admits_a_name_on_any_port_or_on_one(start):
    served = start(allow_host=("Host.Docker.Internal", "http://localhost:5173"))
    assert served.request("/metrics", {"Host": "host.docker.internal:3848"}).status == 200
    assert served.request("/api/agents", {"Origin": "https://host.docker.internal"}).status == 200
    assert served.request("/api/agents", {"Origin": "http://localhost:5173"}).status == 200
    assert served.request("/api/agents", {"Origin": "http://localhost:5174"}).status == 403
    assert served.request("/metrics", {"Host": "x.host.docker.internal"}).status == 403


@pytest.mark.parametrize("name", ["*", "*.example.com", "", "name:port"])
def test_allow_host_must_be_a_host(start, name):
    with pytest.raises(UserError, match="--allow-host"):
        start(allow_host=(name,))


def test_changes_and_evidence_need_the_token(start, home):
    served = start()
    token = admin_token(home / "state")
    wrong = (
        "",
        "Bearer",
        "Bearer ü",
        f"Bearer {token[:-1]}",
        f"Basic {token}",
        f"Bearer {webhook_token(home / 'state')}",
    )
    for method, path in (("POST", "/change"), ("GET", "/api/agents/a/evidence"), ("HEAD", "/api/agents/a/evidence")):
        for header in wrong:
            reply = served.request(path, {"Authorization": header}, method)
            assert reply.status == 401 and reply.headers["WWW-Authenticate"].startswith("Bearer"), (path, header)
        assert served.request(path, {"Authorization": f"bearer {token}"}, method).status == 200
    message = served.request("/change", method="POST").json["error"]
    assert "Authorization: Bearer" in message and "`token`" in message and str(home) not in message


@pytest.mark.parametrize("listen", ["127.0.0.1:3848", "0.0.0.0:3848"])
def test_the_webhook_takes_only_its_own_token(start, home, listen):
    served = start(listen=listen)
    assert served.request("/hook", {"Authorization": f"Bearer {webhook_token(home / 'state')}"}, "POST").status == 200
    reply = served.request("/hook", served.bearer, "POST")
    assert reply.status == 401 and "`webhook-token`" in reply.json["error"]


@pytest.mark.parametrize("listen", ["0.0.0.0:3848", ":3848", "[::]:3848", "devbox:3848"])
def test_off_loopback_all_but_metrics_and_health_need_the_token(start, home, listen):
    served = start(listen=listen)
    hook_bearer = {"Authorization": f"Bearer {webhook_token(home / 'state')}"}
    for path in OPEN:
        assert served.request(path, {"Host": "pod.example:3848"}).status == 200, path
    for path in PUBLIC:
        assert served.request(path).status == served.request(path, hook_bearer).status == 401, path
        assert served.request(path, {"Host": "devbox", **served.bearer}).status == 200, path
    for path in ("/", "/ws"):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
            Listener(served.url + path).__enter__()
        with Listener(served.url + path, headers=served.bearer) as listener:
            assert listener.next()["type"] == "snapshot"


def test_the_sign_in_cookie_only_lets_one_look(start, home):
    served, token = start(listen="0.0.0.0:3848"), admin_token(home / "state")
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for body in (urlencode({"token": "wrong"}), "", b"\xff\xfe"):
        refused = served.request("/", form, "POST", body)
        assert refused.status == 401 and "Set-Cookie" not in refused.headers
    given = served.request("/", form, "POST", urlencode({"token": token})).headers["Set-Cookie"]
    assert "HttpOnly" in given and token not in given
    cookie = {"Cookie": given.partition(";")[0]}
    assert served.request("/api/agents", cookie).status == 200
    assert served.request("/api/agents", {"Cookie": cookie["Cookie"][:-1]}).status == 401
    assert served.request("/api/agents/a/evidence", cookie).status == 401
    assert served.request("/change", cookie, "POST").status == 401


def test_a_large_body_is_refused_before_it_is_sent(start):
    served = start()
    with socket.create_connection(("127.0.0.1", served.port), timeout=30) as connection:
        connection.sendall(b"POST /change HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000000000\r\n\r\n")
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_a_body_may_have_one_megabyte_however_it_comes(start):
    served = start()
    assert served.request("/change", served.bearer, "POST", b"x" * MEGABYTE).json == MEGABYTE
    too_much, packed = b"x" * (MEGABYTE + 1), {"Content-Encoding": "gzip"}
    for headers, body in (({}, too_much), ({}, iter([too_much])), (packed, gzip.compress(too_much * 20))):
        reply = served.request("/change", served.bearer | headers, "POST", body)
        assert reply.status == 413 and "1 MB" in reply.json["error"]


def test_every_failure_is_json(start):
    served = start()
    assert "/api/agents" in served.request("/nowhere").json["error"]
    wrong_method = served.request("/api/agents", method="DELETE")
    assert (wrong_method.status, wrong_method.headers["Allow"]) == (405, "GET, HEAD")
    assert served.request("/broken?mendable", served.bearer).json == {"error": "Bad. Mend it."}
    crash = served.request("/broken", served.bearer)
    assert crash.status == 500 and "secret" not in crash.json["error"]
    garbled = served.request("/change", served.bearer | {"Content-Encoding": "gzip"}, "POST", b"not gzip")
    assert garbled.status == 400 and "encoded" in garbled.json["error"]


def test_a_proxy_with_no_public_url_still_views_but_the_log_warns_once(start, caplog):
    served = start()
    assert served.request("/api/agents").status == 200 and "proxy" not in caplog.text
    for _ in range(2):
        assert served.request("/api/agents", {"X-Forwarded-For": "192.0.2.7"}).status == 200
    assert caplog.text.count("--public-url") == 1
