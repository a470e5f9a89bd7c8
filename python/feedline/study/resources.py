"""Reads what the sampler saw of a job."""

from collections.abc import Sequence
from pathlib import Path

from feedline import _core
from feedline.errors import StorageError
from feedline.study.counters import Counters
from feedline.study.host_use import HostUse, host_use
from feedline.study.process_use import ProcessUse, process_use


class Resources:
    def __init__(self, raw: _core.Resources) -> None:
        self._raw = raw
        self.host: HostUse = host_use(Counters(raw.host))
        # The processes that were alive in the window.
        self.pids: list[int] = raw.pids
        # Readings that found no room in the log or on the disk.
        self.dropped_readings: int = raw.dropped

    def use_of(self, pids: Sequence[int]) -> ProcessUse | None:
        """Combines processes that did one job in turn. None if none was seen in the window."""
        usage = self._raw.use_of(pids)
        return None if usage is None else process_use(Counters(usage))


def read_resources(path: Path, from_ns: int, to_ns: int) -> Resources | None:
    """The times are those of the log's own clock. None if there is no such file."""
    try:
        path.stat()
        return Resources(_core.read_resources(path, from_ns, to_ns))
    except FileNotFoundError:
        return None
    except (OSError, _core.StorageError) as error:
        raise StorageError(
            f"Cannot read the sampler's log: {error}. Check the disk and the permissions."
        ) from None
