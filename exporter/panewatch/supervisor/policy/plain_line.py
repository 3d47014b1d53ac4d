"""Reads a line that is nothing but commands with literal words, operators, subshells and redirections.

The grammar finds the tokens. It also accepts much that bash reads otherwise, so each token, and the space between
two, must have one of the forms listed here. Syntax that nobody thought of is therefore never plain.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tree_sitter import Node

from panewatch.supervisor.policy.rules import NotCovered
from panewatch.supervisor.policy.syntax import WRITING, Command, Redirection, is_too_long, parse, text_of, unquoted
from panewatch.text.programs import word_set

Operator = Literal["&&", "||", "|", ";", "(", ")"]

_CONTAINERS = word_set("""
    program list pipeline subshell redirected_statement command command_name declaration_command
    variable_assignments file_redirect heredoc_redirect herestring_redirect""")
_WORDS = word_set(
    "word number string raw_string concatenation variable_assignment variable_name file_descriptor export =="
)
_OPERATORS: dict[str, Operator] = {"&&": "&&", "||": "||", "|": "|", "|&": "|", ";": ";", "(": "(", ")": ")"}
_REDIRECTIONS = {
    *(descriptor + operator for descriptor in ("", "1", "2") for operator in (">", ">>", ">|", ">&")),
    *("&>", "&>>", "<", "<<", "<<<"),
}
_KEYWORDS = word_set("""
    if then else elif fi for select while until do done case esac in function time coproc foreach repeat end""")
_SPACE = re.compile(r"(?:[ \t\n]|\\\n)*")
_DELIMITER = re.compile(r"""(['"]?)([A-Za-z_][A-Za-z_0-9]{0,63})\1""")
_PIECE = re.compile(
    r"""
      [\w@%+=:,./-] | (?<=[\w~^}])[~^] | (?<=@)\{\w+\} | \\[!-~ ] | \$\?
    | '[^']*+(?<!\\)'
    | "\$\(cat\ <<\ ?(?P<delimiter>(?P<quote>['"]?)(?P<end>\w+)(?P=quote))\n(?P<body>(?:.*\n)*?)(?P=end)\n[ \t\n]*\)"
    | "(?:[^"$`\\] | \\. | \$(?=[ "|)/?]|\\.))*+"
    """,
    re.VERBOSE,
)
_BRACKET_PAIR = re.compile(r"""(?<!\\)\((?:[^()'"`\\\n]|(['"`])[^()'"`\\\n]*+\1)*+\)""")
_AMBIGUOUS = "shells may read it in different ways"
_DEEPEST_BRACKETS = 3
_EXPANSIONS = (
    (r"\$\(|`|[<>]\(", "it runs a substitution"),
    (r"\$", "it uses a variable"),
    (r"[*?\[]", "it has a wildcard"),
    (r"[~{]", "the shell expands it"),
)


class _Token(NamedTuple):
    kind: Literal["word", "operator", "redirection"]
    text: str
    value: str
    start: int
    end: int


def read_plain(line: str) -> list[Command | Operator]:
    """In the order written. A command with no words holds assignments, or the redirections of a subshell."""
    if is_too_long(line):
        raise NotCovered(line, "it is too long to check")
    if odd := next((letter for letter in line if not letter.isprintable() and letter not in "\n\t"), None):
        raise NotCovered(f"U+{ord(odd):04X}", "it is a control character, or cannot be seen")
    if (root := parse(line)).has_error:
        raise NotCovered(line, "it cannot be parsed")
    source = line.encode()
    steps: list[Command | Operator] = []
    gathered: list[_Token] = []
    for token in (*_tokens(root, source), _Token("operator", "\n", ";", 0, 0)):
        if token.kind != "operator":
            gathered.append(token)
            continue
        if gathered:
            command = _command(gathered, source)
            if token.value == "(" or (steps[-1:] == [")"] and (command.words or command.assignments)):
                raise NotCovered(command.text, "it stands next to a bracket")
            if command.redirections and not command.words and steps[-1:] != [")"]:
                raise NotCovered(command.text, "zsh runs `cat` or a pager for a redirection with no command")
            steps.append(command)
            gathered = []
        # A line break after an operator only continues the line.
        if token.text != "\n" or (steps and (isinstance(steps[-1], Command) or steps[-1] == ")")):
            steps.append(_OPERATORS[token.value])
    return steps


def _leaves(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type in _CONTAINERS:
            waiting += reversed(node.children)
        elif node.type != "heredoc_body":  # It is read from the source, since the grammar trims it.
            yield node


def _tokens(root: Node, source: bytes) -> list[_Token]:
    tokens: list[_Token] = []
    position, open_document = 0, None
    for node in _leaves(root):
        text, start, end = text_of(node), node.start_byte, node.end_byte
        space, ends_line = source[position:start].decode(errors="replace"), source[end : end + 1] in (b"", b"\n")
        if node.type == "heredoc_end" and open_document is not None:
            tokens[open_document] = _closed(tokens[open_document], space, text if ends_line else None)
            position, open_document = end, None
            continue
        if node.type == "<<" and re.fullmatch(" +- +", space) and tokens:
            # The grammar passes over the dash in `git commit -F - <<EOF`.
            position += space.index("-") + 1
            tokens.append(_Token("word", "-", "-", position - 1, position))
            space = " "
        joined = space.replace("\\\n", "")
        if start < position or not _SPACE.fullmatch(space) or (space and not joined):
            raise NotCovered(space.strip() or text, _AMBIGUOUS)
        if "\n" in joined:
            if open_document is not None:
                raise NotCovered(text, "it comes before the end of a here-document")
            tokens.append(_Token("operator", "\n", ";", position, start))
        touches = tokens[-1] if tokens and tokens[-1].end == start and tokens[-1].text != "\n" else None
        if touches and not _may_touch(tokens, node):
            raise NotCovered(touches.text + text, _AMBIGUOUS)
        position = end
        if node.type in _OPERATORS:
            tokens.append(_Token("operator", text, text, start, end))
        elif node.type in _REDIRECTIONS:
            if touches and touches.text.isdigit():
                text, start = tokens.pop().text + text, touches.start
            if text not in _REDIRECTIONS:
                raise NotCovered(text, "no rule covers this kind of redirection")
            tokens.append(_Token("redirection", text, text.lstrip("12"), start, end))
        elif node.type == "heredoc_start" and open_document is None:
            open_document = len(tokens)
            tokens.append(_Token("word", text, "", start, end))
        elif node.type in _WORDS:
            tokens.append(_Token("word", text, _literal(text), start, end))
        elif node.type != "comment" or "\n" in text or not ends_line:
            raise NotCovered(text, _why_not_plain(node))
    if open_document is not None or source[position:].strip(b" \t\n"):
        raise NotCovered(source[position:].decode(errors="replace"), "it cannot be parsed")
    return tokens


def _may_touch(tokens: list[_Token], node: Node) -> bool:
    """Whether a shell too sees two tokens where the node follows the last with no space."""
    last = tokens[-1]
    if node.type in _OPERATORS:
        # `((` is arithmetic, and `<(` a substitution.
        return last.kind == "word" or ")" in (node.type, last.text)
    if node.type in _REDIRECTIONS:
        # To zsh, `<1-5>` is a wildcard.
        return last.kind == "word" and not (len(tokens) > 1 and tokens[-2].kind == "redirection")
    return last.kind != "word" or node.type == "&"


def _closed(delimiter: _Token, between: str, last_line: str | None) -> _Token:
    """The delimiter of a here-document, with the document as its value."""
    before, _, body = between.partition("\n")
    if before.strip(" \t") or not between.endswith("\n") or last_line != unquoted(delimiter.text):
        raise NotCovered(delimiter.text, "its here-document does not end on a line of its own")
    return delimiter._replace(value=_document(delimiter.text, body))


def _why_not_plain(node: Node) -> str:
    if node.type == "&":
        return "it runs in the background"
    if node.type.endswith(("_statement", "_definition", "_command")):
        return "no rule covers a loop, a condition, a function or a group"
    return _why_not_literal(text_of(node))


def _why_not_literal(text: str) -> str:
    return next((why for sign, why in _EXPANSIONS if re.search(sign, text)), "no rule covers this syntax")


def _literal(word: str) -> str:
    """The value of a word in which no shell would expand anything but `$?`, which is left as it is."""
    value, position = [], 0
    while position < len(word):
        # zsh expands a leading `=`.
        if word.startswith("=") or not (piece := _PIECE.match(word, position)):
            raise NotCovered(word, _why_not_literal(word[position:]))
        if piece["delimiter"]:
            _check_brackets(piece["body"])
            value.append(_document(piece["delimiter"], piece["body"]).rstrip("\n"))
        else:
            value.append(unquoted(piece[0]))
        position = piece.end()
    return "".join(value)


def _document(delimiter: str, body: str) -> str:
    """The text of a here-document that every shell takes literally, and ends at the same line."""
    if not (found := _DELIMITER.fullmatch(delimiter)):
        raise NotCovered(delimiter, "the delimiter of a here-document must be one plain word")
    if not found[1] and (expanded := re.search(r"[$`\\].{0,20}", body)):
        raise NotCovered(expanded[0], "the shell expands it, as the here-document's delimiter is not quoted")
    if "\\\n" in body or re.search(rf"(?m)^\s?{found[2]}", body):
        raise NotCovered(delimiter, "shells may end its here-document at different lines")
    return body


def _check_brackets(body: str) -> None:
    """bash 3.2, which macOS has, ends `$(` at a stray bracket even in a here-document, and expands what follows."""
    unpaired = body
    for _ in range(_DEEPEST_BRACKETS):
        unpaired = _BRACKET_PAIR.sub(lambda pair: "_" * len(pair[0]), unpaired)
    if ")" in unpaired and (expanded := re.search(r'[`"$].*', body[unpaired.index(")") :])):
        raise NotCovered(expanded[0], "an old bash would expand it, as it follows a `)` that may have no pair")


def _command(tokens: list[_Token], source: bytes) -> Command:
    text = source[tokens[0].start : tokens[-1].end].decode()
    words: list[_Token] = []
    assignments, redirections = [], []
    remaining = iter(tokens)
    for token in remaining:
        if token.kind == "redirection":
            if (target := next(remaining, None)) is None or target.kind != "word":
                raise NotCovered(text, "it cannot be parsed")
            redirections.append(Redirection(token.value, target.value, source[token.start : target.end].decode()))
        elif not words and re.match(r"\w+\+?=", token.text):
            assignments.append(token.value)
        else:
            words.append(token)
    if words and words[0].text in _KEYWORDS:
        raise NotCovered(words[0].text, "no rule covers a keyword of the shell")
    printed = words[1:] if words and words[0].text == "echo" else []
    if any("$?" in token.text and token not in printed for token in tokens):
        raise NotCovered("$?", "it uses a variable")
    for each in redirections:
        if (each.operator == ">&" and each.target not in ("1", "2")) or (each.operator in WRITING and not each.target):
            raise NotCovered(each.text, "no rule covers this kind of redirection")
    return Command(text, tuple(word.value for word in words), tuple(assignments), tuple(redirections))
