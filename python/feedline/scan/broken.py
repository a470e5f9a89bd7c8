"""A file or sample that cannot be loaded."""

from dataclasses import dataclass

from feedline.errors import REPLACE_FILE
from feedline.redact import redact_text

_CHECK = "Check the path and its permissions"


@dataclass(frozen=True)
class Broken:
    # The file or member, or else the sample.
    name: str
    cause: str
    remedy: str

    @staticmethod
    def of(name: str, message: str, unreadable: bool = False) -> "Broken":
        """From an error, whose last sentence is its remedy if it has several."""
        text = message.removeprefix(f"{name}: ").removesuffix(".")
        cause, _, remedy = text.rpartition(". ")
        # A file's name may hold a full stop, and is then followed by a colon.
        if not cause or not remedy[:1].isupper() or ": " in remedy:
            cause, remedy = text, _CHECK if unreadable else REPLACE_FILE
        return Broken(redact_text(name), redact_text(cause), redact_text(remedy))
