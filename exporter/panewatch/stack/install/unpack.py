"""Unpacks tar archives that are not trusted. The `tarfile` of Python 3.11.0 has no filter for that."""

import gzip
import os
import tarfile
import threading
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from panewatch.stack.install.errors import InstallError, check_cancelled

MOST_BYTES = 4 * 2**30
MOST_FILES = 200_000
_CHUNK = 2**20
# The folder is new, so a clash of names is the archive's own fault.
_CLASHES = (FileExistsError, FileNotFoundError, IsADirectoryError, NotADirectoryError)
_SIGNS_OF_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, *_CLASHES)


class Unpacker:
    """Fills a new folder from one or more archives. Links are made last, so nothing is ever written through one."""

    def __init__(self, root: Path, cancel: threading.Event, *, is_system_root: bool = False) -> None:
        """A package's paths start at the system's root. A release's start with one folder, which is left out."""
        root.mkdir()
        self._root, self._cancel, self._is_system_root = root.resolve(), cancel, is_system_root
        self._links: dict[Path, str] = {}
        self._bytes = self._files = 0

    def add(self, file: IO[bytes], leave_out: tuple[str, ...] = ()) -> None:
        """`leave_out` has the starts of names that are not wanted."""
        try:
            with tarfile.open(fileobj=file) as archive:
                for member in archive:
                    check_cancelled(self._cancel)
                    self._bytes += max(member.size, 0)
                    self._files += 1
                    if self._bytes > MOST_BYTES or self._files > MOST_FILES:
                        raise InstallError("the archive unpacks to far more than a server needs")
                    if not member.name.startswith(leave_out):
                        self._add_member(archive, member)
        except _SIGNS_OF_DAMAGE as error:
            raise InstallError("the archive is damaged") from error

    def finish(self) -> None:
        for path, target in self._links.items():
            if self._is_system_root and os.path.isabs(target):
                target = os.path.relpath(self._root / target.lstrip("/"), path.parent)
            # The folders above every link exist by now, so this fails where a link would stand in for one.
            if os.path.lexists(path):
                raise _unsafe("a link in place of a folder or file", path.name)
            path.symlink_to(target)
        # Where a link leads is known only once the others are there.
        for path in self._links:
            if not Path(os.path.realpath(path)).is_relative_to(self._root):
                raise _unsafe("a link that leads outside its folder", path.name)

    def _add_member(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        path = self._place(member.name)
        if path == self._root:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if member.isdir():
            path.mkdir(exist_ok=True)
        elif member.issym():
            self._links[path] = member.linkname
        elif member.islnk():
            os.link(self._place(member.linkname), path)
        elif member.isreg() and (content := archive.extractfile(member)):
            self._write(path, content, is_program=bool(member.mode & 0o100))
        else:
            raise _unsafe("a device or a pipe", member.name)

    def _place(self, name: str) -> Path:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise _unsafe("a path that leads outside its folder", name)
        return self._root.joinpath(*path.parts[0 if self._is_system_root else 1 :])

    def _write(self, path: Path, content: IO[bytes], is_program: bool) -> None:
        # The archive's owner and mode are not copied, so nothing is set-uid or open to others' writes.
        mode = 0o755 if is_program else 0o644
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            while chunk := content.read(_CHUNK):
                check_cancelled(self._cancel)
                file.write(chunk)
            if is_program:
                # Or a power cut could leave an empty program in a folder that counts as whole.
                file.flush()
                os.fsync(file.fileno())


def _unsafe(what: str, name: str) -> InstallError:
    return InstallError(f"the archive holds {what} ({name[:100]}), and was thrown away")
