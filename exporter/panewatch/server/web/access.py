"""Who may ask for what.

A route with no decorator is public on loopback, and needs the token on any other address. One that is not a GET
needs the token everywhere, so a forgotten decorator fails shut. A signed-in device's key stands for the token.
"""

import hmac
import logging
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.printable import cut, printable
from panewatch.server.web.devices import Device, Devices
from panewatch.server.web.origins import Origins
from panewatch.server.web.replies import refusal
from panewatch.server.web.tokens import ADMIN_FILE, WEBHOOK_FILE, admin_token, keyed_hash, metrics_key, webhook_token

log = logging.getLogger(__name__)
MAX_BODY_BYTES = 1024 * 1024
CHALLENGE = {"WWW-Authenticate": 'Bearer realm="panewatch"'}
# Another exporter sends this with what it hands on. It says which machine that is, and for whom it asks.
VIA_HEADER = "Panewatch-Via"
_COOKIE_SECONDS = 30 * 86400
_Route = TypeVar("_Route", bound=Callable[..., Any])


class _Needs(Enum):
    NOTHING = auto()
    SCRAPER = auto()
    METRICS_KEY = auto()
    VIEWER = auto()
    TOKEN = auto()
    WEBHOOK_TOKEN = auto()


def _marker(needs: _Needs) -> Callable[[_Route], _Route]:
    def mark(handler: _Route) -> _Route:
        # A bound method takes no attributes of its own, but shows those of its function.
        getattr(handler, "__func__", handler).__dict__["panewatch_needs"] = needs
        return handler

    return mark


needs_token = _marker(_Needs.TOKEN)
needs_webhook_token = _marker(_Needs.WEBHOOK_TOKEN)
needs_no_token = _marker(_Needs.NOTHING)
needs_metrics_key = _marker(_Needs.METRICS_KEY)
open_to_scrapers = _marker(_Needs.SCRAPER)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class Access:
    def __init__(self, settings: Settings) -> None:
        self.origins = Origins(settings)
        self._prefix = urlsplit(settings.public_url and settings.page_url).path
        self._token = admin_token(settings.state_dir)
        self._webhook_token = webhook_token(settings.state_dir)
        self.devices = Devices(settings.state_dir, self._token)
        self._cookie = "panewatch-" + keyed_hash(self._token, "cookie")[:8]
        # The first release gave every browser this one cookie. It is still honoured, and no longer given out.
        self._released_pass = keyed_hash(self._token, "viewer")

    def is_token(self, text: str) -> bool:
        """Whether `text` is the token itself, which alone can sign in a further device."""
        return _same(text, self._token)

    def has_token(self, request: web.Request) -> bool:
        return self.is_token(bearer(request)) or self.device_of(request) is not None

    def device_of(self, request: web.Request) -> Device | None:
        """The device whose key the request carries. None for the token itself."""
        return self.devices.with_key(bearer(request))

    def caller(self, request: web.Request) -> str:
        """Who made a request that has the token, in words for the audit trail."""
        device, via = self.device_of(request), printable(cut(unquote(request.headers.get(VIA_HEADER, "")), 200))
        caller = f"device {device.id} ({device.name})" if device else "the token"
        return f"{caller}, through {via}" if via else caller

    def is_local(self, request: web.Request) -> bool:
        """Whether a request may view without the token, for coming from this machine to a loopback listener."""
        return self.origins.on_loopback and self.origins.is_direct(request)

    def may_view(self, request: web.Request) -> bool:
        if self.is_local(request) or self.has_token(request) or self.viewer_of(request):
            return True
        return _same(request.cookies.get(self._cookie, ""), self._released_pass)

    def viewer_of(self, request: web.Request) -> Device | None:
        """The device whose cookie the request carries."""
        given = request.cookies.get(self._cookie, "")
        device = self.devices.with_id(given.partition(".")[0])
        return device if device and _same(given, self._pass_of(device)) else None

    def give_cookie(self, device: Device, request: web.Request, response: web.StreamResponse) -> None:
        """Lets the device load the page and open the WebSocket, neither of which can carry its key.

        A browser sends a cookie to every port of a host, so the cookie opens only what is public on loopback.
        """
        response.set_cookie(
            self._cookie,
            self._pass_of(device),
            max_age=_COOKIE_SECONDS,
            httponly=True,
            samesite="Lax",  # Strict would withhold it when a notification's link is tapped in another app.
            secure=self.origins.is_https(request),
        )

    def refuse(self, request: web.Request) -> web.Response | None:
        if (request.content_length or 0) > MAX_BODY_BYTES:
            return _too_large()
        refused = self.origins.refuse_foreign(request)
        if refused is not None:
            return refused
        is_unknown = isinstance(request.match_info.http_exception, web.HTTPNotFound)
        if self._prefix and is_unknown and f"{request.rel_url.raw_path}/".startswith(f"{self._prefix}/"):
            return refusal(404, f"The proxy has passed on the prefix {self._prefix}. Make it strip that from the path.")
        return self._refuse_tokenless(request)

    def _pass_of(self, device: Device) -> str:
        return f"{device.id}.{keyed_hash(self._token, f'viewer {device.key_hash}')}"

    def _refuse_tokenless(self, request: web.Request) -> web.Response | None:
        only_looks = request.method in ("GET", "HEAD") or request.match_info.http_exception is not None
        needs = getattr(request.match_info.handler, "panewatch_needs", _Needs.VIEWER if only_looks else _Needs.TOKEN)
        if needs is _Needs.NOTHING or (needs is _Needs.VIEWER and self.may_view(request)):
            return None
        if needs is _Needs.SCRAPER and self.origins.is_direct(request):
            return None
        if needs in (_Needs.SCRAPER, _Needs.METRICS_KEY) and _same(bearer(request), metrics_key(self._token)):
            return None
        if needs is _Needs.WEBHOOK_TOKEN:
            return None if _same(bearer(request), self._webhook_token) else token_wanted(request, WEBHOOK_FILE)
        return None if self.has_token(request) else token_wanted(request)


ACCESS = web.AppKey("access", Access)


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Applies the rules, and turns every failure into JSON."""
    if (refused := request.app[ACCESS].refuse(request)) is not None:
        return refused
    try:
        return await handler(request)
    except web.HTTPRequestEntityTooLarge:
        return _too_large()
    except web.HTTPMethodNotAllowed as error:
        allowed = ", ".join(sorted(error.allowed_methods))
        response = refusal(405, f"{request.path[:200]} does not take {request.method}. Use one of: {allowed}.")
        response.headers["Allow"] = allowed
        return response
    except web.HTTPException as error:
        if error is request.match_info.http_exception:
            return refusal(404, f"There is nothing at {request.path[:200]}. Try /, /api/agents or /metrics.")
        raise
    except UserError as error:
        return refusal(400, str(error))
    except (web.RequestPayloadError, ConnectionError):
        return refusal(400, "The body was cut short, or is not encoded as its headers say. Send it again.")
    except Exception:
        log.exception("A request failed")
        return refusal(500, "The exporter failed on this request. Its log has the cause.")


def token_wanted(request: web.Request, file: str = ADMIN_FILE) -> web.Response:
    cause = "The token is wrong." if bearer(request) else "This needs a token."
    remedy = f"Send `Authorization: Bearer TOKEN`, with the text of the file `{file}` in the exporter's state folder."
    response = refusal(401, f"{cause} {remedy}")
    response.headers.update(CHALLENGE)
    return response


def bearer(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _too_large() -> web.Response:
    response = refusal(413, "The body is over 1 MB. Send less at a time.")
    response.force_close()
    return response
