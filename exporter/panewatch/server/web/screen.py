"""Captures an agent's pane for a person who is looking at its view."""

import asyncio
import time
from collections import defaultdict
from typing import NamedTuple

from aiohttp import web

from panewatch.hub import Hub
from panewatch.model import Agent, Place, State
from panewatch.server.web.replies import json_reply, refusal
from panewatch.system.batch import Batch
from panewatch.system.tmux import TmuxHung
from panewatch.text.visible import visible

# However many pages show a pane, tmux is asked for it no more often than this.
KEPT_SECONDS = 0.5


class _Taken(NamedTuple):
    text: str | None  # None if the pane is gone
    at: float
    clock: float


class LiveScreens:
    """Each tmux server is asked for one pane at a time, on a worker thread. No capture is stored or logged."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._taken: dict[Place, _Taken] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._hung_clock: dict[str, float] = {}  # by socket: when it last missed the deadline

    async def reply(self, agent: Agent) -> web.Response:
        if agent.state is State.EXITED:
            # Its pane may by now hold a shell, or anything else.
            return refusal(409, "It has exited, so it has no screen.")
        if not agent.place.pane:
            return refusal(409, f"No pane shows it. Open it with: {agent.open_command}")
        try:
            taken = await self._take(agent.place)
        except TmuxHung:
            return refusal(503, "Its tmux server does not answer. Try again in a moment.")
        except OSError as error:
            return refusal(503, f"Cannot run tmux: {error.strerror}. Try again in a moment.")
        if taken.text is None:
            return refusal(409, "Its pane has closed.")
        return json_reply({"text": taken.text, "takenAt": taken.at})

    async def _take(self, place: Place) -> _Taken:
        asked_clock = time.monotonic()
        if self._hub.snapshot.servers.get(place.socket) == "hung":
            raise TmuxHung(place.socket)
        async with self._locks[place.socket]:
            oldest = asked_clock - KEPT_SECONDS
            # Those that queued behind a capture that hung must not each wait out a deadline of their own.
            if self._hung_clock.get(place.socket, oldest) > oldest:
                raise TmuxHung(place.socket)
            self._taken = {key: each for key, each in self._taken.items() if each.clock > oldest}
            if not (taken := self._taken.get(place)):
                try:
                    taken = self._taken[place] = await asyncio.to_thread(_capture, place)
                except TmuxHung:
                    self._hung_clock[place.socket] = time.monotonic()
                    raise
            return taken


def _capture(place: Place) -> _Taken:
    batch = Batch(place.socket)
    batch.add_captures([place.pane], {place.pane: 0})
    batch.run()
    capture = batch.captures().get(place.pane)
    return _Taken(visible(capture.text.rstrip("\n")) if capture else None, time.time(), time.monotonic())
