"""The fleet that `panewatch up --demo` watches."""

import contextlib
import json
import logging
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import Self

from msgspec.structs import replace

from panewatch.clients.registry import load_clients
from panewatch.config.hosts import parse_hosts
from panewatch.config.settings import Settings
from panewatch.demo.agent import SimulatedAgent
from panewatch.demo.agents import AGENTS, HOST_AGENTS, HOST_NAME, STUCK_AFTER, AgentSpec
from panewatch.demo.checkout import check_out
from panewatch.demo.codex import LimitedCodexAgent
from panewatch.demo.copilot import CopilotAgent
from panewatch.demo.looping_agent import LoopingAgent, Setting
from panewatch.demo.machine import Machine, Placement
from panewatch.demo.notice import FOLDER_PREFIX, post_notice, scratch_root
from panewatch.demo.opencode import OpenCodeAgent
from panewatch.demo.past_weeks import write_past_weeks
from panewatch.demo.pi import PiAgent
from panewatch.demo.script_runner import ScriptRunner
from panewatch.demo.second_host import running_exporter
from panewatch.demo.status_line import StatusLine
from panewatch.private_file import replace_private
from panewatch.server.hosts.connection import token_file
from panewatch.server.web.tokens import admin_token

log = logging.getLogger(__name__)
_FRAME_SECONDS = 0.25
_LOOPING_AGENTS: dict[str, type[LoopingAgent]] = {"copilot": CopilotAgent, "opencode": OpenCodeAgent, "pi": PiAgent}
# Moves one agent on, given the monotonic time.
_Step = Callable[[float], None]
# It waits for its input to close, which happens however this process ends, even by `kill -9`.
_SWEEPER = 'read -r never; tmux -S "$1/tmux.sock" kill-server; rm -rf -- "$1"'


class Fleet:
    """A context manager. Everything is in one scratch folder and one private tmux server, and both go with it."""

    stuck_after = STUCK_AFTER

    def __init__(self, seed: int = 0, specs: Sequence[AgentSpec] = AGENTS, *, has_past: bool = True) -> None:
        self._seed, self._specs, self._has_past = seed, specs, has_past
        self._closing = threading.Event()
        self._cleanup = contextlib.ExitStack()
        self._hosts: tuple[str, ...] = ()
        self.names = [spec.name for spec in specs]
        self.agents: dict[str, SimulatedAgent] = {}  # those of Claude Code

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            self._make_folder(cleanup)
            machine = Machine(self.socket, self.folder / "home", Path(self.claude_dir))
            if self._has_past:
                write_past_weeks(machine.claude_dir, machine.folder, time.time(), self._seed)
            steps = self._start_agents(machine, cleanup)
            for step in steps.values():
                step(time.monotonic())
            thread = threading.Thread(target=self._run, args=(steps,), name="demo", daemon=True)
            thread.start()
            cleanup.callback(thread.join)
            cleanup.callback(self._closing.set)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def add_second_host(self, supervisor: str) -> None:
        """Starts a second simulated machine, with an exporter in that mode. `settings` then names it as a host."""
        far = self._cleanup.enter_context(Fleet(self._seed, HOST_AGENTS, has_past=False))
        flags = [*far.flags, "--state-dir", far.state_dir, "--supervisor", supervisor]
        token = admin_token(far.state_dir)
        address = self._cleanup.enter_context(running_exporter(flags, far.folder / "home"))
        self._hosts = (f"{HOST_NAME}={address}",)
        file = token_file(parse_hosts(self._hosts)[0], Settings(state_dir=self.state_dir))
        for folder in (Path(self.state_dir), file.parent):
            folder.mkdir(mode=0o700, exist_ok=True)
        replace_private(file, token.encode(), sync=False)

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
            host=self._hosts,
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

    def _start_agents(self, machine: Machine, cleanup: contextlib.ExitStack) -> dict[str, _Step]:
        placements = [
            Placement(spec.name, check_out(machine.folder, spec.repository, spec.branch), spec.repository)
            for spec in self._specs
        ]
        panes = machine.open(placements)
        for pane in panes:
            cleanup.callback(pane.terminal.close)
        placed = list(zip(self._specs, placements, panes, strict=True))
        processes = iter(machine.launch([pane for spec, _, pane in placed if spec.script]))
        steps: dict[str, _Step] = {}
        for spec, placement, pane in placed:
            random = Random(f"{self._seed} {spec.name}")
            if spec.script:
                agent = self.agents[spec.name] = SimulatedAgent(machine, placement, pane, next(processes), spec.model)
                agent.topic = spec.title
                steps[spec.name] = ScriptRunner(agent, spec.script, spec.branch, random).step
            elif spec.task:
                setting = Setting(machine, pane, placement.cwd, spec.branch, spec.title, spec.model)
                steps[spec.name] = _LOOPING_AGENTS[spec.task.kind](setting, spec.task, random).step
            else:
                machine.launch([pane], "codex")
                steps[spec.name] = LimitedCodexAgent(machine, placement, pane, spec.title, spec.model, spec.branch).step
        return steps

    def _run(self, steps: dict[str, _Step]) -> None:
        status_line = StatusLine(self.state_dir)
        while not self._closing.wait(_FRAME_SECONDS):
            # As on a full disk. The agents go on without their limits.
            with contextlib.suppress(OSError):
                status_line.step(self.agents.values())
            for name, step in list(steps.items()):
                try:
                    step(time.monotonic())
                except Exception as error:
                    # As when somebody closes its pane. The others go on.
                    log.warning("The demo's agent %s has left its script: %s", name, error)
                    del steps[name]
