"""The service as a launchd agent."""

import os
import plistlib
import re
import time
from pathlib import Path
from xml.parsers.expat import ExpatError

from panewatch.errors import UserError
from panewatch.stack.assets import bundled
from panewatch.stack.units.manager import (
    ALTERNATIVE,
    NAME,
    PATIENCE_SECONDS,
    Job,
    Manager,
    check_command,
    error_of,
    run_command,
)

_LOG_TAIL_BYTES = 4096


class Launchd(Manager):
    program = "launchctl"
    template = "deploy/launchd/panewatch.plist"
    released_digest = "72112e344af06b88a7de409dfe454515c2014e56889b47c69e5290bbde115105"
    comment = "<!-- {} -->"

    def __init__(self) -> None:
        self._domain = f"gui/{os.getuid()}"
        self._service = f"{self._domain}/{NAME}"

    @property
    def file(self) -> Path:
        return Path.home() / f"Library/LaunchAgents/{NAME}.plist"

    @property
    def log(self) -> str:
        return str(Path.home() / f"Library/Logs/{NAME}.log")

    def require(self) -> None:
        if (done := run_command("launchctl", "print", self._domain)).returncode:
            remedy = f"Log in at the Mac's screen, and try again without sudo. {ALTERNATIVE}"
            raise UserError(f"launchd has no login session of yours ({error_of(done)}). {remedy}")

    def render(self, job: Job) -> str:
        agent = plistlib.loads(bundled(self.template).read_bytes())
        agent["EnvironmentVariables"] |= job.environ
        agent |= {"ProgramArguments": job.command, "WorkingDirectory": str(Path.home())}
        agent |= {"StandardOutPath": self.log, "StandardErrorPath": self.log}
        return plistlib.dumps(agent, sort_keys=False).decode()

    def parse(self, text: str) -> Job:
        try:
            agent = plistlib.loads(text.encode())
            return Job([*map(str, agent["ProgramArguments"])], dict(agent.get("EnvironmentVariables", {})))
        except (ValueError, ExpatError, LookupError, TypeError):
            return Job([], {})

    def start(self) -> None:
        Path(self.log).parent.mkdir(parents=True, exist_ok=True)
        # A service that was once disabled stays so, whatever becomes of its file.
        check_command("launchctl", "enable", self._service)
        check_command("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        done, deadline = run_command("launchctl", "bootout", self._service), time.monotonic() + PATIENCE_SECONDS
        # bootout may return before the process has ended, and until then the service cannot be loaded again.
        while not run_command("launchctl", "print", self._service).returncode:
            if time.monotonic() > deadline:
                raise UserError(f"The service cannot be stopped: {error_of(done)}.")
            time.sleep(0.2)

    def is_running(self) -> bool:
        described = run_command("launchctl", "print", self._service)
        has_process = re.search(r"^\s*pid = \d", described.stdout, re.MULTILINE)
        has_ended = re.search(r"last exit code = \d|last terminating signal", described.stdout)
        return not described.returncode and bool(has_process or not has_ended)

    def last_output(self) -> str:
        try:
            with open(self.log, "rb") as log:
                log.seek(max(0, os.path.getsize(self.log) - _LOG_TAIL_BYTES))
                return log.read().decode(errors="replace")
        except OSError:
            return ""

    def lifetime(self) -> str:
        return "It starts when you log in at the Mac's screen, and stops when you log out."
