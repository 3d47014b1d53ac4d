"""Says how Claude Code is started and resumed."""

from collections.abc import Sequence

from panewatch.clients.flags import Flag, flag_table, permission_unless, private_unless_path
from panewatch.clients.starter import EXIT_COMMANDS, Starter, parsed
from panewatch.system.files import read_end

_HISTORY_BYTES = 256 * 1024


class ClaudeStarter(Starter):
    program = "claude"
    flags = flag_table(
        {
            "--model --fallback-model --effort --agent --name -n --autocompact --setting-sources": Flag("one"),
            "--plugin-dir --system-prompt-file --append-system-prompt-file --teammate-mode": Flag("one"),
            "--add-dir --betas --tools --disallowedTools --disallowed-tools": Flag("many"),
            "--verbose --ide --chrome --no-chrome --bare --brief --ax-screen-reader": Flag("none"),
            "--restricted --safe-mode --strict-mcp-config --disable-slash-commands": Flag("none"),
            "--settings --agents": Flag("one", private_unless_path),
            "--mcp-config": Flag("many", private_unless_path),
            "--permission-mode": Flag("one", permission_unless("default", "manual", "plan", "dontAsk")),
            "--dangerously-skip-permissions --allow-dangerously-skip-permissions": Flag("none", "permission"),
            "--allowedTools --allowed-tools": Flag("many", "permission"),
            "--system-prompt --append-system-prompt": Flag("one", "private"),
            "--session-id": Flag("one", "once"),
            "--resume -r --worktree -w --from-pr --teleport": Flag("optional", "once"),
            "--continue -c --fork-session --tmux": Flag("none", "once"),
        }
    )

    def start_arguments(self, session_id: str) -> Sequence[str]:
        return "--session-id", session_id

    def resume_arguments(self, session_id: str) -> Sequence[str]:
        return "--resume", session_id

    def told_to_exit_at(self, folder: str, cwd: str, session_id: str) -> float | None:
        for line in reversed(read_end(f"{folder}/history.jsonl", _HISTORY_BYTES).split(b"\n")):
            typed = parsed(line) if session_id.encode() in line else None
            if isinstance(typed, dict) and typed.get("sessionId") == session_id:
                at, is_exit = typed.get("timestamp"), str(typed.get("display")).strip() in EXIT_COMMANDS
                return at / 1000 if is_exit and isinstance(at, int) and 0 < at < 1e15 else None
        return None
