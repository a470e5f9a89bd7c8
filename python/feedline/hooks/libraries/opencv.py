"""Times OpenCV's decoding of images and videos. It reads its files itself, within that time."""

from typing import Any

from feedline import _core
from feedline.hooks import samples, trails
from feedline.hooks.patch import time_calls, time_reader

_NAME = "opencv"


def _decoded(image: Any, *_: Any) -> int:
    return 0 if image is None else _core.pack_size(image.shape[1], image.shape[0])


def _read(image: Any, path: Any, _: Any) -> int:
    samples.saw_file(path)
    return _decoded(image)


def _frame_grabbed(done: bool, _: bool, capture: Any) -> None:
    if done and (trail := trails.of(capture)):
        trail.grab()


def _frame_retrieved(result: Any, _: bool, capture: Any, *_more: Any, **_named: Any) -> int:
    if result[0] and (trail := trails.of(capture)):
        trail.retrieve()
    return int(result[0])


def _frame_read(result: Any, served: bool, capture: Any, *_more: Any, **_named: Any) -> int:
    _frame_grabbed(result[0], served, capture)
    return _frame_retrieved(result, served, capture)


def install(cv2: Any) -> None:
    sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_COUNT)
    positions = (cv2.CAP_PROP_POS_FRAMES, cv2.CAP_PROP_POS_MSEC, cv2.CAP_PROP_POS_AVI_RATIO)

    def opened(
        _: Any, _served: bool, capture: Any, filename: Any = None, *_more: Any, **_named: Any
    ) -> int:
        if isinstance(filename, int) or filename is None or not capture.isOpened():
            trails.forget(capture)
            return 0
        samples.saw_file(filename)
        trails.start(_NAME, capture, filename)
        return _core.pack_size(*(max(int(capture.get(side)), 0) for side in sides))

    def moved(done: bool, _: bool, capture: Any, *args: Any, **kwargs: Any) -> None:
        wanted = args[0] if args else kwargs["propId"]
        if done and wanted in positions and (trail := trails.of(capture)):
            trail.seek(max(int(capture.get(cv2.CAP_PROP_POS_FRAMES)), 0))

    time_calls(cv2, "imread", _core.Kind.DECODE, _NAME, _read)
    time_calls(cv2, "imdecode", _core.Kind.DECODE, _NAME, _decoded)
    video, decode = cv2.VideoCapture, _core.Kind.VIDEO_DECODE
    time_reader(video, "__init__ open", _core.Kind.VIDEO_OPEN, _NAME, opened)
    time_reader(video, "read", decode, _NAME, _frame_read)
    time_reader(video, "grab", decode, _NAME, _frame_grabbed)
    time_reader(video, "retrieve", decode, _NAME, _frame_retrieved)
    time_reader(video, "set", decode, _NAME, moved)
