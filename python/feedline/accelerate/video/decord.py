"""Stands in for the C functions behind decord's VideoReader."""

import ctypes
import functools
from collections.abc import Callable
from numbers import Integral
from types import SimpleNamespace
from typing import Any

from feedline.accelerate.video import agreement
from feedline.accelerate.video.decord_position import Position
from feedline.accelerate.video.reading import Reading
from feedline.accelerate.video.referee import Facts, Referee
from feedline.accelerate.video.stored import HandOver, Stored, StoredBytes, StoredFile
from feedline.accelerate.video.threads import admit_threads, own_cores

_PREFIX = "_CAPI_VideoReader"
_CPU = 1
# The largest side that is scaled to natively.
_MOST_SIDE = 8192


class Handle:
    """Each of `_METHODS` takes and gives what decord's C function does."""

    def __init__(self, reading: Reading, library: Any, options: tuple[Any, ...]) -> None:
        self._reading = reading
        self._library = library
        self._options = options
        self._position = Position()
        self._last_single: int | None = None
        # decord's own handle, which takes every call once it exists.
        self._real: Any = None

    def __reduce__(self) -> Any:
        """Fails, as it does for decord's handle."""
        return ctypes.c_void_p().__reduce__()

    def call(self, name: str, *arguments: Any) -> Any:
        with self._reading.lock:
            if self._real is None:
                try:
                    with self._reading.referee.attempting():
                        if name not in _METHODS:
                            raise HandOver(f"the engine lacks decord's {name}")
                        return _METHODS[name](self, *arguments)
                except HandOver as reason:
                    self._reading.count_hand_over(str(reason))
                self._real = self._open_real()
                self._catch_up()
            return getattr(self._library, name)(self._real, *arguments)

    def free(self) -> None:
        real, self._real = self._real, None
        if real is not None:
            self._library.Free(real)

    def _open_real(self) -> Any:
        source = self._reading.stored.source()
        real = self._library.GetVideoReader(
            source if isinstance(source, str) else bytearray(source), *self._options
        )
        if real is None:
            raise RuntimeError(f"Error reading {source if isinstance(source, str) else 'bytes'}...")
        return real

    def _catch_up(self) -> None:
        library, real, frame = self._library, self._real, self._position.frame
        if self._position.held:
            if frame == 0:
                library.NextFrame(real)  # It has to come from somewhere else.
            library.SeekAccurate(real, frame)
        elif frame > 0:
            library.SeekAccurate(real, frame - 1)
            library.NextFrame(real)

    def _with_real(self, use: Callable[[Any], Any]) -> Any:
        """The reader is not kept, since its threads would not survive a fork."""
        real = self._open_real()
        try:
            return use(real)
        finally:
            self._library.Free(real)

    def check_opening(self) -> None:
        def facts(real: Any) -> Facts:
            count, rate = self._library.GetFrameCount(real), self._library.GetAverageFPS(real)
            return {"count of frames": count, "frame rate": rate}

        ours = {"count of frames": self.count(), "frame rate": self.rate()}
        self._reading.check_opening(ours, lambda: self._with_real(facts))

    def count(self) -> int:
        return self._reading.frames

    def rate(self) -> float:
        rate = self._reading.description.claims.frame_rate
        return rate.numerator / rate.denominator

    def timestamps(self) -> Any:
        self._reading.referee.count_call("the engine lacks decord's get_frame_timestamp")
        return self._with_real(self._library.GetFramePTS)

    def key_indices(self) -> Any:
        self._reading.referee.count_call("the engine lacks decord's get_key_indices")
        return self._with_real(self._library.GetKeyIndices)

    @functools.cached_property
    def _keyframes(self) -> frozenset[int]:
        return frozenset(self._reading.video.keyframes())

    def seek(self, frame: Any) -> bool:
        self._position = self._position.after_seek(_whole(frame))
        return True

    def seek_accurately(self, frame: Any) -> bool:
        self._position = self._position.after_accurate_seek(_whole(frame), self._keyframes)
        return True

    def next(self) -> Any:
        frame = self._position.frame
        if frame == self._reading.frames:
            return self._library.arrays.empty((), "uint8")

        # Here, right behind a keyframe, decord has the least to do to catch up.
        if self._last_single == frame - 1 and frame - 1 in self._keyframes and own_cores() > 1:
            raise HandOver("decord runs ahead of a loop over frames, on a spare core")

        def by_decord(real: Any) -> Any:
            self._library.SeekAccurate(real, frame)
            return self._library.NextFrame(real)

        result = self._read([frame], by_decord, single=True)
        self._position, self._last_single = Position(frame + 1), frame
        return result

    def batch(self, indices: Any) -> Any:
        if len(indices.shape) != 1 or indices.shape[0] == 0:
            raise HandOver("the indices are empty or nested")
        frames = indices.asnumpy().tolist()
        after = self._position.after_batch(frames)
        result = self._read(frames, lambda real: self._library.GetBatch(real, indices))
        self._position = after
        return result

    def _read(
        self, frames: list[int], by_decord: Callable[[Any], Any], single: bool = False
    ) -> Any:
        def wrap(capsule: Any) -> Any:
            array = self._library.arrays.from_dlpack(capsule)
            if single:
                _drop_first_dimension(array.handle.contents)
            return array

        return self._reading.read(
            frames, wrap, lambda: self._with_real(by_decord), lambda it: {"pixels": it.asnumpy()}
        )


_METHODS: dict[str, Callable[..., Any]] = {
    "GetFrameCount": Handle.count,
    "GetAverageFPS": Handle.rate,
    "GetFramePTS": Handle.timestamps,
    "GetKeyIndices": Handle.key_indices,
    "Seek": Handle.seek,
    "SeekAccurate": Handle.seek_accurately,
    "NextFrame": Handle.next,
    "GetBatch": Handle.batch,
}


def _whole(number: Any) -> int:
    if not isinstance(number, Integral):
        raise HandOver("an argument is not a whole number")
    return int(number)


def _drop_first_dimension(tensor: Any) -> None:
    """Of a dense DLPack tensor that nobody else has seen."""
    tensor.ndim -= 1
    for axis in range(tensor.ndim):
        tensor.shape[axis] = tensor.shape[axis + 1]
        tensor.strides[axis] = tensor.strides[axis + 1]


def _start_reading(referee: Referee, source: Any, options: tuple[Any, ...]) -> Reading:
    device, _, width, height, threads, _, fault_tolerance = options
    if device != _CPU:
        raise HandOver("the context is not the CPU")
    if fault_tolerance != "-1":
        raise HandOver("the engine lacks decord's fault_tol")
    size = _whole(width), _whole(height)
    if max(map(abs, size)) > _MOST_SIDE:
        raise HandOver("the width or height is very large")
    admit_threads(_whole(threads), most=2 if threads == 0 else 1)
    stored: Stored
    if isinstance(source, str):
        stored = StoredFile(source)
    elif isinstance(source, bytearray) and options[5] != 0:
        stored = StoredBytes(bytes(source))
    else:
        raise HandOver("the source is neither a path nor a file object")
    return Reading(referee, agreement.DECORD, stored, size)


def install(module: Any, referee: Referee) -> None:
    functions = {
        name.removeprefix(_PREFIX): function
        for name, function in vars(module).items()
        if name.startswith(_PREFIX)
    }
    library = SimpleNamespace(**functions, arrays=module._nd)
    if missing := {*_METHODS, "GetVideoReader", "Free"} - functions.keys():
        raise LookupError(f"this release lacks {min(missing)}")

    def open_reader(source: Any, *options: Any) -> Any:
        try:
            with referee.attempting():
                handle = Handle(_start_reading(referee, source, options), library, options)
                handle.check_opening()
                return handle
        except HandOver as refusal:
            reason = str(refusal)
        if (real := library.GetVideoReader(source, *options)) is not None:
            referee.count_video(reason)
        return real

    def dispatch(name: str) -> Callable[..., Any]:
        def call(handle: Any, *arguments: Any) -> Any:
            if not isinstance(handle, Handle):
                return functions[name](handle, *arguments)
            return handle.free() if name == "Free" else handle.call(name, *arguments)

        return call

    for name in functions:
        setattr(module, _PREFIX + name, open_reader if name == "GetVideoReader" else dispatch(name))
