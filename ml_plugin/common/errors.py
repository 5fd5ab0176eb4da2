"""The exception hierarchy, and the redaction of credentials from messages.

Every message names its cause and, where there is one, the remedy.
"""

import re

# The substrings of a layer URI that can contain a password, a key or a token.
_SECRET_PATTERNS = (
    r'(?<=://)(?:[^\s"/:]*:[^"\n]*|[^\s"/]*)@',  # https://user:password@host
    r'[?&][\w.%-]+=[^\s"]*',  # query parameters of a signed URL
    r'\|credential:[^|"\n]*',  # QGIS credential options
    r"\b(?:password|pwd|api_?key|token)=(?:'(?:\\.|[^'\\])*'|[^\s\"]*)",  # connection strings
)
_URL_WITH_QUERY_PATTERN = r'((?:https?|ftp)://[^\s"?]*)\?[^\s"]*'


def redact_secrets(text: str) -> str:
    """Return `text` without credentials and URL queries, so that it can be logged or stored.

    `text` is a layer URI, or a message that quotes one.
    """
    text = re.sub("|".join(_SECRET_PATTERNS), "", text, flags=re.IGNORECASE)
    return re.sub(_URL_WITH_QUERY_PATTERN, r"\1", text)


class MaxlikError(Exception):
    """Base class of the errors that invalid input or cancellation raises.

    Catch a subclass to handle one cause. The wording of messages may change between releases.

    Parameters
    ----------
    message : str, optional
        The cause and the remedy. Passwords, keys, tokens and URL queries are removed from it.

    Attributes
    ----------
    args : tuple of str
        The redacted message, which ``str(error)`` also returns.
    """

    def __init__(self, message: str = "") -> None:
        super().__init__(redact_secrets(message))


class Cancelled(MaxlikError):  # noqa: N818 (a documented name)
    """`Feedback.cancelled` returned True, so the job stopped. No output was written."""


class ParameterError(MaxlikError):
    """A parameter has a wrong type or value, or conflicts with another parameter."""


class LimitError(MaxlikError):
    """An input exceeds a documented size limit."""


class ReadError(MaxlikError):
    """An input file or layer cannot be opened, decoded or parsed."""


class SignatureFileError(ReadError):
    """A signature file is invalid, or has an unsupported format version."""


class ProductError(ReadError):
    """A satellite product is unknown or incomplete."""


class OutputError(MaxlikError):
    """An output has an unsupported format, would overwrite an input, or cannot be written."""


class GeoreferencingError(MaxlikError):
    """The inputs do not overlap, or their georeferencing is unusable."""


class BandError(MaxlikError):
    """An image lacks a required band, or its bands cannot be matched with another input's."""


class CloudMaskError(MaxlikError):
    """A cloud mask is missing, or the cloud values do not apply to it."""


class RadiometryError(MaxlikError):
    """Pixel values are not on the scale that the signatures or the method require."""


class NoValidPixelsError(MaxlikError):
    """Every pixel in the area to process is nodata or masked."""


class ClassError(MaxlikError):
    """A class code, name or colour is invalid, unknown or ambiguous."""


class TrainingError(MaxlikError):
    """The training data are insufficient to fit the model."""


class ChangeDetectionError(MaxlikError):
    """No change detection method can be selected for, or fitted to, the two inputs."""


class SampleDesignError(MaxlikError):
    """A reference sample's design is invalid, or belongs to another map."""
