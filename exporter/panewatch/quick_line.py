"""`panewatch status --line` for the usual case, in which tmux runs it every few seconds and an exporter answers.

Importing the rest of the command line costs ten times what Python's own start does, so this imports next to nothing.
Whatever is unusual, it leaves to the full command.
"""

import _socket
import os
import sys

_DEFAULT_LISTEN = "127.0.0.1:3848"
_TIMEOUT_SECONDS = 10.0
_FLAGS = ("--url", "--state-dir", "--config")


def print_line(arguments: list[str]) -> bool:
    """False if it has printed nothing, and the full command must run."""
    words = [part for word in arguments if word != "--line" for part in word.split("=", 1 * word.startswith("--"))]
    flags = dict(zip(words[1::2], words[2::2], strict=False))
    if words[:1] != ["status"] or "--line" not in arguments or len(words) != 1 + 2 * len(flags):
        return False
    try:
        config = _config(flags.get("--config") or os.environ.get("PANEWATCH_CONFIG"))
        # These narrow the answer to some servers' agents.
        if flags.keys() - _FLAGS or config.get("tmux_socket") or os.environ.get("PANEWATCH_TMUX_SOCKET"):
            return False
        line = _ask_exporter(flags, config)
    except TimeoutError:
        # tmux discards standard error, and a blank would look like calm.
        print("panewatch: no answer")
        sys.exit("panewatch: The exporter gave no answer: timed out. See its log, and restart it if this lasts.")
    except (OSError, ValueError, OverflowError, RecursionError):
        return False
    if line is not None:
        sys.stdout.buffer.write(line)
    return line is not None


def _config(named: str | None) -> dict[str, object]:
    usual = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "panewatch/config.toml")
    if not named and not os.path.lexists(usual):
        return {}
    with open(os.open(os.path.expanduser(named or usual), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        text = (file.read() or b"").decode()
    if "\0" not in text and not any(word in text for word in ("listen", "state", "socket")):
        return {}
    import tomllib

    return {key.replace("-", "_"): value for key, value in tomllib.loads(text).items()}


def _ask_exporter(flags: dict[str, str], config: dict[str, object]) -> bytes | None:
    listen = os.environ.get("PANEWATCH_LISTEN") or str(config.get("listen", _DEFAULT_LISTEN))
    address = (flags.get("--url") or os.environ.get("PANEWATCH_URL") or listen).removeprefix("http://").rstrip("/")
    host, _, port = address.rpartition(":")
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
    status, body = _get(host, int(port), "")
    # The token leaves this process only when an exporter asks for it.
    if status == b"401":
        home = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
        named = flags.get("--state-dir") or os.environ.get("PANEWATCH_STATE_DIR") or config.get("state_dir")
        if not os.path.isabs(folder := os.path.expanduser(str(named or f"{home}/panewatch"))):
            return None
        with open(f"{folder}/token", encoding="ascii") as file:
            status, body = _get(host, int(port), f"Authorization: Bearer {file.readline().strip()}\r\n")
    return body if status == b"200" else None


def _get(host: str, port: int, more_headers: str) -> tuple[bytes, bytes]:
    """The status and the body. The status is empty unless it is panewatch that answers."""
    connection = _socket.socket(_socket.AF_INET6 if host.startswith("[") else _socket.AF_INET)
    try:
        connection.settimeout(_TIMEOUT_SECONDS)
        connection.connect((host.strip("[]").encode("ascii"), port))
        connection.sendall(f"GET /api/status-line HTTP/1.0\r\nHost: {host}:{port}\r\n{more_headers}\r\n".encode())
        reply = b""
        while len(reply) < 65536 and (more := connection.recv(65536)):
            reply += more
    finally:
        connection.close()
    head, _, body = reply.partition(b"\r\n\r\n")
    return head[9:12] if b"\r\npanewatch-version:" in head.lower() else b"", body
