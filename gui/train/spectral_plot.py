"""A spectral profile plot of the class means and of the pixel under the cursor."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QLabel

from ...algorithms.adapters.resources import tr
from ..widgets import paint_placeholder, set_flexible_size

_MARGIN_PIXELS = 6
# Bands whose magnitudes differ by more than this factor have different units, and no common axis.
_MAX_SHARED_AXIS_RATIO = 50
# The range of the class means starts at, and spans, these fractions of the plot's height.
_RANGE_OFFSET_FRACTION = 0.05
_RANGE_HEIGHT_FRACTION = 0.85
# The ends of the horizontal line of a single-band spectrum, as fractions of the plot's width.
_SINGLE_BAND_X_FRACTIONS = (0.3, 0.7)


class SpectralPlot(QLabel):
    """A line plot of spectra. It is a `QLabel` so that the theme sets its text colour."""

    def __init__(self) -> None:
        """Create an empty plot."""
        super().__init__()
        set_flexible_size(self, min_line_count=4)
        self.setToolTip(tr("Mean spectrum of each class. Dashed: the pixel under the cursor."))
        self._band_names: Sequence[str] = ()
        self._class_colors: Sequence[str] = ()
        self.class_means = np.empty((0, 0))
        self.pixel_spectrum: np.ndarray | None = None

    def set_class_spectra(
        self, band_names: Sequence[str], class_means: np.ndarray, class_colors: Sequence[str]
    ) -> None:
        """Plot `class_means` (n_classes, n_bands) in `class_colors`, over `band_names`.

        The names are shortened to their first words if those are unique.
        """
        short_names = [name.split()[0] for name in band_names]
        self._band_names = short_names if len(set(short_names)) == len(band_names) else band_names
        self.class_means, self._class_colors = class_means, class_colors
        self.update()

    def set_pixel_spectrum(self, spectrum: np.ndarray | None) -> None:
        """Plot `spectrum` (n_bands,) as a dashed line; None removes it."""
        self.pixel_spectrum = spectrum
        self.update()

    def paintEvent(self, event: object) -> None:
        """Paint all the spectra, or a placeholder, regardless of the region of `event`."""
        text_color = self.palette().color(self.foregroundRole())
        pens = [QPen(QColor(color), 2) for color in self._class_colors]
        spectra = list(self.class_means)
        if self.pixel_spectrum is not None and len(self.pixel_spectrum) == len(self._band_names):
            pens.append(QPen(text_color, 1.5, Qt.PenStyle.DashLine))
            spectra.append(self.pixel_spectrum)
        if not spectra:
            paint_placeholder(self, tr("Spectral profiles appear here."))
            return
        bottom_margin = _MARGIN_PIXELS + self.fontMetrics().height()
        plot_area = QRectF(self.rect()).adjusted(0, _MARGIN_PIXELS, 0, -bottom_margin)
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(text_color)
        self._draw_band_names(painter, plot_area)
        for pen, y_fractions in zip(pens, self._normalize_spectra(np.array(spectra))):
            painter.setPen(pen)
            painter.drawPolyline(_build_polyline(plot_area, y_fractions))
        painter.end()

    def _normalize_spectra(self, spectra: np.ndarray) -> np.ndarray:
        """Return `spectra` (n_spectra, n_bands), min-max scaled to fractions of the plot's height.

        The class means set the scale, so that it is constant while the cursor moves. Bands with
        different units are scaled separately.
        """
        scale_spectra = self.class_means if len(self.class_means) else spectra
        magnitudes = abs(scale_spectra).max(axis=0)
        has_mixed_units = (
            len(scale_spectra) > 1 and magnitudes.max() > _MAX_SHARED_AXIS_RATIO * magnitudes.min()
        )
        axis = 0 if has_mixed_units else None
        minimum, maximum = scale_spectra.min(axis=axis), scale_spectra.max(axis=axis)
        value_range = np.where(maximum > minimum, maximum - minimum, 1)
        heights = _RANGE_HEIGHT_FRACTION * (spectra - minimum) / value_range
        return np.asarray(_RANGE_OFFSET_FRACTION + heights).clip(0, 1)

    def _draw_band_names(self, painter: QPainter, plot_area: QRectF) -> None:
        """Draw as many evenly spaced band names as fit below `plot_area`, with `painter`."""
        metrics = self.fontMetrics()
        band_width = plot_area.width() / len(self._band_names)
        text_width = max(map(metrics.horizontalAdvance, self._band_names)) + _MARGIN_PIXELS
        stride = int(np.ceil(text_width / band_width))
        for band_index in range(stride // 2, len(self._band_names), stride):
            left = (band_index + 0.5) * band_width - text_width / 2
            text_box = QRectF(left, plot_area.bottom(), text_width, metrics.height())
            if text_box.right() <= plot_area.right() + _MARGIN_PIXELS:
                name = self._band_names[band_index]
                painter.drawText(text_box, Qt.AlignmentFlag.AlignCenter, name)


def _build_polyline(plot_area: QRectF, y_fractions: np.ndarray) -> QPolygonF:
    """Return the polyline through `y_fractions` (n_bands,) of the height of `plot_area`."""
    n_bands = len(y_fractions)
    if n_bands == 1:
        x_fractions, y_fractions = np.array(_SINGLE_BAND_X_FRACTIONS), np.repeat(y_fractions, 2)
    else:
        x_fractions = (np.arange(n_bands) + 0.5) / n_bands
    xs = x_fractions * plot_area.width()
    ys = plot_area.bottom() - y_fractions * plot_area.height()
    return QPolygonF([QPointF(x, y) for x, y in zip(xs.tolist(), ys.tolist())])
