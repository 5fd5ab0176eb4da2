import pytest

import maxlik
from maxlik.ml_plugin.common.errors import SignatureFileError


def test_load_signatures_rejects_a_saga_covariance_rounded_to_zero(real_data_directory):
    with pytest.raises(SignatureFileError, match='"water".*zero.*rounded'):
        maxlik.load_signatures(real_data_directory / "signatures" / "saga850_rounded_to_zero.xml")
