"""The versions of the libraries and codecs that this process has already imported."""

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any

# The name that is imported, and the distributions that provide it.
PACKAGES: dict[str, tuple[str, ...]] = {
    name: (name,)
    for name in (
        *("torch", "torchvision", "torchaudio", "torchcodec", "torchdata", "numpy", "av"),
        *("webdataset", "albumentations", "kornia", "timm", "datasets", "transformers"),
        *("tokenizers", "accelerate", "lightning", "pytorch_lightning", "deepspeed", "pyarrow"),
        *("fsspec", "s3fs", "boto3", "litdata", "ffcv", "h5py", "lmdb", "imageio", "simplejpeg"),
    )
} | {
    "open_clip": ("open-clip-torch",),
    "PIL": ("pillow", "pillow-simd"),
    "cv2": tuple(f"opencv{a}-python{b}" for a in ("", "-contrib") for b in ("", "-headless")),
    "decord": ("decord", "eva-decord", "decord2"),
    "streaming": ("mosaicml-streaming",),
    "nvidia.dali": tuple(f"nvidia-dali-cuda{version}" for version in (130, 120, 110)),
}
_PILLOW_CODECS = {
    "libjpeg-turbo": ("PIL._imaging", "libjpeg_turbo_version"),
    "libjpeg": ("PIL._imaging", "jpeglib_version"),
    "zlib": ("PIL._imaging", "zlib_version"),
    "zlib-ng": ("PIL._imaging", "zlib_ng_version"),
    "libwebp": ("PIL._webp", "webpdecoder_version"),
    "libavif": ("PIL._avif", "libavif_version"),
}
_FFMPEG_LIBRARIES = ("libavcodec", "libavformat", "libavutil", "libswscale")

_Pairs = Iterator[tuple[str, Any]]


def _names_in(module: str) -> dict[str, Any]:
    """Asking a lazy module for an attribute, even for `__dict__`, would load it."""
    try:
        names: dict[str, Any] = object.__getattribute__(sys.modules[module], "__dict__")
    except (KeyError, AttributeError):
        return {}
    return names


def _packages() -> _Pairs:
    for package in PACKAGES:
        names = _names_in(package)
        # transformers replaces its module with a lazy one, which keeps its constants apart.
        constants = names["_objects"] if type(names.get("_objects")) is dict else {}
        yield package, names.get("__version__") or constants.get("__version__")


def _cuda() -> _Pairs:
    yield from ((name, _names_in("torch.version").get(name)) for name in ("cuda", "hip"))
    # torch.backends.cudnn.version() asks each device for its capability, which starts CUDA.
    if (cudnn := _names_in("torch._C").get("_cudnn")) is not None:
        yield "cudnn", cudnn.getCompileVersion()


def _nccl() -> _Pairs:
    if "_nccl_version" in _names_in("torch._C"):
        yield "nccl", _names_in("torch.cuda.nccl")["version"]()


def _pillow() -> _Pairs:
    for codec, (module, name) in _PILLOW_CODECS.items():
        yield f"PIL.{codec}", _names_in(module).get(name)


def _pyav() -> _Pairs:
    names = _names_in("av")
    yield "av.ffmpeg", names.get("ffmpeg_version_info")
    for library in _FFMPEG_LIBRARIES:
        yield f"av.{library}", names.get("library_versions", {}).get(library)


def _torchcodec() -> _Pairs:
    if ask := _names_in("torchcodec._core").get("get_ffmpeg_library_versions"):
        found = ask()
        yield "torchcodec.ffmpeg", found.get("ffmpeg_version")
        yield from ((f"torchcodec.{library}", found.get(library)) for library in _FFMPEG_LIBRARIES)


def _opencv() -> _Pairs:
    if ask := _names_in("cv2").get("getBuildInformation"):
        build = ask()
        if jpeg := re.search(r" JPEG: .*\(ver ([^)]+)\)", build):
            yield "cv2.libjpeg", jpeg[1]
        if avcodec := re.search(r" avcodec: +YES \(([^)]+)\)", build):
            yield "cv2.libavcodec", avcodec[1]


def loaded_versions() -> dict[str, str]:
    """Never raises. A codec is named after its user, as in `av.libavcodec`: each has its own."""
    versions = {"python": sys.version.split()[0]}
    for source in (_packages, _cuda, _nccl, _pillow, _pyav, _torchcodec, _opencv):
        with contextlib.suppress(Exception):
            for name, version in source():
                if isinstance(version, tuple | list):
                    version = ".".join(map(str, version))
                if isinstance(version, str) and version:
                    versions[name] = str(version)
    return versions
