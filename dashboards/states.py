"""How states and reasons look, on every dashboard."""

from collections.abc import Mapping

from grafana_foundation_sdk.models.dashboard import ValueMap, ValueMapping, ValueMappingResult

from panewatch.model import NEED_KINDS, REASONS, State

# Most urgent first: this is also the order of rows and tiles.
COLOURS = {
    State.WAITING: "#F2A61F",
    State.ERROR: "#E03E4E",
    State.STUCK: "#E8692C",
    State.COMPLETE: "#4CAF62",
    State.UNKNOWN: "#B9A89A",
    State.IDLE: "#8A93A3",
    State.TESTING: "#2BB3A3",
    State.WORKING: "#3D7FE0",
    State.READING: "#4FB6D8",
    State.THINKING: "#8F6FE8",
    State.EXITED: "#5A6070",
}
# A crash is the state `exited`, but is shown as a state of its own so that it never looks like a quit.
CRASHED = "crashed"
SHOWN_COLOURS: dict[str, str] = {
    **{state: colour for state, colour in COLOURS.items() if state != State.EXITED},
    CRASHED: "#D6249F",
    State.EXITED: COLOURS[State.EXITED],
}
CODES = {state: code for code, state in enumerate(SHOWN_COLOURS, start=1)}

# Grafana's own named colours, for whatever is not a state.
GOOD, WARNING, BAD, NEUTRAL = "green", "orange", "red", "text"

_BRIGHT_ENOUGH = 183  # of 255. Grafana draws the line at 180.

# The reasons of the states, and the kinds of need, which mostly have the same names.
_PHRASES = {
    "compacting": "compacting its context",
    "permission": "asks permission",
    "question": "asks a question",
    "plan": "has a plan to approve",
    "trust": "asks to trust a folder",
    "dialog": "shows a dialog",
    "asked": "ended on a question",
    "blocked": "says it cannot go on",
    "idle": "at rest",
    "unfinished": "stopped with tasks open",
    "stalled": "busy, but nothing moves",
    "looping": "repeats a failing call",
    "retrying": "retrying the API",
    "rate_limit": "hit a usage limit",
    "limit": "hit a usage limit",
    "auth": "needs a login",
    "billing": "has a billing problem",
    "context": "ran out of context",
    "api": "the API failed",
    "output": "printed an error",
    "error": "stopped on an error",
    CRASHED: "ended without quitting",
}
_STATE_OF_NEED = {
    **{reason: state for state in (State.WAITING, State.STUCK) for reason in REASONS[state]},
    "limit": State.ERROR,
    "error": State.ERROR,
    CRASHED: CRASHED,
}


def tint(colour: str) -> str:
    """Lightens `colour` (#RRGGBB) until Grafana writes on it in black. White is hard to read on most of ours."""
    red, green, blue = bytes.fromhex(colour[1:])
    brightness = 0.299 * red + 0.587 * green + 0.114 * blue
    white = max(0, (_BRIGHT_ENOUGH - brightness) / (255 - brightness))
    return "#" + bytes(round(part + white * (255 - part)) for part in (red, green, blue)).hex().upper()


def words(phrases: dict[str, str], colours: dict[str, str] | None = None) -> ValueMapping:
    """Shows each value as its phrase. Any other value stays as it is."""
    return ValueMap(
        {
            value: ValueMappingResult(text=phrase, color=(colours or {}).get(value), index=index)
            for index, (value, phrase) in enumerate(phrases.items())
        }
    )


def tints(colours: Mapping[str, str]) -> ValueMapping:
    """Gives each value a background. It keeps its text, since a pill in Grafana 12 shows no other."""
    return words({value: value for value in colours}, {value: tint(colour) for value, colour in colours.items()})


STATE_BY_NAME = tints(SHOWN_COLOURS)
STATE_BY_CODE: ValueMapping = ValueMap(
    {str(code): ValueMappingResult(text=state, color=SHOWN_COLOURS[state], index=code) for state, code in CODES.items()}
)
REASON_IN_WORDS = words(_PHRASES)
NEED_BY_KIND = tints({kind: SHOWN_COLOURS[_STATE_OF_NEED[kind]] for kind in NEED_KINDS if kind != "review"})
