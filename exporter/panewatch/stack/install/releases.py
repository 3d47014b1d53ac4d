"""The makers' release archives: their versions, addresses and checksums."""

import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from panewatch.stack.install.errors import InstallError
from panewatch.stack.parts import GRAFANA, Part

# The same as the images in deploy/compose/compose.yaml.
VERSIONS = {"prometheus": "3.13.2", "alertmanager": "0.33.1", "grafana": "13.1.3"}
MIRROR_VARIABLE = "PANEWATCH_DOWNLOAD_MIRROR"

_SYSTEMS = {"Linux": "linux", "Darwin": "darwin"}
_PROCESSORS = {"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64"}


@dataclass(frozen=True)
class Release:
    folder_url: str
    archive: str
    checksums: str

    def checksum_in(self, listing: str) -> str | None:
        """The archive's SHA-256. Prometheus lists `SUM  NAME` for every archive; Grafana's file is one bare sum."""
        for_this_archive = rf"^([0-9a-f]{{64}})[ *]+{re.escape(self.archive)}\s*$"
        bare = r"\A\s*([0-9a-f]{64})\s*\Z"
        found = re.search(f"{for_this_archive}|{bare}", listing, re.MULTILINE | re.IGNORECASE)
        return (found[1] or found[2]).lower() if found else None


def this_platform() -> str | None:
    """The makers' name for this kind of machine, such as `linux-amd64`, or None if it is not one of the four."""
    system, processor = _SYSTEMS.get(platform.system()), _PROCESSORS.get(platform.machine())
    return f"{system}-{processor}" if system and processor else None


def program_in_archive(part: Part) -> str:
    return "bin/grafana" if part == GRAFANA else part.name


def release_of(part: Part, platform_name: str, environ: Mapping[str, str]) -> Release:
    version, mirror = VERSIONS[part.name], _mirror(environ)
    archive = f"{part.name}-{version}.{platform_name}.tar.gz"
    if part == GRAFANA:
        # Grafana's download page gives names with a build number, and it publishes these too.
        return Release(f"{mirror or 'https://dl.grafana.com'}/oss/release", archive, f"{archive}.sha256")
    folder_url = f"{mirror or 'https://github.com'}/prometheus/{part.name}/releases/download/v{version}"
    return Release(folder_url, archive, "sha256sums.txt")


def _mirror(environ: Mapping[str, str]) -> str:
    mirror = environ.get(MIRROR_VARIABLE, "").strip()
    if mirror and not _is_plain_address(mirror):
        # The value is left out, as it may hold a password.
        raise InstallError(f"{MIRROR_VARIABLE} must be an http://, https:// or file:// address with no user or query")
    return mirror.rstrip("/")


def _is_plain_address(text: str) -> bool:
    try:
        address = urlsplit(text)
        has_host = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        return False
    return (has_host or address.scheme == "file") and not (address.username or address.query or address.fragment)
