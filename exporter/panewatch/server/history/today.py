"""Works out what all the conversations in the index have cost in one local day."""

import os
import sqlite3
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

from msgspec import Struct

from panewatch.core.figures import Prices
from panewatch.errors import UserError
from panewatch.history.queries.periods import period_of
from panewatch.history.queries.report import period_totals
from panewatch.history.queries.zones import local_zone
from panewatch.storage.database import connect
from panewatch.storage.history_format import HISTORY


class DayCost(Struct, frozen=True, rename="camel"):
    """The cost of one day in the exporter's time zone, at list prices."""

    day: date
    starts_at: float
    ends_at: float
    cost_dollars: float
    cost_partial: bool  # some of its tokens are of a model that has no price
    as_of: float  # when the update that counted it began

    def holds(self, moment: float) -> bool:
        return self.starts_at <= moment < self.ends_at


def cost_of_day(state_dir: str, prices: Prices, as_of: float) -> DayCost:
    """Returns that of the day which holds `as_of`. It blocks, and raises UserError."""
    zone, file = local_zone(os.environ), Path(state_dir) / HISTORY.file_name
    day = datetime.fromtimestamp(as_of, zone).date()
    period = period_of("day", day, zone)
    try:
        with closing(connect(file, HISTORY)) as database:
            totals = period_totals(database, prices, period)
    except (sqlite3.Error, OSError) as error:
        raise UserError(f"Cannot read today's cost from {file}: {error}.") from None
    starts_at, ends_at = period.bounds()
    return DayCost(day, starts_at, ends_at, totals.cost_dollars or 0.0, bool(totals.unpriced_models), as_of)
