"""`panewatch completion`, and the scripts through which a shell asks click what to offer.

click's own script for bash puts an offer on the line unquoted, and its script for fish cuts one at a comma. An agent's
name can hold anything, so those two are replaced.
"""

import os

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
    split_arg_string,
)

# Put after a line before it is split, so that the word at the cursor is there even if it is empty.
_CURSOR = "\0"
_BASH = r"""%(complete_func)s() {
    local kind value
    COMPREPLY=()
    while IFS= read -r value; do
        kind=${value%%%%,*} value=${value#*,}
        case $kind in
            plain) printf -v value %%q "$value"; COMPREPLY+=("$value") ;;
            dir) compopt -o dirnames 2>/dev/null ;;
            file) compopt -o default 2>/dev/null ;;
        esac
    done <<<"$(_PANEWATCH_LINE="${COMP_LINE:0:COMP_POINT}" _PANEWATCH_WORD="$2" \
        %(complete_var)s=bash_complete "$1" 2>/dev/null)"
}
complete -F %(complete_func)s %(prog_name)s
"""
_FISH = """function %(complete_func)s
    for offer in (env %(complete_var)s=fish_complete COMP_WORDS=(commandline -cp) COMP_CWORD=(commandline -t) \\
            %(prog_name)s 2>/dev/null)
        set -l parts (string split --max 1 -- , $offer)
        switch $parts[1]
            case plain
                printf '%%s\\n' $parts[2]
            case dir
                __fish_complete_directories $parts[2]
            case file
                __fish_complete_path $parts[2]
        end
    end
end
complete --no-files --command %(prog_name)s --arguments '(%(complete_func)s)'
"""


@add_completion_class
class _Bash(BashComplete):
    source_template = _BASH
    _kept = ""  # the start of the word at the cursor, which bash will not replace

    def source(self) -> str:
        """Without click's warning about old versions of bash, since this script uses nothing that they lack."""
        return ShellComplete.source(self)

    def get_completion_args(self) -> tuple[list[str], str]:
        """bash's own list of words breaks at `:` and `=`, as in `--url host:3848`, so the line is split here."""
        if "_PANEWATCH_LINE" not in os.environ:
            return super().get_completion_args()
        *words, typed = split_arg_string(os.environ["_PANEWATCH_LINE"] + _CURSOR)
        typed, replaced = typed.removesuffix(_CURSOR), os.environ.get("_PANEWATCH_WORD", "")
        self._kept = typed.removesuffix(replaced.replace("\\", "")) if replaced else typed
        return words[1:], typed

    def format_completion(self, item: CompletionItem) -> str:
        kept = self._kept if self._kept.endswith((":", "=")) else ""
        return f"{item.type},{item.value.removeprefix(kept)}"


@add_completion_class
class _Fish(FishComplete):
    source_template = _FISH

    def format_completion(self, item: CompletionItem) -> str:
        return f"{item.type},{item.value}" + (f"\t{' '.join(item.help.split())}" if item.help else "")


_SHELLS: dict[str, type[ShellComplete]] = {"bash": _Bash, "zsh": ZshComplete, "fish": _Fish}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the tab-completion script for your shell.

    \b
    In ~/.bashrc:                   eval "$(panewatch completion bash)"
    In ~/.zshrc, after compinit:    eval "$(panewatch completion zsh)"
    In ~/.config/fish/config.fish:  panewatch completion fish | source
    """
    click.echo(_SHELLS[shell](context.find_root().command, {}, "panewatch", "_PANEWATCH_COMPLETE").source(), nl=False)
