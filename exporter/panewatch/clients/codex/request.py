"""Tells what a Codex permission dialog asks. The screen says which call it is, and the log gives that call in full."""

import json
import posixpath
import re
from collections.abc import Sequence

from msgspec.structs import replace

from panewatch.clients.codex.scripts import commands_of, patches_of
from panewatch.clients.fields import Fields
from panewatch.clients.numbered import Menu
from panewatch.clients.prompts import squeezed
from panewatch.clients.rules import Patterns
from panewatch.core.requests import unified_diff
from panewatch.model import Request, ToolCall

_FIELD = re.compile(r"([A-Z][a-z]+(?: [a-z]+)?):(?: |$)")
_UNREMARKABLE = re.compile(r"Environment: local$|(?:Reason|Description|Destination):")
_PATCH_HEADING = re.compile(r"\*\*\* (?:(Add|Update|Delete) File|(Move) to): (.*)")
_TITLE_ROWS = 6
_MOST_ARGUMENTS_DRAWN = 3


def read_request(menu: Menu, pending: Sequence[ToolCall], cwd: str, patterns: Patterns) -> Request:
    """`tool` stays empty for a dialog that is not known."""
    is_cut = bool(menu.rows and patterns["elided"].match(menu.rows[-1]))
    rows = menu.rows[: -1 if is_cut else None]
    titles = [
        (index, name, found)
        for index, row in enumerate(rows)
        for name in ("command_title", "edit_title", "mcp_title")
        if row and (found := patterns[name].match(" ".join(rows[index : index + _TITLE_ROWS])))
    ]
    request = Request(options=menu.options, is_cut=is_cut)
    # With two, the model has quoted one, and there is no telling which is the client's.
    if len(titles) != 1:
        return request
    index, name, found = titles[0]
    body = rows[next((each for each in range(index, len(rows)) if not rows[each]), len(rows)) :]
    if name == "mcp_title":
        return _mcp_call(request, found["server"], found["tool"], body, pending)
    return _command(request, body, pending) if name == "command_title" else _edit(request, body, pending, cwd)


def _fields(rows: Sequence[str]) -> list[str]:
    """Joins the rows of each `Name: value`."""
    fields: list[str] = []
    for before, row in zip(("", *rows), rows, strict=False):
        if row and (not before or _FIELD.match(row)):
            fields.append(row)
        elif row:
            fields[-1] += f" {row}"
    return fields


def _values(fields: Sequence[str], name: str) -> list[str]:
    return [field.removeprefix(f"{name}:").strip() for field in fields if field.startswith(f"{name}:")]


def _explained(request: Request, tool: str, fields: Sequence[str]) -> Request:
    warning = "\n".join(field for field in fields if not _UNREMARKABLE.match(field))
    return replace(request, tool=tool, description="\n".join(_values(fields, "Reason")), warning=warning)


def _command(request: Request, body: Sequence[str], pending: Sequence[ToolCall]) -> Request:
    start = next((index for index, row in enumerate(body) if row == "$" or row.startswith("$ ")), len(body))
    request, drawn = _explained(request, "exec_command", _fields(body[:start])), "\n".join(body[start:])[2:].strip()
    logged, shown = {command for call in pending for command in commands_of(call)}, squeezed(drawn)
    if request.is_cut and all(map(commands_of, pending)):
        fitting = [command for command in logged if squeezed(command).startswith(shown)]
    else:
        fitting = [command for command in logged if squeezed(command) == shown and not request.is_cut]
    return replace(request, command=fitting[0], is_cut=False) if len(fitting) == 1 else replace(request, command=drawn)


def _edit(request: Request, body: Sequence[str], pending: Sequence[ToolCall], cwd: str) -> Request:
    fields = _fields(body)
    request, named = _explained(request, "apply_patch", fields), _values(fields, "Destination")
    patches = {patch: call.cwd or cwd for call in pending for patch in patches_of(call)}
    if named and not request.is_cut:
        wanted = set(map(squeezed, named))
        patches = {patch: folder for patch, folder in patches.items() if _destinations(patch, folder) == wanted}
    elif not all(map(patches_of, pending)):
        # Older versions and small panes name no file, so any pending call could be the one.
        patches = {}
    if len(patches) != 1:
        return replace(request, path="\n".join(named), is_cut=True)
    patch = next(iter(patches))
    return replace(request, path="\n".join(_paths(patch)), diff=_as_diff(patch), is_cut=False)


def _paths(patch: str) -> list[str]:
    return [found[3].strip() for line in patch.split("\n") if (found := _PATCH_HEADING.match(line.strip()))]


def _destinations(patch: str, folder: str) -> set[str]:
    return {squeezed(posixpath.normpath(posixpath.join(folder, path))) for path in _paths(patch)}


def _as_diff(patch: str) -> str:
    """Codex's patches are unified diffs but for their headings. One that deletes a file does not give its lines."""
    lines: list[str] = []
    for line in patch.partition("*** Begin Patch")[2].rpartition("*** End Patch")[0].strip("\n").split("\n"):
        found = _PATCH_HEADING.match(line)
        verb, path = (found[1] or found[2], found[3].strip()) if found else ("", "")
        if verb == "Move" and lines:
            lines[-1] = f"+++ {path}"
        elif verb == "Delete":
            lines += (f"--- {path}", "+++ /dev/null", "@@ the whole file is deleted @@")
        elif verb:
            lines += unified_diff(path, *["@@ a new file @@"] * (verb == "Add"), is_new=verb == "Add").split("\n")
        elif line != "*** End of File":
            lines.append(line)
    return "\n".join(lines)


def _mcp_call(request: Request, server: str, tool: str, body: Sequence[str], pending: Sequence[ToolCall]) -> Request:
    """The dialog shows only the first few arguments, each cut short."""
    request, name = replace(request, tool=tool), re.sub(r"\W", "_", f"mcp__{server}__{tool}")
    scripts = [script for call in pending if call.tool == "exec" and name in (script := _source(call))]
    direct = [call for call in pending if call.tool in (name, tool)]
    if len(scripts) + len(direct) == 1:
        whole = scripts[0] if scripts else f"{server}.{tool} {json.dumps(direct[0].arguments, ensure_ascii=False)}"
        return replace(request, command=whole, is_cut=False)
    rows = [row for row in body if row]
    is_cut = request.is_cut or len(rows) >= _MOST_ARGUMENTS_DRAWN or any(row.endswith("...") for row in rows)
    return replace(request, command="\n".join((f"{server}.{tool}", *rows)), is_cut=is_cut)


def _source(call: ToolCall) -> str:
    return Fields(call.arguments).text("input")
