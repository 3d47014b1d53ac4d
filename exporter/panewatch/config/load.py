"""Flags outrank PANEWATCH_* variables, which outrank the config file."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

import msgspec
from msgspec import inspect

from panewatch.config.notifications import split_urls
from panewatch.config.path_settings import PathSettings, variables_named
from panewatch.config.paths import is_backup
from panewatch.config.settings import Settings
from panewatch.errors import UserError
from panewatch.printable import printable
from panewatch.textfile import UnreadableFile, read_text

MAX_CONFIG_BYTES = 1024 * 1024
_LIKE_A_CONFIG = re.compile(r"^\W*(config|panewatch|settings)\b|\.toml\b", re.IGNORECASE)
_TYPING_FAULTS = (
    ("[“”‘’]", "Use straight quotes on that line."),
    ("[\xa0\u200b\u3000]", "That line has an invisible or non-breaking space: type it again."),
    (r"^[^=]+=\s*(True|False)\s*(#|$)", "Write true or false in small letters."),
    (r"^[\w\s.-]+=\s*[A-Za-z~/][^\"']*$", 'Put the value in quotes, as in key = "value".'),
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


class Loaded(NamedTuple):
    """The settings, and what a person may need to know of how they came about."""

    settings: Settings
    text: str | None  # the config file's, if there is one
    warnings: tuple[str, ...]  # of what was not taken as its writer probably meant
    outranked: Mapping[str, tuple[str, Any]]  # by key: the flag or variable that gives it, and the file's own value
    variables: frozenset[str]  # those that the file's paths name


class ConfigSource:
    """The flags, the variables and the config file. The file can be loaded again, under the same flags."""

    def __init__(
        self, flags: Mapping[str, Any], environ: Mapping[str, str], config: str | None = None, **defaults: Any
    ) -> None:
        """`defaults` stand in for the usual ones, where nothing gives those settings."""
        home = Path(environ.get("HOME") or Path.home())
        config_home = Path(environ.get("XDG_CONFIG_HOME") or home / ".config") / "panewatch"
        state_home = Path(environ.get("XDG_STATE_HOME") or home / ".local/state") / "panewatch"
        self._environ = {**environ, "HOME": str(home)}
        self._defaults = {"state_dir": str(state_home), "rules_dir": str(config_home / "rules"), **defaults}
        self._warnings: list[str] = []
        self._overrides: dict[str, Any] = {}
        self._origins: dict[str, str] = {}

        named = config or environ.get("PANEWATCH_CONFIG")
        self._is_named, self.file = bool(named), config_home / "config.toml"
        if named:
            paths = PathSettings("--config" if config else "PANEWATCH_CONFIG", self._environ)
            self.file = Path(paths.absolute("config", named))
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
            paths = PathSettings(origin, self._environ)
            self._overrides |= paths.resolved(_checked({option.key: given}, origin))
            self._origins[option.key] = origin
            self._warnings += paths.warnings

    def load(self) -> Loaded:
        has_file = self._is_named or os.path.lexists(self.file)
        loaded = self.parse(_read(self.file) if has_file else None)
        warnings = [*loaded.warnings, *(() if has_file else _misnamed(self.file))]
        if (folder := loaded.settings.rules_dir) != self._defaults["rules_dir"] and not os.path.lexists(folder):
            warnings.append(f"`rules_dir` is {folder}, but there is no such folder.")
        return loaded._replace(warnings=tuple(warnings))

    def parse(self, text: str | None) -> Loaded:
        """Takes `text` as what the file holds, or None for no file."""
        written = _file_values(_parse_toml(text or "", self.file), self.file)
        paths = PathSettings(str(self.file), self._environ, self.file.parent)
        from_file = paths.resolved({key: value for key, value in written.items() if key not in self._overrides})
        settings = msgspec.convert(self._defaults | from_file | self._overrides, Settings, strict=False)
        outranked = {key: (self._origins[key], written[key]) for key in written if key in self._overrides}
        return Loaded(settings, text, (*self._warnings, *paths.warnings), outranked, variables_named(written))


def load_settings(
    flags: Mapping[str, Any], environ: Mapping[str, str], config: str | None = None, **defaults: Any
) -> Settings:
    return ConfigSource(flags, environ, config, **defaults).load().settings


def read_toml(file: Path) -> dict[str, Any]:
    """A TOML file as people really save them, or a UserError that names it."""
    return _parse_toml(_read(file), file)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A question that offers the closest of `known`, or nothing if none is close."""
    close = difflib.get_close_matches(word.lower(), [*known], n=1)
    return f"Did you mean `{close[0]}`?" if close else ""


def _read(file: Path) -> str:
    try:
        return read_text(file, MAX_CONFIG_BYTES)
    except UnreadableFile as error:
        raise UserError(f"Cannot read {file}: {error}. Fix it, or name another file.") from None


def _parse_toml(text: str, file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        remedy = next((remedy for sign, remedy in _TYPING_FAULTS if re.search(sign, line)), "Fix that line.")
        raise UserError(f"{file} is not valid TOML: {error}. {remedy}") from None


def _misnamed(missing: Path) -> list[str]:
    """Warns of files that look meant for the config file. None is read, since it might turn the supervisor on."""
    try:
        names = sorted(os.listdir(missing.parent))
    except OSError:
        names = []
    meant = [missing.parent / name for name in names if _LIKE_A_CONFIG.search(name) and not is_backup(name)]
    meant += filter(os.path.lexists, [missing.parent.with_suffix(".toml")])
    return [f"{file} is not read. Settings belong in {missing}." for file in meant]


def _place_of(key: str, known_keys: tuple[str, ...]) -> str:
    """Names the tables to which a misplaced key belongs, if there are any."""
    tables = (each for each in msgspec.structs.fields(Settings) if each.name in known_keys)
    names = [f"`[{each.name}]`" for each in tables if key in getattr(each.default, "__struct_fields__", ())]
    return f"It belongs under {' or '.join(names)}." if names else ""


def explain_invalid(error: msgspec.ValidationError, origin: str, known_keys: tuple[str, ...]) -> UserError:
    """Puts msgspec's complaint in a person's terms."""
    problem, _, where = str(error).partition(" - at `$")
    where = where.strip("`.")
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        remedy = _place_of(unknown[1], known_keys) or did_you_mean(unknown[1], () if where else known_keys)
        remedy = remedy or "Remove it, or correct its spelling."
        return UserError(f"{origin}: unknown key `{where + '.' if where else ''}{unknown[1]}`. {remedy}")
    problem = re.sub(
        r"(?<=[Ee]xpected |.{4} got )`(\w+)[^`]*`", lambda name: _TYPE_NAMES.get(name[1], name[0]), problem
    )
    subject = f"bad value for `{where}`: " if where else ""
    return UserError(f"{origin}: {subject}{problem[:1].lower()}{problem[1:]}. Correct it, or leave it out.")


def _file_values(table: dict[str, Any], file: Path) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for written, value in table.items():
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
