"""Times the libraries that read, decode and augment. Each has a module with `install`."""

import importlib
from typing import Any

from feedline.hooks.imports import when_imported
from feedline.hooks.libraries import pillow

# By the module whose import sets it off: the module here that hooks it.
_LIBRARIES = {
    "PIL.Image": "pillow",
    "torchvision.io": "torchvision_io",
    "cv2": "opencv",
    "albumentations": "albumentations",
    "transformers.image_processing_utils": "transformers",
    "transformers.video_processing_utils": "transformers",
    "qwen_vl_utils.vision_process": "qwen_vl_utils",
    "decord": "decord",
    "torchcodec.decoders": "torchcodec",
    "av": "pyav",
    "webdataset": "webdataset",
    "feedline.loader.encoded": "engine",
    "feedline.loader.videos": "engine_video",
}


def install() -> None:
    pillow.await_decoders()
    for library, ours in _LIBRARIES.items():

        def hook(module: Any, ours: str = ours) -> None:
            importlib.import_module(f"{__name__}.{ours}").install(module)

        when_imported(library, f"timing {library.partition('.')[0]}", hook)
