"""How a hook steps aside: it says so once, and the job goes on."""

import contextlib
import os
from collections.abc import Iterator

_said: set[str] = set()


def say_once(message: str) -> None:
    if message not in _said:
        _said.add(message)
        # Not sys.stderr, which the job may have replaced or closed.
        with contextlib.suppress(OSError):
            os.write(2, f"feedline: {message}\n".encode(errors="backslashreplace"))


@contextlib.contextmanager
def stepping_aside(feature: str) -> Iterator[None]:
    """Keeps a failure in Feedline's own code from reaching the job."""
    try:
        yield
    except Exception as error:
        say_once(f"{feature} is off in this job ({type(error).__name__}: {error})")
