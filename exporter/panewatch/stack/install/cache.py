"""The cache folder, which several `up`s may share.

A copy of a server is a folder such as `prometheus-3.13.2-linux-amd64`. It is made under another name and renamed when
whole. Whoever makes or uses a folder holds a lock on it, which the kernel drops even after `kill -9`, and only folders
that nobody holds are removed.
"""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from panewatch.stack.install.releases import VERSIONS, program_in_archive
from panewatch.stack.parts import Part

_PARTIAL = ".partial-"
_FROM_DEBIAN = "debian-for-"

# The locks on the copies that this process uses.
_in_use: dict[Path, int] = {}


def cache_folder(environ: Mapping[str, str]) -> Path:
    home = Path(environ.get("HOME") or Path.home())
    return Path(environ.get("XDG_CACHE_HOME") or home / ".cache").absolute() / "panewatch"


@dataclass(frozen=True)
class Copy:
    """One version of a server in the cache. It is current if it was got for the version that is pinned now."""

    folder: Path
    program: Path
    is_current: bool
    is_from_debian: bool


class Cache:
    """The copies of one server for one platform."""

    def __init__(self, part: Part, platform_name: str, environ: Mapping[str, str]) -> None:
        self.folder = cache_folder(environ)
        self._part, self._platform = part, platform_name

    def best(self) -> Copy | None:
        """The copy to run. This only looks."""
        whole = [copy for copy in map(self._describe, self._folders()) if _can_run(copy.program)]
        return max(reversed(whole), key=lambda copy: (copy.is_current, not copy.is_from_debian), default=None)

    def take(self) -> Copy | None:
        """The best copy, which is then safe from other processes. What nobody needs any more is removed."""
        if not self.folder.is_dir():
            return None
        with self._locked():
            best = self.best()
            if best and best.folder not in _in_use:
                _in_use[best.folder] = _lock(best.folder, fcntl.LOCK_SH)
            for folder in self._folders():
                if best and best.is_current and folder != best.folder:
                    self._discard(folder)
            abandoned = {path: lock for path in self.folder.glob(f"{_PARTIAL}*") if (lock := _try_lock(path))}
        for path, lock in abandoned.items():
            shutil.rmtree(path, ignore_errors=True)
            os.close(lock)
        return best

    @contextlib.contextmanager
    def workspace(self) -> Iterator[Path]:
        """A private folder on the cache's file system, which is removed afterwards."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._locked():
            path = Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=self.folder))
            lock = _lock(path, fcntl.LOCK_SH)
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)
            os.close(lock)

    def add(self, unpacked: Path, is_from_debian: bool) -> None:
        """Moves a folder from a workspace into the cache, unless another `up` was quicker."""
        folder = self.folder / self._current_name(is_from_debian)
        with self._locked():
            if _can_run(self._describe(folder).program):
                return
            if folder.exists():
                _release(folder)
                folder.rename(unpacked.with_name("damaged"))
            unpacked.rename(folder)

    def _folders(self) -> list[Path]:
        return sorted(self.folder.glob(self._name("*")), key=os.path.getmtime)

    def _name(self, version: str) -> str:
        return f"{self._part.name}-{version}-{self._platform}"

    def _current_name(self, is_from_debian: bool) -> str:
        return self._name((_FROM_DEBIAN if is_from_debian else "") + VERSIONS[self._part.name])

    def _describe(self, folder: Path) -> Copy:
        is_from_debian = _FROM_DEBIAN in folder.name
        is_current = folder.name == self._current_name(is_from_debian)
        return Copy(folder, folder / program_in_archive(self._part), is_current, is_from_debian)

    def _discard(self, folder: Path) -> None:
        _release(folder)
        if lock := _try_lock(folder):
            # Renamed first, so that a half-removed copy is never taken for a whole one.
            with contextlib.suppress(OSError):
                folder.rename(folder.with_name(_PARTIAL + folder.name))
            os.close(lock)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        lock = _lock(self.folder, fcntl.LOCK_EX)
        try:
            yield
        finally:
            os.close(lock)


def _can_run(program: Path) -> bool:
    return os.path.isfile(program) and os.access(program, os.X_OK)


def _lock(folder: Path, kind: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, kind)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _try_lock(folder: Path) -> int | None:
    try:
        return _lock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return None


def _release(folder: Path) -> None:
    if lock := _in_use.pop(folder, None):
        os.close(lock)
