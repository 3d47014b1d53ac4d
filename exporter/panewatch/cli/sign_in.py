"""`panewatch open` and `panewatch devices`."""

import contextlib
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from urllib.parse import urlsplit

import click
import msgspec

from panewatch.cli.remote import Remote, with_remote
from panewatch.config.addresses import segment
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.server.web.loopback import is_loopback_url
from panewatch.text.amounts import duration

_BROWSER_FAILS_WITHIN_SECONDS = 3.0
_UNREACHABLE = """A phone cannot reach {url}, which leads only to this machine. Restart the exporter, either
  on a private network, such as a VPN:  --listen ADDRESS:{port}, with this machine's address there
  or behind a tunnel or a proxy:        --public-url https://NAME
docs/access.md has the steps for each."""


class Link(msgspec.Struct, frozen=True, rename="camel"):
    """A code that signs in one browser."""

    code: str
    seconds: int
    page_url: str  # where the exporter says that other devices find it

    @property
    def minutes(self) -> int:
        return self.seconds // 60

    def at(self, url: str) -> str:
        return printable(f"{url}/#signin={self.code}")


def new_link(remote: Remote) -> Link:
    return msgspec.convert(remote.post("/api/sign-in-links", {}), Link)


@click.command("open")
@click.option("--phone", is_flag=True, help="Print a one-time link for another device, and its QR code.")
@with_remote()
def open(remote: Remote, phone: bool) -> None:
    """Open the page in your browser, signed in."""
    link = new_link(remote)
    if phone:
        _show_for_phone(remote, link)
    elif _start_browser(link.at(remote.url)):
        click.echo(f"Opened {remote.url} in your browser.")
    else:
        # Over ssh, the person's browser is on another device.
        url = remote.url if is_loopback_url(link.page_url) or not remote.is_local else link.page_url
        click.echo(link.at(url))
        _note(f"No browser could be opened here. This link signs in one browser, within {link.minutes} minutes.")
        if is_loopback_url(url):
            _note(f"From another machine, first run there: ssh -L {remote.port}:{urlsplit(url).netloc} THIS-HOST")


def _show_for_phone(remote: Remote, link: Link) -> None:
    import segno

    url = remote.url if is_loopback_url(link.page_url) and not remote.is_local else link.page_url
    # A code to scan would only lead the phone to itself. The link is still good through a forwarded port.
    if not is_loopback_url(url):
        drawing = io.StringIO()
        segno.make_qr(link.at(url)).terminal(drawing, compact=True, border=2)
        # The light squares are the drawn ones, so the colours are fixed: a light theme would invert the code.
        for row in drawing.getvalue().splitlines():
            click.echo(click.style(row, fg="bright_white", bg="black"))
    click.echo(link.at(url))
    _note(f"This link signs in one device, within {link.minutes} minutes. `panewatch devices` lists those signed in.")
    if is_loopback_url(url):
        for line in _UNREACHABLE.format(url=url, port=remote.port).splitlines():
            _note(line)
        return
    _note("If the phone cannot load it, put both on one network or VPN, and check the firewall or the tunnel.")
    if url.startswith("http://"):
        _note("This is plain HTTP, so use it only on a network that you trust. See --tls-cert.")


def _start_browser(url: str) -> bool:
    """Whether a browser took the address. Python's `webbrowser` would also try text browsers, which run no script."""
    if not (command := _browser_command()):
        return False
    words = [word.replace("%s", url) for word in command] if "%s" in "".join(command) else [*command, url]
    try:
        quiet = subprocess.DEVNULL
        browser = subprocess.Popen(words, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
        return browser.wait(_BROWSER_FAILS_WITHIN_SECONDS) == 0
    except subprocess.TimeoutExpired:
        return True  # It is the browser itself, and runs on.
    except OSError:
        return False


def _browser_command() -> list[str]:
    commands = []
    for named in os.environ.get("BROWSER", "").split(os.pathsep):
        with contextlib.suppress(ValueError):
            commands.append([named] if shutil.which(named) else shlex.split(named))
    if sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ:
        commands.append(["open"])
    commands += [["wslview"]] * ("WSL_DISTRO_NAME" in os.environ)
    commands += [["xdg-open"]] * bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return next((command for command in commands if command and shutil.which(command[0])), [])


def _note(line: str) -> None:
    click.echo(printable(line), err=True)


@click.command()
@click.option("--sign-out", "ids", metavar="ID", multiple=True, help="Sign this device out; repeatable.")
@click.option("--sign-out-all", is_flag=True, help="Sign every device out.")
@click.option("--json", "as_json", is_flag=True, help="Print the list that /api/devices gives.")
@with_remote()
def devices(remote: Remote, ids: tuple[str, ...], sign_out_all: bool, as_json: bool) -> None:
    """List the browsers that are signed in, or sign them out."""
    known = [each["id"] for each in remote.get("/api/devices")] if ids else []
    if unknown := [each for each in ids if each not in known]:
        raise UserError(f"No device has the id {unknown[0]!r}, so none was signed out. `panewatch devices` lists them.")
    for path in ["/api/devices"] if sign_out_all else [f"/api/devices/{segment(each)}" for each in dict.fromkeys(ids)]:
        for device_id in remote.request("DELETE", path)["signedOut"]:
            _note(f"Signed out {device_id}.")
    listed, now = remote.get("/api/devices"), time.time()
    if as_json:
        click.echo(json.dumps(listed))
    elif not listed:
        click.echo("No device is signed in. `panewatch open` signs one in.")
    else:
        click.echo(f"{'ID':<10}{'DEVICE':<22}{'SIGNED IN':<18}LAST SEEN")
        for each in listed:
            signed_in, seen = (f"{duration(max(0, now - each[key]))} ago" for key in ("signedInAt", "lastSeenAt"))
            click.echo(printable(f"{each['id']:<10}{each['name']:<22}{signed_in:<18}{seen}"))
