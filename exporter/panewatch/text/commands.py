"""Tells whether a shell line runs tests."""

import re

from panewatch.text.programs import (
    ASSIGNMENT,
    INTERPRETERS,
    SHELLS,
    WRAPPERS,
    WRAPPING_VERBS,
    from_operand,
    inline_script,
    program_name,
    word_set,
    word_table,
    wrapped,
)
from panewatch.text.shell import simple_commands

_MAX_WORDS = 200  # of one command; the rest are file names
_MAX_WRAPPERS = 12
_MAX_SHELLS = 4


_RUNNERS = word_set("""
    pytest py.test unittest nose2 nosetests tox nox behave ptw pytest-watch trial stestr doctest robot
    jest vitest mocha _mocha ava tap tape jasmine karma uvu qunit wdio testcafe nightwatch cucumber cucumber-js
    web-test-runner wtr rspec parallel_rspec parallel_test phpunit pest paratest behat phpspec gotestsum ginkgo
    cargo-nextest ctest bats shellspec prove busted pg_prove vstest.console invoke-pester kaocha""")
# Programs whose first operand says what they do.
_SUBCOMMANDS = word_table({
    "cargo cross": "test t nextest tarpaulin llvm-cov",
    "go richgo dotnet swift dart flutter deno zig stack cabal lein mix meson bazel bazelisk buck buck2 pants forge "
    "hardhat truffle anchor sui ng nx turbo lerna moon react-scripts craco vue-cli-service ember playwright detox "
    "maestro artisan manage.py django django-admin setup.py hatch helm terraform tofu opa dbt molecule promtool "
    "gleam elm dub nimble fpm colcon pio platformio wasm-pack scarb rails flask swift-package": "test",
    "crystal": "spec",
    "dune": "test runtest",
    "rebar3": "eunit ct",
    "cypress codecept newman": "run",
})  # fmt: skip
# Programs whose operands are targets, of which any may be the tests.
_BUILDERS = word_set("make gmake just task rake mage ninja invoke inv poe gulp grunt gradle gradlew mvn mvnw mvnd sbt")
_BUILDERS |= word_set("ant mill xcodebuild")
_CHECKING_BUILDERS = word_table({"make gmake ninja gradle gradlew": "check", "mvn mvnw mvnd": "verify"})
# Programs that run a project's named scripts, and other programs too.
_SCRIPT_RUNNERS = word_set("npm pnpm yarn bun composer pdm pipenv pixi hatch rye mise deno nx turbo lerna")
_SCRIPT_VERBS = word_set("run run-script exec x dlx task recursive workspaces foreach")
# The same, after the name of a container or a host.
_REMOTES = word_set("docker podman docker-compose kubectl ssh")
_NO_RUN_FLAGS = word_set("""
    --help -h --version --collect-only --co --collectonly --fixtures --markers --listTests --list-tests --list
    --showConfig --show-config --init --no-run --dry-run --clearCache --listenvs --notest""")
_NO_RUN_VERBS = word_set("init install list help")
_NAME_PART = re.compile(r"[A-Z]?[a-z\d]++|[A-Z]++(?![a-z])")
_TEST_WORDS = word_set("test tests spec specs e2e unittest unittests runtests pytest jest vitest rspec coverage cov")
# `build:test`, `test-data` and `install-test-deps` are about tests, yet run none.
_OTHER_WORK = word_set("""
    build compile install setup clean lint format fmt typecheck mypy docs generate gen create make seed deploy start
    serve update deps data classes fixtures report open up down assemble openapi""")
_TESTS_IN_CODE = re.compile(r"\b(?:devtools::test|testthat::test_\w{1,9}|Pkg\.test)\(")


def is_test_command(command: str) -> bool:
    return _line_tests(command.removesuffix("…"), _MAX_SHELLS)


def _line_tests(line: str, shells_left: int) -> bool:
    for words in simple_commands(line) if shells_left else ():
        rest = words[:_MAX_WORDS]
        for _ in range(_MAX_WRAPPERS):
            verdict = _judge(rest)
            if not isinstance(verdict, list):
                if _line_tests(verdict, shells_left - 1) if isinstance(verdict, str) else verdict:
                    return True
                break
            rest = verdict
    return False


def _judge(words: list[str]) -> bool | list[str] | str:
    """Whether the command runs tests; or else the command, or the whole line, that it runs in turn."""
    start = next((index for index, word in enumerate(words) if not ASSIGNMENT.match(word)), None)
    if start is None:
        return False
    path, *arguments = words[start:]
    program = program_name(path)
    if program in WRAPPERS:
        return wrapped(program, arguments)
    if not _NO_RUN_FLAGS.isdisjoint(arguments):
        return False
    operands = from_operand(program, arguments)
    first = operands[0] if operands else ""
    if program in _RUNNERS or path in _RUNNERS:
        chooses = program in ("tox", "nox") and arguments[:1] in (["-e"], ["-s"])
        return first not in _NO_RUN_VERBS and not (
            chooses and _OTHER_WORK.issuperset("".join(arguments[1:2]).split(","))
        )
    if first.partition(":")[0] in _SUBCOMMANDS.get(program, ()):
        return True
    if first in WRAPPING_VERBS.get(program, ()):
        return from_operand(program, operands[1:])
    if program in _BUILDERS:
        return _builds_tests(program, operands)
    if program in _SCRIPT_RUNNERS:
        return _script(program, arguments)
    if program in _REMOTES:
        return _remote(program, operands)
    if program in SHELLS:
        return inline_script(program, arguments) or ("-n" not in arguments and _is_test_script(first))
    if program in INTERPRETERS:
        return _interpreter(arguments, operands)
    if program == "nix" and (inline_at := {"-c", "--command"}.intersection(arguments)):
        return arguments[min(map(arguments.index, inline_at)) + 1 :]
    if program in ("zig", "cmake"):
        return "test" in arguments and bool({"build", "--target", "-t"}.intersection(arguments))
    return ("/" in path or "." in path) and path not in ("/bin/test", "/usr/bin/test") and _is_test_script(path)


def _flags(arguments: list[str], operands: list[str]) -> list[str]:
    return arguments[: len(arguments) - len(operands)]


def _builds_tests(program: str, operands: list[str]) -> bool:
    while operands:
        target = operands[0]
        if target in _CHECKING_BUILDERS.get(program, ()) or ({"=", "/"}.isdisjoint(target) and _names_tests(target)):
            return not any(word in ("-DskipTests", "-DskipTests=true") for word in operands)
        operands = from_operand(program, operands[1:])
    return False


def _script(program: str, arguments: list[str]) -> bool | list[str]:
    operands = from_operand(program, arguments)
    if operands[:1] == ["workspace"]:
        operands = operands[2:]
    while operands and operands[0] in _SCRIPT_VERBS:
        operands = from_operand(program, operands[1:])
    if not operands:
        return False
    if program == "turbo" or (program == "nx" and operands[0] in ("affected", "run-many")):
        return any(map(_names_tests, operands))
    if operands[0] in _RUNNERS or "." in operands[0]:
        return operands if operands[0] in _RUNNERS else _interpreted(operands)
    return operands[0] == "t" or _names_tests(operands[0]) or operands


def _remote(program: str, operands: list[str]) -> bool | list[str] | str:
    if program == "ssh":
        return " ".join(operands[1:])
    if operands[:1] == ["compose"]:
        operands = from_operand(program, operands[1:])
    if not operands or operands[0] not in ("exec", "run"):
        return False
    if program == "kubectl":
        return "--" in operands and operands[operands.index("--") + 1 :]
    return from_operand(program, operands[1:])[1:]


def _interpreter(arguments: list[str], operands: list[str]) -> bool | list[str]:
    flags = _flags(arguments, operands)
    if "--test" in flags or ("-e" in arguments and any(map(_TESTS_IN_CODE.search, arguments))):
        return True
    module = [flag[2:] for flag in flags[-1:] if flag.startswith("-m") and flag != "-m"]
    return {"-c", "--check", "-l"}.isdisjoint(flags) and _interpreted(module + operands)


def _interpreted(operands: list[str]) -> bool | list[str]:
    """A script, or a module after -m, may be a test, a runner, or a tool such as manage.py."""
    if not operands:
        return False
    stem, _, extension = operands[0].rpartition("/")[2].rpartition(".")
    return (extension in ("js", "mjs") and stem in _RUNNERS) or operands


def _is_test_script(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    stem = name.rpartition(".")[0] or name
    return _names_tests(stem) or (stem in ("run", "run_all", "run-all") and _names_tests(folder.rpartition("/")[2]))


def _names_tests(name: str) -> bool:
    parts = {part.lower() for part in _NAME_PART.findall(name)}
    if name.startswith(("test_", "test:")) or name.endswith(("_test", ".test", ".spec", "-and-test")):
        return True  # the rest of the name says what is tested
    return not parts.isdisjoint(_TEST_WORDS) and parts.isdisjoint(_OTHER_WORK)
