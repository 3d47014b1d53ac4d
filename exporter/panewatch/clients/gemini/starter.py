"""How Gemini CLI is started and resumed."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePath

from panewatch.clients.flags import Flag, flag_table, permission_unless
from panewatch.clients.gemini.log import GeminiLog
from panewatch.clients.starter import EXIT_COMMANDS, Starter, parsed
from panewatch.system.files import read_head

_HISTORY_BYTES = 4 * 1024 * 1024


class GeminiStarter(Starter):
    program = "gemini"
    flags = flag_table(
        {
            "--model -m --extensions -e --include-directories --allowed-mcp-server-names": Flag("one"),
            "--policy --admin-policy": Flag("one"),
            "--sandbox -s --debug -d --screen-reader": Flag("none"),
            "--approval-mode": Flag("one", permission_unless("default", "plan")),
            "--yolo -y --skip-trust": Flag("none", "permission"),
            "--allowed-tools": Flag("one", "permission"),
            "--session-id --session-file --prompt-interactive -i": Flag("one", "once"),
            "--resume -r --worktree -w": Flag("optional", "once"),
        }
    )

    def start_arguments(self, session_id: str) -> Sequence[str]:
        return "--session-id", session_id

    def resume_arguments(self, session_id: str) -> Sequence[str]:
        return "--resume", session_id

    def told_to_exit_at(self, folder: str, cwd: str, session_id: str) -> float | None:
        if not (transcript := GeminiLog().find(folder, cwd, session_id, everywhere=True)):
            return None
        history = parsed(read_head(str(PurePath(transcript).parents[1] / "logs.json"), _HISTORY_BYTES))
        for typed in reversed(history) if isinstance(history, list) else ():
            if isinstance(typed, dict) and typed.get("sessionId") == session_id:
                try:
                    at = datetime.fromisoformat(str(typed.get("timestamp"))).timestamp()
                except (ValueError, OverflowError):
                    return None
                return at if str(typed.get("message")).strip() in EXIT_COMMANDS else None
        return None
