"""Lists a run's raw files as it ends, so that later damage to them cannot pass unseen."""

import contextlib
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from feedline.study.files import DAMAGE, read_versioned, write_versioned
from feedline.study.run_folder import RunFolder
from feedline.study.typed_json import rebuild

# The JSON files need no entry, since their readers see what is wrong with them.
_LISTED = (".events", ".samples", ".jsonl", ".tally", ".budget")
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class _Entry:
    size_bytes: int
    crc32: int


def _path(folder: RunFolder) -> Path:
    return folder.raw / "inventory.json"


def _checksum(path: Path, size_bytes: int) -> int:
    value = 0
    with path.open("rb") as file:
        for start in range(0, size_bytes, _CHUNK_BYTES):
            value = zlib.crc32(file.read(min(_CHUNK_BYTES, size_bytes - start)), value)
    return value


def write(folder: RunFolder) -> None:
    files = {}
    for path in sorted(folder.raw.glob("*")):
        with contextlib.suppress(OSError):  # Its reader will say so.
            if path.suffix in _LISTED and path.is_file():
                size_bytes = path.stat().st_size
                files[path.name] = asdict(_Entry(size_bytes, _checksum(path, size_bytes)))
    write_versioned(_path(folder), {"files": files})


def _fault(path: Path, entry: _Entry, thorough: bool) -> str | None:
    try:
        if not path.is_file():
            return f"{path} is missing"
        if (size_bytes := path.stat().st_size) < entry.size_bytes:
            return f"the end of {path}, which has {size_bytes:,} of its {entry.size_bytes:,} bytes"
        if thorough and _checksum(path, entry.size_bytes) != entry.crc32:
            return (
                f"whatever is garbled in {path}, which has changed since the run ended. "
                "Figures that rest on it may be wrong"
            )
    except OSError as error:
        return f"{path}: {error.strerror}"
    return None


def check(folder: RunFolder, thorough: bool) -> Iterator[str]:
    """What is lost, file by file. Only a thorough check reads the files.

    A run that has not ended has no list, and neither has one of an earlier release.
    """
    if not (path := _path(folder)).exists():
        return
    try:
        files = rebuild(dict[str, _Entry], read_versioned(path)["files"], "files")
        if any(name != Path(name).name or not name.isprintable() for name in files):
            raise ValueError("it names a file elsewhere")
    except DAMAGE as error:
        yield f"{path} is damaged ({error}), so damage to the logs may go unseen"
        return
    for name, entry in files.items():
        if fault := _fault(folder.raw / name, entry, thorough):
            yield fault
