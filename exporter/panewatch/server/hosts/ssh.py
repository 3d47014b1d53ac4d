"""A tunnel to another machine's exporter, through the person's own `ssh`.

One ssh process logs in and runs a shell there, which prints the exporter's token and address. The exporter's port is
then forwarded to a Unix socket in a private folder, so no other user of this machine can reach it. The shell waits on
its input, so the connection ends with this process however that ends.
"""

import asyncio
import contextlib
import os
import re
import shlex
import signal
import tempfile
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections import deque
from collections.abc import AsyncIterator

from panewatch.config.hosts import SshTarget
from panewatch.config.settings import DEFAULT_PORT
from panewatch.printable import printable
from panewatch.server.hosts.errors import Unreachable
from panewatch.server.web.address_file import ADDRESS_FILE
from panewatch.server.web.tokens import ADMIN_FILE, TOKEN_PATTERN

LOGIN_SECONDS = 30
_OPTIONS = (
    # Nobody is there to answer a prompt.
    "BatchMode=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=4",
    "LogLevel=INFO",
    # What the person's config adds to their own logins must not be held open all day by ours.
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "ControlPersist=no",
)
# A login may print anything first, so our lines are marked.
_MARK = "panewatch-host:"
_SCRIPT = f"""
echo
echo "{_MARK}token $(cat "$folder/{ADMIN_FILE}" 2>/dev/null)"
echo "{_MARK}address $(cat "$folder/{ADDRESS_FILE}" 2>/dev/null)"
printf '%s\\n' "{_MARK}folder $folder"
"""
_DEFAULT_FOLDER = '"${PANEWATCH_STATE_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/panewatch}"'
_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):\d{1,5}", re.ASCII)
_NEEDS_A_PERSON = re.compile(r"Permission denied|Host key verification failed|authentication failures|Bad (conf|owner)")
_MAX_GREETING_LINES = 1000


class Tunnel:
    """The far exporter, as a Unix socket on this machine."""

    def __init__(self, target: SshTarget, process: Process, folder: str) -> None:
        self.socket = os.path.join(folder, "http")
        self.token = ""
        self.address = f"127.0.0.1:{DEFAULT_PORT}"  # as the far machine sees it; version 0.1 does not write it down
        self._target, self._process = target, process
        self._login = shlex.join(["ssh", *target.arguments()])
        self._messages: deque[str] = deque(maxlen=20)
        self._listening = asyncio.create_task(self._keep_messages())

    async def log_in(self) -> None:
        assert self._process.stdin
        # The script goes to the shell's input, so it does not matter which shell the login has.
        self._process.stdin.write(f"folder={_folder_in_shell(self._target.state_dir)}{_SCRIPT}".encode())
        told = await self._read_marked_lines()
        if not TOKEN_PATTERN.fullmatch(token := told.get("token", "")):
            folder = printable(told["folder"])[:200]
            raise Unreachable(
                "away",
                f"{self._target.destination} has no panewatch token in {folder}. Start `panewatch serve` there. If it "
                "runs with another --state-dir, add that folder to the address, as in ssh://MACHINE/srv/panewatch.",
            )
        self.token = token
        if _ADDRESS.fullmatch(told.get("address", "")):
            self.address = told["address"]

    def failure(self) -> Unreachable | None:
        """What ssh has said about why nothing gets through, if anything."""
        machine = self._target.destination
        if any("administratively prohibited" in line for line in self._messages):
            remedy = "Allow it there with AllowTcpForwarding in sshd_config, and in the key's options."
            return Unreachable("refused", f"The ssh server of {machine} does not allow port forwarding. {remedy}")
        if self._process.returncode is None and not self._listening.done():
            return None
        if refusal := next(filter(_NEEDS_A_PERSON.search, self._messages), None):
            remedy = f"Make `{self._login}` log in with no prompt, using a key or ssh-agent."
            return Unreachable("refused", f"ssh cannot log in to {machine}: {refusal.rstrip('.')}. {remedy}")
        said = next((line for line in reversed(self._messages) if "open failed" not in line), "the connection ended")
        return Unreachable("away", f"ssh cannot reach {machine}: {said.removeprefix('ssh: ').rstrip('.')}.")

    async def close(self) -> None:
        await _end(self._process)
        self._listening.cancel()

    async def _read_marked_lines(self) -> dict[str, str]:
        assert self._process.stdout
        told: dict[str, str] = {}
        for _ in range(_MAX_GREETING_LINES):
            line = await _read_line(self._process.stdout)
            if line is None:
                await asyncio.wait([self._listening], timeout=2)
                break
            if line.startswith(_MARK):
                key, _, told[key] = line.removeprefix(_MARK).partition(" ")
                if key == "folder":
                    return told
        if await self._has_ssh_failed():
            raise self.failure() or Unreachable("away", f"The connection to {self._target.destination} ended.")
        remedy = f"Check that `{self._login} sh` starts one."
        raise Unreachable("refused", f"The login on {self._target.destination} gives no shell. {remedy}")

    async def _has_ssh_failed(self) -> bool:
        """Whether ssh itself gave up, and not the far command. It then exits with 255, or dies of a signal."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), 2)
        return self._process.returncode is not None and not 0 <= self._process.returncode < 255

    async def _keep_messages(self) -> None:
        assert self._process.stderr
        while (line := await _read_line(self._process.stderr)) is not None:
            if line:
                self._messages.append(printable(line)[:300])


@contextlib.asynccontextmanager
async def open_tunnel(target: SshTarget) -> AsyncIterator[Tunnel]:
    """Raises Unreachable if it cannot be opened."""
    async with contextlib.AsyncExitStack() as stack:
        try:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="panewatch-ssh-", dir=_socket_parent()))
            async with asyncio.timeout(LOGIN_SECONDS):
                shared = await _shared_connection(target)
                control = shared or os.path.join(folder, "control")
                options = [f"-o{option}" for option in (*_OPTIONS, f"ControlMaster={'no' if shared else 'yes'}")]
                process = await _start("-T", "-S", _literal(control), *options, *target.arguments(), "sh", stdin=PIPE)
                tunnel = Tunnel(target, process, folder)
                stack.push_async_callback(tunnel.close)
                await tunnel.log_in()
                forward = ("-L", f"{tunnel.socket}:{tunnel.address}")
                if shared:
                    stack.push_async_callback(_cancel_forward, control, forward)
                if not await _tell_connection(control, "forward", *forward):
                    raise tunnel.failure() or Unreachable("away", f"ssh opened no tunnel to {target.destination}.")
        except TimeoutError:
            raise Unreachable("hung", f"ssh did not log in to {target.destination} in {LOGIN_SECONDS} s.") from None
        except FileNotFoundError:
            raise Unreachable("refused", "There is no `ssh` on this machine's PATH. Install OpenSSH.") from None
        except OSError as error:
            raise Unreachable("away", f"Cannot run ssh: {error.strerror}.") from None
        yield tunnel


async def _shared_connection(target: SshTarget) -> str | None:
    """The control socket of a connection that the person has open. It may have passed a prompt that we cannot."""
    _, config = await _run("-G", *target.arguments())
    found = re.search(r"^controlpath (.+)$", config, re.MULTILINE)
    return found[1] if found and os.path.exists(found[1]) and await _tell_connection(found[1], "check") else None


async def _tell_connection(control: str, command: str, *arguments: str) -> bool:
    # With no config, since the forwards in the person's own would be opened or cancelled along with ours.
    status, _ = await _run("-F", os.devnull, "-S", _literal(control), "-O", command, *arguments, "unused")
    return status == 0


async def _cancel_forward(control: str, forward: tuple[str, str]) -> None:
    with contextlib.suppress(TimeoutError, OSError):
        await asyncio.wait_for(_tell_connection(control, "cancel", *forward), 2)


async def _start(*arguments: str, stdin: int = DEVNULL) -> Process:
    # In a session of its own it has no terminal to prompt on, and ends together with its ProxyCommand.
    return await asyncio.create_subprocess_exec(
        "ssh", *arguments, stdin=stdin, stdout=PIPE, stderr=PIPE, start_new_session=True
    )


async def _run(*arguments: str) -> tuple[int | None, str]:
    process = await _start(*arguments)
    try:
        output, _ = await process.communicate()
    finally:
        await _end(process)
    return process.returncode, os.fsdecode(output)


async def _end(process: Process) -> None:
    if process.stdin:
        process.stdin.close()
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        # A shared connection that hangs keeps the pipes open, and `wait` waits for those too.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 1)


async def _read_line(stream: asyncio.StreamReader) -> str | None:
    """None at the end. A line that is too long is read as an empty one."""
    try:
        line = await stream.readline()
    except ValueError:
        return ""
    return line.decode(errors="replace").strip() if line else None


def _folder_in_shell(state_dir: str) -> str:
    if state_dir.startswith("~"):
        return '"$HOME"' + shlex.quote(state_dir[1:])
    return shlex.quote(state_dir) if state_dir else _DEFAULT_FOLDER


def _socket_parent() -> str:
    """A socket's path has at most 104 bytes on macOS, and ssh gives `:`, `%` and `$` in one a meaning."""
    usual = tempfile.gettempdir()
    return usual if re.fullmatch(r"[\w/.-]{1,50}", usual, re.ASCII) else "/tmp"


def _literal(path: str) -> str:
    return path.replace("%", "%%")
