"""Finds the commands and patches in a pending Codex call, which may be a JavaScript program that makes several."""

import json
import re

from panewatch.clients.codex.commands import command_line
from panewatch.clients.fields import Fields
from panewatch.model import ToolCall

_STRING = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|`(?:\\.|[^`\\])*+`"""
_COMMAND = re.compile(rf"""\bcmd["']?\s*:\s*({_STRING})\s*[,}}]""", re.DOTALL)
# An escaped quote opens no string, and to try each would take quadratic time.
_PATCH = re.compile(
    rf"""(String\.raw)?(?<!\\)(?=["'`]\s*\*\*\* Begin Patch)({_STRING})\s*(?:[,;)]|$)""", re.DOTALL | re.M
)
_ESCAPE_OR_QUOTE = re.compile(r'\\.|"', re.DOTALL)
_AS_JSON = {'"': '\\"', "\\'": "'", "\\`": "`", "\\$": "$", "\\\n": ""}


def commands_of(call: ToolCall) -> list[str]:
    """Gives none for a script that computes any of its commands."""
    arguments = Fields(call.arguments)
    if call.tool != "exec":
        command = arguments.text("cmd") or arguments.text("command") or command_line(arguments.words("command"))
        return [command] if command else []
    script = arguments.text("input")
    commands = [_value(literal) for literal in _COMMAND.findall(script)]
    return commands if all(commands) and len(commands) == script.count("exec_command(") else []


def patches_of(call: ToolCall) -> list[str]:
    """Gives none for a script that computes any of its patches."""
    source = Fields(call.arguments).text("input")
    if call.tool != "exec":
        return [each for each in (source, *commands_of(call)) if "*** Begin Patch" in each]
    patches = [_value(literal, is_raw=bool(raw)) for raw, literal in _PATCH.findall(source)]
    return patches if all(patches) and len(patches) == source.count("apply_patch(") else []


def _value(literal: str, is_raw: bool = False) -> str:
    """Gives the text of a JavaScript string. It is empty if that cannot be known without running the script."""
    body = literal[1:-1]
    if literal[0] == "`" and "${" in re.sub(r"\\.", "", body):
        return ""
    if is_raw:
        return body
    try:
        as_json = _ESCAPE_OR_QUOTE.sub(lambda found: _AS_JSON.get(found[0], found[0]), body)
        return str(json.loads(f'"{as_json}"', strict=False)).encode(errors="replace").decode()
    except ValueError:
        return ""
