"""Flags outrank PANEWATCH_* variables, which outrank the config file."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

import msgspec
from msgspec import inspect

from panewatch.config.notifications import split_urls
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.textfile import UnreadableFile, read_text

MAX_CONFIG_BYTES = 1024 * 1024
_PATH_KEYS = ("claude_dir", "state_dir", "rules_dir", "tls_cert", "tls_key")
_TYPING_FAULTS = (
    ("[“”‘’]", "Use straight quotes on that line."),
    ("[\xa0\u200b\u3000]", "That line has an invisible or non-breaking space: type it again."),
)
_TYPE_NAMES = {
    "float": "a number",
    "int": "a whole number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


class Option(NamedTuple):
    """A setting that a flag or a variable can give."""

    key: str
    metavar: str
    help: str
    repeatable: bool
    default: Any

    @property
    def flag(self) -> str:
        return "--" + self.key.replace("_", "-")

    @property
    def variable(self) -> str:
        return "PANEWATCH_" + self.key.upper()


def _options() -> dict[str, Option]:
    described = inspect.type_info(Settings)
    assert isinstance(described, inspect.StructType)
    return {
        each.name: Option(
            each.name,
            about["title"],
            about["description"],
            isinstance(each.type.type, inspect.VarTupleType),
            each.default,
        )
        for each in described.fields
        if isinstance(each.type, inspect.Metadata) and (about := each.type.extra_json_schema)
    }


OPTIONS = _options()
_CHOICES = {key: get_args(hint) for key, hint in get_type_hints(Settings).items() if get_origin(hint) is Literal}


def load_settings(
    flags: Mapping[str, Any], environ: Mapping[str, str], config: str | None = None, **defaults: Any
) -> Settings:
    """`defaults` stand in for the usual ones, where nothing gives those settings."""
    home = Path(environ.get("HOME") or Path.home())
    config_home = Path(environ.get("XDG_CONFIG_HOME") or home / ".config") / "panewatch"
    state_home = Path(environ.get("XDG_STATE_HOME") or home / ".local/state") / "panewatch"
    values: dict[str, Any] = {"state_dir": str(state_home), "rules_dir": str(config_home / "rules"), **defaults}

    named = config or environ.get("PANEWATCH_CONFIG")
    file = Path(_absolute(named, Path(), home)) if named else config_home / "config.toml"
    if named or os.path.lexists(file):
        values |= _resolved(_from_file(file), file.parent, home)
    for option in OPTIONS.values():
        given = flags.get(option.key)
        if given is not None and given != ():
            origin = option.flag
        elif given := environ.get(origin := option.variable):
            given = _split(option.key, given) if option.repeatable else given
        else:
            continue
        if isinstance(option.default, int | float) and isinstance(given, str):
            given = _number(given)
        values |= _resolved(_checked({option.key: given}, origin), Path(), home)
    return msgspec.convert(values, Settings, strict=False)


def read_toml(file: Path) -> dict[str, Any]:
    """A TOML file as people really save them, or a UserError that names it."""
    try:
        text = read_text(file, MAX_CONFIG_BYTES)
    except UnreadableFile as error:
        raise UserError(f"Cannot read {file}: {error}. Mend it, or name another file.") from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        remedy = next((remedy for sign, remedy in _TYPING_FAULTS if re.search(sign, line)), "Mend that line.")
        raise UserError(f"{file} is not valid TOML: {error}. {remedy}") from None


def explain_invalid(error: msgspec.ValidationError, origin: str, known_keys: tuple[str, ...]) -> UserError:
    """Puts msgspec's complaint in a person's terms."""
    problem, _, where = str(error).partition(" - at `$")
    where = where.strip("`.")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        close = [] if where else difflib.get_close_matches(unknown[1], known_keys, n=1)
        remedy = f"Did you mean `{close[0]}`?" if close else "Remove it, or correct its spelling."
        return UserError(f"{origin}: unknown key `{where + '.' if where else ''}{unknown[1]}`. {remedy}")
    problem = re.sub(
        r"(?<=[Ee]xpected |.{4} got )`(\w+)[^`]*`", lambda name: _TYPE_NAMES.get(name[1], name[0]), problem
    )
    subject = f"bad value for `{where}`: " if where else ""
    return UserError(f"{origin}: {subject}{problem[:1].lower()}{problem[1:]}. Correct it, or leave it out.")


def _from_file(file: Path) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for written, value in read_toml(file).items():
        # People copy a flag's spelling into the file.
        key = written.replace("-", "_") if written.replace("-", "_") in Settings.__struct_fields__ else written
        if key in values:
            raise UserError(f"{file}: `{key}` is set twice, with `-` and with `_`. Remove one.")
        values[key] = [value] if key in OPTIONS and OPTIONS[key].repeatable and isinstance(value, str) else value
    return _checked(values, str(file))


def _split(key: str, text: str) -> list[str]:
    """The values in the variable of a repeatable setting."""
    return split_urls(text) if key == "notify" else [part.strip() for part in text.split(",") if part.strip()]


def _number(text: str) -> float | str:
    """Python reads more spellings than msgspec does, such as `.5`."""
    try:
        return float(text)
    except ValueError:
        return printable(text)


def _checked(values: dict[str, Any], origin: str) -> dict[str, Any]:
    for key, value in values.items():
        if isinstance(value, str) and "\0" in value:
            raise UserError(f"{origin}: `{key}` has a null character. Remove it.")
        if key in _CHOICES and value not in _CHOICES[key]:
            *others, last = _CHOICES[key]
            raise UserError(f"{origin}: `{key}` is {value!r}. Use {', '.join(others)} or {last}.")
    try:
        msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        # In TOML, a line added at the end of a file belongs to the last table.
        at = re.search(r"at `\$\.(\w+)", str(error))
        if at and isinstance(table := values.get(at[1]), dict):
            for key in table:
                if key.replace("-", "_") in OPTIONS and (f"`{key}`" in str(error) or "[...]" in str(error)):
                    raise UserError(f"{origin}: `{key}` is in [{at[1]}]. Move it above the first [table].") from None
        raise explain_invalid(error, origin, Settings.__struct_fields__) from None
    return values


def _resolved(values: dict[str, Any], base: Path, home: Path) -> dict[str, Any]:
    resolved = {key: value for key, value in values.items() if key not in _PATH_KEYS}
    resolved |= {key: _absolute(values[key], base, home) for key in _PATH_KEYS if values.get(key)}
    if "tmux_socket" in values:
        resolved["tmux_socket"] = list(dict.fromkeys(_absolute(path, base, home) for path in values["tmux_socket"]))
    if "client_dirs" in values:
        resolved["client_dirs"] = {kind: _absolute(path, base, home) for kind, path in values["client_dirs"].items()}
    return resolved


def _absolute(path: str, base: Path, home: Path) -> str:
    if path == "~" or path.startswith("~/"):
        path = f"{home}{path[1:]}"
    try:
        return os.path.abspath(base / path)
    except FileNotFoundError:
        raise UserError(f"Cannot find {path}: the working directory is gone. Change to another.") from None
