import collections
import itertools
import os
import socket
import time

# The system hands out ports from 32768 up, to anyone, and Kubernetes has those from 30000.
_PORTS = range(20_000, 30_000)
_turns = itertools.count(os.getpid() * 101, 13)  # Not neighbours, since `up` takes the next port if one is in use.
_reservations = collections.deque()
_MOST_RESERVATIONS = 100


def until(condition, what="the condition", timeout=40):
    """Returns the first true value of `condition`. `what` may be a function, to describe the last thing seen."""
    start = time.monotonic()
    while not (value := condition()):
        if (waited := time.monotonic() - start) > timeout:
            raise AssertionError(f"timed out waiting for {what() if callable(what) else what}")
        # Looking costs CPU that other tests need, so a long wait looks less often.
        time.sleep(min(max(0.1, waited / 10), 0.3))
    return value


def free_port():
    """A port that stays free until the test's server takes it, whatever other tests run meanwhile.

    Holding the UDP port of the same number tells the other test processes that this one is spoken for.
    """
    for turn in itertools.islice(_turns, len(_PORTS)):
        address = ("127.0.0.1", _PORTS[turn % len(_PORTS)])
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        try:
            reservation.bind(address)
            with socket.socket() as probe:
                probe.bind(address)
        except OSError:
            reservation.close()
            continue
        _reservations.append(reservation)
        if len(_reservations) > _MOST_RESERVATIONS:
            _reservations.popleft().close()
        return address[1]
    raise AssertionError("no port is free")
