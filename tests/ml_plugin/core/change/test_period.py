import pytest

from maxlik.ml_plugin.common.errors import ParameterError
from maxlik.ml_plugin.core.change.period import ChangePeriod


def test_period_starts_at_the_mean_date_of_a_mosaic():
    period = ChangePeriod.from_dates(["2018", "2016"], ["2020-07-02T10:30:00"])
    assert period.start_date == "2016 to 2018"
    assert period.duration_years == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("text", ["June", "2019-02-30"])
def test_invalid_date_error_names_the_value_and_the_parameter(text):
    with pytest.raises(ParameterError, match=f"{text}.*BEFORE_DATE"):
        ChangePeriod.from_dates([text], [])
    with pytest.raises(ParameterError, match=f"{text}.*AFTER_DATE"):
        ChangePeriod.from_dates(["2018"], [text])
