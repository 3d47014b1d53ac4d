"""The addresses by which another device reaches the exporter."""

import ipaddress
import re
import socket
from urllib.parse import quote, urlsplit

DEFAULT_PORTS = {"http": 80, "https": 443}
# Bridges to containers and virtual machines, which no other device can reach.
_INNER_INTERFACES = ("docker", "br-", "veth", "virbr", "vmnet", "vboxnet", "lxc", "lxd", "cni", "podman", "bridge")


def plain_public_url(text: str) -> str:
    """`public_url` as a browser would spell it, with no final slash. A ValueError says what is wrong with it."""
    try:
        parts = urlsplit(text.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise _refusal("has a host or a port that is not valid") from None
    if parts.scheme not in DEFAULT_PORTS:
        raise _refusal("must begin with https:// or http://")
    if "@" in parts.netloc:
        raise _refusal("must hold no user or password")
    if not re.fullmatch(r"[\w.-]+|[0-9a-f:.]+", host) or port == 0 or host in ("0.0.0.0", "::"):
        raise _refusal("must name a host and port that another device can reach")
    if re.search(r"[?#\s\\\x00-\x1f]", text.strip()) or {".", ".."} & set(parts.path.split("/")):
        raise _refusal("may have a plain path, but no query, fragment or space")
    authority = (f"[{host}]" if ":" in host else host) + f":{port}" * (port not in (None, DEFAULT_PORTS[parts.scheme]))
    return f"{parts.scheme}://{authority}{quote(parts.path.rstrip('/'), safe='/%@:+,=')}"


def segment(name: str) -> str:
    """`name` as one part of a URL's path."""
    return quote(name, safe="", errors="replace")


def network_address(ipv6: bool) -> str:
    """This machine's likeliest address on its network, or the loopback address if it has none."""
    import psutil  # It is slow to load, and seldom needed here.

    family, states = socket.AF_INET6 if ipv6 else socket.AF_INET, psutil.net_if_stats()
    found = [
        ipaddress.ip_address(each.address)
        for name, addresses in psutil.net_if_addrs().items()
        if name in states and states[name].isup and not name.startswith(_INNER_INTERFACES)
        for each in addresses
        if each.family == family
    ]
    usable = (str(each) for each in found if not each.is_loopback and not each.is_link_local)
    return next(usable, "::1" if ipv6 else "127.0.0.1")


def _refusal(fault: str) -> ValueError:
    # The value is not repeated, since it may hold a password.
    return ValueError(f"`public_url` {fault}. An example is https://box.example.com/panewatch")
