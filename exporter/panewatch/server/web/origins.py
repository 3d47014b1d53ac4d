"""Where a request comes from: this machine, a proxy, or a page of another site."""

import logging
from typing import NamedTuple
from urllib.parse import urlsplit

from aiohttp import web

from panewatch.config.addresses import DEFAULT_PORTS
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.server.web.loopback import is_loopback
from panewatch.server.web.replies import refusal

log = logging.getLogger(__name__)
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-original-", "x-real-ip", "cf-connecting-ip", "tailscale-")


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


def _site(url: str) -> tuple[str, str, int | None] | None:
    """The scheme, host and port of a URL, by which a browser tells one site from another."""
    scheme, is_url, _ = url.lower().partition("://")
    found = _authority(url) if is_url else None
    return (scheme, found.host, found.port or DEFAULT_PORTS.get(scheme)) if found else None


def _host(request: web.Request) -> _Authority | None:
    return _authority(request.headers.get("Host") or "localhost")


class Origins:
    def __init__(self, settings: Settings) -> None:
        self.on_loopback = is_loopback(settings.address[0])
        self._admitted = [_admitted(name) for name in settings.allow_host]
        self._public = _site(settings.page_url) if settings.public_url else None
        if self._public and is_loopback(self._public[1]) and self._public[2] == settings.address[1]:
            self._public = None  # It is the listener's own address, so no proxy stands between.
        self._distrusts_everyone = self.on_loopback and settings.loopback_access == "token"
        self._has_warned = False

    def admit(self, name: str) -> None:
        """Admits a further name, as `allow_host` does."""
        self._admitted.append(_admitted(name))

    def is_direct(self, request: web.Request) -> bool:
        """Whether a request came from its peer, and not through whatever serves `public_url`."""
        if self._distrusts_everyone:
            return False
        is_proxied = any(name.lower().startswith(_PROXY_HEADERS) for name in request.headers)
        if not self._public:
            if is_proxied and self.on_loopback:
                self._warn_of_proxy()
            return True
        if is_proxied:
            return False
        # Off loopback, the public name may well be the listener's own.
        if not self.on_loopback:
            return True
        if self._is_public_name(_host(request)):
            return False
        if any(_site(request.headers.get(name, "")) == self._public for name in ("Origin", "Referer")):
            # Only a browser gives such a proxy away. Any other caller of it would pass for one on this machine.
            self._distrusts_everyone = True
            log.warning(
                "The proxy at public_url rewrites Host and adds no X-Forwarded-For, so from now on viewing and "
                "/metrics need the token even on this machine. Make it add that header, or set --loopback-access token."
            )
        return not self._distrusts_everyone

    def is_https(self, request: web.Request) -> bool:
        """Whether the browser's end of the connection has TLS."""
        return request.secure or bool(self._public and self._public[0] == "https" and self._is_from_public(request))

    def refuse_foreign(self, request: web.Request) -> web.Response | None:
        host, origin = _host(request), request.headers.get("Origin")
        is_known = host and (is_loopback(host.host) or self._admits(host) or self._is_public_name(host))
        # Off loopback the machine has names that we cannot know, and the token does this rule's work.
        if self.on_loopback and not is_known:
            return _foreign("Host", request.headers.get("Host", ""))
        if origin is None or self._is_own_origin(origin, request):
            return None
        return _foreign("Origin", origin)

    def _warn_of_proxy(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            log.warning(
                "A proxy passes requests to this exporter, so whoever reaches it sees agents' names, states and "
                "metrics without the token. To require the token, give the proxy's address as --public-url."
            )

    def _is_own_origin(self, text: str, request: web.Request) -> bool:
        host, origin = _host(request), _authority(text)
        if "://" not in text or not origin:
            return False
        if self._admits(origin) or (self._public and self._is_from_public(request)):
            return True
        # A Host without a port would otherwise let the site on port 80 pass for the one on 443.
        is_public_name_with_tls = self._public == ("https", origin.host, origin.port or 443)
        if not host or ((request.secure or is_public_name_with_tls) and not text.startswith("https://")):
            return False
        return origin == host or (is_loopback(host.host) and is_loopback(origin.host) and host.port == origin.port)

    def _is_from_public(self, request: web.Request) -> bool:
        return _site(request.headers.get("Origin", "")) == self._public

    def _is_public_name(self, host: _Authority | None) -> bool:
        if not self._public or not host:
            return False
        scheme, name, port = self._public
        return host.host == name and (not is_loopback(name) or (host.port or DEFAULT_PORTS[scheme]) == port)

    def _admits(self, asked: _Authority) -> bool:
        return any(name.host == asked.host and name.port in (None, asked.port) for name in self._admitted)


def _admitted(name: str) -> _Authority:
    if "*" in name or not (authority := _authority(name)):
        raise UserError(f"--allow-host {name!r} is not a host. Give one name, such as host.docker.internal.")
    return authority


def _foreign(header: str, value: str) -> web.Response:
    remedy = "If it is yours, start the exporter with that address as --public-url, or that name as --allow-host."
    return refusal(403, f"The {header} {value[:200]!r} is not allowed here. {remedy}")
