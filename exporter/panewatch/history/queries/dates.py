"""Reads a date or a time as a person types it. What could mean two things is refused, and never guessed."""

import calendar
import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import NamedTuple

from panewatch.errors import UserError
from panewatch.history.queries.periods import END_OF_TIME, Period, Unit, day_start, days_of

# Not those of `calendar`, which follow the locale.
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NEAR_DAYS = {"today": 0, "yesterday": -1, "tomorrow": 1}
_UNITS = {
    "s|secs?|seconds?": timedelta(seconds=1),
    "m|mins?|minutes?": timedelta(minutes=1),
    "h|hrs?|hours?": timedelta(hours=1),
    "d|days?": timedelta(days=1),
    "w|wks?|weeks?": timedelta(weeks=1),
}
_MONTH_UNITS = {"mos?|months?": 1, "y|yrs?|years?": 12}
_NUMBER_WORDS = {"a": 1, "an": 1} | {
    word: number for number, word in enumerate(("one", "two", "three", "four", "five", "six", "seven"), 1)
}
_AMOUNT = re.compile(rf"(\d+(?:\.\d+)?|(?:{'|'.join(_NUMBER_WORDS)})\b) ?({'|'.join(_UNITS | _MONTH_UNITS)})(?![a-z])")
_AGO = re.compile(rf"(?:now ?- ?|-|(?:the )?(?:last|past) )?((?:{_AMOUNT.pattern}(?:,? (?:and )?)?)+)(?:ago)?")
_COMPACT_TIME = re.compile(r"(?<=\d)t(\d\d)(\d\d)?(\d\d)?(?![\d:])")
_CLOCK = re.compile(
    r"(?:\bat |(?<=\d)t|(?<![\d:+]))(?P<hour>\d\d?)(?=:\d\d| ?[ap]\.?m\b)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?)?(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?P<utc>z|utc|gmt)\b)?(?: ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?\b)?"
)
_LONGEST = 100
_EXAMPLES = "Give one such as 2026-12-01, 1 Dec, yesterday, monday, 14:00, 3h or 2 weeks ago."


class _Refusal(Exception):
    """Says why a text is no date, in words that follow the text itself."""


class _Days(NamedTuple):
    first: date
    following: date  # the day after the last


class _Setting(NamedTuple):
    now: datetime  # in the person's zone
    zone: tzinfo
    # Whether `friday`, `Dec 31` or `16:00` is that of this week, year or day even if it is still to come.
    may_be_ahead: bool = False


def read_period(since: str | None, until: str | None, now: float, zone: tzinfo) -> Period:
    """Returns the period from the start of what `since` names to the end of what `until` names. Raises UserError."""
    setting = _Setting(datetime.fromtimestamp(now, zone), zone)
    start = None if since is None else _span("--since", since, setting)[0]
    end = None if until is None else _span("--until", until, setting)[1]
    if until is not None and start is not None and end is not None and end <= start:
        end = _span("--until", until, setting._replace(may_be_ahead=True))[1]
        if end <= start:
            times = (f"{datetime.fromtimestamp(each, zone):%Y-%m-%d %H:%M}" for each in (start, end))
            problem = "The period would begin at {} and end at {}".format(*times)
            raise UserError(f"{problem}. --since must be before --until.")
    return Period(start, end)


def read_start(flag: str, typed: str, now: float, zone: tzinfo) -> float:
    """Returns the first moment of what was typed for `flag`. Raises UserError."""
    return _span(flag, typed, _Setting(datetime.fromtimestamp(now, zone), zone))[0]


def _span(flag: str, typed: str, setting: _Setting) -> tuple[float, float]:
    text = re.sub("[\u2010-\u2015\u2212]", "-", " ".join(unicodedata.normalize("NFKC", typed).lower().split()))
    try:
        if not text or len(text) > _LONGEST:
            raise _Refusal(f"is not a date or a time. {_EXAMPLES}")
        if re.fullmatch(r"-?\d+ ?M", typed.strip()):
            raise _Refusal("could be minutes or months. Write `min` or `mo`.")
        start, end = _read(text, setting)
    except _Refusal as refusal:
        raise UserError(f"{flag} {typed[:_LONGEST]!r} {refusal}") from None
    except (OverflowError, ValueError):
        raise UserError(f"{flag} {typed!r} is outside the calendar. {_EXAMPLES}") from None
    return min(max(start, 0), END_OF_TIME), min(max(end, 0), END_OF_TIME)


def _read(text: str, setting: _Setting) -> tuple[float, float]:
    if (moment := _moment(text, setting)) is not None:
        return moment, moment
    days = _days(text, setting)
    return day_start(days.first, setting.zone), day_start(days.following, setting.zone)


def _moment(text: str, setting: _Setting) -> float | None:
    """Returns None if the text names no one moment, as a whole day does not."""
    if text == "now":
        return setting.now.timestamp()
    if found := re.fullmatch(r"@(\d+(?:\.\d+)?)|(1\d{9}(?:\.\d+)?)|(1\d{12})", text):
        return float(found[1] or found[2] or int(found[3]) / 1000)
    text = re.sub(r"^(?:the )?past (?=hour|day|week|month|year)|^(?:the )?last (?=hour|day$)", "past 1 ", text)
    if found := _AGO.fullmatch(text):
        return _earlier(setting.now, _AMOUNT.findall(found[1]))
    text = _COMPACT_TIME.sub(lambda found: f"t{found[1]}:{found[2] or '00'}:{found[3] or '00'}", text)
    text = re.sub(r"\bmidnight\b", "00:00", re.sub(r"\b(?:noon|midday)\b", "12:00", text))
    text = re.sub(r"(:\d\d) (\d{4}) ([+-]\d{4})$", r"\1 \3 \2", text)  # git puts the year before the offset.
    if found := _CLOCK.search(text):
        return _at_clock(found, f"{text[: found.start()]} {text[found.end() :]}".strip(" ,"), setting)
    return None


def _earlier(now: datetime, amounts: list[tuple[str, str]]) -> float:
    """Days and longer units keep the time on the clock; hours and shorter ones are time that has passed."""
    passed = timedelta()
    for number, unit in amounts:
        count = _NUMBER_WORDS.get(number) or float(number)
        if months := next((size for names, size in _MONTH_UNITS.items() if re.fullmatch(names, unit)), 0):
            if count * months % 1:
                raise _Refusal("has a part of a month. Give it in days or weeks.")
            year, month = divmod(now.year * 12 + now.month - 1 - int(count * months), 12)
            now = now.replace(year, month + 1, min(now.day, calendar.monthrange(year, month + 1)[1]))
        elif (length := next(size for names, size in _UNITS.items() if re.fullmatch(names, unit))).days:
            now -= count * length
        else:
            passed += count * length
    return now.timestamp() - passed.total_seconds()


def _at_clock(found: re.Match[str], rest: str, setting: _Setting) -> float:
    hour, minute = int(found["hour"]), int(found["minute"] or 0)
    second = float((found["second"] or "0").replace(",", "."))
    is_end_of_day = (hour, minute, second) == (24, 0, 0)
    if (hour > 23 and not is_end_of_day) or minute > 59 or second >= 61 or (found["half"] and not 0 < hour < 13):
        raise _Refusal(f"is no time: a clock never shows {found[0].removeprefix('at ').lstrip('t')}.")
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "p")
    zone, rest = _zone_of(found, rest, setting)
    now = setting.now.astimezone(zone)
    days = _days(rest, setting) if rest else _one_day(now.date())
    if (days.following - days.first).days > 1:
        raise _Refusal("has a time of day, but no day.")
    moment = datetime.combine(days.first, time(), zone) + timedelta(hours=hour, minutes=minute, seconds=second)
    if not rest and moment > now and not setting.may_be_ahead:
        moment -= timedelta(days=1)
    if moment.astimezone(UTC).astimezone(zone).replace(tzinfo=None) != moment.replace(tzinfo=None):
        raise _Refusal(f"never was: the clocks skipped {moment:%H:%M} on {moment:%Y-%m-%d}.")
    return moment.timestamp()


def _zone_of(found: re.Match[str], rest: str, setting: _Setting) -> tuple[tzinfo, str]:
    """Returns the zone of a time, and the rest of the text without its name, such as the CET that `date` prints."""
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        return timezone(-offset if found["sign"] == "-" else offset), rest
    if found["utc"]:
        return UTC, rest
    for season in (datetime(setting.now.year, month, 1, tzinfo=setting.zone) for month in (1, 7)):
        if (name := (season.tzname() or "").lower()) in rest.split():
            return timezone(season.utcoffset() or timedelta()), rest.replace(name, "").strip()
    other = re.match(r" ?(?!last)([a-z]{2,3}t)\b", found.string[found.end() :])
    if other and not _position(other[1], _MONTHS + _WEEKDAYS):
        raise _Refusal(f"names the zone {other[1].upper()}, which is not yours. Give an offset such as -05:00.")
    return setting.zone, rest


def _days(text: str, setting: _Setting) -> _Days:
    today = setting.now.date()
    if text in _NEAR_DAYS:
        return _one_day(today + timedelta(days=_NEAR_DAYS[text]))
    if found := re.fullmatch(r"(this|last|previous)[ -](week|month|year)", text):
        if found[2] == "year":
            return _year(today.year - (found[1] != "this"))
        unit: Unit = "week" if found[2] == "week" else "month"
        current = _Days(*days_of(unit, today))
        return current if found[1] == "this" else _Days(*days_of(unit, current.first - timedelta(days=1)))
    if (found := re.fullmatch(r"(?:(this|last) )?([a-z]+)", text)) and (weekday := _position(found[2], _WEEKDAYS)):
        back = today.isoweekday() - weekday
        if found[1] == "last":
            back = back % 7 or 7
        elif not found[1] and not setting.may_be_ahead:
            back %= 7
        return _one_day(today - timedelta(days=back))
    if (found := re.fullmatch(r"last ([a-z]+)", text)) and (last_month := _position(found[1], _MONTHS)):
        return _dated(today.year - (last_month >= today.month), last_month, None)
    if found := re.fullmatch(r"(\d{4})-?w(\d\d?)(?:-?([1-7]))?", text):
        try:
            day = date.fromisocalendar(int(found[1]), int(found[2]), int(found[3] or 1))
        except ValueError:
            raise _Refusal(f"is no date: {found[1]} has no week {found[2]}.") from None
        return _one_day(day) if found[3] else _Days(*days_of("week", day))
    year, month, day_of_month = _numbers(text)
    if month is None:
        return _year(year or today.year)
    if year is None:
        is_ahead = (month, day_of_month or 1) > (today.month, today.day) and not setting.may_be_ahead
        year = today.year - is_ahead
    return _dated(year, month, day_of_month)


def _numbers(text: str) -> tuple[int | None, int | None, int | None]:
    """Returns the year, the month and the day, as far as the text gives them."""
    words = re.findall(
        r"\d+|[^\W\d]+|[^\s,./-]", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|the)\b|[年月日]", " ", text)
    )
    words = [word for word in words if not _position(word, _WEEKDAYS)]
    months = [month for word in words if (month := _position(word, _MONTHS))]
    digits = [word for word in words if word.isdecimal()]
    numbers = [int(word) for word in digits]
    # Each number is a year (Y), a whole date (D), or small (n).
    shape = "".join({4: "Y", 8: "D", 1: "n", 2: "n"}.get(len(word), "?") for word in digits)
    if len(months) + len(digits) != len(words) or len(months) > 1:
        shape = "?"
    if months and shape in ("", "n", "Y", "nY", "Yn"):
        by_shape = dict(zip(shape, numbers, strict=True))
        return by_shape.get("Y"), months[0], by_shape.get("n")
    if shape == ("nn" if months else "nnn"):
        raise _Refusal("does not show which number is the year. Write the year with four digits.")
    if not months:
        match shape, numbers:
            case "D", [whole]:
                return whole // 10_000, whole // 100 % 100, whole % 100
            case "Y", [year] if year >= 1970:
                return year, None, None
            case ("Yn", [year, month]) | ("nY", [month, year]):
                return year, month, None
            case "Ynn", [year, month, day]:
                return year, month, day
            case "nnY", [first, second, year]:
                return year, *_month_and_day(first, second, is_day_first=text.count(".") == 2)
            case "nn", [first, second] if re.search("[/.月]", text):
                if "月" in text:
                    return None, first, second
                return None, *_month_and_day(first, second, is_day_first=text.count(".") == 2)
    raise _Refusal(f"is not a date or a time. {_EXAMPLES}")


def _month_and_day(first: int, second: int, is_day_first: bool) -> tuple[int, int]:
    """Those who write a date with full stops put the day first. With other marks, either order is usual."""
    if second > 12 or first == second:
        return first, second
    if first > 12 or is_day_first or not first or not second:
        return second, first
    readings = f"{first} {_MONTHS[second - 1].title()} or {second} {_MONTHS[first - 1].title()}"
    raise _Refusal(f"could be {readings}. Write the month's name, or YEAR-MONTH-DAY.")


def _dated(year: int, month: int, day: int | None) -> _Days:
    if not 1 <= month <= 12:
        raise _Refusal(f"is no date: there is no month {month}. Write it as YEAR-MONTH-DAY.")
    length = calendar.monthrange(year, month)[1]
    if day is not None and not 1 <= day <= length:
        raise _Refusal(f"is no date: {_MONTHS[month - 1].title()} {year} has {length} days.")
    if year == date.max.year:  # 9999-12-31 is a usual way to say "no end", but no day follows it.
        return _one_day(date(year, 1, 2))
    return _Days(*days_of("month", date(year, month, 1))) if day is None else _one_day(date(year, month, day))


def _one_day(day: date) -> _Days:
    return _Days(day, day + timedelta(days=1))


def _year(year: int) -> _Days:
    return _Days(date(year, 1, 1), _dated(year, 12, None).following)


def _position(word: str, names: tuple[str, ...]) -> int:
    """Returns the place, from 1, of the name that `word` is or abbreviates, or 0 if there is none."""
    return next((place for place, name in enumerate(names, 1) if len(word) >= 3 and name.startswith(word)), 0)
