"""Unpacks Debian's or Ubuntu's own package of a server so that it runs from any folder."""

import mmap
import os
import shutil
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

from panewatch.stack.install.apt import Apt
from panewatch.stack.install.download import Progress
from panewatch.stack.install.errors import InstallError
from panewatch.stack.install.unpack import Unpacker
from panewatch.stack.parts import ALERTMANAGER, PROMETHEUS, Part

# Each is also the name of the program in it.
PACKAGES = {PROMETHEUS: "prometheus", ALERTMANAGER: "prometheus-alertmanager"}
# Prometheus's own pages reach these by relative links, so the system's copies are of no use.
_WEB_PACKAGES = ("libjs-", "node-", "fonts-")
# These are 200 MB that no page loads.
_UNUSED = ("./usr/share/javascript/moment-timezone/data/",)

# Debian builds this folder's name into both programs. Alertmanager does not start without the templates in it, and has
# no flag to move them. So the name is overwritten by one as long, which leads to the folder that the script opens.
_SHARED_FOLDER = b"/usr/share/prometheus/"
_OPENED_FOLDER = b"/proc/self/fd/9/".ljust(len(_SHARED_FOLDER), b"/")
# Libraries are named by that way too, as LD_LIBRARY_PATH cannot hold a path with a colon.
_SCRIPT = """\
#!/bin/sh
exec 9<"${0%/*}/usr/share/prometheus"
root=/proc/self/fd/9/../../..
for folder in "$root"/usr/lib/*-linux-* "$root"/lib/*-linux-*; do
  [ -d "$folder" ] && export LD_LIBRARY_PATH="$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
exec "${0%/*}/usr/bin/PROGRAM" "$@"
"""


def has_apt(environ: Mapping[str, str]) -> bool:
    return bool(shutil.which("apt-get", path=f"{environ.get('PATH', '')}:{os.defpath}"))


def unpack_package(
    part: Part, root: Path, environ: Mapping[str, str], progress: Progress, cancel: threading.Event
) -> None:
    """Makes `root` and works beside it. No script of a package is run."""
    package, apt = PACKAGES[part], Apt(root.with_name("apt"), environ, cancel)
    unpacker = Unpacker(root, cancel, is_system_root=True)
    for file in _download(apt, package, progress):
        with tempfile.TemporaryFile(dir=root.parent) as archive:
            apt.run(["dpkg-deb", "--fsys-tarfile", str(file)], output=archive)
            archive.seek(0)
            unpacker.add(archive, _UNUSED)
    script = root / part.name
    script.write_text(_SCRIPT.replace("PROGRAM", package))
    script.chmod(0o755)
    (root / "usr/share/prometheus").mkdir(parents=True, exist_ok=True)
    _relocate(root / "usr/bin" / package)
    unpacker.finish()
    # This fails if a library is missing.
    apt.run([str(script), "--version"])


def _download(apt: Apt, package: str, progress: Progress) -> list[Path]:
    installed = apt.installed()

    def is_wanted(name: str) -> bool:
        return name.startswith(_WEB_PACKAGES) or (name.startswith("lib") and name not in installed)

    def attempt() -> list[Path]:
        return apt.download([package, *filter(is_wanted, apt.needed_for(package))], progress)

    try:
        return attempt()
    except InstallError:
        # The system's lists are empty on a fresh machine, and old ones name files that are gone.
        update_error = apt.update()
    try:
        return attempt()
    except InstallError as error:
        if update_error and "Unable to locate" in str(error):
            raise InstallError(update_error) from error
        raise


def _relocate(program: Path) -> None:
    with program.open("r+b") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        while (start := content.find(_SHARED_FOLDER, file.tell())) >= 0:
            # Not through the map, where a full disk would be a fatal signal.
            file.seek(start)
            file.write(_OPENED_FOLDER)
        file.flush()
        os.fsync(file.fileno())
