"""Holds a wheel against the lists of what it may contain, need and export."""

import re
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator, Set
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from third_party import COMPONENTS

LICENCES = "licenses/third-party"
FFMPEG = frozenset({"libavcodec", "libavformat", "libavutil", "libswscale"})
# Those that every system with Python and PyTorch has.
_SYSTEM = frozenset({"ld", "libc", "libgcc_s", "libm", "libstdc++", "libz"})
_REQUIRED = ("feedline/py.typed", "feedline/_core.pyi")


@dataclass(frozen=True)
class Binary:
    """A shared object, by its path in the wheel."""

    path: str
    needs: frozenset[str]
    exports: frozenset[str]
    search_path: tuple[str, ...]


def stem_of(library: str) -> str:
    return re.split("[-.]", PurePosixPath(library).name)[0]


def read_binary(file: Path, path: str) -> Binary:
    dynamic = subprocess.check_output(["objdump", "--private-headers", file], text=True)
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", file], text=True)
    folders = re.findall(r"^\s*R(?:UN)?PATH[ \t]+(.+)", dynamic, re.MULTILINE)
    return Binary(
        path,
        frozenset(re.findall(r"^\s*NEEDED\s+(\S+)", dynamic, re.MULTILINE)),
        frozenset(line.split()[-1] for line in symbols.splitlines()),
        tuple(folder for each in folders for folder in each.split(":")),
    )


def _faults_of_binary(binary: Binary, bundled: Set[str], licensed: Set[str]) -> Iterator[str]:
    stem, allowed = stem_of(binary.path), _SYSTEM
    exports = binary.exports
    if stem == "_core":
        exports = frozenset({"PyInit__core"})
    elif stem == "libfeedline_ffmpeg":
        exports, allowed = frozenset({"feedline_video_backend"}), _SYSTEM | FFMPEG
    elif stem not in licensed:
        yield "has no licence in the wheel. If it belongs there, list it in third_party.py"
    if binary.exports != exports:
        yield f"exports {sorted(binary.exports)[:5]}, and not just {sorted(exports)}"
    for library in sorted(binary.needs - bundled):
        if stem_of(library) not in allowed:
            yield f"needs {library}, which is neither bundled nor allowed"
    for folder in binary.search_path:
        if not folder.startswith("$ORIGIN"):
            yield f"looks for libraries in {folder}, outside the wheel"


def faults_of(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as scratch:
        names = [each.filename for each in archive.infolist() if each.file_size]
        binaries = [
            read_binary(Path(archive.extract(name, scratch)), name)
            for name in names
            if archive.read(name).startswith(b"\x7fELF")
        ]
        faults = [f"{name} is missing" for name in _REQUIRED if name not in archive.namelist()]
    licensed: set[str] = set()
    for component in COMPONENTS:
        if any(name.endswith(f".dist-info/{LICENCES}/{component.file_name}") for name in names):
            licensed.update(component.libraries)
        else:
            faults.append(f"the licence of {component.name} is missing")
    bundled = {PurePosixPath(each.path).name for each in binaries}
    for binary in binaries:
        faults += [f"{binary.path} {each}" for each in _faults_of_binary(binary, bundled, licensed)]
    return faults
