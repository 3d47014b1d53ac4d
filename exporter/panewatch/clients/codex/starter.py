"""How Codex is started and resumed."""

import re
from collections.abc import Sequence

from panewatch.clients.flags import Flag, Use, flag_table, permission_unless
from panewatch.clients.starter import Starter

_SANDBOX = permission_unless("read-only", "workspace-write")
_APPROVAL = permission_unless("untrusted", "on-request")
_PLAIN_KEY = re.compile(r"model(?:_provider|_reasoning_\w+|_verbosity)?|service_tier|features\.\w+")


def _setting(assignment: str) -> Use:
    """`-c` can set anything in its config, a token too."""
    key, _, value = (part.strip(" \"'") for part in assignment.partition("="))
    if judge := {"sandbox_mode": _SANDBOX, "approval_policy": _APPROVAL}.get(key):
        return judge(value)
    return "keep" if _PLAIN_KEY.fullmatch(key) else "private"


class CodexStarter(Starter):
    program = "codex"
    flags = flag_table(
        {
            "--model -m --profile -p --local-provider --enable --disable --add-dir --cd -C": Flag("one"),
            "--oss --search --no-alt-screen --no-daemon --strict-config": Flag("none"),
            "--config -c": Flag("one", _setting),
            "--sandbox -s": Flag("one", _SANDBOX),
            "--ask-for-approval -a": Flag("one", _APPROVAL),
            "--dangerously-bypass-approvals-and-sandbox --dangerously-bypass-hook-trust": Flag("none", "permission"),
            "--yolo --full-auto --approve-for-me": Flag("none", "permission"),
            "--image -i": Flag("many", "once"),
            "--last --all --include-non-interactive --worktree": Flag("none", "once"),
        }
    )

    def resume_arguments(self, session_id: str) -> Sequence[str]:
        return "resume", session_id
