"""The folder that a pack writes to. It is the only place that changes, and only by new files."""

import contextlib
import errno
import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from feedline.errors import Error
from feedline.pack.record import Record

RECORD = "feedline-pack.json"
# No name in it ends as a shard's or an image's does, so no reader takes half a pack for a whole.
_WORK = ".feedline-pack"


def _contains(folder: str, path: Path) -> bool:
    """By identity, so that no link or second mount hides it."""
    real = Path(os.path.realpath(path))
    for above in (real, *real.parents):
        with contextlib.suppress(OSError):
            if above.samefile(folder):
                return True
    return False


def refuse_overlap(out: Path, inputs: Iterable[str]) -> None:
    """`inputs` are the folders and files of the data."""
    for name in inputs:
        folders = []
        if os.path.isdir(name):
            folders = [name, *(each.path for each in os.scandir(name) if each.is_symlink())]
        if inside := [folder for folder in folders if _contains(folder, out)]:
            raise Error(
                f"{out} is, or lies in, the data's folder {inside[0]}. Name one outside it."
            )
        if out.exists() and _contains(str(out), Path(name)):
            raise Error(f"{out} holds the data {name}. Name a new or empty folder.")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some file systems cannot sync a folder.
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Destination:
    def __init__(self, out: Path) -> None:
        self.out, self.work = out, out / _WORK

    @contextlib.contextmanager
    def claimed(self) -> Iterator[Record | None]:
        """Keeps other packs out, and gives the record of the one that the folder holds."""
        if os.path.lexists(self.out) and not self.out.is_dir():
            raise Error(f"{self.out} is no folder. Name a new or empty one.")
        self.out.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.out, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                # Any other error is a file system that has no locks.
                if error.errno == errno.EWOULDBLOCK:
                    raise Error(f"Another pack is writing to {self.out}. Wait for it.") from None
            yield self._record()
        finally:
            os.close(descriptor)

    def _record(self) -> Record | None:
        if self.work.is_symlink():
            raise self.foreign(_WORK)
        if (path := self.out / RECORD).exists():
            return Record.from_text(path.read_bytes(), str(path))
        if others := set(os.listdir(self.out)) - {_WORK, "lost+found"}:
            raise self.foreign(min(others))
        # With no record, nothing says what a spool was made of.
        self.remove_work()
        return None

    def foreign(self, name: str) -> Error:
        return Error(
            f"{self.out} holds {name}, which this pack did not write. Move that away, or name a "
            "new or empty folder."
        )

    def prepare_work(self) -> None:
        self.work.mkdir(exist_ok=True)
        for left_over in self.work.glob("scratch-*"):
            shutil.rmtree(left_over, ignore_errors=True)

    def remove_work(self) -> None:
        if self.work.exists():
            shutil.rmtree(self.work)

    def save(self, record: Record) -> None:
        self._put(RECORD, record.to_text())

    def publish_text(self, name: str, text: str) -> None:
        if not os.path.lexists(path := self.out / name):
            self._put(name, text)
        elif not path.is_file() or path.read_bytes() != text.encode():
            raise self.foreign(name)

    def publish(self, written: Path, name: str) -> None:
        """Moves a file out of the work folder, unless an earlier run has."""
        if written.exists():
            if os.path.lexists(self.out / name):
                raise self.foreign(name)
            written.rename(self.out / name)

    def refuse_taken(self, names: Iterable[str]) -> None:
        if taken := set(names) & set(os.listdir(self.out)):
            raise self.foreign(min(taken))

    def remove_partial(self, names: Iterable[str]) -> None:
        """What a kill left of these files, if `write_whole` was writing them."""
        wanted = set(names)
        for path in self.out.glob(".*.part"):
            if path.name[1:].rsplit(".", 2)[0] in wanted:
                path.unlink()

    def sync_work(self) -> None:
        _sync(self.work)

    def _put(self, name: str, text: str) -> None:
        with (written := self.work / "text").open("w", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        written.replace(self.out / name)
        _sync(self.out)
