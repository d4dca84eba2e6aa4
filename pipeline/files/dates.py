"""Dates and times as people write them. What could be read two ways is settled by the whole column."""

import functools
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.files.fields import Table
from ladderline.pipeline.files.grid import Cells, fold, is_missing, quoted
from ladderline.pipeline.files.options import DATE_ORDERS
from ladderline.pipeline.files.refusals import Refusal, Way
from ladderline.pipeline.history import to_micros
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError

_LONGEST = 80
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_NUMERIC_DAY = re.compile(r"(\d{1,4}) ?[-./년年 ] ?(\d{1,2}) ?[-./월月 ] ?(\d{1,4}) ?[.일日]?")
_OFFSET = r"(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?"
_CLOCK = re.compile(
    r"(?:(?<=\d)t|\bat )?(?P<before>오전 |오후 )?(?<![\d:])(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<after>[ap]\.?m\b\.?)?"
    rf" ?(?P<utc>z\b|utc|gmt)? ?(?:{_OFFSET})?(?: \([a-z ]+\))?"
)
_OWN_SPELLING = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?Z", re.ASCII)
_UNIX_TIME = re.compile(r"[1-9][0-9]{9}(?:[0-9]{3})?")  # in seconds or ms
_ROUNDED_UNIX_TIME = re.compile(r"1\.\d{1,15}[Ee]\+(?:0?9|12)")  # as a spreadsheet saves it
# A day's number, every digit of a float, or a rounded time.
_EXPONENT = re.compile(rf"\d\.\d+[Ee]\+0?[47]|\d\.\d{{16}}e\+\d\d|{_ROUNDED_UNIX_TIME.pattern}")
_MONTH = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?|\([월화수목금토일]\)")
_NUMBER = re.compile(r"(\d+)(?:[.,](\d+))?")
_SERIAL_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001 (a spreadsheet's times have no zone)
_MICROS_BY_DIGITS = {9: 10**6, 10: 10**6, 12: 1000, 13: 1000, 15: 1, 16: 1, 18: 0.001, 19: 0.001}
_SECOND = 1_000_000
_EARLIEST = to_micros(datetime(limits.EARLIEST_YEAR, 1, 1, tzinfo=UTC))


def latest_allowed() -> int:
    """The rater rejects a match that is later than this."""
    return int((time.time() + limits.FUTURE_SECONDS) * _SECOND)


def possible_time(micros: int, latest: int) -> int:
    if micros < _EARLIEST:
        raise ValueError(f"is before the year {limits.EARLIEST_YEAR}")
    if micros > latest:
        raise ValueError("is more than a day in the future")
    return micros


def _offset(found: re.Match[str]) -> tzinfo:
    shift = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
    return timezone(-shift if found["sign"] == "-" else shift)


def time_zone(name: str) -> tzinfo:
    try:
        if fold(name) in ("utc", "gmt", "z"):
            return UTC
        found = re.fullmatch(f"(?:utc|gmt)?{_OFFSET}", fold(name))
        return _offset(found) if found else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"--time-zone {quoted(name)} is not known; write it like Asia/Seoul or +09:00"
        ) from None


def _iso(text: str) -> datetime | None:
    # `fromisoformat` takes any character before the time, and would read "2026-01-31+09:00" as 9 o'clock.
    plain = (text[10:11] in "Tt " or text[8:9] == "T") and not text.isdigit() and "W" not in text
    try:
        return datetime.fromisoformat(text) if plain else None
    except ValueError:
        return None


def _from_number(whole: str, fraction: str) -> datetime:
    if len(whole) == 8 or (len(whole) in (12, 14) and whole.startswith(("19", "20"))):
        return datetime.fromisoformat(f"{whole[:8]}T{whole[8:] or '00'}")
    value = Decimal(f"{whole}.{fraction}")
    if len(whole) == 5:  # a spreadsheet's count of days
        return _SERIAL_ZERO + timedelta(seconds=round(value * 86_400))
    if len(whole) not in _MICROS_BY_DIGITS:
        raise ValueError
    micros = int(value * Decimal(str(_MICROS_BY_DIGITS[len(whole)])))
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=micros)


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    """The day and the time of day."""
    text = _WEEKDAY.sub("", fold(text))
    clock = _CLOCK.search(text)
    return (f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text).strip(" ,"), clock


def _named_day(text: str, order: str) -> date:
    if not _MONTH.search(text):
        raise ValueError
    from dateutil import parser

    # The parser fills what is missing from a default, so two defaults show whether anything was.
    one, other = (
        parser.parse(text, default=default, ignoretz=True, yearfirst=order == "ymd")
        for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
    )
    if one != other or one.hour or one.minute:  # "6pm" is no time that is read
        raise ValueError
    return one.date()


@functools.lru_cache(maxsize=2**14)
def _days(text: str, orders: tuple[str, ...]) -> dict[str, date]:
    """The day under each of these orders in which it exists."""
    if not (numeric := _NUMERIC_DAY.fullmatch(text)):
        return {orders[0]: _named_day(text, orders[0])}
    days = {}
    for order in orders if len(numeric[1]) < 4 else ["ymd"]:
        year, month, day = (numeric[1 + order.index(letter)] for letter in "ymd")
        century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
        if len(year) in (2, 4) and len(day) <= 2:
            with suppress(ValueError):
                days[order] = date(century + int(year), int(month), int(day))
    return days


def _likeliest_orders(written: Iterable[str]) -> tuple[str, ...]:
    """The orders of day, month and year under which most of these days exist."""
    found = [_days(text, DATE_ORDERS) for text in written]
    years = {order: [days[order].year for days in found if order in days] for order in DATE_ORDERS}
    # Year first is rare with two digits. It is ruled out if it makes years of what are plainly days.
    in_future = max(years["ymd"], default=0) > datetime.now(UTC).year
    if in_future or len(set(years["ymd"])) > max(len(set(years["dmy"])), len(set(years["mdy"]))):
        del years["ymd"]
    return tuple(order for order in years if len(years[order]) == max(map(len, years.values())))


def _at(day: date, clock: re.Match[str] | None) -> datetime:
    if not clock:
        return datetime.combine(day, datetime.min.time())
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if (half := clock["after"] or clock["before"]) and hour <= 12:
        hour = hour % 12 + 12 * half.startswith(("p", "오후"))
    micros = int((clock["fraction"] or "")[:6].ljust(6, "0"))
    zone = _offset(clock) if clock["sign"] else UTC if clock["utc"] else None
    return datetime(day.year, day.month, day.day, hour, minute, second, micros, zone)


def _moment(text: str, orders: tuple[str, ...]) -> datetime:
    """The first of the `orders` is the file's. The others fit it as well, so they must not differ."""
    try:
        if len(text) > _LONGEST:
            raise ValueError
        if number := _NUMBER.fullmatch(f"{Decimal(text):f}" if _EXPONENT.fullmatch(text) else fold(text)):
            return _from_number(number[1], number[2] or "0")
        written, clock = _split(text)
        days = _days(written, orders)
        moments = [_at(day, clock) for day in dict.fromkeys(days.values())]
    except (ValueError, OverflowError):
        raise ValueError("is not a date; write it like 2026-01-31 or 2026-01-31T18:04:05Z") from None
    if moments[1:]:
        cause = f"could be {moments[0].date()} or {moments[1].date()}, and no other date settles the order"
        raise Refusal(cause, *(Way(f"for {_ORDER_NAMES[order]}", date_order=order) for order in orders))
    if _days(written, orders[:1]):
        return moments[0]
    if _days(written, ("dmy", "mdy")):
        raise ValueError(f"is not a date when read {_ORDER_NAMES[orders[0]]}, as this file is")
    raise ValueError("is not a day that exists")


def is_date(text: str) -> bool:
    """Whether it is written as a day, in some order. A bare number may be anything."""
    for order in () if _NUMBER.fullmatch(text) else ("dmy", "mdy"):
        with suppress(ValueError):
            return bool(_iso(text) or _moment(text, (order,)))
    return False


def _with_time(day: str, clock: str) -> str:
    number = _NUMBER.fullmatch(day)
    if is_missing(clock) or ":" in day:
        return day
    if ":" in clock and _iso(clock):  # it has the day too
        return clock
    if number and (len(number[1]) not in (5, 8) or number[2]):  # the number has its own time
        return day
    with suppress(ValueError):
        day = _from_number(number[1], "0").date().isoformat() if number else day
    return f"{day} {clock}" if ":" in clock else f"{day} ({clock})"


def _machine_times(cells: Cells, latest: int) -> NDArray[np.int64] | None:
    """Our own spelling or Unix time, all at once: a server's history has a new time in every row."""
    try:
        if all(map(_OWN_SPELLING.fullmatch, cells.values)):
            micros = np.array([text[:-1] for text in cells.values], "datetime64[us]").view(np.int64)
        elif all(map(_UNIX_TIME.fullmatch, cells.values)):
            micros = np.fromiter(map(int, cells.values), np.int64)
            micros *= np.where(micros < 10**10, _SECOND, 1000)
        else:
            return None
    except ValueError:
        return None
    return micros[cells.codes] if ((micros >= _EARLIEST) & (micros <= latest)).all() else None


def read_times(table: Table) -> NDArray[np.int64]:
    """Microseconds since 1970 for each row."""
    if "played_at" not in table:
        table.remarks.append("with no dates, they are rated in the file's order")
        return np.zeros(len(table), np.int64)
    table.require("played_at", "a match needs a date, even if it is that of the row above")
    cells, options = table["played_at"], table.options
    for field in ("month", "year") if "year" in table else ():
        cells = table[field].joined(cells, "{}-{}".format)
    cells = cells.joined(table["time"], _with_time) if "time" in table else cells
    zone, latest = time_zone(options.time_zone), latest_allowed()
    if (times := _machine_times(cells, latest)) is not None:
        return times
    standard = {text: _iso(text) for text in cells.values}
    others = [text[:_LONGEST] for text, moment in standard.items() if moment is None]
    numeric = map(_NUMERIC_DAY.fullmatch, {_split(text)[0] for text in others})
    unordered = [found[0] for found in numeric if found and len(found[1]) < 4]
    orders = (options.date_order,) if options.date_order else _likeliest_orders(unordered)
    assumed = {f"dates are {_ORDER_NAMES[orders[0]]}": True} if unordered else {}
    if rounded := {text: text.lower().index("e") for text in filter(_ROUNDED_UNIX_TIME.fullmatch, others)}:
        assumed["a spreadsheet has rounded the times"] = True
    too_coarse = max(rounded.values(), default=0) < len("1.50421")

    def micros(text: str) -> int:
        if too_coarse and text in rounded:
            raise Refusal("is rounded to over a day; save every digit")
        moment = standard[text] or _moment(text, orders)
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=zone)
            assumed[f"times are {options.time_zone}"] = True
        return possible_time(to_micros(moment), latest)

    ways = [table.dropping("time")] * ("time" in table)
    times = table.having("played_at", cells).parse("played_at", micros, np.int64, *ways)
    table.remarks.append(", ".join(assumed))
    return times
