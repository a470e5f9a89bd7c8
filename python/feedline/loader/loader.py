"""The loader's public class."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from feedline import arguments
from feedline.errors import Error
from feedline.loader import ranks, state
from feedline.loader.assembly import Collate
from feedline.loader.batching import Group, Pack
from feedline.loader.devices.transfer import DeviceLike, Transfer, as_device
from feedline.loader.engine import Engine, Route, Settings
from feedline.loader.explanation import Explanation, explain
from feedline.loader.failures import Failure
from feedline.loader.fields import Field
from feedline.loader.placement import Placement, why_not
from feedline.loader.progress import Progress
from feedline.loader.sources.mixture import Mixture, as_mixture
from feedline.loader.sources.source import Source

_MOST_IN_A_GLOBAL_BATCH = 2**30
_TRANSFER = Transfer()


def _check_device(device: DeviceLike, placement: Placement, transfer: Transfer) -> None:
    if not isinstance(transfer, Transfer):
        raise TypeError(f"transfer must be an fl.Transfer, not {transfer!r}")
    if reason := why_not("cpu", device):
        raise Error(
            f'Cannot load onto "{as_device(device)}": {reason}. '
            "Leave device out, or check the driver and CUDA_VISIBLE_DEVICES."
        )
    if reason := why_not(placement, device):
        raise Error(
            f'Cannot use placement="{placement}" on "{as_device(device)}": {reason}. '
            'placement="normalize" runs on any device.'
        )


@dataclass(frozen=True)
class _Sampler:
    set_epoch: Callable[[int], None]


class Loader:
    """Batches from native threads: a dict of tensors and lists, by field.

    Each pass is the next epoch. With `batch_size * world_size` fixed, the ranks' batches, joined in
    rank order, are the same for any number of ranks and threads.

    Args:
        source: From `fl.folder`, `fl.manifest`, `fl.webdataset`, `fl.parquet` or `fl.mix`.
        fields: For each key of the batch, an `fl.Image`, `fl.Video`, `fl.Text` or `fl.Value`.
        batch_size: The samples for this rank in one batch.
        shuffle: A new order in each epoch.
        seed: Decides the order and every random draw. Give each rank the same one.
        drop_last: Leave out a global batch that is not full.
        threads: By default, this rank's share of the cores that affinity and cgroup allow.
        rank, world_size: By default, torch.distributed's at the time of iterating.
        device: Where the batch's tensors are put.
        on_error: "raise", or "skip" to put another sample in the place of one that fails.
        collate: Makes the batch from a list with a dict for each sample.
        batching: An `fl.Group` or an `fl.Pack`.
        prefetch_bytes: The most that waiting batches hold, though one is always made. By default,
            16 MiB for each thread or two batches, whichever is more.
        max_failure_rate: Under "skip", a higher share of failures stops the loader.
        transfer: How batches reach a CUDA device.
        placement: How much of an image's or a clip's making is the device's: nothing ("cpu"),
            "normalize", also crops, resizes and flips ("transform"), or also "decode".
    """

    def __init__(
        self,
        source: Source | Mixture,
        fields: Mapping[str, Field],
        batch_size: int,
        shuffle: bool = False,
        seed: int = 0,
        drop_last: bool = False,
        threads: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        device: DeviceLike = None,
        on_error: Literal["raise", "skip"] = "raise",
        collate: Collate | None = None,
        *,
        batching: Group | Pack | None = None,
        prefetch_bytes: int | None = None,
        max_failure_rate: float = 0.05,
        transfer: Transfer = _TRANSFER,
        placement: Placement = "cpu",
    ) -> None:
        _check_device(device, placement, transfer)
        arguments.one_of("on_error", on_error, "raise", "skip")
        arguments.callable_or_none("collate", collate)
        if threads is not None:
            threads = arguments.whole_number("threads", threads, 1, 1024)
        if prefetch_bytes is not None:
            prefetch_bytes = arguments.whole_number("prefetch_bytes", prefetch_bytes, 0, 2**60)
        if not 0 <= max_failure_rate <= 1:
            raise ValueError(f"max_failure_rate must be from 0 to 1, not {max_failure_rate}")
        # By DataLoader's name for it, so that len(loader.dataset) goes on working.
        self.dataset = source
        self._settings = Settings(
            mixture=as_mixture(source),
            fields=dict(fields) if isinstance(fields, Mapping) else fields,
            batch_size=arguments.whole_number("batch_size", batch_size, 1, 2**24),
            shuffle=bool(shuffle),
            drop_last=bool(drop_last),
            threads=threads,
            skip=on_error == "skip",
            collate=collate,
            batching=batching,
            prefetch_bytes=prefetch_bytes,
            max_failure_rate=max_failure_rate,
            device=as_device(device),
            transfer=transfer,
            placement=placement,
        )
        self._seed = arguments.whole_number("seed", seed, -(2**63), 2**64 - 1) % 2**64
        self._given_place = ranks.check(rank, world_size)
        self._progress = Progress()
        # A state's own lanes keep its order, also for another size of global batch.
        self._saved_lanes: tuple[state.Lanes, ...] | None = None
        # Of the batches so far. The process group may be gone by the time that they are saved.
        self._travelled: Route | None = None
        self._start_engine()
        self._engine.warn_of_unseedable()

    def _start_engine(self) -> None:
        self._engine = Engine(self._settings)
        # Stands for the latest pass, so that an iterator can tell that it has been replaced.
        self._pass = object()

    @property
    def batch_size(self) -> int:
        return self._settings.batch_size

    @property
    def drop_last(self) -> bool:
        return self._settings.drop_last

    @property
    def sampler(self) -> _Sampler:
        """Has only `set_epoch`, which Lightning and loops for DistributedSampler look for here."""
        return _Sampler(self.set_epoch)

    @property
    def batch_sampler(self) -> None:
        """Lightning expects it of whatever has a sampler."""
        return None

    @property
    def threads(self) -> int:
        return self._engine.threads

    @property
    def rank(self) -> int:
        return self._place().rank

    @property
    def world_size(self) -> int:
        return self._place().world_size

    @property
    def epoch(self) -> int:
        """The one that a state saved now would be in."""
        return self._progress.to_save().epoch

    @property
    def failures(self) -> list[Failure]:
        """Every sample that this rank has skipped, in the batches delivered so far."""
        return list(self._engine.failures.by_sample.values())

    @property
    def placed(self) -> dict[str, dict[Placement, int]]:
        """For each field that has work on the device: how its samples so far were really made."""
        counts: dict[str, dict[Placement, int]] = {}
        for (name, placement), count in self._engine.tally.items():
            counts.setdefault(name, {})[placement] = count
        return counts

    def __len__(self) -> int:
        """The batches in a whole epoch, which are as many on every rank."""
        return self._engine.batches_in(self._route(), self.epoch)

    def __iter__(self) -> Iterator[Any]:
        if self._given_place is None and ranks.of_process_group() is None:
            ranks.warn_if_launched_with_others()
        self._progress.begin_pass()
        route = self._route()
        self._engine.start(route, self._progress.cursor)
        self._pass = object()
        return _Pass(self, route)

    def set_epoch(self, epoch: int) -> None:
        """The next pass is that epoch. A state that was loaded for it keeps its place."""
        self._progress.wanted_epoch = arguments.whole_number("epoch", epoch, 0, state.MOST_EPOCHS)

    def state_dict(self) -> dict[str, Any]:
        """Plain JSON, and the same on every rank that has had as many batches."""
        return state.to_dict(self._state())

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Continues after the last batch that was delivered, with the state's seed.

        Raises:
            feedline.Error: The state is from other data or another order.
        """
        saved, here = state.from_dict(state_dict), self._state()
        names = [source.name for source in self._settings.mixture.sources]
        state.check_continues(saved, here, names)
        self._seed, self._saved_lanes, self._travelled = saved.seed, saved.lanes, None
        self._progress = Progress(saved.cursor, resumed=True)

    def explain(self) -> Explanation:
        """Which steps run natively, which as Python and which on the device, and why."""
        heading = (
            f"{len(self._settings.mixture)} samples an epoch, on rank {self.rank} of "
            f"{self.world_size} with {self.threads} threads"
        )
        return explain(heading, self._engine.layout, self._settings.collate)

    def close(self) -> None:
        """Ends the threads, and frees what was prefetched. Iterating starts them again."""
        self._engine.close()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_engine", "_pass")}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored)
        self._progress = Progress(**vars(self._progress))
        self._start_engine()

    def _place(self) -> ranks.Place:
        return self._given_place or ranks.of_process_group() or ranks.Place(0, 1)

    def _route(self) -> Route:
        rank, world_size = self._place()
        if self.batch_size * world_size > _MOST_IN_A_GLOBAL_BATCH:
            raise ValueError(f"batch_size times world_size is past {_MOST_IN_A_GLOBAL_BATCH}")
        lanes = self._saved_lanes or self._engine.choose_lanes(world_size)
        return Route(self._seed, lanes, rank, world_size)

    def _state(self) -> state.State:
        route = self._travelled or self._route()
        return state.State(
            self._engine.course(),
            self._progress.to_save(),
            route.seed,
            route.lanes,
            self.batch_size * route.world_size,
        )


class _Pass:
    """One pass over a loader. After a batch that raised, it goes on with the next."""

    def __init__(self, loader: Loader, route: Route) -> None:
        self._loader, self._route = loader, route
        self._token, self._progress = loader._pass, loader._progress
        self._begun = self._ended = False

    def __iter__(self) -> "_Pass":
        return self

    def __next__(self) -> Any:
        loader, engine = self._loader, self._loader._engine
        if self._ended:
            raise StopIteration
        if self._token is not loader._pass:
            raise RuntimeError("the loader has begun another pass. Make a loader for each at once")
        # Frameworks call set_epoch() and load_state_dict() after iter(), too.
        if not self._begun or self._progress is not loader._progress:
            self._begun, self._progress = True, loader._progress
            self._progress.begin_pass()
            self._route = loader._route()
            engine.start(self._route, self._progress.cursor)
        elif not engine.is_running(self._route):
            engine.start(self._route, self._progress.cursor)

        batch, result = engine.take()
        self._progress.cursor, self._progress.resumed = engine.pipeline.cursor, False
        loader._travelled, engine.is_settled = self._route, True
        if not batch.size:
            self._ended = True
            raise StopIteration
        return result
