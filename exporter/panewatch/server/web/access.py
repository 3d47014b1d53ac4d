"""Who may ask for what.

A route with no decorator is public on loopback, and needs the token on any other address. One that is not a GET
needs the token everywhere, so a forgotten decorator fails shut.
"""

import hmac
import logging
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.server.web.loopback import is_loopback
from panewatch.server.web.replies import refusal
from panewatch.server.web.tokens import ADMIN_FILE, WEBHOOK_FILE, admin_token, webhook_token

log = logging.getLogger(__name__)
MAX_BODY_BYTES = 1024 * 1024
CHALLENGE = {"WWW-Authenticate": 'Bearer realm="panewatch"'}
_Route = TypeVar("_Route", bound=Callable[..., Any])


class _Needs(Enum):
    NOTHING = auto()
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


class _Authority(NamedTuple):
    host: str
    port: int | None


def _authority(text: str) -> _Authority | None:
    """The host and port of `name`, `name:port` or a URL."""
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        return _Authority(parts.hostname.rstrip("."), parts.port) if parts.hostname and not parts.username else None
    except ValueError:
        return None


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class Access:
    def __init__(self, settings: Settings) -> None:
        self._on_loopback = is_loopback(settings.address[0])
        self._admitted = [_admitted(name) for name in settings.allow_host]
        self._token = admin_token(settings.state_dir)
        self._webhook_token = webhook_token(settings.state_dir)
        # A browser sends a cookie to every port of a host, so the cookie is not the token: it only lets one look.
        self._viewer_pass = hmac.new(self._token.encode(), b"viewer", "sha256").hexdigest()
        self._cookie = "panewatch-" + hmac.new(self._token.encode(), b"cookie", "sha256").hexdigest()[:8]

    def may_view(self, request: web.Request) -> bool:
        has_pass = _same(request.cookies.get(self._cookie, ""), self._viewer_pass)
        return self._on_loopback or has_pass or self.has_token(request)

    def has_token(self, request: web.Request) -> bool:
        return _same(_bearer(request), self._token)

    def sign_in(self, token: str, response: web.StreamResponse) -> bool:
        """Gives a browser that knows the token a cookie, with which it may see what is public on loopback."""
        if known := _same(token, self._token):
            response.set_cookie(self._cookie, self._viewer_pass, max_age=30 * 86400, httponly=True, samesite="Lax")
        return known

    def refuse(self, request: web.Request) -> web.Response | None:
        if (request.content_length or 0) > MAX_BODY_BYTES:
            return _too_large()
        refused = self._refuse_stranger(request)
        return self._refuse_tokenless(request) if refused is None else refused

    def _refuse_stranger(self, request: web.Request) -> web.Response | None:
        host_text, origin_text = request.headers.get("Host"), request.headers.get("Origin")
        host = _authority(host_text or "localhost")
        # Off loopback the machine has names that we cannot know, and the token does this rule's work.
        if self._on_loopback and not (host and (is_loopback(host.host) or self._admits(host))):
            return _foreign("Host", host_text or "")
        if origin_text is None:
            return None
        if "://" in origin_text and (origin := _authority(origin_text)):
            twin = host and is_loopback(host.host) and is_loopback(origin.host) and host.port == origin.port
            if origin == host or twin or self._admits(origin):
                return None
        return _foreign("Origin", origin_text)

    def _admits(self, asked: _Authority) -> bool:
        return any(name.host == asked.host and name.port in (None, asked.port) for name in self._admitted)

    def _refuse_tokenless(self, request: web.Request) -> web.Response | None:
        only_looks = request.method in ("GET", "HEAD") or request.match_info.http_exception is not None
        needs = getattr(request.match_info.handler, "panewatch_needs", _Needs.VIEWER if only_looks else _Needs.TOKEN)
        if needs is _Needs.NOTHING or (needs is _Needs.VIEWER and self.may_view(request)):
            return None
        if needs is _Needs.WEBHOOK_TOKEN:
            return None if _same(_bearer(request), self._webhook_token) else token_wanted(request, WEBHOOK_FILE)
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
    cause = "The token is wrong." if _bearer(request) else "This needs a token."
    remedy = f"Send `Authorization: Bearer TOKEN`, with the text of the file `{file}` in the exporter's state folder."
    response = refusal(401, f"{cause} {remedy}")
    response.headers.update(CHALLENGE)
    return response


def _bearer(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _admitted(name: str) -> _Authority:
    if "*" in name or not (authority := _authority(name)):
        raise UserError(f"--allow-host {name!r} is not a host. Give one name, such as host.docker.internal.")
    return authority


def _foreign(header: str, value: str) -> web.Response:
    remedy = "If it is yours, start the exporter with --allow-host and that name."
    return refusal(403, f"The {header} {value[:200]!r} is foreign to this exporter. {remedy}")


def _too_large() -> web.Response:
    response = refusal(413, "The body is over 1 MB. Send less at a time.")
    response.force_close()
    return response
