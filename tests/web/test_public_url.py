"""An exporter that other devices reach through a tunnel or a proxy."""

import pytest

from panewatch.config.load import load_settings
from panewatch.errors import UserError
from panewatch.server.web.tokens import admin_token, metrics_key
from tests.web.served import agent
from tests.web.signing_in import OFF_LOOPBACK, new_code, redeem, sign_in

PUBLIC = "https://box.example/pw"
SHOWING = ("/", "/ws", "/metrics", "/api/agents", "/api/health", "/api/status-line", "/api/transitions")
BY_PROXY = (
    {"Host": "box.example"},
    {"Host": "BOX.example.:443"},
    {"X-Forwarded-For": "127.0.0.1"},
    {"x-forwarded-host": "box.example"},
    {"Forwarded": "for=192.0.2.9"},
    {"X-Real-IP": "192.0.2.9"},
    {"Via": "1.1 Caddy"},
    {"Host": "host.docker.internal", "CF-Connecting-IP": "192.0.2.9"},
)


@pytest.fixture
def start(serve):
    def start(**settings):
        served = serve(**{"public_url": PUBLIC, **settings})
        served.publish(agent("a"))
        return served

    return start


def test_what_comes_through_the_proxy_is_admitted_but_shown_nothing_without_signing_in(start):
    served = start(allow_host=("host.docker.internal", "box.example"))
    for headers in BY_PROXY:
        assert [served.request(path, headers).status for path in SHOWING] == [401] * len(SHOWING), headers
        assert served.request("/-/ready", headers).status == 200
        device = sign_in(served, {**headers, "Origin": "https://box.example"})
        assert served.request("/api/agents", headers | device.cookie).status == 200
        assert served.request("/metrics", headers | served.bearer).status == 200
    for headers in ({}, {"Host": "host.docker.internal"}):
        assert served.request("/api/agents", headers).status == served.request("/metrics", headers).status == 200


def test_without_a_public_url_a_proxy_is_trusted_as_it_was(start):
    served = start(public_url="", allow_host=("box.example",))
    assert served.request("/api/agents", {"Host": "box.example", "X-Forwarded-For": "192.0.2.9"}).status == 200


def test_a_proxy_that_leaves_no_trace_ends_the_trust_in_loopback_once_a_browser_shows_it(start, caplog):
    served = start()
    assert served.request("/api/agents", {"Referer": f"{PUBLIC}/?need=1"}).status == 401
    assert served.request("/api/agents").status == served.request("/metrics").status == 401
    assert caplog.text.count("X-Forwarded-For") == 1


def test_loopback_access_can_be_closed_and_the_scrapers_key_opens_only_metrics(start, home):
    served = start(public_url="", loopback_access="token")
    assert [served.request(path).status for path in SHOWING] == [401] * len(SHOWING)
    scraper = {"Authorization": f"Bearer {metrics_key(admin_token(home / 'state'))}"}
    assert served.request("/metrics", scraper).status == 200
    assert served.request("/api/agents", scraper).status == 401


def test_off_loopback_metrics_stay_open_except_through_a_proxy(start):
    served = start(listen=OFF_LOOPBACK)
    assert served.request("/metrics", {"Host": "box.example:3848"}).status == 200
    assert served.request("/metrics", {"Host": "box.example", "X-Forwarded-For": "192.0.2.9"}).status == 401


def test_a_public_url_on_this_machine_is_told_apart_by_its_port(start):
    served = start(public_url="http://localhost:8080", listen="127.0.0.1:3848")
    assert served.request("/api/agents", {"Host": "localhost:8080"}).status == 401
    assert served.request("/api/agents", {"Host": "localhost:3848"}).status == 200
    own = start(public_url="http://localhost:3848", listen="127.0.0.1:3848")
    assert own.request("/api/agents", {"Host": "localhost:3848"}).status == 200


def test_only_the_public_urls_own_scheme_and_port_are_its_origin(start):
    served = start()
    headers = {"Host": "box.example", **served.bearer}
    for origin in ("http://box.example", "https://box.example:8443", "https://x.box.example"):
        assert served.request("/api/agents", {**headers, "Origin": origin}).status == 403, origin
    reply = redeem(served, new_code(served), {"Host": "box.example", "Origin": "https://box.example"})
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(reply.headers["Set-Cookie"].split("; "))


def test_a_proxy_that_keeps_the_prefix_is_told_to_strip_it(start):
    served = start()
    for path in ("/pw", "/pw/", "/pw/api/agents"):
        assert "strip" in served.request(path, {"Host": "box.example"}).json["error"]
    assert "strip" not in served.request("/pwd").json["error"]


@pytest.mark.parametrize(
    ("given", "page_url"),
    [
        ("https://Box.Example:443/pw/", "https://box.example/pw"),
        (" HTTP://[fd7a::1]:3848 ", "http://[fd7a::1]:3848"),
        ("https://bücher.example/café", "https://xn--bcher-kva.example/caf%C3%A9"),
    ],
)
def test_a_public_url_is_spelt_as_a_browser_would(given, page_url):
    assert load_settings({"public_url": given}, {}).page_url == page_url


@pytest.mark.parametrize(
    "given",
    [
        *("box.example", "box.example:3848", "ftp://box", "https://", "https://me:hunter2@box", "https://box:99999"),
        *("https://box/?a=1", "https://box/#a", "https://box/a b", "https://[", "https://*.box", "http://0.0.0.0:1"),
        *("https://box/../a", "https://a..b", "https://box\n/a", " "),
    ],
)
def test_a_public_url_that_could_not_work_is_refused_without_repeating_it(given):
    with pytest.raises(UserError, match=r"PANEWATCH_PUBLIC_URL: `public_url` .* An example is https://") as refused:
        load_settings({}, {"PANEWATCH_PUBLIC_URL": given})
    assert "hunter2" not in str(refused.value)
