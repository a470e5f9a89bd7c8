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


def came_from_a_signal(error: Exception) -> bool:
    import signal

    handlers = (signal.getsignal(number) for number in signal.valid_signals())
    functions = (getattr(handler, "func", handler) for handler in handlers if callable(handler))
    codes = [getattr(f, "__code__", getattr(type(f).__call__, "__code__", None)) for f in functions]
    entry = error.__traceback__
    while entry is not None and entry.tb_frame.f_code not in codes:
        entry = entry.tb_next
    return entry is not None


def step_aside(feature: str, error: Exception) -> None:
    """A signal handler of the job may raise in the middle of a hook. That error is the job's."""
    if came_from_a_signal(error):
        raise error
    if feature not in _said:
        _said.add(feature)
        say_once(f"{feature} is off in this job ({type(error).__name__}: {error})")


@contextlib.contextmanager
def stepping_aside(feature: str) -> Iterator[None]:
    """Keeps a failure in Feedline's own code from reaching the job."""
    try:
        yield
    except Exception as error:
        step_aside(feature, error)
