"""The time interval between the before and after images, for annual rates of change."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence
from typing import NamedTuple

from ...common.errors import ParameterError

_DATE_PATTERN = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?")  # YYYY[-MM[-DD]]
_MAX_DATE_LENGTH = len("YYYY-MM-DD")  # a time of day may follow
_MID_MONTH_DAY = 15
_DAYS_PER_YEAR = 365.2425
_MIN_YEARS_FOR_RATES = 0.5  # a rate over a shorter interval would mostly reflect the season


class ChangePeriod(NamedTuple):
    """The acquisition dates of the two images as display text, and the years between them."""

    start_date: str
    end_date: str
    duration_years: float

    @classmethod
    def from_dates(
        cls, before_dates: Sequence[str], after_dates: Sequence[str]
    ) -> ChangePeriod | None:
        """Return the period from `before_dates` to `after_dates`, or None if either is empty.

        A mosaic has several acquisition dates, whose mean is used. Raise `ParameterError` if a date
        is invalid.
        """
        before_years = [_parse_decimal_year(text, "BEFORE_DATE") for text in before_dates]
        after_years = [_parse_decimal_year(text, "AFTER_DATE") for text in after_dates]
        if not (before_years and after_years):
            return None
        duration_years = sum(after_years) / len(after_years) - sum(before_years) / len(before_years)
        return cls(
            _format_date_range(before_dates), _format_date_range(after_dates), duration_years
        )

    @property
    def has_annual_rates(self) -> bool:
        """Whether the period is long enough for annual rates to be meaningful."""
        return self.duration_years >= _MIN_YEARS_FOR_RATES


def _format_date_range(dates: Sequence[str]) -> str:
    """Return the only one of `dates`, or "<earliest> to <latest>"."""
    return dates[0] if len(dates) == 1 else f"{min(dates)} to {max(dates)}"


def _parse_decimal_year(text: str, parameter_name: str) -> float:
    """Return the date `text` as a decimal year. A year or a month is converted to its midpoint.

    Raise `ParameterError`, naming `parameter_name`, if `text` is not a valid date.
    """
    message = f'Invalid date "{text}". Set {parameter_name} to a date such as 2019-06-01 or 2019.'
    match = _DATE_PATTERN.fullmatch(text[:_MAX_DATE_LENGTH])
    if match is None:
        raise ParameterError(message)
    year, month, day = match.groups()
    if month is None:
        return int(year) + 0.5
    try:
        date = datetime.date(int(year), int(month), int(day or _MID_MONTH_DAY))
    except ValueError:
        raise ParameterError(message) from None
    return date.toordinal() / _DAYS_PER_YEAR + 1  # ordinals start in year 1
