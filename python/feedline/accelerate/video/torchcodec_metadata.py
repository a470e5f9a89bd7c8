"""torchcodec's metadata, as far as the engine knows it. The rest is asked for when it is used."""

import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from feedline import _core
from feedline.accelerate.video.stored import HandOver
from feedline.accelerate.video.torchcodec_times import Exact, Times

Fields = dict[str, Any]


def known_fields(description: _core.VideoDescription, times: Times, exact: bool) -> Fields | None:
    """None if torchcodec's numbering rests on what only it can tell."""
    claims, content = description.claims, Exact(times)
    frames, begin_s, end_s = content.indices, content.begin_s, content.end_s
    fields: Fields = {
        "stream_index": claims.stream,
        "media_type": "video",
        "codec": description.codec,
        "time_base": Fraction(times.numerator, times.denominator),
        "width": description.size[0],
        "height": description.size[1],
        "num_frames": frames,
        "begin_stream_seconds": begin_s,
        "num_frames_from_content": frames if exact else None,
        "begin_stream_seconds_from_content": begin_s if exact else None,
        "end_stream_seconds_from_content": end_s if exact else None,
    }
    # An MP4 whose header says just what its table does.
    plain = (
        description.container.startswith("mov")
        and (claims.frames, claims.duration_ticks) == (frames, frames * times.duration_ticks)
        and begin_s == 0
    )
    fps = times.denominator / (times.numerator * times.duration_ticks)
    if plain:
        fields |= {
            "num_frames_from_header": frames,
            "duration_seconds_from_header": end_s,
            "begin_stream_seconds_from_header": 0,
            "average_fps_from_header": fps,
        }
    elif not exact:
        if description.container.startswith("mov"):
            # It seeks by times of display in a table of times of decoding, and lands too late.
            raise HandOver("the approximate mode may misplace the frames of an irregular MP4")
        return None
    fields |= {
        "end_stream_seconds": end_s,
        "duration_seconds": end_s - begin_s,
        "average_fps": frames / (end_s - begin_s) if exact else fps,
    }
    # They reach torchcodec's Python as JSON, where a whole number has no point.
    return {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in fields.items()
    }


def partial_class(
    whole: Any, constructor_module: str
) -> Callable[[Fields, Callable[[], Any]], Any]:
    """A subclass of torchcodec's metadata, whose objects become whole at any other use."""

    def attribute(self: Any, name: str) -> Any:
        fields = object.__getattribute__(self, "__dict__")
        # A script may probe for an attribute of its own.
        foreign = name not in whole.__dataclass_fields__ and not hasattr(whole, name)
        if name not in fields and not foreign and (ask := fields.get("_ask_torchcodec")):
            theirs = vars(ask())
            fields.pop("_ask_torchcodec", None)
            merged = theirs | fields
            fields.clear()
            fields.update(merged)
            object.__setattr__(self, "__class__", whole)
        return object.__getattribute__(self, name)

    def formatted(self: Any, specification: str) -> str:
        # The constructor formats it for a log that is off.
        if sys._getframe(1).f_globals.get("__name__") == constructor_module:
            return ""
        return format(str(self), specification)

    members = {"__getattribute__": attribute, "__format__": formatted}
    partial: Any = type(whole.__name__, (whole,), {**members, "__module__": whole.__module__})

    def make(fields: Fields, ask: Callable[[], Any]) -> Any:
        metadata = object.__new__(partial)
        object.__getattribute__(metadata, "__dict__").update(fields, _ask_torchcodec=ask)
        return metadata

    return make
