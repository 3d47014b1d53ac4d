"""The exporter that is measured, with every feature on that a user would have."""

import asyncio
import contextlib
import multiprocessing
import random

import aiohttp

from panewatch.server.web.tokens import admin_token
from tests.bench.world import Load, private_simulation, until_caught_up, whole_turn
from tests.notifications.listener import Listener
from tests.support.exporter import fetch
from tests.support.waiting import until

HOST = "far"
HOST_AGENTS = 10


def measured_exporter(simulation, is_plain, *plain_flags):
    """Returns a context manager that runs the exporter. A plain one has only `plain_flags`, for comparison."""
    return simulation.exporter(*plain_flags) if is_plain else _with_everything_on(simulation)


@contextlib.contextmanager
def _with_everything_on(simulation):
    """Starts an exporter with a channel, answering, a followed host and a signed-in reader. The index is on anyway."""
    with _other_host() as host, Listener() as channel:
        flags = ("--notify", channel.json_url, "--supervisor", "manual", "--host", f"{HOST}={host.url}")
        exporter = simulation.exporter(*flags)
        token_file = exporter.state_dir / "host-tokens" / HOST
        token_file.parent.mkdir(mode=0o700, parents=True)
        token_file.write_text(admin_token(host.state_dir))
        with exporter, _signed_in_reader(exporter) as reader:
            until(lambda: _host_status(exporter) == "up", "the other host to be followed", 90)
            yield exporter
            # Figures that were taken with a feature out of order would flatter.
            assert _host_status(exporter) == "up", exporter.log.read_text()
            assert reader.is_alive(), exporter.log.read_text()
            taken = len(channel.taken)
            fetch(f"{exporter.url}/api/notifications/test", b"{}", bearer(exporter))
            assert len(channel.taken) > taken, exporter.log.read_text()


def bearer(exporter):
    return {"Authorization": f"Bearer {admin_token(exporter.state_dir)}"}


def _host_status(exporter):
    return exporter.json("/api/hosts", bearer(exporter))[0]["status"]


@contextlib.contextmanager
def _other_host():
    """A second exporter, whose agents are in a tmux server of their own. One of them is busy."""
    with private_simulation() as simulation:
        agents = simulation.start_many([f"remote-{number}" for number in range(HOST_AGENTS)])
        for agent in agents:
            whole_turn(agent, random.Random(agent.name), calls=3)
        with Load(agents[:1]) as load, simulation.exporter() as exporter:
            load.start()
            until_caught_up(exporter, HOST_AGENTS)
            yield exporter


@contextlib.contextmanager
def _signed_in_reader(exporter):
    """It has a process of its own, so that it holds up no measurement that is made in this one."""
    spawned = multiprocessing.get_context("spawn")
    signed_in = spawned.Event()
    reader = spawned.Process(target=_read, args=(exporter.url, admin_token(exporter.state_dir), signed_in), daemon=True)
    reader.start()
    try:
        assert signed_in.wait(90), "the reader was not signed in"
        yield reader
    finally:
        reader.kill()
        reader.join()


def _read(url, token, signed_in):
    async def read():
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{url}/ws", max_msg_size=0) as socket:
            await socket.send_json({"type": "hello", "key": token})
            async for frame in socket:
                if not signed_in.is_set() and frame.json().get("signedIn"):
                    signed_in.set()

    asyncio.run(read())
