"""The errors that Feedline raises. Each message names the input, the cause and the remedy."""

# The remedy for a file that cannot be decoded.
REPLACE_FILE = "Replace the file, or leave it out of the data set"


class Error(Exception):
    """The base of Feedline's errors."""


class DecodeError(Error):
    """The bytes are no image or video that can be decoded, or are past a limit."""


class StorageError(Error):
    """The bytes could not be read or written."""
