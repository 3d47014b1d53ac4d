"""Where Grafana's own files are on this machine, and how it is told the path of ours."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

# Grafana expands `$` in its settings, whether from a file or a variable, and opens its database by an unescaped URI.
_MISREAD = re.compile(r'[$%?#"\n]')


def grafana_home(binary: str) -> Path | None:
    """The folder of Grafana's own pages and defaults, which it does not find by itself."""
    prefix = Path(binary).resolve().parents[1]
    # An unpacked archive, then a package under any prefix.
    homes = (prefix, prefix / "share/grafana")
    return next((home for home in homes if (home / "conf/defaults.ini").is_file()), None)


def unwrapped(binary: str, home: Path) -> str:
    """The makers' packages put a script in /usr/sbin, which adds the settings of the system's own Grafana."""
    program = home / "bin/grafana"
    return str(program) if program.is_file() else binary


def moved_plugins(home: Path) -> Path | None:
    """Where the makers' packages have moved the bundled plugins, among them the Prometheus data source from 13.2 on."""
    folder = home.parent.parent.parent / "var/lib/grafana/plugins-bundled"
    with contextlib.suppress(OSError):
        if not (home / "data/plugins-bundled/prometheus").is_dir() and (folder / "prometheus").is_dir():
            return folder
    return None


@contextlib.contextmanager
def link_if_misread(folder: Path) -> Iterator[Path | None]:
    """A link to `folder` with a plain path, if Grafana needs one."""
    if not _MISREAD.search(str(folder)):
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="panewatch-") as scratch:
        link = Path(scratch, folder.name)
        link.symlink_to(folder)
        yield link
