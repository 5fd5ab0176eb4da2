"""Nested progress ranges."""

import pytest

from support.recording_feedback import RecordingFeedback

from maxlik.ml_plugin.engine.progress import ProgressRange


def test_progress_is_split_by_weights_and_never_decreases():
    feedback = RecordingFeedback()
    step_1, step_2 = ProgressRange(feedback).split_by_weights(1, 3)
    step_2a, step_2b = step_2.split_by_weights(2, 1)
    reports = [(step_1, 0.5), (step_2a, 0.5), (step_2a, 0.2), (step_2b, 0), (step_2b, 1)]
    for step, fraction in reports:
        step.report_fraction(fraction)
    assert feedback.progress_fractions == pytest.approx([0.125, 0.5, 0.5, 0.75, 1])
    assert feedback.progress_fractions[-1] == 1
