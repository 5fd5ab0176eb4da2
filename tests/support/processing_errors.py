"""An assertion of a library error through Processing, which keeps only its message."""

from contextlib import contextmanager
from unittest import mock

import pytest
from qgis.core import QgsProcessingException

from maxlik import MaxlikError


@contextmanager
def expect_processing_error(error_type, *expected_values):
    """Assert that the block fails with the message of an `error_type`, without a traceback.

    The message must name each of `expected_values`, such as a file, a class or a parameter.
    """
    errors, initialize_error = [], MaxlikError.__init__

    def record_error(error, *arguments):
        initialize_error(error, *arguments)
        errors.append((type(error), str(error)))

    with mock.patch.object(MaxlikError, "__init__", record_error):  # noqa: SIM117
        with pytest.raises(QgsProcessingException) as exception_info:
            yield exception_info
    message = str(exception_info.value)
    assert "Traceback" not in message
    reported_types = [recorded_type for recorded_type, text in errors if text in message]
    assert any(issubclass(reported, error_type) for reported in reported_types), (errors, message)
    assert [value for value in expected_values if str(value) not in message] == [], message
