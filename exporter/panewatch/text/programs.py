"""Holds what is known of programs in general: their names, their options, and which of them run another command."""

import re
from collections.abc import Sequence


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def word_table(rows: dict[str, str]) -> dict[str, frozenset[str]]:
    return {name: word_set(values) for names, values in rows.items() for name in names.split()}


# Programs that run the command that follows them, with the flags of theirs that take a value.
WRAPPERS = word_table({
    "if then else elif do while until ! { nohup setsid command builtin exec unbuffer chronic caffeinate stdbuf "
    "cross-env c8 nyc spring fvm timeout gtimeout": "-s -k --signal --kill-after --reporter",
    "time": "-f -o",
    "env sudo doas": "-u -C -g --unset --chdir",
    "nice ionice watch taskset xvfb-run": "-n -c -s --server-args",
    "xargs": "-n -I -P -L -d",
    "npx bunx pnpx uvx dotenv": "-p -e --package --python --from --with",
})  # fmt: skip
# The same, after a verb.
WRAPPING_VERBS = word_table({
    "uv poetry pipx conda mamba micromamba coverage dotenvx doppler op devbox": "run",
    "bundle rbenv pyenv asdf opam stack cabal": "exec",
})  # fmt: skip
SHELLS = word_set("sh bash zsh dash ksh fish pwsh")
INTERPRETERS = word_set("python pypy py node tsx ts-node ruby php perl lua rscript julia coverage")
_FLAGS_WITH_VALUE = word_set("""
    -C -f -F -p -n -e -u -v -w -x -X -W -I -l -o -i -r -pl -scheme -target --prefix --cwd --dir --directory --filter
    --workspace --project --package --with --with-requirements --python --extra --group --env-file --name --file --env
    --user --workdir --volume --network --profile --platform --manifest-path --config --exclude-task --source --rcfile
    --import --require --loader --namespace --container --justfile --target""")
_PLAIN_FLAGS = word_table({"pnpm": "-r -w", "npm yarn": "-p -v -i", "make gmake": "-e -r -i -w", "docker podman": "-i"})
_PLAIN_FLAGS |= word_table({"python pypy py": "-u -v -I -i -x", "sh bash zsh dash ksh": "-e -u -v -x -l -i -f"})
_PLAIN_FLAGS |= word_table({"mvn mvnw mvnd gradle gradlew": "-e -o -X -i", "go cargo bazel": "-v"})
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+=")
_AMOUNT = re.compile(r"[\d.]++[smhd]?")
_VERSION = re.compile(r"(?<=[a-z])(?:@.*|-?\d[\d.]{0,9}t?|\.exe|\.cmd|\.bat|\.phar)$")


def program_name(path: str) -> str:
    """Without its folder, version or extension: `pip` for `.venv/bin/pip3`."""
    return _VERSION.sub("", path.rpartition("/")[2][:100].lower())


def from_operand(program: str, arguments: Sequence[str]) -> list[str]:
    """The arguments from the first that is neither a flag nor a flag's value."""
    with_value = WRAPPERS.get(program) or _FLAGS_WITH_VALUE - _PLAIN_FLAGS.get(program, frozenset())
    index = 0
    while index < len(arguments) and arguments[index].startswith(("-", "+")):
        index += 2 if arguments[index] in with_value or arguments[index] == "-euo" else 1
    return list(arguments[index:])


def wrapped(program: str, arguments: Sequence[str]) -> list[str] | str:
    """The command that one of `WRAPPERS` runs, or the whole line that it gives to a shell."""
    command = from_operand(program, arguments)
    if program == "command" and {"-v", "-V"}.intersection(arguments[:1]):
        return []
    if command and _AMOUNT.fullmatch(command[0]):
        return command[1:]
    return " ".join(command) if program == "watch" else command


def inline_script(shell: str, arguments: Sequence[str]) -> str | None:
    """The line after `-c`."""
    operands = from_operand(shell, arguments)
    flags = arguments[: len(arguments) - len(operands)]
    is_inline = any(re.fullmatch(r"-[a-z]{0,5}c[a-z]?|-Command", flag) for flag in flags)
    return operands[0] if is_inline and operands else None
