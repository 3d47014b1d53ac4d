"""Reads how a running client was started."""

import os.path

from msgspec.structs import replace

from panewatch.clients.client import Client
from panewatch.clients.flags import HIDDEN_FLAGS, sorted_flags
from panewatch.core.facts import ClientProcess
from panewatch.model import Invocation
from panewatch.system.processes import System


def read_invocation(client: Client, process: ClientProcess, system: System) -> Invocation:
    if not client.starter or not process.pid:
        return Invocation()
    argv = system.argv(process.pid)
    arguments = client.arguments(argv)
    # One that is known only by its session file runs under some other name, such as its version's.
    program = argv[-len(arguments) - 1] if arguments is not None else ""
    is_path = "/" in program and client.rules.names_process(program)
    # A service has little on its PATH, and after a reboot there may be no tmux server to ask for a better one.
    names = filter(None, ("PATH", "HOME", client.folder_variable))
    flags = sorted_flags(client.starter.flags, argv[1:] if arguments is None else arguments)
    return replace(
        Invocation(dropped_flags=HIDDEN_FLAGS) if client.hides_arguments and len(argv) == 1 else flags,
        program=os.path.join(process.cwd, program) if is_path else "",
        variables={name: value for name in names if (value := system.variable(process.pid, name))},
    )
