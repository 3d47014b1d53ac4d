"""Whether a running client that could give exact limits through its status line does so."""

import os.path
from collections.abc import Iterator

from panewatch.cli.checks import Finding
from panewatch.clients.registry import load_clients
from panewatch.config.settings import Settings
from panewatch.model import Snapshot
from panewatch.status_notes import FOLDER
from panewatch.system.files import names_in


def check_status_line(settings: Settings, snapshot: Snapshot) -> Iterator[Finding]:
    running = {agent.kind for agent in snapshot.agents.values() if agent.pid}
    has_notes = bool(names_in(os.path.join(settings.state_dir, FOLDER), "*.json"))
    for kind, client in load_clients(settings.rules_dir).items():
        if kind not in running or not client.status_line_setting:
            continue
        if has_notes:
            yield Finding("ok", f"{kind}: its status line gives its limits and the size of its context.")
        else:
            text = f"{kind}: its limits and the size of its context are known only now and then."
            remedy = f"{client.status_line_setting} If you have a status line, put its command after `statusline`."
            yield Finding("note", text, remedy)
