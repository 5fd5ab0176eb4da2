"""The tile engine, which maps a task over the tiles of a grid on threads or any other executor.

The engine bounds memory use, reports progress and handles cancellation. Workers read and compute,
and only the calling thread writes. No result depends on the tile size or the number of workers.
"""

from __future__ import annotations

import copy
import math
import os
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent import futures
from dataclasses import dataclass
from numbers import Real
from typing import Generic

import numpy as np

from ..common.feedback import Feedback, WarningRecorder
from ..common.limits import NON_NEGATIVE_RANGE
from ..core.arguments import check_argument_type
from ..core.arrays.error_state import with_default_errstate
from ..core.arrays.tile import OutputArrays
from ..io.geo.grid import Window, round_up_tile_size
from ..io.output.raster_writer import RasterWriter
from .halo_cache import HaloCache
from .progress import ProgressRange
from .task import SummaryT, Task

_MAX_PENDING_TILES_PER_WORKER = 2  # this bounds memory use
_MAX_STRIP_PIXELS = 2**20  # in one worker's strip of an in-memory window
_CANCELLATION_POLL_SECONDS = 0.1
_SHUTDOWN_TIMEOUT_SECONDS = 1  # for running tiles to stop after an error or a cancellation


@dataclass
class _TileResult(Generic[SummaryT]):
    """The values that a worker returns for one tile."""

    output_arrays: OutputArrays
    summary: SummaryT
    # Returned explicitly, because a remote worker records them on its copies of the images.
    nodata_messages: set[str]


class TileEngine:
    """Runs the tasks of one job, and sends their messages and progress to `feedback`.

    Tiles run on a pool of `threads` threads (by default, one per core), or on an `executor` with
    that many workers. They have `tile_size` pixels a side, or by default are aligned with the
    blocks of the inputs. An argument of a wrong type or value raises `ParameterError`.

    `warnings` lists the distinct warnings of all steps of the job so far.
    """

    def __init__(
        self,
        feedback: Feedback | None = None,
        threads: int | None = None,
        executor: futures.Executor | None = None,
        tile_size: int | None = None,
    ) -> None:
        if feedback is None:
            feedback = Feedback()
        check_argument_type("feedback", feedback, Feedback, "a maxlik.Feedback")
        if executor is not None:
            check_argument_type(
                "executor", executor, futures.Executor, "a concurrent.futures.Executor"
            )
        self.feedback = WarningRecorder(feedback)
        self.warnings = self.feedback.warnings
        self.n_threads = _parse_optional_count("threads", threads) or _count_cpu_cores()
        self.executor = executor
        self.tile_size = _parse_optional_count("tile_size", tile_size)
        self._progress = ProgressRange(self.feedback)
        self._logged_messages: set[str] = set()  # shared with every copy of this engine

    def split_progress(self, *weights: float) -> list[TileEngine]:
        """Return one engine per step, with progress subranges in proportion to `weights`."""
        step_engines = [copy.copy(self) for _ in weights]
        for engine, subrange in zip(step_engines, self._progress.split_by_weights(*weights)):
            engine._progress = subrange
        return step_engines

    def with_tile_size(self, tile_size: int) -> TileEngine:
        """Return a copy of this engine whose tiles have `tile_size` pixels a side."""
        engine = copy.copy(self)
        engine.tile_size = tile_size
        return engine

    def report_progress(self, fraction: float = 1) -> None:
        """Report that `fraction` of this step is complete, and raise `Cancelled` if requested."""
        self._progress.report_fraction(fraction)
        self.feedback.raise_if_cancelled()

    def run_task(
        self, task: Task[SummaryT], writers: Mapping[str, RasterWriter] | None = None
    ) -> Iterator[SummaryT]:
        """Run `task` on each of its tiles, and yield their summaries in the order of the windows.

        Each of `writers` receives the output array of the same name. Tiles outside the task's mask
        are neither read nor written, and so are nodata.
        """
        writers = writers or {}
        tile_side = round_up_tile_size(self.tile_size)
        tile_shape = (tile_side, tile_side) if tile_side else task.compute_tile_shape()
        windows = task.list_windows(tile_shape)
        for writer in writers.values():
            writer.create_dataset(tile_shape, min(self.n_threads, _count_cpu_cores()))
        # The cache needs shared memory, and a halo that only adjacent tiles overlap.
        can_cache_halos = self.executor is None and 0 < task.halo <= tile_shape[1]
        task.halo_cache = HaloCache(windows, task.halo) if can_cache_halos else None
        for window_index, result in enumerate(self._iter_tile_results(task, windows)):
            for name, writer in writers.items():
                writer.write_window(windows[window_index], result.output_arrays[name])
            for message in sorted(result.nodata_messages - self._logged_messages):
                self.feedback.info(message)
            self._logged_messages.update(result.nodata_messages)
            self.report_progress((window_index + 1) / len(windows))
            yield result.summary

    def compute_window_outputs(self, task: Task[SummaryT], window: Window) -> OutputArrays:
        """Return the output arrays (..., n_rows, n_columns) of `task` in `window`, in memory.

        The window is divided among the workers in horizontal strips.
        """
        pixels_per_worker = math.prod(window.shape) / self.n_threads
        n_strips = self.n_threads * math.ceil(pixels_per_worker / _MAX_STRIP_PIXELS)
        strips = list(window.iter_subwindows(math.ceil(window.height / n_strips), window.width))
        strip_outputs = [result.output_arrays for result in self._iter_tile_results(task, strips)]
        return {
            name: np.concatenate([arrays[name] for arrays in strip_outputs], axis=-2)
            for name in strip_outputs[0]
        }

    def _iter_tile_results(
        self, task: Task[SummaryT], windows: list[Window]
    ) -> Iterator[_TileResult[SummaryT]]:
        """Yield the result of `task` for each of `windows`, in order, from a bounded queue.

        However the iteration ends, pending tiles are cancelled and the task's files are closed.
        """
        executor = self.executor or futures.ThreadPoolExecutor(self.n_threads, "maxlik")
        pending_futures: deque[futures.Future[_TileResult[SummaryT]]] = deque()

        def pop_oldest_result() -> _TileResult[SummaryT]:
            """Wait for the oldest pending tile, polling for cancellation, and return its result."""
            self.feedback.raise_if_cancelled()
            while not futures.wait([pending_futures[0]], _CANCELLATION_POLL_SECONDS).done:
                self.feedback.raise_if_cancelled()
            return pending_futures.popleft().result()

        task.is_cancelled = False
        try:
            for window in windows:
                pending_futures.append(executor.submit(_process_tile, task, window))
                if len(pending_futures) > _MAX_PENDING_TILES_PER_WORKER * self.n_threads:
                    yield pop_oldest_result()
            while pending_futures:
                yield pop_oldest_result()
        finally:
            task.is_cancelled = bool(pending_futures)
            running_futures = [future for future in pending_futures if not future.cancel()]
            has_timed_out = bool(futures.wait(running_futures, _SHUTDOWN_TIMEOUT_SECONDS).not_done)
            if executor is not self.executor:
                # A file that a worker opened may stay open until its thread has ended.
                executor.shutdown(wait=not has_timed_out)
            task.close_images()
            task.halo_cache = None


@with_default_errstate
def _process_tile(task: Task[SummaryT], window: Window) -> _TileResult[SummaryT]:
    """Run `task` on the tile at `window`. This is the function that a worker executes."""
    output_arrays, summary = task(window)
    nodata_messages = set().union(*(image.nodata_messages for image in task.images))
    return _TileResult(output_arrays, summary, nodata_messages)


def _parse_optional_count(name: str, value: int | None) -> int:
    """Return the `value` of parameter `name` as a non-negative int, which is 0 for None."""
    if value is None:
        return 0
    check_argument_type(name, value, Real, "an integer")
    return NON_NEGATIVE_RANGE.validate_integer(name, value)


def _count_cpu_cores() -> int:
    """Return the number of CPU cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
