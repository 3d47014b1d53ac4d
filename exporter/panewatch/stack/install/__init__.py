"""Gets the servers for `up --install`, into a cache folder. docs/reference/servers.md describes the sources."""

import os
import platform
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.stack.install import debian
from panewatch.stack.install.cache import Cache, Copy
from panewatch.stack.install.download import Progress, download_release
from panewatch.stack.install.errors import CancelledError, InstallError, UnreachableError
from panewatch.stack.install.releases import Release, program_in_archive, release_of, this_platform
from panewatch.stack.install.unpack import Unpacker
from panewatch.stack.parts import Part


def unavailable(part: Part) -> str | None:
    """Why the server cannot be downloaded for this system, as far as is known with no network."""
    if this_platform():
        return None
    return f"{part.title} has no download for {platform.system()} on {platform.machine()}."


def how_to_get(part: Part) -> str:
    """The remedy for a server that was not found, less what Docker could do."""
    get = "Get it" if unavailable(part) else "Run `panewatch up --install`, get it yourself"
    return f"{get} ({part.how_to_get})"


def installed(part: Part, environ: Mapping[str, str], *, read_only: bool = False) -> str | None:
    """The program's path in the cache, which may be a version that an earlier panewatch pinned.

    Unless `read_only`, that copy is reserved for this process, and those that nobody needs are removed.
    """
    copy = _cached(part, environ, read_only)
    return str(copy.program) if copy else None


def outdated(part: Part, environ: Mapping[str, str]) -> bool:
    """Whether `install` would replace the copy in the cache."""
    copy = _cached(part, environ, read_only=True)
    return bool(copy and not copy.is_current)


def is_from_debian(part: Part, environ: Mapping[str, str]) -> bool:
    """Whether the copy in the cache is the distribution's package, and not the makers' archive."""
    copy = _cached(part, environ, read_only=True)
    return bool(copy and copy.is_from_debian)


def install(part: Part, environ: Mapping[str, str], progress: Progress, cancel: threading.Event) -> str:
    """Gets the pinned version unless it is there, and returns the program's path. A failure changes nothing."""
    if not (platform_name := this_platform()):
        raise UserError(unavailable(part))
    cache = Cache(part, platform_name, environ)
    try:
        copy = cache.take()
        if not (copy and copy.is_current):
            _get(part, release_of(part, platform_name, environ), cache, copy, environ, progress, cancel)
            copy = cache.take()
    except (InstallError, CancelledError) as error:
        raise UserError(printable(f"{part.title} was not downloaded: {error}.")) from error
    except OSError as error:
        cause = f"{error.strerror or error} in {cache.folder}. XDG_CACHE_HOME chooses another folder"
        raise UserError(printable(f"{part.title} was not downloaded: {cause}.")) from error
    assert copy
    return str(copy.program)


def _cached(part: Part, environ: Mapping[str, str], read_only: bool) -> Copy | None:
    if not (platform_name := this_platform()):
        return None
    cache = Cache(part, platform_name, environ)
    try:
        return cache.best() if read_only else cache.take()
    except OSError:
        return None


def _get(
    part: Part,
    release: Release,
    cache: Cache,
    older: Copy | None,
    environ: Mapping[str, str],
    progress: Progress,
    cancel: threading.Event,
) -> None:
    with cache.workspace() as workspace:
        root, is_package = workspace / "unpacked", False
        try:
            _unpack_release(release, root, progress, cancel)
        except UnreachableError as unreachable:
            # Debian's version would be a step back from the makers', and may not read its data.
            if part not in debian.PACKAGES or not debian.has_apt(environ) or (older and not older.is_from_debian):
                raise
            is_package = True
            try:
                debian.unpack_package(part, root, environ, progress, cancel)
            except InstallError as error:
                raise InstallError(f"{unreachable}, and the system's package failed too ({error})") from error
        program = root / program_in_archive(part)
        if not program.is_file():
            raise InstallError(f"{release.archive} holds no {program_in_archive(part)}")
        if not os.access(program, os.X_OK):
            raise PermissionError("programs may not be run")
        cache.add(root, is_package)


def _unpack_release(release: Release, root: Path, progress: Progress, cancel: threading.Event) -> None:
    with tempfile.TemporaryFile(dir=root.parent) as archive:
        download_release(release, archive, progress, cancel)
        unpacker = Unpacker(root, cancel)
        unpacker.add(archive)
        unpacker.finish()
