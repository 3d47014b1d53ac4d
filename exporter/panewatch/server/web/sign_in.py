"""Signing a browser in, by a one-time link or with the token, and signing it out.

A link's code follows the `#`, so it reaches no proxy's log, and fetching the link for a preview does not use it up.
"""

import hashlib
import re
import secrets
import shlex
import time
from pathlib import Path
from typing import NamedTuple

import msgspec
from aiohttp import web
from msgspec.structs import replace

from panewatch.config.settings import Settings
from panewatch.printable import printable
from panewatch.server.metrics.family import Family, FamilyCollector
from panewatch.server.runtime import Runtime
from panewatch.server.web.access import ACCESS, CHALLENGE, Access, bearer, needs_no_token, needs_token
from panewatch.server.web.devices import Device, Devices
from panewatch.server.web.loopback import is_loopback_url
from panewatch.server.web.replies import json_reply, refusal
from panewatch.server.web.tokens import ADMIN_FILE

LINK_SECONDS = 600
_MAX_LINKS = 100
# The first match counts: each browser also names those that it descends from.
_BROWSERS = {"Edg": "Edge", "OPR/": "Opera", "Firefox|FxiOS": "Firefox", "Chrom|CriOS": "Chrome", "Safari": "Safari"}
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "CrOS": "ChromeOS",
    "Macintosh": "Mac",
    "Windows": "Windows",
    "Linux": "Linux",
}

METRICS: tuple[Family[Devices], ...] = (
    Family("panewatch_signed_in_devices", "Browsers that are signed in.", lambda devices: len(devices.all)),
)


class Hint(NamedTuple):
    """How to sign in to this very exporter, as it would be typed on its machine."""

    command: str
    token_file: str


class _Link(NamedTuple):
    expires_at: float  # by the wall clock, which goes on while a laptop sleeps
    key: str  # of the device that the form has already added, if the link is the form's


class _Proof(msgspec.Struct, forbid_unknown_fields=True):
    code: str | None = None
    token: str | None = None


class SignIn:
    def __init__(self, settings: Settings, access: Access) -> None:
        self._settings, self._access, self._devices = settings, access, access.devices
        self._links: dict[bytes, _Link] = {}

    def hint(self, request: web.Request) -> Hint:
        settings, folder = self._as_bound(request), Path(self._settings.state_dir)
        is_here = self._access.is_local(request) or is_loopback_url(settings.page_url)
        command = "panewatch open" if is_here else "panewatch open --phone"
        if settings.url != Settings().url:
            command += f" --url {shlex.quote(settings.url)}"
        if folder != Path.home() / ".local/state/panewatch":
            command += f" --state-dir {_as_typed(folder)}"
        return Hint(command, _as_typed(folder / ADMIN_FILE))

    def redirect_signed_in(self, request: web.Request) -> web.Response:
        """Answers a form that held the token. The page to which it leads collects the new device's key."""
        device, key = self._devices.add(_device_name(request))
        query = request.rel_url.raw_query_string
        response = web.Response(status=303)
        response.headers["Location"] = f"./{'?' if query else ''}{query}#signin={self._new_code(key)}"
        self._access.give_cookie(device, request, response)
        return response

    @needs_token
    async def make_link(self, request: web.Request) -> web.Response:
        # A device that could add others would outlast being signed out.
        if not self._access.is_token(bearer(request)):
            return refusal(403, "A device cannot sign in another. Run `panewatch open` on the exporter's machine.")
        settings = self._as_bound(request)
        return json_reply({"code": self._new_code(), "seconds": LINK_SECONDS, "pageUrl": settings.page_url})

    @needs_no_token
    async def open_session(self, request: web.Request) -> web.Response:
        """Takes a link's code or the token. With neither, it says how the browser stands, and renews its cookie."""
        try:
            proof = msgspec.json.decode(await request.read() or b"{}", type=_Proof)
        except (ValueError, RecursionError):
            return refusal(400, 'The body is not understood. Send {"code": "..."}, {"token": "..."} or {}.')
        key, problem = bearer(request), None
        if proof.code is not None or proof.token is not None:
            key, problem = self._key_for(proof, request)
        device, hint = self._devices.with_key(key), self.hint(request)
        answer = {
            "signedIn": device is not None,
            "mayView": device is not None or self._access.may_view(request),
            "device": device.id if device else None,
            "key": key if device else None,
            "command": hint.command,
            "tokenFile": hint.token_file,
        }
        response = refusal(401, problem, **answer) if problem else json_reply(answer)
        response.headers.update(CHALLENGE if problem else {})
        if device and not self._access.is_local(request):
            self._access.give_cookie(device, request, response)
        return response

    @needs_token
    async def list_devices(self, request: web.Request) -> web.Response:
        asking = self._access.device_of(request)
        return json_reply([_view(each, each is asking) for each in self._devices.all])

    @needs_token
    async def sign_out(self, request: web.Request) -> web.Response:
        ids = {each.id for each in self._devices.all}
        if (named := request.match_info.get("id")) is not None:
            if named not in ids:
                return refusal(404, f"No device has the id {named[:40]!r}. See those that `panewatch devices` lists.")
            ids = {named}
        self._devices.sign_out(ids)
        return json_reply({"signedOut": sorted(ids)})

    def _key_for(self, proof: _Proof, request: web.Request) -> tuple[str, str | None]:
        """The browser's key from now on, and what was wrong with the proof. One that is signed in keeps its key."""
        if proof.code is not None:
            link = self._links.pop(_digest(proof.code), None)
            if not link or link.expires_at < time.time():
                return bearer(request), "This link has been used, or has expired. Get a new one."
            if link.key:
                return link.key, None
        elif not self._access.is_token((proof.token or "").strip()):
            return bearer(request), "That is not this exporter's token."
        return bearer(request) if self._access.device_of(request) else self._devices.add(_device_name(request))[1], None

    def _new_code(self, key: str = "") -> str:
        if len(self._links) >= _MAX_LINKS:
            del self._links[next(iter(self._links))]
        code = secrets.token_urlsafe(18)
        self._links[_digest(code)] = _Link(time.time() + LINK_SECONDS, key)
        return code

    def _as_bound(self, request: web.Request) -> Settings:
        """The settings, with the port that the system chose if `listen` left that to it."""
        if self._settings.address[1] or not (bound := request.get_extra_info("sockname")):
            return self._settings
        return replace(self._settings, listen=f"{self._settings.listen.rpartition(':')[0]}:{bound[1]}")


SIGN_IN = web.AppKey("sign_in", SignIn)


def install(app: web.Application, runtime: Runtime) -> None:
    sign_in = app[SIGN_IN] = SignIn(runtime.settings, app[ACCESS])
    runtime.registry.register(FamilyCollector(METRICS, lambda: app[ACCESS].devices))
    app.add_routes(
        [
            web.post("/api/sign-in-links", sign_in.make_link),
            web.post("/api/session", sign_in.open_session),
            web.get("/api/devices", sign_in.list_devices),
            web.delete("/api/devices", sign_in.sign_out),
            web.delete("/api/devices/{id}", sign_in.sign_out),
        ]
    )


def _view(device: Device, is_current: bool) -> dict[str, object]:
    return {
        "id": printable(device.id),
        "name": printable(device.name),
        "signedInAt": device.signed_in_at,
        "lastSeenAt": device.last_seen_at,
        "isCurrent": is_current,
    }


def _device_name(request: web.Request) -> str:
    """Such as "Safari on iPhone". It is made of our own words, so it is safe in a log."""
    told = request.headers.get("User-Agent", "")
    browser, system = (
        next((name for sign, name in names.items() if re.search(sign, told)), "") for names in (_BROWSERS, _SYSTEMS)
    )
    return (browser or "A browser") + (f" on {system}" if system else "")


def _digest(code: str) -> bytes:
    """Codes are looked up by this, so the time that a lookup takes tells nothing about them."""
    return hashlib.sha256(code.encode(errors="replace")).digest()


def _as_typed(path: Path) -> str:
    """A path for a shell. `~` stands for the home folder, whose name a stranger need not learn."""
    if path.is_relative_to(Path.home()):
        return printable(f"~/{shlex.quote(str(path.relative_to(Path.home())))}")
    return printable(shlex.quote(str(path)))
