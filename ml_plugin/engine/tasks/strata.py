"""The strata of a stratified random sample: the classes of a map, and an optional buffer stratum.

Most omission errors of a change map are adjacent to mapped change. A small buffer stratum contains
them, whereas one such point in a large stable stratum would have an excessive weight (Olofsson et
al. 2020).
"""

from __future__ import annotations

import numpy as np

from ...common.errors import ParameterError
from ...common.lazy_imports import ndimage
from ...core.arrays.tile import OutputArrays, Tile
from ...io.geo.grid import Window
from ...io.image.image import Image
from ..accumulators import AreaAccumulator, SparseCounts
from ..executor import TileEngine
from ..task import ReadTask
from .class_histogram import ClassHistogram, LabelEncoder

BUFFER_STRATUM_NAME = "beside change"


class Stratifier:
    """Assigns each pixel of the map that has `class_histogram` to a stratum.

    There is one stratum per legend entry. If `buffer_pixels` is positive, a last stratum has the
    unchanged pixels within that Chebyshev distance of a change class. A map without a change class
    then raises `ParameterError`.
    """

    def __init__(self, class_histogram: ClassHistogram, buffer_pixels: int) -> None:
        legend, entries = class_histogram.legend, class_histogram.legend_entries
        self.label_encoder = LabelEncoder(entries)
        self.buffer_pixels = buffer_pixels
        self.pixel_areas = class_histogram.pixel_areas
        self.has_hectares = class_histogram.class_areas.has_hectares
        self.stratum_names = [entry.name for entry in entries]
        self._class_areas = class_histogram.class_areas
        # (n_classes + 1,) by label. The last label is nodata.
        self._change_label_mask = np.array(
            [*(legend.is_change_class(entry.code) for entry in entries), False]
        )
        if not buffer_pixels:
            return
        self.stratum_names.append(BUFFER_STRATUM_NAME)
        if not self._change_label_mask.any():
            is_change_map = any(legend.get_transitions(entry.code) for entry in entries)
            cause = "the map has no change" if is_change_map else "INPUT is not a change map"
            raise ParameterError(
                f"BUFFER is {buffer_pixels}, but {cause}, so there is nothing to buffer. Set "
                "BUFFER to 0."
            )

    def __call__(self, tile: Tile) -> OutputArrays:
        """Return the "labels" and the "strata" (n_rows, n_columns) of the class codes in `tile`.

        Nodata has the label n_classes and the stratum index n_strata.
        """
        labels = self.label_encoder(tile)
        if not self.buffer_pixels:
            return {"labels": labels, "strata": labels}

        n_strata = len(self.stratum_names)
        buffer_stratum_index = nodata_label = n_strata - 1
        change_mask = self._change_label_mask.take(labels)
        dilated_mask = ndimage.maximum_filter(
            change_mask, 2 * self.buffer_pixels + 1, mode="constant"
        )
        buffer_mask = dilated_mask & ~change_mask
        stratum_indices = np.where(buffer_mask, buffer_stratum_index, labels.astype(np.int32))
        stratum_indices[labels == nodata_label] = n_strata
        return {"labels": labels, "strata": stratum_indices}

    def compute_stratum_areas(self, image: Image, engine: TileEngine) -> AreaAccumulator:
        """Return the pixels and area of each stratum. With a buffer, `engine` reads `image`."""
        if not self.buffer_pixels:
            return self._class_areas
        stratum_areas = AreaAccumulator(len(self.stratum_names))
        for counts in engine.run_task(_StratumAreasTask(image, self)):
            stratum_areas.add_counts(counts)
        return stratum_areas


class _StratumAreasTask(ReadTask[SparseCounts]):
    """Counts the pixels and the hectares of each stratum in a tile."""

    def __init__(self, image: Image, stratifier: Stratifier) -> None:
        super().__init__([image], stratifier.pixel_areas.globe_runs)
        self.stratifier = stratifier
        self.halo = stratifier.buffer_pixels

    def summarize_window(self, window: Window) -> SparseCounts:
        arrays, _ = self.apply_with_halo(self.stratifier, window)
        return SparseCounts.from_labels(
            arrays["strata"], self.stratifier.pixel_areas.get_window_areas(window)
        )
