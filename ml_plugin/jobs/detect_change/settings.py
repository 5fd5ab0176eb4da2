"""The validated settings of `detect_change`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...common.options import Method, SarScale
from ...core.change.period import ChangePeriod


@dataclass(frozen=True)
class DetectChangeSettings:
    """The parsed arguments of `detect_change`, other than its inputs and outputs.

    An empty string means that a text parameter is unset. Construction raises `ParameterError` if
    a date is invalid.
    """

    method: Method
    bands: str
    align: bool
    smoothing: float
    min_pixels: int
    show: str
    match_names: bool
    sar_scale: SarScale
    ignore_scale: bool
    before_date: str
    after_date: str

    def __post_init__(self) -> None:
        self.resolve_period((), ())  # validates before_date and after_date

    def resolve_period(
        self, before_image_dates: Sequence[str], after_image_dates: Sequence[str]
    ) -> ChangePeriod | None:
        """Return the period between the images, or None if the date of either is unknown.

        `before_date` and `after_date` override the acquisition dates that the images declare,
        which are `before_image_dates` and `after_image_dates`.
        """
        return ChangePeriod.from_dates(
            [self.before_date] if self.before_date else before_image_dates,
            [self.after_date] if self.after_date else after_image_dates,
        )


def format_date(date: object) -> str:
    """Return `date` as text, or "" for None. `DetectChangeSettings` validates the text."""
    return "" if date is None else str(date).strip()
