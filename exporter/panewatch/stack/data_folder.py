"""Chooses a server's data folder, and keeps an old Prometheus away from history that it would damage."""

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path

from panewatch.stack.client import NoAnswer, get_json
from panewatch.stack.parts import PROMETHEUS, output_of
from panewatch.stack.plan import Plan, Server

# By Prometheus's migration guide, what version 3 has stored needs 2.55 or later.
_OLDEST_READER = (2, 55)
_MARKER = "written-by-prometheus-3"


def data_folder(plan: Plan, server: Server, environ: Mapping[str, str]) -> tuple[Path, str]:
    """The folder, and what to tell the person if it is not the usual one."""
    data = plan.folder / server.part.name / "data"
    if not (server.binary and (data / _MARKER).exists()):
        return data, ""
    version = _version(output_of([server.binary, "--version"], environ) or "")
    if not version or version >= _OLDEST_READER:
        return data, ""
    apart = data.with_name("data-2")
    return apart, (
        f"The history in {data} is from Prometheus 3, which {server.binary} is too old to read. "
        f"It is left as it is, and new history goes to {apart}."
    )


def note_writer(server: Server, data: Path) -> None:
    """Call it once the server answers."""
    if server.part != PROMETHEUS:
        return
    with contextlib.suppress(NoAnswer, LookupError, OSError):
        if _version(get_json(f"{server.url}/api/v1/status/buildinfo")["data"]["version"]) >= (3, 0):
            (data / _MARKER).touch()


def _version(text: str) -> tuple[int, ...]:
    found = re.search(r"(\d+)\.(\d+)\.\d+", text)
    return tuple(map(int, found.groups())) if found else ()
