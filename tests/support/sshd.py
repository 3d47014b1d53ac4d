"""A real sshd on loopback, behind a relay that can cut or freeze the link, and an `ssh` that knows only that server.

Give `sshd.env` to whatever is to run ssh: its PATH begins with a wrapper that adds our config, keys and known hosts.
The machine is named `far` there, and a login has `sshd.home` as its HOME.
"""

import contextlib
import os
import pwd
import shlex
import shutil
import socket
import subprocess
import threading
from pathlib import Path

from tests.support.waiting import until

SSHD = "/usr/sbin/sshd"


class Sshd:
    def __init__(self, folder, server_options=(), client_options=()):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.log = self.folder / "sshd.log"
        self.env = {"PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        self.logins = 0
        self._server_options, self._client_options = server_options, client_options
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets, self._servers = [], []
        self._is_cut = False
        self._to_server, self._to_client = threading.Event(), threading.Event()

    def address(self, state_dir=""):
        return f"ssh://far{state_dir}"

    def cut(self):
        """Ends every connection, and refuses new ones until `restore`."""
        self._is_cut = True
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._to_server.set()
        self._to_client.set()

    def freeze(self, replies_only=False):
        """Holds back what is sent, as a dead network does. With `replies_only`, requests still arrive."""
        self._to_client.clear()
        if not replies_only:
            self._to_server.clear()

    def restore(self):
        self._is_cut = False
        self._to_server.set()
        self._to_client.set()

    def wait_for_no_logins(self):
        until(lambda: all(server.poll() is not None for server in self._servers), "every login to end")

    def __enter__(self):
        self._write_files()
        self.restore()
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()
        return self

    def __exit__(self, *error):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._accepting.join()
        for server in self._servers:
            server.kill()
            server.wait()
        for each in (self._listener, *self._sockets):
            each.close()

    def _write_files(self):
        folder = self.folder
        for each in (self.home, folder / "bin"):
            each.mkdir(parents=True, exist_ok=True)
        for key in ("host_key", "key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", folder / key], check=True)
        shutil.copy(folder / "key.pub", folder / "authorized_keys")
        (folder / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {(folder / 'host_key.pub').read_text()}")
        # bash reads the account's own .bashrc under sshd, unless it takes itself for a nested shell.
        environment = f"HOME={self.home} ZDOTDIR={self.home} TMUX_TMPDIR={self.home} SHLVL=1"
        server = [*self._server_options, f"HostKey {folder}/host_key", f"AuthorizedKeysFile {folder}/authorized_keys"]
        server += ["StrictModes no", "UsePAM yes", "PasswordAuthentication no", "KbdInteractiveAuthentication no"]
        server += ["PermitUserRC no", "PrintLastLog no", f"SetEnv {environment}"]
        (folder / "sshd_config").write_text("\n".join(server) + "\n")
        client = [*self._client_options, "HostName 127.0.0.1", f"Port {self.port}", f"IdentityFile {folder}/key"]
        client += [f"User {pwd.getpwuid(os.getuid()).pw_name}", "IdentitiesOnly yes", "IdentityAgent none"]
        client += [f"UserKnownHostsFile {folder}/known_hosts", "GlobalKnownHostsFile /dev/null"]
        (folder / "ssh_config").write_text("\n".join([*client, "KexAlgorithms curve25519-sha256"]) + "\n")
        wrapper = folder / "bin/ssh"
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([shutil.which("ssh"), "-F", f"{folder}/ssh_config"])} "$@"\n')
        wrapper.chmod(0o755)
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # Under root, sshd wants the folder that its service makes.

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self._is_cut:
                    client.close()
                    continue
                self.logins += 1
                ours, theirs = socket.socketpair()
                with theirs:
                    # One sshd for each connection, as under inetd, so that each is a child that we can end.
                    command = [SSHD, "-i", "-f", self.folder / "sshd_config", "-E", self.log]
                    self._servers.append(subprocess.Popen(command, stdin=theirs, stdout=theirs))
                self._sockets += [client, ours]
                for way in ((client, ours, self._to_server), (ours, client, self._to_client)):
                    threading.Thread(target=_relay, args=way, daemon=True).start()


def _relay(source, sink, is_flowing):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            is_flowing.wait()
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
