"""How Copilot CLI is started and resumed."""

from collections.abc import Sequence

from panewatch.clients.flags import Flag, flag_table, permission_unless, private_unless_path
from panewatch.clients.starter import Starter


class CopilotStarter(Starter):
    """Only newer versions can be given a new conversation's id, and their locks tell it soon enough."""

    program = "copilot"
    flags = flag_table(
        {
            "--model --agent --reasoning-effort --effort --context --auto-tier --max-ai-credits": Flag("one"),
            "--log-dir --log-level --stream --plugin-dir --add-dir --max-autopilot-continues": Flag("one"),
            "--disable-mcp-server --enable-mcp-server --add-github-mcp-tool --add-github-mcp-toolset": Flag("one"),
            "--deny-tool --deny-url --available-tools --excluded-tools --secret-env-vars": Flag("many"),
            "--experimental --no-experimental --plan --banner --screen-reader --plain-diff --no-color": Flag("none"),
            "--disallow-temp-dir --disable-builtin-mcps --no-custom-instructions --no-ask-user": Flag("none"),
            "--no-auto-update --no-mouse --no-bash-env --no-remote --no-remote-export": Flag("none"),
            "--disable-client-telemetry --enable-all-github-mcp-tools": Flag("none"),
            "--mouse --bash-env": Flag("optional"),
            "--additional-mcp-config": Flag("one", private_unless_path),
            "--mode": Flag("one", permission_unless("interactive", "plan")),
            "--yolo --allow-all --allow-all-tools --allow-all-paths --allow-all-urls": Flag("none", "permission"),
            "--autopilot --assisted-approval --remote": Flag("none", "permission"),
            "--allow-tool --allow-url": Flag("many", "permission"),
            "--interactive -i --session-id --name -n -C": Flag("one", "once"),
            "--resume -r --connect --worktree": Flag("optional", "once"),
            "--continue --fleet": Flag("none", "once"),
        }
    )

    def resume_arguments(self, session_id: str) -> Sequence[str]:
        return (f"--resume={session_id}",)
