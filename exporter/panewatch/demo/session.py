"""The files in which a running Claude Code describes itself and its task list."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from panewatch.demo.machine import Machine
from panewatch.demo.screen import VERSION


class SessionFile:
    def __init__(self, machine: Machine, pid: int, cwd: Path, pane_address: str) -> None:
        self.path, self._clock = machine.claude_dir / "sessions" / f"{pid}.json", machine.clock
        self._fixed = {"pid": pid, "cwd": str(cwd), "startedAt": self._now(), **_process_start(pid)}
        self._fixed |= {"version": VERSION, "kind": "interactive", "entrypoint": "cli", "tmux": pane_address}
        self._saved: tuple[str, str, str | None] | None = None

    def save(self, session_id: str, status: str, waiting_for: str | None) -> None:
        """There is no heartbeat: the file is written only when it has something new to say."""
        if self._saved != (session_id, status, waiting_for):
            self._saved = (session_id, status, waiting_for)
            now = self._now()
            changing = {"sessionId": session_id, "status": status, "updatedAt": now, "statusUpdatedAt": now}
            waiting = {"waitingFor": waiting_for} if waiting_for else {}
            self.path.write_text(json.dumps(self._fixed | changing | waiting))

    def _now(self) -> int:
        return int(self._clock() * 1000)


def save_tasks(claude_dir: Path, session_id: str, tasks: Mapping[int, tuple[str, str]]) -> None:
    """`tasks` holds a subject and a status by id. An empty list has no folder."""
    folder = claude_dir / "tasks" / session_id
    if not tasks:
        shutil.rmtree(folder, ignore_errors=True)
    for number, (subject, status) in tasks.items():
        folder.mkdir(parents=True, exist_ok=True)
        task = {"id": str(number), "subject": subject, "description": subject, "status": status}
        (folder / f"{number}.json").write_text(json.dumps(task | {"blocks": [], "blockedBy": []}, indent=2))


def _process_start(pid: int) -> dict[str, str]:
    try:
        return {"procStart": Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]}
    except OSError:  # macOS has no /proc
        return {}
