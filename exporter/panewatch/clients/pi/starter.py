"""How Pi is started and resumed."""

from collections.abc import Sequence

from panewatch.clients.flags import Flag, flag_table
from panewatch.clients.starter import Starter


class PiStarter(Starter):
    program = "pi"
    # Pi asks for no permission, so no flag lifts a guard but those that turn extensions off.
    flags = flag_table(
        {
            "--provider --model --models --thinking --tools -t --session-dir": Flag("one"),
            "--extension -e --skill --prompt-template --theme": Flag("one"),
            "--no-tools --no-builtin-tools --no-skills --no-prompt-templates --no-themes": Flag("none"),
            "--no-context-files --no-session --verbose --offline": Flag("none"),
            "--no-extensions": Flag("none", "permission"),
            "--api-key --system-prompt --append-system-prompt": Flag("one", "private"),
            "--session --fork": Flag("one", "once"),
            "--continue -c --resume -r": Flag("none", "once"),
        }
    )

    def resume_arguments(self, session_id: str) -> Sequence[str]:
        return "--session", session_id
