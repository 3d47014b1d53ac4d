"""A person's tmux client: how long a key takes to come back as an echo."""

import os
import random
import select
import subprocess
import time

from tests.support.waiting import until

# Neither can be part of an escape sequence.
_KEYS = ("é".encode(), "ü".encode())


def echo_delays(tmux, seconds):
    tmux.session("typist", "cat >/dev/null", size=(80, 24))
    tmux("set-option", "-t", "typist", "status", "off")
    keyboard, terminal = os.openpty()
    attach = [tmux.program, "-u", "-S", tmux.socket, "attach", "-t", "typist"]
    client = subprocess.Popen(attach, stdin=terminal, stdout=terminal, env={**os.environ, "TERM": "xterm"})
    try:
        until(lambda: tmux("list-clients"), "the typist to attach")
        _echo(keyboard, "à".encode())
        delays, dice, end = [], random.Random(3), time.monotonic() + seconds
        while time.monotonic() < end:
            if len(delays) % 60 == 0:
                os.write(keyboard, b"\r")
            time.sleep(dice.uniform(0.01, 0.04))
            while _is_readable(keyboard, 0):
                os.read(keyboard, 65536)
            delays.append(_echo(keyboard, _KEYS[len(delays) % 2]))
        return delays
    finally:
        tmux("kill-session", "-t", "typist")
        client.wait(30)
        os.close(keyboard)
        os.close(terminal)


def _echo(keyboard, key):
    began, shown = time.monotonic(), b""
    os.write(keyboard, key)
    while key not in shown:
        assert _is_readable(keyboard, 60), "no echo"
        shown += os.read(keyboard, 65536)
    return time.monotonic() - began


def _is_readable(descriptor, within):
    # `select.select` refuses a descriptor above 1023, and a large fleet holds that many.
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)
    return bool(waiting.poll(1000 * within))
