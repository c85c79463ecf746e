"""Times as people and spreadsheets spell them. A time with no zone is UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

from hearsay_shared.errors import HearsayError
from hearsay_shared.formats.fields import iso_time
from hearsay_shared.formats.table.date_order import DateOrder
from hearsay_shared.posts import EARLIEST, is_plausible

_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?)([/.-]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?!\d)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
# dateutil would turn the sign of "GMT+2" around, as POSIX does.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-]\d)")
# Only names with one meaning: CST, IST and BST have several.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_SPREADSHEET_DAYS = range(30_000, 80_000)
_DEFAULTS = [datetime(2000, 1, 1), datetime(2004, 3, 3)]  # noqa: DTZ001 (they stand for no zone)


def find_order(values: Iterable[tuple[str, str]], given: DateOrder | None) -> DateOrder:
    """Say whether a file's dates, given as (location, text), start with the day or the month.

    A date like 25/03/2024 settles it. Raise HearsayError if none does, or if they disagree.
    """
    shown: dict[DateOrder | None, str] = {}
    for location, value in values:
        if match := _DAY_AND_MONTH.search(value):
            first, second = int(match[1]), int(match[3])
            if first > 12 >= second or (match[2] == "." and second <= 12):
                shown.setdefault(DateOrder.DAY_FIRST, f"{match[0]} in {location}")
            elif second > 12 >= first:
                shown.setdefault(DateOrder.MONTH_FIRST, f"{match[0]} in {location}")
            elif first != second and first <= 12:
                shown.setdefault(None, f"{match[0]} in {location}")
    orders = [order for order in DateOrder if order in shown]
    if len(orders) > 1:
        raise HearsayError(
            f"the dates mix day-first ({shown[orders[0]]}) with month-first ({shown[orders[1]]}); "
            "write them as YYYY-MM-DD"
        )
    if given and orders and orders != [given]:
        raise HearsayError(f"{shown[orders[0]]} is not {given}")
    if None in shown and not (given or orders):
        raise HearsayError(
            f"the date {shown[None]} is ambiguous: it can start with the day or the month. "
            "Add --dates day-first or --dates month-first"
        )
    return given or next(iter(orders), DateOrder.MONTH_FIRST)


def parse_time(value: str, order: DateOrder) -> datetime | None:
    """Return the time, or None unless the text gives a whole, plausible date."""
    try:
        if _NUMBER.fullmatch(value) and not (value.isdecimal() and len(value) in (8, 14)):
            time = _from_number(float(value.replace(",", ".")))
        else:
            time = iso_time(value) or _from_words(value, order)
    except (ValueError, ArithmeticError):
        return None
    return time if time and is_plausible(time) else None


def _from_number(number: float) -> datetime | None:
    """Read a spreadsheet's count of days, or a Unix time in seconds or any finer unit."""
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    while number >= 1e11:
        number /= 1_000
    return EARLIEST + timedelta(seconds=number) if number >= 1e8 else None


def _from_words(value: str, order: DateOrder) -> datetime | None:
    if len(value) > 100:
        return None
    day_first = order is DateOrder.DAY_FIRST and bool(_DAY_AND_MONTH.search(value))
    value = _ZONE_BEFORE_OFFSET.sub("", " ".join(value.replace("·", " ").split()))
    # dateutil fills in what is absent, so a whole date is one that two defaults leave the same.
    one, other = (
        parser.parse(value, default=default, dayfirst=day_first, tzinfos=_zone)
        for default in _DEFAULTS
    )
    return one if one == other else None


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if offset is None and name and name not in _ZONE_HOURS:
        raise ValueError(f"unknown time zone {name}")
    return timezone(timedelta(seconds=offset or 3_600 * _ZONE_HOURS.get(name or "UTC", 0)))
