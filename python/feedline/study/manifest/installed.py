"""The versions of the libraries installed beside Feedline, found without importing torch."""

import contextlib
import importlib
import re
from importlib import metadata
from pathlib import Path

from feedline.hooks.versions import PACKAGES, loaded_versions

_CUDA_WHEELS = {
    name: tuple(f"nvidia-{name}-cu{major}" for major in (13, 12, 11)) for name in ("cudnn", "nccl")
}
# Their codecs are known only once they are loaded, which is quick.
_CODEC_MODULES = ("PIL._imaging", "PIL._webp", "PIL._avif", "av")


def _version_of(distributions: tuple[str, ...]) -> str | None:
    for name in distributions:
        with contextlib.suppress(metadata.PackageNotFoundError):
            return metadata.version(name)
    return None


def _torch_build() -> dict[str, str]:
    try:
        path = metadata.distribution("torch").locate_file("torch/version.py")
        source = Path(str(path)).read_text(encoding="utf-8")
    except (metadata.PackageNotFoundError, OSError, ValueError):
        return {}
    found = re.findall(r"""^(__version__|cuda|hip)\b[^=\n]*= *['"](.+)['"]""", source, re.MULTILINE)
    return {"torch" if name == "__version__" else name: value for name, value in found}


def installed_versions() -> dict[str, str]:
    """With the keys of `loaded_versions`."""
    for module in _CODEC_MODULES:
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    found = {name: _version_of(each) for name, each in (PACKAGES | _CUDA_WHEELS).items()}
    installed = {name: version for name, version in found.items() if version}
    return dict(sorted((installed | _torch_build() | loaded_versions()).items()))
