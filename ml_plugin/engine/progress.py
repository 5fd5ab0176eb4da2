"""Nested progress ranges, by which the steps of a job share one progress bar."""

from __future__ import annotations

import copy
from itertools import accumulate

from ..common.feedback import Feedback


class ProgressRange:
    """A subrange of the progress that `feedback` receives, which is initially from 0 to 1.

    A step reports its progress from 0 to 1, independently of its subrange.
    """

    def __init__(self, feedback: Feedback) -> None:
        self._job_progress = _MonotonicProgress(feedback)
        self._start = 0.0
        self._end = 1.0

    def report_fraction(self, fraction: float) -> None:
        """Report that `fraction` of this range is complete."""
        self._job_progress.report_fraction(self._to_job_fraction(fraction))

    def split_by_weights(self, *weights: float) -> list[ProgressRange]:
        """Return consecutive subranges in proportion to `weights`, the steps' expected times."""
        bounds = [
            self._to_job_fraction(cumulative_weight / sum(weights))
            for cumulative_weight in accumulate(weights, initial=0)
        ]
        subranges = [copy.copy(self) for _ in weights]
        for subrange, start, end in zip(subranges, bounds, bounds[1:]):
            subrange._start, subrange._end = start, end
        return subranges

    def _to_job_fraction(self, fraction: float) -> float:
        """Convert a `fraction` of this range to a fraction of the job, by linear interpolation."""
        return (1 - fraction) * self._start + fraction * self._end


class _MonotonicProgress:
    """The progress that `feedback` receives. It never decreases, even if a step is retried."""

    def __init__(self, feedback: Feedback) -> None:
        self._feedback = feedback
        self._max_fraction = 0.0

    def report_fraction(self, fraction: float) -> None:
        """Report the maximum of `fraction` and all earlier fractions."""
        self._max_fraction = max(self._max_fraction, fraction)
        self._feedback.progress(self._max_fraction)
