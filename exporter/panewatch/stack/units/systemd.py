"""The service as a systemd user unit."""

import contextlib
import os
import re
import shlex
import subprocess
from functools import cached_property
from pathlib import Path

from panewatch.errors import UserError
from panewatch.stack.assets import bundled
from panewatch.stack.units.manager import ALTERNATIVE, NAME, Job, Manager, check_command, error_of, run_command

_UNIT = f"{NAME}.service"
_SYSTEMCTL = ("systemctl", "--user")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"})
# systemd refuses these in a program's path, however they are quoted, or reads them differently there.
_UNFIT_FOR_PROGRAM = re.compile(r"""["'\\$\n\t]""")
_THROUGH_SHELL = ["/bin/sh", "-c", 'exec "$@"', "sh"]


class Systemd(Manager):
    program = "systemctl"
    template = "deploy/systemd/panewatch.service"
    released_digest = "d08c99070d8cee646fc4837428dd85b2dfddf884f63107c6587ad4d969653fee"
    comment = "# {}"
    log = f"journalctl --user -u {NAME}"

    @cached_property
    def _search_path(self) -> subprocess.CompletedProcess[str]:
        return run_command(*_SYSTEMCTL, "show", "--property=UnitPath", "--value")

    @property
    def file(self) -> Path:
        # The manager starts before any shell, so it seldom shares the shell's XDG_CONFIG_HOME. The first folder that
        # it searches is its own `user.control`, which lies beside the person's.
        first = next(iter(_words(self._search_path.stdout)), "")
        if first.endswith("/user.control"):
            return Path(first).with_name("user") / _UNIT
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute() / "systemd/user" / _UNIT

    def require(self) -> None:
        if not self._search_path.returncode:
            return
        if Path("/run/systemd/system").is_dir():
            remedy = (
                "Log in as yourself, without su or sudo. Or run `sudo loginctl enable-linger $USER` and "
                "`export XDG_RUNTIME_DIR=/run/user/$(id -u)`, and try again."
            )
        elif "WSL_DISTRO_NAME" in os.environ:
            remedy = "Put `systemd=true` under [boot] in /etc/wsl.conf, run `wsl --shutdown`, and try again."
        else:
            remedy = f"This system does not run systemd, as is usual in a container. {ALTERNATIVE}"
        raise UserError(f"Your systemd user manager cannot be reached ({error_of(self._search_path)}). {remedy}")

    def render(self, job: Job) -> str:
        command = _THROUGH_SHELL * bool(_UNFIT_FOR_PROGRAM.search(job.command[0])) + job.command
        lines = [line for line in bundled(self.template).read_text().splitlines() if not line.startswith("##")]
        at = next(number for number, line in enumerate(lines) if line.startswith("ExecStart="))
        # Only a command line has its variables expanded.
        lines[at] = "ExecStart=" + " ".join(_quoted(word.replace("$", "$$")) for word in command)
        lines[at + 1 : at + 1] = [f"Environment={_quoted(f'{name}={value}')}" for name, value in job.environ.items()]
        return "\n".join(lines) + "\n"

    def parse(self, text: str) -> Job:
        def values(key: str) -> list[str]:
            lines = re.findall(rf"^\s*{key}\s*=(.*)", text.replace("\\\n", " "), re.MULTILINE)
            expanded = re.sub("%[%h]", lambda found: "%" if found[0] == "%%" else str(Path.home()), " ".join(lines))
            return _words(expanded)

        environ = dict(word.partition("=")[::2] for word in values("Environment"))
        return Job([word.replace("$$", "$") for word in values("ExecStart")], environ)

    def start(self) -> None:
        check_command(*_SYSTEMCTL, "daemon-reload")
        check_command(*_SYSTEMCTL, "enable", _UNIT)
        check_command(*_SYSTEMCTL, "restart", _UNIT)

    def stop(self) -> None:
        # It also fails for a unit that is not loaded.
        if (done := run_command(*_SYSTEMCTL, "stop", _UNIT)).returncode and self.is_running():
            raise UserError(f"The service cannot be stopped: {error_of(done)}.")

    def is_running(self) -> bool:
        return not run_command(*_SYSTEMCTL, "is-active", "--quiet", _UNIT).returncode

    def last_output(self) -> str:
        return run_command(*self.log.split(), "--lines=20", "--output=cat", "--quiet").stdout

    def lifetime(self) -> str:
        if run_command("loginctl", "show-user", str(os.getuid()), "--property=Linger").stdout.strip() == "Linger=yes":
            return "It starts at boot, and runs while you are logged out, since lingering is on."
        return "It starts when you log in, and stops when you log out. To keep it running: loginctl enable-linger"

    def disable(self) -> None:
        run_command(*_SYSTEMCTL, "disable", _UNIT)

    def note_removal(self) -> None:
        check_command(*_SYSTEMCTL, "daemon-reload")
        run_command(*_SYSTEMCTL, "reset-failed", _UNIT)


def _quoted(word: str) -> str:
    word = word.replace("%", "%%")
    return word if re.fullmatch(r"[\w/.,:=@+-]+", word, re.ASCII) else f'"{word.translate(_ESCAPES)}"'


def _words(text: str) -> list[str]:
    with contextlib.suppress(ValueError):
        return shlex.split(text)
    return []
