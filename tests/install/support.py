"""A mirror of the makers' files and an apt source, both on loopback."""

import hashlib
import io
import os
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from panewatch.errors import UserError
from panewatch.stack.install import install
from panewatch.stack.install.releases import program_in_archive, release_of, this_platform

REFUSING = "http://127.0.0.1:1"
PROGRAM = b"#!/bin/sh\necho served\n"


def member(name, content=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size = len(content)
    for field, value in fields.items():
        setattr(info, field, value)
    return info, content


def link(name, target, kind=tarfile.SYMTYPE):
    return member(name, type=kind, linkname=str(target))


def archive_of(*members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for info, content in members:
            archive.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def release_archive(part, *extra, program=PROGRAM):
    return archive_of(member(f"top/{program_in_archive(part)}", program, mode=0o755), *extra)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


class Mirror:
    """Serves `files` by path. A function in place of a file's bytes answers the request itself."""

    def __init__(self, tls=None):
        self.files, self.requests, self.closing = {}, [], threading.Event()
        mirror = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                mirror.requests.append(self.path)
                file = mirror.files.get(os.path.normpath(unquote(urlsplit(self.path).path)))
                if callable(file):
                    file(self)
                elif file is None:
                    self.send_error(404)
                else:
                    self.begin(len(file), file)

            def begin(self, length, content):
                self.send_response(200)
                if length is not None:
                    self.send_header("Content-Length", length)
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
            self.url = f"https://localhost:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def paths(self, part):
        """The archive's path and its checksum's."""
        release = release_of(part, this_platform(), {})
        return [urlsplit(f"{release.folder_url}/{name}").path for name in (release.archive, release.checksums)]

    def publish(self, part, content=None):
        """Returns the archive's path. The checksum is in its maker's format."""
        archive, checksums = self.paths(part)
        self.files[archive] = content = content or release_archive(part)
        listing = f"{'0' * 64}  other.tar.gz\n{sha256(content)}  {Path(archive).name}\n"
        self.files[checksums] = (sha256(content) if part.name == "grafana" else listing).encode()
        return archive

    def hold(self, path):
        """Sends half of a file, and the rest once the event that it returns is set."""
        content, go_on = self.files[path], threading.Event()

        def answer(request):
            request.begin(len(content), content[: len(content) // 2])
            while not go_on.wait(0.05):
                if self.closing.is_set():
                    return
            request.wfile.write(content[len(content) // 2 :])

        self.files[path] = answer
        return go_on

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class AptSource:
    """The only source that apt knows while `APT_CONFIG` names `config`. The system's lists are in `lists`."""

    def __init__(self, mirror, folder):
        self.mirror, self.folder, self.config, self.lists = mirror, folder, folder / "apt.conf", folder / "lists"
        self._entries = {}
        (self.lists / "partial").mkdir(parents=True)
        (folder / "parts").mkdir()
        self.sources = folder / "sources.list"
        self.sources.write_text(f"deb [trusted=yes] {mirror.url}/apt ./\n")
        self.config.write_text(
            f'Dir::Etc::sourcelist "{self.sources}"; Dir::Etc::sourceparts "-"; Dir::Etc::parts "{folder}/parts";\n'
            f'Dir::State::Lists "{self.lists}"; Dir::Cache "{folder}";\n'
        )

    def publish(self, name, files, depends="", version="1"):
        """Builds a package of programs, and withdraws its earlier version. Returns its path on the mirror."""
        tree, path = self.folder / f"{name}-{version}", f"/apt/{name}_{version}_all.deb"
        control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: a\nDescription: a\n"
        control += f"Depends: {depends}\n" * bool(depends)
        for file, content in {**files, "DEBIAN/control": control.encode()}.items():
            (tree / file).parent.mkdir(parents=True, exist_ok=True)
            (tree / file).write_bytes(content)
            (tree / file).chmod(0o755)
        subprocess.run(["dpkg-deb", "--build", tree, f"{tree}.deb"], check=True, capture_output=True, umask=0o022)
        for earlier in [each for each in self.mirror.files if each.startswith(f"/apt/{name}_")]:
            del self.mirror.files[earlier]
        self.mirror.files[path] = package = Path(f"{tree}.deb").read_bytes()
        self._entries[name] = f"{control}Filename: {Path(path).name}\nSize: {len(package)}\nSHA256: {sha256(package)}\n"
        self.mirror.files["/apt/Packages"] = "\n".join(self._entries.values()).encode()
        return path

    def update_system_lists(self):
        subprocess.run(["apt-get", "update"], check=True, capture_output=True)


def get(part, progress=lambda *_: None, cancel=None):
    return Path(install(part, os.environ, progress, cancel or threading.Event()))


def failure(part, **options):
    """The one line of an installation that must fail, and must leave the cache as it was."""
    before = cached()
    with pytest.raises(UserError) as raised:
        get(part, **options)
    assert cached() == before
    (line,) = str(raised.value).splitlines()
    assert line.startswith(f"{part.title} was not downloaded: ")
    return line


def cached():
    """The names in the cache."""
    return sorted(path.name for path in Path.home().glob(".cache/panewatch/*"))


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout
