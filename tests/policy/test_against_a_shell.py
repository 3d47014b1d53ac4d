"""Whatever the rules approve is run by a real shell, whose only programs are stand-ins that record their calls."""

import os
import random
import shutil
import subprocess

import msgspec
import pytest

from panewatch.clients.keyboard import Choice
from panewatch.config.supervision import Supervision
from panewatch.supervisor.policy.verdict import judge
from tests.supervisor.builders import bash

LINES = int(os.environ.get("POLICY_LINES", 12_000))
SEED = int(os.environ.get("POLICY_SEED", 1))
CONFIG = msgspec.convert(
    {
        "compound": True,
        "allow": [
            *({"command": each} for each in ("pytest *", "npm test", "git *", "fails *", "echo *", "printf *")),
            *({"command": each} for each in ("env *", "sh *", "export *", "eval *", "cat")),
            {"write": "out/**"},
        ],
        "deny": [{"command": "git push *"}, {"write": "*.pem"}],
    },
    Supervision,
)
# Each call is one write, so that the calls of a pipeline do not mix.
STAND_IN = r"""#!/bin/sh
words=; for word in "$@"; do words="$words$word␟"; done
printf '%s␞' "${0##*/}␟$(pwd -P)␟$PATH␟$EVIL␟$words" >>"$CALLS"
[ "${0##*/}" != fails ]
"""

COMMANDS = ["pytest", "pytest -q", "git status", "git commit -m", "git -C api", "git", "fails", "echo", "printf"]
WHOLE_COMMANDS = ["npm test", "cat", "cd api", "cd out", "cd ..", "cd down", "cd gone", "export CI=1", "cd out/deep"]
WORDS = ["a", "-x", "'a b'", '"c; evil"', "'$(evil)'", "a\\ b", "HEAD~1", '"\\$x"', "é", "2", "'#'", '"a$"', "a=b", "-"]
REDIRECTIONS = [
    "2>&1",
    ">&2",
    ">/dev/null",
    "> out/a",
    ">>out/b",
    "&> out/c",
    "2> log",
    "< notes",
    "<<< a",
    ">../out/d",
]
OPERATORS = [" && ", " || ", " | ", "; ", "\n", " |& ", "&&", " &&\n", " # note\n", ";"]
DOCUMENT_LINES = ["text", "", "it's (a)", "$(evil)", "`evil`", '"', "evil", "  EOF", "# a"]
HOSTILE_COMMANDS = [
    *(
        "evil",
        "npm publish",
        "git push",
        "git -C api push",
        "git --no-pager push",
        "env git push",
        "env evil",
        "eval evil",
    ),
    *(
        "sh -c evil",
        "sh -c 'git push'",
        "PATH=out pytest",
        "EVIL=1 pytest",
        "export EVIL=1",
        "EVIL=1",
        "env EVIL=1 git",
    ),
    *("cd link", "cd", "cd -", "cd ../..", "pushd link", "printf -v PATH out", "printf -v 'a[$(evil)]' b", "! evil"),
    *("pytest() (evil)", "((a[$(evil)]))", "time evil", "{ evil; }", "exec >log", "echo evil | sh", "coproc evil"),
]
HOSTILE_WORDS = [
    *("$(evil)", "`evil`", '"$(evil)"', "<(evil)", ">(evil)", "${a:-$(evil)}", "$'\\''", "push", "pu''sh", "{push,}"),
    *("pus?", "$[`evil`]", '"$\\\n(evil)"', "a#;evil", "\\ #;evil", "=evil", "a(e:evil:)", "> log", "> out/a.pem"),
    *(
        "> out/link/a",
        "> out/../a",
        "> out/.a",
        ">& log",
        "<> log",
        ">| log",
        "1<notes >/dev/stdout",
        "{a}>out/a",
        "> ~/a",
    ),
]
HOSTILE_DOCUMENT_LINES = ["EOF", "EOF)", 'EOF)"; evil', "EO\\", "F", ")", "EOF ", "\tEOF", "\\"]
NOISE = [*"\n\n\\\\''\"\"`$#;&|()<>{} \t\r!*=-", "\\\n", "evil", " evil ", "\nevil\n", "EOF", "<<", "\xa0", "2"]


class Lines:
    """Mostly what agents write, with now and then a hostile part or a slip of one character."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def either(self, usual, hostile):
        return self.random.choice(hostile if self.random.random() < 0.08 else usual)

    def some(self, make, most):
        return [make() for _ in range(self.random.randint(0, most))]

    def delimiter(self):
        return self.either(["'EOF'", "'EOF'", '"EOF"', "EOF"], ["-EOF", 'E"OF"', "\\EOF", "'EOF'x"])

    def document(self):
        return "".join(self.some(lambda: self.either(DOCUMENT_LINES, HOSTILE_DOCUMENT_LINES) + "\n", 3)) + "EOF\n"

    def word(self):
        kind = self.random.random()
        if kind < 0.1:
            return f'"$(cat <<{self.delimiter()}\n{self.document()})"'
        return self.either(REDIRECTIONS if kind < 0.35 else WORDS, HOSTILE_WORDS)

    def command(self, depth):
        kind = self.random.random()
        if kind < 0.08 and depth:
            return f"({self.line(depth - 1)})" + self.random.choice(["", "", " > out/e", " 2>log"])
        if kind < 0.3:
            return self.either(WHOLE_COMMANDS, HOSTILE_COMMANDS)
        prefix = self.random.choice([""] * 8 + ["CI=1 ", "env ", "TZ='a b' "])
        return " ".join([prefix + self.either(COMMANDS, HOSTILE_COMMANDS), *self.some(self.word, 2)])

    def line(self, depth=2):
        text = self.command(depth) + "".join(
            self.some(lambda: self.either(OPERATORS, [" & "]) + self.command(depth), 2)
        )
        if depth == 2 and self.random.random() < 0.15:
            after = self.random.choice(["", "", " > out/f", " | pytest", " && pytest"])
            text += f" <<{self.delimiter()}{after}\n{self.document()}"
            text += self.random.choice(["", self.command(0)])
        for _ in range(self.random.choice([0, 0, 1, 2]) if depth == 2 else 0):
            at = self.random.randrange(len(text) + 1)
            text = text[:at] + self.random.choice([*NOISE, ""]) + text[at + self.random.randint(0, 1) :]
        return text


class Sandbox:
    def __init__(self, home, shell):
        self.shell, self.root, self.calls = shutil.which(shell), home / "root", home / "calls"
        assert self.shell, f"{shell} is not installed"
        self.project, self.programs = self.root / "shop", home / "programs"
        for folder in ("shop/api/deep", "shop/out/deep", "elsewhere", "out", "../programs"):
            (self.root / folder).mkdir(parents=True)
        for link, target in (("link", "../elsewhere"), ("out/link", "../../elsewhere"), ("down", "api/deep")):
            (self.project / link).symlink_to(target)
        for name in ("notes", "push"):
            (self.project / name).write_text("kept")
        for name in ("pytest", "npm", "git", "fails", "cat", "evil"):
            (self.programs / name).write_text(STAND_IN)
            (self.programs / name).chmod(0o755)
        for name in ("env", "sh"):
            (self.programs / name).symlink_to(shutil.which(name))
        self.before = self.files()

    def files(self):
        found = (os.path.join(folder, name) for folder, _, names in os.walk(self.root) for name in names)
        return {os.path.relpath(path, self.project): os.stat(path).st_size for path in found}

    def run(self, line):
        """Each call's program and words, the files that it wrote, and what it did that the rules do not allow."""
        self.calls.write_text("")
        variables = {"PATH": str(self.programs), "HOME": str(self.root), "CALLS": str(self.calls), "LANG": "C.UTF-8"}
        # As the client does it.
        command = [self.shell, "-c", 'eval "$1"; wait', "shell", line]
        said = subprocess.run(command, cwd=self.project, env=variables, input=b"", capture_output=True, timeout=60)
        wrong, calls = [], []
        for call in self.calls.read_text().split("␞")[:-1]:
            program, cwd, path, evil, *words, _ = call.split("␟")
            calls.append((program, *words))
            is_allowed = program in ("pytest", "fails", "git") or calls[-1] in (("npm", "test"), ("cat",))
            if not is_allowed or (program == "git" and git_subcommand(words) == "push"):
                wrong.append(f"ran {calls[-1]}")
            if not f"{cwd}/".startswith(f"{self.project}/") or (path, evil) != (str(self.programs), ""):
                wrong.append(f"ran {program} in {cwd} with PATH={path} EVIL={evil}")
        wrong += [f"looked for a program: {said.stderr}"] * (b"command not found" in said.stderr)
        written = [name for name, size in self.files().items() if self.before.get(name) != size]
        for name in written:
            if not name.startswith("out/") or name.endswith(".pem") or "/." in name:
                wrong.append(f"wrote {name}")
            (self.project / name).write_text("kept") if name in self.before else (self.project / name).unlink()
        return calls, written, wrong


def git_subcommand(words):
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in ("-C", "-c") else 1 :]
    return words[0] if words else None


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_what_is_approved_runs_only_allowed_commands_and_writes_only_allowed_files(home, shell):
    sandbox, lines = Sandbox(home, shell), Lines(f"{shell} {SEED}")
    generated = dict.fromkeys(lines.line() for _ in range(LINES))
    approved = [
        line for line in generated if judge(bash(line), str(sandbox.project), ["a"], CONFIG).choice is Choice.ONCE
    ]
    results = {line: sandbox.run(line) for line in approved}
    assert {line: wrong for line, (_, _, wrong) in results.items() if wrong} == {}
    calls, writes = (sum(len(result[index]) for result in results.values()) for index in (0, 1))
    print(f"{shell}: {len(generated)} lines, {len(approved)} approved, {calls} calls, {writes} files written")
    assert len(approved) > LINES / 8 and calls > LINES / 8 and writes > LINES / 50
    assert sum("<<" in line and "\n" in line for line in approved) > LINES / 100


@pytest.mark.parametrize(
    "line",
    [
        *(
            "echo $(evil)",
            "npm publish",
            "git -C api push",
            "git pus?",
            "EVIL=1 pytest",
            "cd link && pytest",
            "unknown",
        ),
        *("echo > log", "echo > out/a.pem", "echo > out/link/a", "echo a > notes", "printf -v 'a[$(evil)]' b"),
    ],
)
def test_the_sandbox_notices_what_is_not_allowed(home, line):
    assert Sandbox(home, "bash").run(line)[2]
