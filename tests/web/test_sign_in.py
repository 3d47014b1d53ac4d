"""Links, devices and cookies, over HTTP and the WebSocket."""

import hmac
import json
import shlex
from urllib.parse import urlencode

import aiohttp
import pytest

from panewatch.server.web import devices, socket
from panewatch.server.web import sign_in as sign_in_routes
from panewatch.server.web.tokens import admin_token
from tests.web.served import Listener, agent, serving
from tests.web.signing_in import OFF_LOOPBACK, cookie_of, new_code, redeem, sign_in

PRIVATE = "/api/agents/a/evidence"


@pytest.fixture
def far(serve):
    served = serve(listen=OFF_LOOPBACK)
    served.publish(agent("a", title="Secret plans"))
    return served


def restart(served):
    served.stop()
    served.start()


def hello(listener, key):
    listener.say(json.dumps({"type": "hello", "key": key}))


def next_of(listener, kind):
    """The next message, leaving out the health that may come at any time. It must be of this kind."""
    while (message := listener.next())["type"] == "health" != kind:
        pass
    assert message["type"] == kind
    return message


def test_a_link_signs_in_one_device_and_a_preview_does_not_use_it(far):
    code = new_code(far)
    for path in (f"/#signin={code}", f"/?signin={code}", f"/api/session?code={code}"):
        assert "Set-Cookie" not in far.request(path, {"Accept": "text/html"}).headers
    key = redeem(far, code).json["key"]
    assert far.request(PRIVATE, {"Authorization": f"Bearer {key}"}).status == 200
    again = redeem(far, code)
    assert (again.status, again.json["key"]) == (401, None) and "has been used" in again.json["error"]
    assert far.metric("panewatch_signed_in_devices") == 1


def test_a_link_expires(far, monkeypatch):
    monkeypatch.setattr(sign_in_routes, "LINK_SECONDS", -1)
    assert redeem(far, new_code(far)).status == 401


def test_only_the_token_itself_signs_in_further_devices(far):
    device = sign_in(far)
    assert far.request("/api/sign-in-links", device.cookie, "POST").status == 401
    assert far.request("/api/sign-in-links", device.bearer, "POST").status == 403
    assert far.request("/api/session", None, "POST", json.dumps({"token": device.key})).status == 401
    assert far.request("/api/session", device.cookie, "POST", "{}").json["key"] is None


def test_a_device_that_follows_another_link_stays_one_device(far):
    device = sign_in(far)
    assert sign_in(far, device.bearer) == device
    assert far.metric("panewatch_signed_in_devices") == 1


@pytest.mark.parametrize("body", ["[", "[]", '{"code": 1}', '{"cod": ""}', b'{"code": "\xff"}', "[" * 100_000])
def test_a_body_that_is_not_understood_is_told_so(far, body):
    reply = far.request("/api/session", None, "POST", body)
    assert reply.status == 400 and '{"code"' in reply.json["error"]


def test_a_devices_cookie_only_views_and_is_not_set_where_viewing_is_open(far, serve):
    device = sign_in(far)
    assert device.key not in device.cookie["Cookie"]
    assert "title" not in far.request("/api/agents/a", device.cookie).json
    assert far.request("/api/agents/a", device.cookie).status == 200
    assert far.request(PRIVATE, device.cookie).status == far.request("/api/devices", device.cookie).status == 401
    assert far.request(PRIVATE, {"Authorization": "Bearer " + device.cookie["Cookie"].partition("=")[2]}).status == 401
    far.stop()
    assert sign_in(serve()).cookie == {"Cookie": ""}


def test_the_cookie_of_the_last_release_views_as_it_did_and_no_more(far, home):
    token = admin_token(home / "state").encode()
    name, value = (hmac.new(token, word, "sha256").hexdigest() for word in (b"cookie", b"viewer"))
    cookie = {"Cookie": f"panewatch-{name[:8]}={value}"}
    for path in ("/", "/api/agents", "/api/health"):
        reply = far.request(path, cookie)
        assert reply.status == 200 and b"Secret" not in reply.body
    for method, path in (("GET", PRIVATE), ("GET", "/api/needs"), ("POST", "/api/sign-in-links")):
        assert far.request(path, cookie, method).status == 401
    session = far.request("/api/session", cookie, "POST", "{}")
    assert (session.json["signedIn"], session.json["mayView"]) == (False, True) and "Set-Cookie" not in session.headers
    with Listener(f"{far.url}/ws", headers=cookie) as listener:
        listener.next()
        hello(listener, value)
        assert listener.next()["signedIn"] is False


def test_the_released_form_signs_in_fully_and_keeps_the_filter(far, home):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = far.request("/?filter=caf%C3%A9+a%26b", form, "POST", urlencode({"token": admin_token(home / "state")}))
    place, _, code = reply.headers["Location"].partition("#signin=")
    assert (reply.status, place) == (303, "./?filter=caf%C3%A9+a%26b")
    assert far.request("/api/agents", cookie_of(reply)).status == 200
    assert far.request(PRIVATE, {"Authorization": f"Bearer {redeem(far, code).json['key']}"}).status == 200
    assert far.metric("panewatch_signed_in_devices") == 1


def test_devices_outlast_a_restart_but_not_the_token(far, home):
    device, file, token = sign_in(far), home / "state/devices.json", admin_token(home / "state")
    assert file.stat().st_mode & 0o077 == 0 and json.loads(file.read_text())["version"] == 1
    assert not any(secret in file.read_text() for secret in (device.key, token, device.cookie["Cookie"][-64:]))
    restart(far)
    [listed] = far.request("/api/devices", device.bearer).json
    assert (listed["id"], listed["name"], listed["isCurrent"]) == (device.id, "Safari on iPhone", True)
    assert far.request("/api/agents", device.cookie).status == 200
    for text in ("another-token", token):
        (home / "state/token").write_text(text)
        restart(far)
        assert far.request("/api/agents", device.bearer | device.cookie).status == 401
        assert far.request("/api/devices", far.bearer).json == []


@pytest.mark.parametrize("text", ["", "{", '{"version": 2, "tokenCheck": "", "devices": []}'])
def test_a_file_of_devices_that_cannot_be_read_is_set_aside(far, home, caplog, text):
    (home / "state/devices.json").write_text(text)
    restart(far)
    assert "panewatch open" in caplog.text and (home / "state/devices.json.unreadable").read_text() == text
    assert far.request(PRIVATE, sign_in(far).bearer).status == 200


def test_a_sign_out_that_cannot_be_saved_holds_for_now_and_says_so(far, home):
    device, file = sign_in(far), home / "state/devices.json"
    file.unlink()
    file.mkdir()
    assert "until the exporter restarts" in far.request("/api/devices", far.bearer, "DELETE").json["error"]
    assert far.request(PRIVATE, device.bearer).status == 401


def test_a_full_list_loses_the_device_that_is_longest_unseen(far, monkeypatch):
    monkeypatch.setattr(devices, "MAX_DEVICES", 2)
    monkeypatch.setattr(devices, "_SEEN_PRECISION_SECONDS", 0)
    first, _ = sign_in(far), sign_in(far)
    far.request(PRIVATE, first.bearer)
    third = sign_in(far)
    assert [each["id"] for each in far.request("/api/devices", far.bearer).json] == [first.id, third.id]


def test_signing_out_ends_that_devices_key_cookie_and_sockets_for_good(far):
    lost, kept = sign_in(far), sign_in(far)
    url = f"{far.url}/ws"
    with (
        Listener(url, headers=lost.cookie) as by_cookie,
        Listener(url, headers=far.bearer) as by_hello,
        Listener(url, headers=kept.cookie) as other,
    ):
        assert [each.next()["type"] for each in (by_cookie, by_hello, other)] == ["snapshot"] * 3
        hello(by_hello, lost.key)
        next_of(by_hello, "snapshot")
        assert far.request(f"/api/devices/{lost.id}", kept.bearer, "DELETE").json == {"signedOut": [lost.id]}
        far.publish(agent("a", "idle"))
        for listener in (by_cookie, by_hello):
            while (frame := listener.frame()).type is aiohttp.WSMsgType.TEXT:
                assert json.loads(frame.data)["type"] == "health"
            assert (frame.type, frame.data) == (aiohttp.WSMsgType.CLOSE, 1008)
        assert other.next()["state"] == "idle"
    restart(far)
    assert far.request("/api/agents", lost.bearer | lost.cookie).status == 401
    assert far.request(f"/api/devices/{lost.id}", kept.bearer, "DELETE").status == 404


def test_hello_brings_health_and_with_a_key_private_text(served, monkeypatch):
    monkeypatch.setattr(socket, "HEALTH_SECONDS", 0.05)
    served.publish(agent("a", title="First"))
    url = f"{served.url}/ws"
    with Listener(url) as old, Listener(url) as keyless, Listener(url) as page:
        assert not any("title" in each.next()["agents"][0] for each in (old, keyless, page))
        for nonsense in ("", "[]", '{"type": "hello", "key": 7}', '{"type": "other"}'):
            old.say(nonsense)
        hello(keyless, None)
        hello(page, sign_in(served).key)
        assert page.next()["signedIn"] is True and next_of(page, "snapshot")["agents"][0]["title"] == "First"
        for _ in range(3):
            health = keyless.next()
            more = {"type", "signedIn", "limits", "today", "budgetDollars"}
            assert health.keys() == {*more, *served.request("/api/health").json} and not health["signedIn"]
        served.publish(agent("a", title="Second"))
        served.publish(agent("a", "idle", title="Second"))
        served.publish()
        assert [next_of(page, "agent")["title"] for _ in range(2)] == ["Second"] * 2
        assert next_of(page, "removed")["agent"] == "a"
        for change in (old.next(), next_of(keyless, "agent")):
            assert change["state"] == "idle" and not change.keys() & {"title", "needDetail"}


def test_the_hint_names_this_exporters_own_token_and_stays_text(home):
    folder = home / "my <b> $tate"
    with serving(folder) as serve:
        served = serve(listen=OFF_LOOPBACK)
        hint, form = served.request("/api/session", None, "POST").json, served.request("/", {"Accept": "text/html"})
    assert shlex.split(hint["tokenFile"]) == ["~/my <b> $tate/token"] and (folder / "token").is_file()
    expected = ["panewatch", "open", "--phone", "--url", f"http://{OFF_LOOPBACK}", "--state-dir", "~/my <b> $tate"]
    assert shlex.split(hint["command"]) == expected
    assert b"my &lt;b&gt; $tate/token" in form.body and str(home).encode() not in form.body
    with serving(home / ".local/state/panewatch") as serve:
        assert serve(listen="127.0.0.1:3848").request("/api/session", None, "POST").json["command"] == "panewatch open"


def test_a_script_is_sent_once_and_compressed(served):
    first = served.request("/static/session.js", {"Accept-Encoding": "gzip"})
    assert first.headers["Content-Encoding"] == "gzip"
    assert served.request("/static/session.js", {"If-None-Match": first.headers["ETag"]}).status == 304
    assert served.request("/static/sign-in.js", {"If-None-Match": first.headers["ETag"]}).status == 200
