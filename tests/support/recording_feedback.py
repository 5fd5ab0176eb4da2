"""A `maxlik.Feedback` that records what it receives, for assertions."""

import maxlik


class RecordingFeedback(maxlik.Feedback):
    """Feedback that appends to the lists `infos`, `warnings` and `progress_fractions`.

    It passes each progress fraction to `on_progress`, if that is given.
    """

    def __init__(self, on_progress=None):
        self.on_progress = on_progress
        self.infos = []
        self.warnings = []
        self.progress_fractions = []

    def info(self, message):
        self.infos.append(message)

    def warn(self, message):
        self.warnings.append(message)

    def progress(self, fraction):
        self.progress_fractions.append(fraction)
        if self.on_progress:
            self.on_progress(fraction)

    @property
    def text(self):
        """All recorded messages, one per line."""
        return "\n".join(self.infos + self.warnings)


class CancellingFeedback(RecordingFeedback):
    """Feedback that cancels once progress exceeds `max_progress`, and by default at once."""

    def __init__(self, max_progress=-1):
        super().__init__()
        self.max_progress = max_progress

    def cancelled(self):
        return max(self.progress_fractions, default=0) > self.max_progress
