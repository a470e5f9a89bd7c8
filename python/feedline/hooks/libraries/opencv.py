"""Times OpenCV's decoding of images and videos. It reads its files itself, within that time."""

from typing import Any

from feedline import _core
from feedline.hooks import samples
from feedline.hooks.patch import time_calls

_NAME = "opencv"


def _decoded(image: Any, *_: Any) -> int:
    return 0 if image is None else _core.pack_size(image.shape[1], image.shape[0])


def _read(image: Any, path: Any, _: Any) -> int:
    samples.saw_file(path)
    return _decoded(image)


def install(cv2: Any) -> None:
    def opened(_: Any, capture: Any, path: Any) -> int:
        if not isinstance(path, int) and path is not None and capture.isOpened():
            samples.saw_file(path)
            sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_COUNT)
            return _core.pack_size(*(max(int(capture.get(side)), 0) for side in sides))
        return 0

    time_calls(cv2, "imread", _core.Kind.DECODE, _NAME, _read)
    time_calls(cv2, "imdecode", _core.Kind.DECODE, _NAME, _decoded)
    video, decode = cv2.VideoCapture, _core.Kind.VIDEO_DECODE
    time_calls(video, "__init__ open", _core.Kind.VIDEO_OPEN, _NAME, opened)
    time_calls(video, "read retrieve", decode, _NAME, lambda result, *_: int(result[0]))
    time_calls(video, "grab set", decode, _NAME)
