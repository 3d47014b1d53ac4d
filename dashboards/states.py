"""How states and reasons look, on every dashboard."""

from grafana_foundation_sdk.models.dashboard import ValueMap, ValueMapping, ValueMappingResult

from panewatch.model import State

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
CODES = {state: code for code, state in enumerate(COLOURS, start=1)}

# Grafana's own named colours, for whatever is not a state.
GOOD, WARNING, BAD, NEUTRAL = "green", "orange", "red", "text"

_REASON_PHRASES = {
    "compacting": "compacting its context",
    "permission": "asks permission",
    "question": "asks a question",
    "plan": "has a plan to approve",
    "trust": "asks to trust a folder",
    "dialog": "shows a dialog",
    "asked": "ended on a question",
    "blocked": "says it cannot go on",
    "idle": "idle at the prompt",
    "unfinished": "stopped with tasks open",
    "stalled": "busy, but nothing moves",
    "looping": "repeats a failing call",
    "retrying": "retrying the API",
    "rate_limit": "hit a usage limit",
    "auth": "needs a login",
    "billing": "has a billing problem",
    "context": "ran out of context",
    "api": "the API failed",
    "output": "printed an error",
}

STATE_BY_NAME: ValueMapping = ValueMap(
    {state: ValueMappingResult(color=colour, index=CODES[state]) for state, colour in COLOURS.items()}
)
STATE_BY_CODE: ValueMapping = ValueMap(
    {str(code): ValueMappingResult(text=state, color=COLOURS[state], index=code) for state, code in CODES.items()}
)


def words(phrases: dict[str, str], colours: dict[str, str] | None = None) -> ValueMapping:
    """Shows each value as its phrase. Any other value stays as it is."""
    return ValueMap(
        {
            value: ValueMappingResult(text=phrase, color=(colours or {}).get(value), index=index)
            for index, (value, phrase) in enumerate(phrases.items())
        }
    )


REASON_IN_WORDS = words(_REASON_PHRASES)
