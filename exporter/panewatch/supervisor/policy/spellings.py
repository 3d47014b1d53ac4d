"""The many ways to spell one command: options joined or long, subcommands shortened or under another name."""

import os.path
import re
from collections.abc import Iterable, Iterator

from panewatch.supervisor.policy import git
from panewatch.supervisor.policy.arguments import Words
from panewatch.text.programs import INTERPRETERS, SHELLS, program_name, word_set, word_table

# Their long options have one dash.
_ONE_DASH = word_set("find go terraform tofu java ffmpeg openssl xcodebuild")
_OPTION_NAMES = {
    **dict.fromkeys(("rm", "cp", "chmod", "chown"), word_table({"r R": "recursive", "f": "force"})),
    **dict.fromkeys(("curl", "gh"), word_table({"X request": "method"})),
    "git": word_table(
        {"f force-with-lease mirror": "force", "d": "delete", "D": "delete force", "a": "all", "m": "message"}
    ),
}
_SAME_MEANING = [
    word_set(group)
    for group in (
        *("rm remove uninstall un delete del rmi", "install i add", "create new"),
        *("namespace ns", "deployment deploy", "pod po", "service svc", "configmap cm"),
    )
]
# Their programs may also be called without these, as in `yarn deploy` and `docker rm`.
_OPTIONAL_WORDS = word_set("run run-script container image")
# With these options, the request is a POST.
_POSTS = {
    "curl": re.compile(r"-[a-zA-Z]*[dF]|--(?:data|form|json)"),
    "gh": re.compile(r"-[fF]|--(?:field|raw-f|input)"),
}
_BETWEEN_WORDS = re.compile(r"[\s;&|()<>`=,:!$\[\]{}]+")


def alternatives(wanted: Words) -> Iterator[Words]:
    """The rule's words, and other ways to start the same program."""
    yield wanted
    program = program_name(wanted[0])
    if program in INTERPRETERS | SHELLS and (script := wanted[2:] if "-m" in wanted[1:2] else wanted[1:]):
        if not script[0].startswith("-"):
            yield script
    elif program == "docker-compose":
        yield ["docker", "compose", *wanted[1:]]
    elif program == "npx":
        yield ["npm", "exec", *wanted[1:]]


def tokens_of(words: Iterable[str]) -> list[str]:
    """Each word, and the words within it, since it may be a script."""
    found: list[str] = []
    for word in words:
        within = [each for each in _BETWEEN_WORDS.split(re.sub(r"""['"\\]""", "", word)) if each]
        found += [word, *within] if within != [word] else [word]
        found += [word[2:]] if re.fullmatch(r"-m\w+", word) else []
    return found


def has_all(wanted: Words, tokens: Words) -> bool:
    """Whether each word of the rule after its program has something like it among the tokens."""
    program = program_name(wanted[0])
    if program in _POSTS and any(map(_POSTS[program].match, tokens)):
        tokens = [*tokens, "-X", "POST"]
    if program == "git" and git.subcommand(wanted) == "push" and _may_push_any_branch(tokens):
        tokens = [*tokens, *operands_of(wanted[1:])]
    options = {option for option in options_of(program, tokens) if "=" not in option}
    values = {value for token in tokens for value in _values(token)}
    # npm and others take the start of a subcommand for the whole.
    starts = [token for token in tokens if token.isalpha()][:1]
    for number, word in enumerate(wanted[1:], 1):
        if word.startswith("-") and word.strip("-"):
            name, _, word = word.partition("=")
            # `--location=global` may be `-g`.
            given = options | {token for token in tokens if token == "global"}
            if not all(any(_is_like(asked, each) for each in given) for asked in options_of(program, [name])):
                return False
        is_optional = word in _OPTIONAL_WORDS and number < len(wanted) - 1
        is_shortened = number == 1 and any(map(word.startswith, starts))
        if word.strip("-") and not (is_optional or is_shortened) and values.isdisjoint(_meanings(word)):
            return False
    return True


def operands_of(arguments: Words) -> list[str]:
    return [_normal(word) for word in arguments if word and not word.startswith("-")]


def options_of(program: str, arguments: Words) -> set[str]:
    """Each by its name, and also as NAME=VALUE where a value is joined to it."""
    found: set[str] = set()
    for word in arguments:
        name, equals, value = word.lstrip("-").partition("=")
        if not (word.startswith("-") and name):
            continue
        for each in [name] if is_long(program, word) else re.split("[^A-Za-z0-9]", name)[0]:
            found |= _OPTION_NAMES.get(program, {}).get(each, {each})
        found |= {f"{name}={value}"} if equals else set()
    if program == "git" and "push" in arguments:
        found |= {{"+": "force", ":": "delete"}[word[0]] for word in arguments if word[:1] in ("+", ":")}
    return found


def is_long(program: str, option: str) -> bool:
    return program in _ONE_DASH or "-" in option[1:].partition("=")[0]


def _may_push_any_branch(tokens: Words) -> bool:
    """With no branch, or with HEAD, the line does not say which is pushed."""
    if "push" not in tokens:
        return False
    after = operands_of(tokens[tokens.index("push") + 1 :])
    return len(after) < 2 or "HEAD" in after or "@" in after


def _values(token: str) -> set[str]:
    """What an operand of the rule is compared with: the token, a value joined to an option, the parts of `pod/a`."""
    found = {token, token.split("/")[0], os.path.basename(token), token.removeprefix("0")}
    if re.match(r"-\w", token):
        found |= {token[1:], token[2:], re.sub(r"^-[a-z]*[A-Z]", "", token)}
    return {_normal(each).casefold() for each in found if each}


def _meanings(word: str) -> set[str]:
    word = _normal(word).casefold()
    singular = word.removesuffix("s")
    return {word, singular, f"{word}s"}.union(*(group for group in _SAME_MEANING if {word, singular} & group))


def _is_like(one: str, other: str) -> bool:
    """`-f` may be `--force`, and `--rec` may be `--recursive`."""
    short, long = sorted((one, other), key=len)
    return short == long or (len(long) > 1 and long.lower().startswith(short.lower()))


def _normal(word: str) -> str:
    """`./build/` is `build`, and git's `+main` is `main`."""
    return os.path.normpath(word).removeprefix("+")
