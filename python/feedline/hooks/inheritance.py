"""Notes what a worker gets from its trainer, in pages and cores, and what it imports itself."""

import contextlib
import json
import os
from pathlib import Path

from feedline import _core
from feedline.hooks import notes
from feedline.hooks.job import Job
from feedline.hooks.notice import stepping_aside
from feedline.hooks.patch import intern
from feedline.hooks.versions import loaded_versions

_inherited_bytes = 0
_noted = False


def _after_fork() -> None:
    global _inherited_bytes, _noted
    _inherited_bytes, _noted = 0, False
    with contextlib.suppress(OSError, ValueError):
        descriptor = os.open("/proc/self/statm", os.O_RDONLY)
        try:
            resident, of_files = map(int, os.read(descriptor, 256).split()[1:3])
        finally:
            os.close(descriptor)
        _inherited_bytes = max(resident - of_files, 0) * os.sysconf("SC_PAGE_SIZE")


def _note_versions() -> None:
    """A decoder is often first imported in the workers. One speaks for all that are alike."""
    if (job := Job.current()) and job.folder:
        line = json.dumps({"versions": loaded_versions()}) + "\n"
        path = Path(job.folder, f"{_core.digest(line.encode(), 0):x}.workers.jsonl")
        with contextlib.suppress(OSError), path.open("x", encoding="utf-8") as file:
            file.write(line)


def note_once() -> None:
    """Call it inside a worker's fetch, by when worker_init_fn has set the affinity."""
    global _noted
    if _noted:
        return
    _noted = True
    with stepping_aside("describing a worker"):
        if _inherited_bytes:
            name = intern("inherited bytes")
            _core.emit(_core.Kind.FACT, name, _core.now_ns(), _inherited_bytes, _core.LASTING)
        mask = sum(1 << core for core in os.sched_getaffinity(0))
        notes.note("affinity", f"{mask:x}", lasting=True)
        _note_versions()


os.register_at_fork(after_in_child=_after_fork)
