"""The fleet that `panewatch up --demo` watches."""

import contextlib
import json
import logging
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from panewatch.clients.registry import load_clients
from panewatch.config.settings import Settings
from panewatch.demo.agent import SimulatedAgent, start_agents
from panewatch.demo.agents import AGENTS, STUCK_AFTER
from panewatch.demo.checkout import check_out
from panewatch.demo.machine import Machine, Placement
from panewatch.demo.notice import FOLDER_PREFIX, post_notice, scratch_root
from panewatch.demo.past_weeks import write_past_weeks
from panewatch.demo.script_runner import ScriptRunner
from panewatch.demo.status_line import StatusLine

log = logging.getLogger(__name__)
_FRAME_SECONDS = 0.25
# It waits for its input to close, which happens however this process ends, even by `kill -9`.
_SWEEPER = 'read -r never; tmux -S "$1/tmux.sock" kill-server; rm -rf -- "$1"'


class Fleet:
    """A context manager. Everything is in one scratch folder and one private tmux server, and both go with it."""

    stuck_after = STUCK_AFTER

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        self._closing = threading.Event()
        self._cleanup = contextlib.ExitStack()
        self.agents: dict[str, SimulatedAgent] = {}

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            self._make_folder(cleanup)
            machine = Machine(self.socket, self.folder / "home", Path(self.claude_dir))
            write_past_weeks(machine.claude_dir, machine.folder, time.time(), self._seed)
            placements = [
                Placement(spec.name, check_out(machine.folder, spec.project.name, spec.branch), spec.project.name)
                for spec in AGENTS
            ]
            self.agents = {
                each.name: each for each in start_agents(machine, placements, [spec.model for spec in AGENTS])
            }
            for agent in self.agents.values():
                cleanup.callback(agent.pane.terminal.close)
            runners = {spec.name: ScriptRunner(spec, self.agents[spec.name], self._seed) for spec in AGENTS}
            for runner in runners.values():
                runner.step(time.monotonic())
            thread = threading.Thread(target=self._run, args=(runners,), name="demo", daemon=True)
            thread.start()
            cleanup.callback(thread.join)
            cleanup.callback(self._closing.set)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def settings(self, base: Settings) -> Settings:
        """`base`, made to see this fleet and nothing else, and to keep its state apart from the real agents'."""
        return replace(
            base,
            tmux_socket=(self.socket,),
            claude_dir=self.claude_dir,
            client_dirs=self.client_dirs,
            state_dir=self.state_dir,
            stuck_after=self.stuck_after,
            specs={},
        )

    def announce(self, settings: Settings) -> None:
        """Call it once the exporter has its port. Commands that are sent there then use this fleet's folders."""
        self._cleanup.enter_context(post_notice(self.folder, settings))

    @property
    def flags(self) -> list[str]:
        """The same for a command line, but for --state-dir."""
        places = ["--config", str(self.folder / "config.toml"), "--tmux-socket", self.socket]
        return [*places, "--claude-dir", self.claude_dir, "--stuck-after", f"{self.stuck_after:g}"]

    def _make_folder(self, cleanup: contextlib.ExitStack) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX, dir=scratch_root())).resolve()
        cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
        sweeper = subprocess.Popen(
            ["/bin/sh", "-c", _SWEEPER, "panewatch-demo", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        cleanup.enter_context(sweeper)
        self.socket, self.state_dir = str(self.folder / "tmux.sock"), str(self.folder / "state")
        self.claude_dir = str(self.folder / "claude")
        self.client_dirs = {kind: str(self.folder / kind) for kind in load_clients()}
        for path in self.client_dirs.values():
            Path(path).mkdir()
        lines = (f"{kind} = {json.dumps(path, ensure_ascii=False)}\n" for kind, path in self.client_dirs.items())
        (self.folder / "config.toml").write_text("[client_dirs]\n" + "".join(lines), encoding="utf-8")

    def _run(self, runners: dict[str, ScriptRunner]) -> None:
        status_line = StatusLine(self.state_dir)
        while not self._closing.wait(_FRAME_SECONDS):
            # As on a full disk. The agents play on without their limits.
            with contextlib.suppress(OSError):
                status_line.step(self.agents.values())
            for name, runner in list(runners.items()):
                try:
                    runner.step(time.monotonic())
                except Exception as error:
                    # As when somebody closes its pane. The others play on.
                    log.warning("The demo's agent %s has left its script: %s", name, error)
                    del runners[name]
