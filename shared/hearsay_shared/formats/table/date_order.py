"""The order of day and month, which a file's dates cannot always tell."""

from enum import StrEnum


class DateOrder(StrEnum):
    """The way to read a date such as 01/02/2024."""

    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
