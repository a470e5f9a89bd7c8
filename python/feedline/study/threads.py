"""How the summary states the threads of a feedline.Loader."""

from collections.abc import Sequence
from dataclasses import dataclass

from feedline import _core


@dataclass(frozen=True)
class Pool:
    # Over all ranks.
    threads: int
    idle_fraction: float
    # For the batches that were delivered.
    busy_s: float
    cpu_s: float


@dataclass(frozen=True)
class Threads:
    read: Pool
    make: Pool
    python: Pool
    # The share of the making threads' time in which they had nothing to make, for want of a read.
    starved_fraction: float

    @property
    def idle_fraction(self) -> float:
        """Of the busier kind of making thread."""
        return min(self.make.idle_fraction, self.python.idle_fraction)

    @property
    def storage_share(self) -> float:
        """Of the time that the making threads work or starve."""
        working = 2 - self.make.idle_fraction - self.python.idle_fraction
        return self.starved_fraction / ((self.starved_fraction + working) or 1)


def describe(crews: Sequence[tuple[_core.Crew | None, float]]) -> Threads | None:
    """Takes each rank's threads, with the seconds for which they were measured."""
    timed = [(crew, time_s) for crew, time_s in crews if crew is not None and time_s]
    if not any(pool.work_s for crew, _ in timed for pool in crew.pools):
        return None

    def thread_s(number: int) -> float:
        return sum(crew.pools[number].threads * time_s for crew, time_s in timed)

    def pool(number: int) -> Pool:
        pools = [crew.pools[number] for crew, _ in timed]
        return Pool(
            threads=sum(each.threads for each in pools),
            idle_fraction=max(1 - sum(each.busy_s for each in pools) / thread_s(number), 0),
            busy_s=sum(each.work_s for each in pools),
            cpu_s=sum(each.cpu_s for each in pools),
        )

    starved = sum(crew.starved_s for crew, _ in timed) / thread_s(1)
    return Threads(pool(0), pool(1), pool(2), min(starved, 1))


def least_time_s(crew: _core.Crew) -> float:
    """In which the delivered batches could have been made. The pools work side by side.

    A thread that idles while the trainer waits would idle with no trainer too: behind a slow
    sample, or until it gets a core.
    """
    return max((pool.work_s + pool.held_up_s) / pool.threads for pool in crew.pools)
