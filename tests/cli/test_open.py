"""`panewatch open` and `panewatch devices`."""

import json
import shlex

import pytest
import segno

from panewatch.config.load import load_settings
from panewatch.server.web.tokens import admin_token
from tests.support.exporter import panewatch
from tests.web.served import serving
from tests.web.signing_in import OFF_LOOPBACK, redeem, sign_in

NO_BROWSER = {"BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": "", "SSH_CONNECTION": "192.0.2.9 1 192.0.2.7 22"}


@pytest.fixture
def serve(home):
    with serving(home / "state") as serve:
        yield serve


def run(served, *words, **env):
    done = panewatch(*words, "--url", served.url, "--state-dir", served.settings.state_dir, env=NO_BROWSER | env)
    assert admin_token(served.settings.state_dir) not in done.stdout + done.stderr
    return done


def signs_in_at(served, link):
    """Where the link leads. It must sign a browser in."""
    place, _, code = link.strip().partition("/#signin=")
    assert redeem(served, code).json["signedIn"]
    return place


def test_open_hands_the_browser_a_link_and_prints_none(serve, home):
    served, browser = serve(), home / "my browser"
    browser.write_text(f'#!/bin/sh\nprintf %s "$*" >{shlex.quote(str(home / "opened"))}\n')
    browser.chmod(0o755)
    assert run(served, "open", BROWSER=str(browser)).stdout == f"Opened {served.url} in your browser.\n"
    assert signs_in_at(served, (home / "opened").read_text()) == served.url


@pytest.mark.parametrize("browser", ["", "false"])
def test_with_no_browser_that_works_open_prints_the_link(serve, browser):
    served = serve()
    done = run(served, "open", BROWSER=browser)
    assert signs_in_at(served, done.stdout) == served.url
    assert done.returncode == 0 and f"ssh -L {served.port}:127.0.0.1:{served.port}" in done.stderr


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ({"public_url": "https://box.example/pw/"}, "https://box.example/pw"),
        ({"listen": OFF_LOOPBACK}, f"http://{OFF_LOOPBACK}"),
        ({"listen": OFF_LOOPBACK, "tls_cert": "/cert.pem"}, f"https://{OFF_LOOPBACK}"),
    ],
)
def test_the_phones_link_and_code_lead_where_the_exporter_is_reached(serve, settings, place):
    served = serve(**settings)
    done = run(served, "open", "--phone")
    *drawing, link = done.stdout.splitlines()
    assert signs_in_at(served, link) == place
    assert ("plain HTTP" in done.stderr) == place.startswith("http:")
    # Each character is two squares, and what is drawn is light.
    dark = [[each not in light for each in row] for row in drawing for light in ("█▀", "█▄")]
    assert dark[:-1] == [[*map(bool, row)] for row in segno.make_qr(link).matrix_iter(border=2)]


def test_a_phone_that_could_not_reach_the_address_gets_the_remedy_and_no_code_to_scan(serve):
    served = serve()
    done = run(served, "open", "--phone")
    assert signs_in_at(served, done.stdout) == served.url
    assert all(words in done.stderr for words in ("A phone cannot reach", "--listen", "--public-url"))


def test_devices_lists_them_and_signs_them_out(serve):
    served = serve()
    first, second, third = (sign_in(served).id for _ in range(3))
    assert run(served, "devices").stdout.splitlines()[1].split()[:4] == [first, "Safari", "on", "iPhone"]
    refused = run(served, "devices", "--sign-out", first, "--sign-out", "")
    assert refused.returncode == 1 and "none was signed out" in refused.stderr
    left = json.loads(run(served, "devices", "--sign-out", second, "--json").stdout)
    assert [each["id"] for each in left] == [first, third]
    assert run(served, "devices", "--sign-out-all").stdout.startswith("No device is signed in")


def test_the_variable_of_notification_urls_is_not_split_at_their_own_commas():
    urls = ("mailto://me:secret@localhost?to=a@localhost,b@localhost", "json://127.0.0.1/x")
    assert load_settings({}, {"PANEWATCH_NOTIFY": ",".join(urls)}).notify == urls
