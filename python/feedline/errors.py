"""The errors that Feedline raises. Each message names the input, the cause and the remedy."""


class Error(Exception):
    """The base of Feedline's errors."""


class DecodeError(Error):
    """The bytes are not an image that can be decoded, or are past a limit."""


class StorageError(Error):
    """The bytes could not be read or written."""
