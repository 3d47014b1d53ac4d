"""Builds the Grafana dashboards in json/. Run `make dashboards` after a change."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from dashboards import agent, efficiency, fleet, supervisor, usage

JSON_FOLDER = Path(__file__).parent / "json"


def render() -> dict[str, str]:
    """The text of each file in json/, by its name."""
    boards = {"fleet": fleet, "agent": agent, "efficiency": efficiency, "usage": usage, "supervisor": supervisor}
    return {
        f"{name}.json": json.dumps(module.build(), cls=JSONEncoder, indent=2, sort_keys=True) + "\n"
        for name, module in boards.items()
    }
