"""Makes a title of a conversation's first prompt, for a client that gives it none."""

import re

_READ = 2000
# How a client writes down a slash command.
_COMMAND = re.compile(r"<command-(name|args)>([^<]*)")
_HEADING = re.compile(r"#{1,6} +(.+)")


def title_of_prompt(prompt: str) -> str:
    """Its first line. One that only introduces the rest, as "Implement this plan:" does, would fit too many."""
    text = prompt[:_READ].strip()
    if text.startswith("<command-") and (parts := dict(_COMMAND.findall(text))):
        text = f"{parts.get('name', '')} {parts.get('args', '')}".strip()
    first, _, rest = text.partition("\n")
    first, second = first.strip(), rest.strip().partition("\n")[0].strip()
    if not (first.endswith(":") and second):
        return first
    return heading[1] if (heading := _HEADING.fullmatch(second)) else f"{first} {second}"
