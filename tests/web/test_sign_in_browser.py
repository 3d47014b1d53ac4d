"""Signing in, and what another site can do, in real browsers."""

import contextlib
import http.server
import threading

import pytest
from playwright.sync_api import expect

from panewatch.server.web.tokens import admin_token
from tests.support.waiting import free_port, until
from tests.web.axe import serious_findings
from tests.web.browser import BROWSERS, PLAIN_HOST, launched, strict_page
from tests.web.served import agent
from tests.web.signing_in import OFF_LOOPBACK, new_code, proxy

# What a page of another site tries, with the cookie that the browser adds for it. It gives what worked.
ATTEMPTS = """async (exporter) => {
  const loads = (element, address) => new Promise((resolve) => {
    Object.assign(element, { onload: () => resolve(true), onerror: () => resolve(false), src: address });
    document.body.append(element);
  });
  const fetches = (path, options) =>
    fetch(exporter + path, { credentials: "include", ...options }).then(() => true, () => false);
  const connects = () => new Promise((resolve) => {
    const socket = new WebSocket(exporter.replace("http", "ws") + "/ws");
    Object.assign(socket, { onopen: () => resolve(true), onclose: () => resolve(false) });
  });
  const worked = {
    "its own server": await loads(document.createElement("script"), "/own.js"),
    read: await fetches("/api/agents"),
    "read metrics": await fetches("/metrics"),
    "read blind": await fetches("/api/agents", { mode: "no-cors" }),
    script: await loads(document.createElement("script"), exporter + "/static/sign-in.js"),
    image: await loads(new Image(), exporter + "/static/icon.svg"),
    socket: await connects(),
    "sign out": await fetches("/api/devices", { method: "DELETE" }),
    key: localStorage.length > 0,
  };
  return Object.keys(worked).filter((name) => worked[name]);
}"""
FRAMED = ("/", "/api/agents", "/metrics", "/static/icon.svg", "/nowhere")


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with launched(request.param) as browser:
        yield browser


@pytest.fixture
def page(browser):
    with strict_page(browser, viewport={"width": 320, "height": 640}) as page:
        yield page


@pytest.fixture
def far(serve):
    served = serve(listen=OFF_LOOPBACK)
    served.publish(agent("order-export"))
    served.address = f"http://{PLAIN_HOST}:{served.port}"
    return served


@contextlib.contextmanager
def other_site(body):
    """Yields the port of a server that answers every request with `body`."""

    class Answer(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/javascript" if self.path.endswith(".js") else "text/html")
            self.end_headers()
            self.wfile.write(b"" if self.path.endswith(".js") else f"<!doctype html><body>{body}".encode())

        def log_message(self, *line):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def shows_the_agent(page):
    expect(page.get_by_text("order-export").first).to_be_visible()


def shows_the_form(page):
    expect(page.get_by_role("heading", name="Sign in to panewatch")).to_be_visible()


def in_session(page, expression):
    return page.evaluate(f"import(new URL('static/session.js', location.href)).then((session) => {expression})")


def test_the_form_keeps_the_filter_and_signing_out_brings_it_back(page, far, home):
    page.goto(f"{far.address}/?filter=order")
    expect(page.locator("#token-file")).to_have_text("cat ~/state/token")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not this exporter's token.")
    assert serious_findings(page) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_label("Token").fill(admin_token(home / "state") + " ")
    page.keyboard.press("Enter")
    shows_the_agent(page)
    assert page.evaluate("location.href") == f"{far.address}/?filter=order"
    assert [each["isCurrent"] for each in in_session(page, "session.devices()")] == [True]
    assert admin_token(home / "state") not in page.evaluate("JSON.stringify(localStorage) + document.cookie")

    far.request("/api/devices", far.bearer, "DELETE")
    shows_the_form(page)
    until(lambda: page.evaluate("localStorage.length") == 0, "the key to be forgotten")


def test_a_link_works_once_and_a_notification_then_opens_in_place(page, far, browser):
    link = f"{far.address}/?filter=order#signin={new_code(far)}"
    page.goto(link)
    shows_the_agent(page)
    assert page.evaluate("location.href") == f"{far.address}/?filter=order"
    with strict_page(browser) as second:
        second.goto(link)
        expect(second.get_by_role("alert")).to_contain_text("has been used")

    target = f"{far.address}/?need=1234"
    with other_site(f'<a href="{target}">Open</a>') as port:
        page.goto(f"http://127.0.0.1:{port}/")
        with page.expect_response(target) as first_answer:
            page.get_by_role("link").click()
    assert first_answer.value.status == 200
    # The cookie lasts a month, and the key until it is signed out.
    page.context.clear_cookies()
    page.goto(f"{far.address}/?filter=export")
    shows_the_agent(page)
    assert far.metric("panewatch_signed_in_devices") == 1


def test_it_works_behind_a_proxy_with_a_prefix(page, serve):
    port = free_port()
    served = serve(public_url=f"http://{PLAIN_HOST}:{port}/pw")
    served.publish(agent("order-export"))
    with proxy(port, served.port, "/pw"):
        page.goto(f"{served.settings.page_url}/")
        shows_the_form(page)
        page.evaluate("(code) => { location.hash = `signin=${code}`; }", new_code(served))
        shows_the_agent(page)
        assert in_session(page, "session.call('api/needs').then((response) => response.status)") == 200
    assert served.request("/api/agents").status == 200


@pytest.mark.parametrize("host", [PLAIN_HOST, "127.0.0.1"])
def test_another_port_of_the_same_host_can_neither_read_nor_act_nor_frame(browser, serve, host):
    served = serve(**({"listen": OFF_LOOPBACK} if host == PLAIN_HOST else {}))
    served.publish(agent("order-export"))
    exporter = f"http://{host}:{served.port}"
    frames = "".join(f'<iframe src="{exporter}{path}"></iframe>' for path in FRAMED)
    form = f'<form method="post" action="{exporter}/api/session"><button>Send</button></form>'
    with browser.new_context() as context, other_site(form) as port, other_site("framable") as framable:
        page = context.new_page()
        page.goto(f"{exporter}/#signin={new_code(served)}")
        shows_the_agent(page)
        until(lambda: page.evaluate("localStorage.length"), "the key")

        page.goto(f"http://{host}:{port}/")
        assert page.evaluate(ATTEMPTS, exporter) == ["its own server"]
        page.get_by_role("button").click()
        expect(page.locator("body")).to_contain_text("is not allowed here")
        assert served.metric("panewatch_signed_in_devices") == 1

        allowed = f"http://{host}:{framable}/"
        with other_site(f'{frames}<iframe src="{allowed}"></iframe>') as framing:
            page.goto(f"http://{host}:{framing}/")
            places = [frame.evaluate("document.documentURI") for frame in page.main_frame.child_frames]
        assert [place for place in places if place.startswith("http")] == [allowed]
