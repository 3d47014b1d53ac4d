"""Downloads packages from the machine's own apt sources, as any user, and changes nothing outside one folder."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO

from panewatch.stack.install.download import STALL_SECONDS, Progress
from panewatch.stack.install.errors import InstallError, check_cancelled

_POLL_SECONDS = 0.1
# The hooks of `update` write to the system, and the other indexes are large and of no use here.
_CONFIG = """\
#clear APT::Update;
#clear Acquire::IndexTargets::deb::CNF;
#clear Acquire::IndexTargets::deb::Contents-deb;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::DEP-11-icons;
#clear Acquire::IndexTargets::deb::DEP-11-icons-small;
Acquire::Languages "none";
Acquire::Retries "1";
APT::Immediate-Configure "false";
APT::Install-Recommends "false";
APT::Install-Suggests "false";
APT::Update::Error-Mode "any";
Dir::Cache::srcpkgcache "";
Dir::Log::Planner "";
"""


class Apt:
    """apt checks the lists' signatures and the packages' checksums, as it does for an installation."""

    def __init__(self, folder: Path, environ: Mapping[str, str], cancel: threading.Event) -> None:
        self._folder, self._cancel = folder, cancel
        # PATH may have been narrowed, and apt and dpkg run helpers of their own.
        self._environ = {**environ, "LC_ALL": "C", "PATH": f"{environ.get('PATH', '')}:{os.defpath}".lstrip(":")}
        self._packages = folder / "packages"
        self._packages.mkdir(parents=True)
        (folder / "apt.conf").write_text(_CONFIG)
        self._options = {
            "Dir::Cache": str(folder),
            "Dir::Cache::pkgcache": "pkgcache.bin",
            # With nothing installed, apt names all that a package needs, and a broken system is no obstacle.
            "Dir::State::status": os.devnull,
            "Acquire::http::Timeout": str(round(STALL_SECONDS)),
        }

    def update(self) -> str | None:
        """Turns from the system's lists to fresh ones of our own. Returns apt's error if a source failed."""
        lists = self._folder / "lists"
        (lists / "partial").mkdir(parents=True)
        self._options["Dir::State::Lists"] = str(lists)
        try:
            self._apt_get("update")
        except InstallError as error:
            return str(error)
        return None

    def needed_for(self, package: str) -> list[str]:
        """The package and all that it depends on."""
        return re.findall(r"^Inst (\S+)", self._apt_get("install", "--simulate", package), re.MULTILINE)

    def installed(self) -> set[str]:
        native = self.run(["dpkg", "--print-architecture"]).strip()
        listing = self.run(["dpkg-query", "--show", "--showformat=${Package} ${Architecture} ${db:Status-Status}\n"])
        return set(re.findall(rf"^(\S+) (?:{native}|all) installed$", listing, re.MULTILINE))

    def download(self, packages: list[str], progress: Progress) -> list[Path]:
        for earlier in self._packages.iterdir():
            earlier.unlink()
        sizes = re.findall(r"^'.*' \S+ (\d+)", self._apt_get("download", "--print-uris", *packages), re.MULTILINE)
        total = sum(map(int, sizes))

        def report() -> None:
            with contextlib.suppress(FileNotFoundError):
                progress(sum(file.stat().st_size for file in self._packages.iterdir()), total)

        self._apt_get("download", *packages, meanwhile=report)
        report()
        return sorted(self._packages.glob("*.deb"))

    def run(self, command: list[str], output: IO[bytes] | None = None, meanwhile: Callable[[], object] = tuple) -> str:
        """Returns what the command prints, unless that goes to `output`."""
        with tempfile.TemporaryFile(dir=self._folder) as printed, tempfile.TemporaryFile(dir=self._folder) as errors:
            process = subprocess.Popen(
                command,
                env=self._environ,
                cwd=self._packages,
                stdin=subprocess.DEVNULL,
                stdout=output or printed,
                stderr=errors,
                start_new_session=True,
            )
            try:
                while process.returncode is None:
                    check_cancelled(self._cancel)
                    meanwhile()
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(_POLL_SECONDS)
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
            if process.returncode:
                raise InstallError(f"{Path(command[0]).name}: {_first_error(_text(errors), process.returncode)}")
            return _text(printed)

    def _apt_get(self, *arguments: str, meanwhile: Callable[[], object] = tuple) -> str:
        options = [f"--option={name}={value}" for name, value in self._options.items()]
        command = ["apt-get", "--quiet", f"--config-file={self._folder / 'apt.conf'}", *options, *arguments]
        return self.run(command, meanwhile=meanwhile)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


def _first_error(errors: str, status: int) -> str:
    lines = re.findall(r"^E: (.+)", errors, re.MULTILINE) or errors.strip().splitlines() or [f"exit status {status}"]
    # A source's address may hold a password, and is long.
    return " ".join(re.sub(r"\w+://(?:[^/\s]*@)?([^/\s]*)\S*", r"\1:", lines[0]).split()).rstrip(".")
