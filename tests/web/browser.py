"""Headless Chromium and Firefox, which can reach nothing but loopback."""

import contextlib
import re
import shutil

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 40_000
BROWSERS = ("chromium", "firefox")
# A name for this machine that a browser does not trust as it does localhost.
PLAIN_HOST = "devbox.test"
_RESOLVER = f"--host-resolver-rules=MAP {PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_FIREFOX_NETWORK = {"network.dns.disabled": True, "network.dns.localDomains": PLAIN_HOST, "network.proxy.type": 0}
# Firefox reports a WebSocket that was refused, or cut by a reload, as it does a script's error.
_SOCKET_NOTICE = re.compile(r"(The connection to|Firefox can.t establish a connection to the server at) wss?://")
_PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
    "firefox": ("firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox"),
}


@contextlib.contextmanager
def launched(name, theme="light"):
    """Firefox takes its `theme` only here. Chromium takes it from each context's `color_scheme`."""
    program = next(filter(None, map(shutil.which, _PROGRAMS[name])), None)
    assert program, f"{name} was not found. Run: make tools"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        if name == "chromium":
            browser = playwright.chromium.launch(executable_path=program, args=[_RESOLVER, "--no-proxy-server"])
        else:
            # This channel drives the Firefox that people use, over WebDriver BiDi, and not Playwright's own build.
            preferences = {**_FIREFOX_NETWORK, "layout.css.prefers-color-scheme.content-override": int(theme != "dark")}
            browser = playwright.firefox.launch(
                channel="moz-firefox", executable_path=program, firefox_user_prefs=preferences
            )
        with contextlib.closing(browser):
            yield browser


def chromium():
    return launched("chromium")


@contextlib.contextmanager
def strict_page(browser, **options):
    """A page of its own context. It fails the test if a script throws, or if anything breaks the content policy."""
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: _SOCKET_NOTICE.match(str(error)) or faults.append(error))
        page.on("console", lambda line: "content security policy" in _plain(line.text) and faults.append(line.text))
        yield page
        assert not faults, faults


def _plain(text):
    return text.lower().replace("-", " ")
