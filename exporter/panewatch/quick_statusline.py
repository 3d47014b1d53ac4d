"""`panewatch statusline`, which Claude Code runs at each redraw of its status line.

It imports next to nothing, so that the line does not lag. Whatever fails here, the person's own command still runs.
"""

import json
import os
import sys

from panewatch.status_notes import Json, keep_note, part

_FLAGS = ("--state-dir", "--config")
_WINDOWS = {"five_hour": "5-hour", "seven_day": "weekly"}


def run(arguments: list[str]) -> int:
    """`arguments` follow the word `statusline`. Returns the exit status."""
    flags, command = _split(arguments)
    data = sys.stdin.buffer.read() if sys.stdin and not sys.stdin.isatty() else b""
    given: Json = {}
    try:
        given = _parsed(data)
        keep_note(_state_folder(flags), given)
    except Exception as error:
        _complain(f"The limits were not noted: {error}")
    if command:
        return _pass_on(command, data)
    if not given:
        return 1
    sys.stdout.buffer.write(f"{_own_line(given)}\n".encode(errors="replace"))
    return 0


def _split(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """Our flags come first. All that follows them is the command, whatever flags it has."""
    flags, rest = {}, [*arguments]
    while rest and rest[0].partition("=")[0] in _FLAGS:
        name, has_value, value = rest.pop(0).partition("=")
        flags[name] = value if has_value or not rest else rest.pop(0)
    return flags, rest[1:] if rest[:1] == ["--"] else rest


def _parsed(data: bytes) -> Json:
    try:
        given = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict) or not given:
        raise ValueError("the input is not the JSON that Claude Code gives. See `panewatch statusline --help`.")
    return given


def _state_folder(flags: dict[str, str]) -> str:
    """Finds the folder as every other command does, but loads the settings only where it must."""
    named = flags.get("--state-dir") or os.environ.get("PANEWATCH_STATE_DIR")
    if named and not named.startswith(("~", "$")):
        return os.path.abspath(named)
    config = flags.get("--config") or os.environ.get("PANEWATCH_CONFIG")
    usual = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "panewatch/config.toml")
    if not named and not _may_name_state_folder(config or usual, must_exist=bool(config)):
        return os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "panewatch")
    from panewatch.config.load import load_settings

    return load_settings({"state_dir": named or None}, os.environ, config).state_dir


def _may_name_state_folder(config: str, must_exist: bool) -> bool:
    try:
        with open(os.open(config, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            text = (file.read() or b"").lower()
    except OSError:
        return must_exist
    # A null is a sign of UTF-16.
    return b"\0" in text or any(b"state" in line.partition(b"=")[0].partition(b"#")[0] for line in text.splitlines())


def _pass_on(command: list[str], data: bytes) -> int:
    """Becomes the command, so that its output, its exit status and any signal from the client are its own."""
    import signal

    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    written = os.write(writing, data) if data else 0
    if written < len(data) and os.fork() == 0:
        # The pipe holds only so much, so a child writes the rest.
        try:
            os.closerange(0, 3)
            os.close(reading)
            os.set_blocking(writing, True)
            with open(writing, "wb") as pipe:
                pipe.write(data[written:])
        finally:
            os._exit(0)
    os.close(writing)
    os.dup2(reading, 0)
    os.set_inheritable(0, True)
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # One word is a line for the shell, as the setting itself is, unless it is the path of a file.
    is_line = len(command) == 1 and not ("/" in command[0] and os.path.isfile(command[0]))
    try:
        os.execv("/bin/sh", ["sh", "-c", command[0]] if is_line else ["sh", "-c", 'exec "$@"', "sh", *command])
    except OSError as error:
        _complain(f"Cannot run your status line's command: {error.strerror}.")
        return 126


def _own_line(given: Json) -> str:
    model, limits = part(given, "model"), part(given, "rate_limits")
    shares = {"context": part(given, "context_window")} | {word: part(limits, key) for key, word in _WINDOWS.items()}
    words = [name] if isinstance(name := model.get("display_name") or model.get("id"), str) else []
    for word, figures in shares.items():
        if isinstance(percent := figures.get("used_percentage"), int | float) and 0 <= percent < 1000:
            words.append(f"{word} {int(percent)}%")
    return "".join(letter for letter in " · ".join(words) if letter.isprintable())


def _complain(message: str) -> None:
    try:
        os.write(2, f"panewatch: {message}\n".encode(errors="replace"))
    except OSError:
        return
