"""RGB band composites for display. QGIS's default, bands 1, 2 and 3, seldom suits an image."""

from __future__ import annotations

from qgis.core import (
    QgsContrastEnhancement,
    QgsMultiBandColorRenderer,
    QgsRasterLayer,
    QgsRasterMinMaxOrigin,
)

from ...algorithms.adapters.resources import tr

# The band numbers of natural colour and colour infrared composites for the common sensors.
_MULTISPECTRAL_COMPOSITES = ((3, 2, 1), (4, 3, 2), (5, 4, 3), (8, 4, 3))
# With this many bands, adjacent ones are too correlated for those composites.
_MIN_HYPERSPECTRAL_BANDS = 30
# Similar composites for hyperspectral images, as fractions of the band count.
_HYPERSPECTRAL_BAND_FRACTIONS = ((0.13, 0.08, 0.03), (0.3, 0.13, 0.08), (0.7, 0.3, 0.13))


def list_band_composites(image_layer: QgsRasterLayer) -> dict[str, tuple[int, ...]]:
    """Return the 1-based (red, green, blue) band numbers of composites of `image_layer`, by title.

    Common band names select the composites if possible, and otherwise the band count does.
    """
    n_bands = image_layer.bandCount()
    band_names = [  # QGIS formats a named band as "Band 4: B5 nir"
        image_layer.bandName(number).partition(": ")[2].strip() or str(number)
        for number in range(1, n_bands + 1)
    ]
    if named_composites := _find_named_composites(band_names):
        return named_composites
    composites: list[tuple[int, ...]]
    if n_bands >= _MIN_HYPERSPECTRAL_BANDS:
        composites = [
            tuple(1 + int(fraction * n_bands) for fraction in fractions)
            for fractions in _HYPERSPECTRAL_BAND_FRACTIONS
        ]
    else:
        composites = [numbers for numbers in _MULTISPECTRAL_COMPOSITES if max(numbers) <= n_bands]
    return {
        ", ".join(band_names[number - 1] for number in band_numbers): band_numbers
        for band_numbers in composites
    }


def apply_band_composite(image_layer: QgsRasterLayer, band_numbers: tuple[int, ...]) -> None:
    """Display `band_numbers` of `image_layer` as RGB, with a cumulative count cut stretch."""
    image_layer.setRenderer(QgsMultiBandColorRenderer(image_layer.dataProvider(), *band_numbers))
    image_layer.setContrastEnhancement(
        QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum,
        QgsRasterMinMaxOrigin.Limits.CumulativeCut,
    )
    image_layer.triggerRepaint()


def _find_named_composites(band_names: list[str]) -> dict[str, tuple[int, ...]]:
    """Return the standard composites whose common band names are the last words of `band_names`."""
    common_names = [name.casefold().split()[-1] for name in band_names]
    rgb_names_by_title = {
        tr("Natural colour"): ("red", "green", "blue"),
        tr("Colour infrared"): ("nir", "red", "green"),
        tr("Shortwave infrared"): ("swir1", "nir", "red"),
    }
    return {
        title: tuple(common_names.index(name) + 1 for name in rgb_names)
        for title, rgb_names in rgb_names_by_title.items()
        if set(rgb_names) <= set(common_names)
    }
