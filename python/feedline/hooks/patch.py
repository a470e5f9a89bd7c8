"""Replaces other packages' functions."""

import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

from feedline import _core
from feedline.hooks.notice import step_aside

Function = Callable[..., Any]
# From a call's result and its first two positional arguments, to the value of its span.
Measure = Callable[[Any, Any, Any], int | None]


def replace(owner: Any, name: str, make: Callable[[Function], Function]) -> None:
    """Puts `make(original)` in the original's place, with its name and signature."""
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(make(original)))


@functools.lru_cache(maxsize=1024)
def intern(name: str) -> int:
    return _core.intern(name.encode("ascii", "replace").decode())


def timed(
    kind: _core.Kind,
    function: Function,
    name: str = "",
    measure: Measure | None = None,
    only_if: str | None = None,
) -> Function:
    """`function`, with a span recorded around each call.

    `measure` must not fail. `only_if` names an attribute that the first argument must have set.
    """
    return cast(Function, _core.timed(kind, intern(name), function, measure, only_if))


def timed_read(function: Function, source: str = "") -> Function:
    """For a function that gives bytes, or their number."""
    return cast(Function, _core.timed(_core.Kind.READ, intern(source), function, len, None))


def _guarded(measure: Function, feature: str) -> Function:
    def guarded(*args: Any, **kwargs: Any) -> int:
        try:
            return max(int(measure(*args, **kwargs) or 0), 0)
        except Exception as error:
            step_aside(feature, error)
            return 0

    return guarded


def time_calls(
    owner: Any, names: str, kind: _core.Kind, library: str = "", measure: Measure | None = None
) -> None:
    """Times those of the functions or methods in `names` that this release of a library has."""
    guarded = _guarded(measure, f"measuring {library or 'Pillow'}'s data") if measure else None
    wrap(owner, names, lambda function: timed(kind, function, library, guarded))


def time_by_class(base: type) -> None:
    """Times each call of an instance as a transform, under the name of the instance's class."""

    def make(original: Function) -> Function:
        @functools.lru_cache(maxsize=256)
        def timed_as(name: str) -> Function:
            return timed(_core.Kind.TRANSFORM, original, name)

        def call(transform: Any, /, *args: Any, **kwargs: Any) -> Any:
            return timed_as(type(transform).__name__)(transform, *args, **kwargs)

        return call

    replace(base, "__call__", make)


def time_reader(owner: Any, names: str, kind: _core.Kind, library: str, measure: Function) -> None:
    """As `time_calls`, for a video reader.

    `measure` gets the result, whether Feedline's engine stood in, and all the call's arguments.
    """
    guarded = _guarded(measure, f"measuring {library}'s data")
    wrap(
        owner,
        names,
        lambda f: cast(Function, _core.timed(kind, intern(library), f, guarded, None, True)),
    )


def wrap(owner: Any, names: str, make: Callable[[Function], Function]) -> None:
    """As `replace`, for those of `names` that exist. They can still be pickled."""
    for name in names.split():
        if (original := getattr(owner, name, None)) is None:
            continue
        replace(owner, name, make)
        # Pickle looks a function up by its module and name, and wants to find the same object.
        if isinstance(owner, type):
            method = vars(owner)[name]
            method.__module__, method.__qualname__ = (
                owner.__module__,
                f"{owner.__qualname__}.{name}",
            )
            continue
        home = sys.modules.get(getattr(original, "__module__", None) or "")
        if getattr(home, name, None) is original:
            setattr(home, name, getattr(owner, name))
        elif home is not owner:
            getattr(owner, name).__module__ = owner.__name__


def timed_items(
    kind: _core.Kind, items: Iterable[Any], name: str, measure: Measure | None = None
) -> Iterator[Any]:
    """`items`, with a span recorded around the making of each."""
    take = timed(kind, iter(items).__next__, name, measure)
    while True:
        try:
            item = take()
        except StopIteration:
            return
        yield item
