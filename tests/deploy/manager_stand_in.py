"""Stands in for systemctl and launchctl: `manager_stand_in.py FOLDER PROGRAM ARGUMENTS...`.

It runs the unit's own command line, with the unit's variables alone, and signals only that process.
FOLDER holds its state. A file `unreachable` there makes every call fail.
"""

import os
import plistlib
import re
import shlex
import sys
import time
from pathlib import Path

import psutil

folder, program, arguments = Path(sys.argv[1]), sys.argv[2], [word for word in sys.argv[3:] if word != "--user"]
units = folder.parent / ".config/systemd/user"
loaded, enabled, pid_file = folder / "loaded", folder / "enabled", folder / "pid"


def process():
    try:
        found = psutil.Process(int(pid_file.read_text()))
        return found if found.status() != psutil.STATUS_ZOMBIE else None
    except (FileNotFoundError, psutil.NoSuchProcess):
        return None


def start(command, environ, log):
    os.chdir(folder.parent)
    files = [(os.POSIX_SPAWN_OPEN, each, log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600) for each in (1, 2)]
    environ = {"HOME": str(folder.parent), "INVOCATION_ID": "1", **environ}
    pid_file.write_text(str(os.posix_spawn(command[0], command, environ, file_actions=files, setsid=True)))


def stop():
    if running := process():
        running.terminate()
    while process():
        time.sleep(0.05)


def values(key):
    text = " ".join(re.findall(f"^{key}=(.*)", loaded.read_text(), re.MULTILINE))
    return shlex.split(re.sub("%(.)", lambda found: {"%": "%", "h": str(folder.parent)}[found[1]], text))


if (folder / "unreachable").exists():
    sys.exit("Failed to connect to bus: No medium found" if program == "systemctl" else "Bad request.")

match [program, *arguments]:
    case ["systemctl", "show", "--property=UnitPath", "--value"]:
        print(shlex.join([f"{units}.control", str(units), "/usr/lib/systemd/user"]))
    case ["systemctl", "daemon-reload"]:
        loaded.unlink(missing_ok=True)
        if (units / "panewatch.service").exists():
            loaded.write_text((units / "panewatch.service").read_text())
    case ["systemctl", "enable", "panewatch.service"] | ["launchctl", "enable", _]:
        enabled.touch()
    case ["systemctl", "disable", "panewatch.service"]:
        enabled.unlink(missing_ok=True)
    case ["systemctl", "restart", "panewatch.service"]:
        stop()
        command = [re.sub(r"\$(\$|\{\w+\})", lambda found: "$" * (found[1] == "$"), w) for w in values("ExecStart")]
        start(command, dict(each.split("=", 1) for each in values("Environment")), folder / "journal")
    case ["systemctl", "stop", "panewatch.service"]:
        stop()
        sys.exit(0 if loaded.exists() else 5)
    case ["systemctl", "is-active", "--quiet", "panewatch.service"]:
        sys.exit(0 if process() else 3)
    case ["systemctl", "reset-failed", "panewatch.service"]:
        pass
    case ["launchctl", "print", target] if target == f"gui/{os.getuid()}":
        pass
    case ["launchctl", "print" | "bootout", _] if not loaded.exists():
        sys.exit(113)
    case ["launchctl", "print", _]:
        print(f"\tpid = {process().pid}\n\tlast exit code = (never exited)" if process() else "\tlast exit code = 1")
    case ["launchctl", "bootstrap", _, file] if not loaded.exists():
        loaded.touch()
        agent = plistlib.loads(Path(file).read_bytes())
        start(agent["ProgramArguments"], agent["EnvironmentVariables"], agent.get("StandardErrorPath", os.devnull))
    case ["launchctl", "bootout", _]:
        stop()
        loaded.unlink()
    case _:
        sys.exit(f"The stand-in does not take {program} {arguments}")
