"""The `host` setting: the exporters of other machines, each given as NAME=ADDRESS."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

_EXAMPLE = "An example is build=ssh://me@build.example.com"
# No slash, which ends the name in NAME/agent. It is also a file's name and a part of a URL.
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,62}", re.ASCII)
# Neither part may begin with a dash, which ssh would take for an option.
_AUTHORITY = re.compile(
    r"(?:(?P<user>\w[\w.@-]*)@)?(?:(?P<machine>\w[\w.-]*)|\[(?P<ipv6>[0-9a-fA-F:.]+)\])(?::(?P<port>\d{1,5}))?",
    re.ASCII,
)


class SshTarget(NamedTuple):
    destination: str  # [USER@]MACHINE, where the machine may be an alias in the person's ssh config
    port: int | None
    state_dir: str  # the far exporter's state folder, or empty for the default one

    def arguments(self) -> list[str]:
        """The end of an ssh command line, up to the remote command."""
        return [*(["-p", str(self.port)] if self.port else []), self.destination]


class Host(NamedTuple):
    name: str
    address: str  # as it was given, with no final slash
    ssh: SshTarget | None  # None for an http:// or https:// address


def parse_hosts(given: Iterable[str]) -> tuple[Host, ...]:
    """A ValueError says what is wrong with one of them."""
    hosts: list[Host] = []
    for host in map(_parse, given):
        for other in hosts:
            if host.name.lower() == other.name.lower():
                raise ValueError(f"`host` has the name {host.name} twice")
            if host.address == other.address:
                raise ValueError(f"`host` gives {other.name} and {host.name} the same address")
        hosts.append(host)
    return tuple(hosts)


def _parse(text: str) -> Host:
    # No message repeats the address, since it may hold a password.
    name, has_address, address = (part.strip() for part in text.partition("="))
    if not has_address or "://" in name:
        raise ValueError(f"`host` must be NAME=ADDRESS. {_EXAMPLE}")
    if not _NAME.fullmatch(name):
        raise ValueError(f"`host` has the name {name!r}, but a name is up to 63 letters, digits, `.`, `-` and `_`")
    scheme, _, rest = address.partition("://")
    if (scheme := scheme.lower()) not in ("ssh", "http", "https"):
        raise ValueError(f"the address of the host {name} must begin with ssh://, http:// or https://. {_EXAMPLE}")
    authority = rest.partition("/")[0]
    if ":" in authority.rpartition("@")[0] or (scheme != "ssh" and "@" in authority):
        allowed = "a password" if scheme == "ssh" else "a user or a password"
        raise ValueError(f"the address of the host {name} must not hold {allowed}")
    found = _AUTHORITY.fullmatch(authority)
    if not found or not 0 < int(found["port"] or 1) < 65536 or not _is_url(address):
        raise ValueError(f"the address of the host {name} has a machine or a port that is not valid. {_EXAMPLE}")
    path = rest.removeprefix(authority).rstrip("/")
    if re.search(r"[?#]", path) or not unquote(path).isprintable():
        raise ValueError(f"the address of the host {name} may have a plain path, but no query or control character")
    plain = f"{scheme}://{authority}{path}"
    if scheme != "ssh":
        return Host(name, plain, None)
    destination = (f"{found['user']}@" if found["user"] else "") + (found["machine"] or found["ipv6"])
    # As in git's URLs, /~/ stands for the home folder.
    state_dir = re.sub(r"^/(?=~(/|$))", "", unquote(path))
    return Host(name, plain, SshTarget(destination, int(found["port"]) if found["port"] else None, state_dir))


def _is_url(address: str) -> bool:
    try:
        return bool((urlsplit(address).hostname or "").encode("idna"))
    except ValueError:
        return False
