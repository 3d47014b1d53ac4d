"""How OpenCode is started and resumed."""

import re
from collections.abc import Sequence

from panewatch.clients.flags import Flag, flag_table
from panewatch.clients.starter import Starter

SESSION_ID = re.compile(r"ses_[0-9A-Za-z]{10,60}")


class OpenCodeStarter(Starter):
    program = "opencode"
    flags = flag_table(
        {
            "--model -m --agent --log-level --port --hostname --mdns-domain --cors --replay-limit": Flag("one"),
            "--print-logs --pure --mdns --mini --no-replay": Flag("none"),
            "--auto --yolo --dangerously-skip-permissions": Flag("none", "permission"),
            "--session -s --prompt": Flag("one", "once"),
            "--continue -c --fork": Flag("none", "once"),
        }
    )

    def is_session_id(self, text: str) -> bool:
        return SESSION_ID.fullmatch(text) is not None

    def resume_arguments(self, session_id: str) -> Sequence[str]:
        return "--session", session_id
