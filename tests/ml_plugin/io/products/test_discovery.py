"""Product discovery rejects sources that have no band files of a supported sensor."""

import pytest

from support.product_assertions import prepare_reflectance

from maxlik.ml_plugin.common.errors import ProductError


@pytest.mark.parametrize("pattern", ["HLS*", "planetscope", "../landsat5_brazil"])
def test_directory_without_known_bands_raises_product_error(find_product_path, pattern):
    directory = find_product_path(pattern)
    with pytest.raises(ProductError, match="No band files of a known product") as error:
        prepare_reflectance(directory)
    assert str(directory) in str(error.value)
    assert "Landsat 4 to 9, Sentinel-2, HLS and PlanetScope" in str(error.value)
