"""What a loader has compiled and started. It is never pickled, and can all be made again."""

import contextlib
import functools
import itertools
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch

from feedline import _core
from feedline.errors import Error
from feedline.loader import state
from feedline.loader.assembly import Assembly, Collate, StaleMeasures
from feedline.loader.batching import Group, Pack
from feedline.loader.capacity import capacity
from feedline.loader.devices import links
from feedline.loader.devices.courier import BlockingPipeline, OverlappingPipeline
from feedline.loader.devices.sender import Tally
from feedline.loader.devices.transfer import Transfer, resolved
from feedline.loader.failures import Failures, public_errors
from feedline.loader.fields import Field, Image, Video
from feedline.loader.interruption import interruptibly
from feedline.loader.lanes import check_stream_length, check_streams, choose_lanes, is_lone_stream
from feedline.loader.layout import Layout
from feedline.loader.measures import Measured
from feedline.loader.pipeline import Capacity, Cursor, Made, Pipeline
from feedline.loader.placement import Placement
from feedline.loader.seeded import unseedable
from feedline.loader.sources.mixture import Mixture
from feedline.machine.cores import default_threads


@dataclass(frozen=True)
class Settings:
    mixture: Mixture
    fields: Mapping[str, Field]
    batch_size: int
    shuffle: bool
    drop_last: bool
    threads: int | None
    skip: bool
    collate: Collate | None
    batching: Group | Pack | None
    prefetch_bytes: int | None
    max_failure_rate: float
    device: torch.device
    transfer: Transfer
    placement: Placement


@dataclass(frozen=True)
class Route:
    """With the settings, all that decides one rank's batches."""

    seed: int
    lanes: tuple[state.Lanes, ...]
    rank: int
    world_size: int


class Engine:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.layout = Layout(
            settings.fields, settings.batching, settings.placement, settings.collate is not None
        )
        self.tally: Tally = Counter()
        # Where the running pipeline's batches go.
        self._device = settings.device
        with public_errors():
            self._sources = [source.native() for source in settings.mixture.sources]
        check_streams(
            settings.mixture, self._sources, settings.shuffle, settings.batching is not None
        )
        self._caching = {each.storage for each in settings.mixture.sources if each.storage.cache}
        self.failures = Failures(self._sources, settings.max_failure_rate)
        self._measured: Measured | None = None
        self._running: tuple[Route, Pipeline] | None = None
        self._last_length: tuple[Route, int, int] | None = None
        # Where a pass would end that goes by one of the lengths that have been told.
        self._told_rows: set[int] = set()
        # False from the taking of a batch until it is counted. An interrupt there may have lost it.
        self.is_settled = True
        # A missing column is an error now, and not at the first batch.
        self._stages(self._schedule(Route(0, self.choose_lanes(1), 0, 1), _core.Batching()))

    @property
    def threads(self) -> int:
        return self._settings.threads or default_threads()

    def choose_lanes(self, world_size: int) -> tuple[state.Lanes, ...]:
        settings = self._settings
        if not settings.shuffle:
            return ()
        mixture = settings.mixture
        return choose_lanes(
            mixture, self._sources, settings.batch_size, world_size, settings.batching is not None
        )

    def course(self) -> state.Course:
        mixture, batching = self._settings.mixture, self._settings.batching
        return state.Course(
            sources=tuple(
                replace(source.identity, kind=source.kind_in_states) for source in mixture.sources
            ),
            shares=mixture.shares,
            shuffle=self._settings.shuffle,
            batching="packed" if isinstance(batching, Pack) else "grouped" if batching else "plain",
            budget=batching.budget if isinstance(batching, Pack) else 0,
            measures=self._measures().digest if batching else "",
        )

    def batches_in(self, route: Route, epoch: int) -> int:
        # Under grouping or packing, counting walks the whole epoch.
        if self._last_length is None or self._last_length[:2] != (route, epoch):
            count = functools.partial(self._schedule(route).batches_from, epoch, 0)
            batches = interruptibly(count) if self._settings.batching else count()
            self._last_length = route, epoch, batches
        if self._settings.batching is not None:
            self._told_rows.add(self._last_length[2] * self._settings.batch_size * route.world_size)
        return self._last_length[2]

    def start(self, route: Route, cursor: Cursor) -> None:
        """Keeps what has been prefetched, if that is what comes next."""
        if self.is_running(route):
            # Frameworks stop at len(loader), and never ask for the epoch's end.
            if cursor == (self.pipeline.cursor.epoch + 1, 0):
                self._end_epoch()
            if self.pipeline.cursor == cursor:
                return
        self.close()
        settings, schedule = self._settings, self._schedule(route)

        def flags_padding(epoch: int) -> bool:
            return schedule.may_pad_from(epoch, cursor.row if epoch == cursor.epoch else 0)

        pads = any(spec.pad is not None for spec in settings.fields.values())
        always_assemble = pads or settings.collate is not None or settings.batching is not None
        room = capacity(
            self.threads,
            settings.batch_size,
            settings.prefetch_bytes,
            settings.skip,
            always_assemble,
        )
        assemble = Assembly(self.layout, settings.collate, flags_padding)
        stages = self._stages(schedule)
        with public_errors():
            self._running = route, self._new_pipeline(stages, assemble, room, cursor)
        self.is_settled = True

    def _new_pipeline(
        self, stages: _core.Stages, assemble: Assembly, room: Capacity, cursor: Cursor
    ) -> Pipeline:
        makers, transfer = self.layout.makers, self._settings.transfer
        self._device = resolved(self._settings.device)
        link = links.link_to(self._device)
        on_cpu = self._device.type == "cpu"
        if on_cpu and not link.has_streams and not self.layout.leaves_work_to_device:
            return Pipeline(stages, makers, assemble, room, cursor)
        overlaps = transfer.overlap and (link.has_streams or on_cpu)
        kind = OverlappingPipeline if overlaps else BlockingPipeline
        return kind(stages, makers, assemble, room, cursor, link, transfer, self.tally)

    def _end_epoch(self) -> None:
        if self.pipeline.at_epoch_end:
            self.pipeline.take()
        elif self.pipeline.cursor.row in self._told_rows:
            warnings.warn(
                "A pass over the loader stopped at the len() of another epoch, and left batches "
                "out. With batching, epochs differ in length: iterate to the end of each.",
                stacklevel=4,
            )

    def is_running(self, route: Route) -> bool:
        same = self._running is not None and self._running[0] == route
        usable = same and self.is_settled and self.pipeline.usable
        return usable and self._device == resolved(self._settings.device)

    @property
    def pipeline(self) -> Pipeline:
        assert self._running is not None
        return self._running[1]

    def take(self) -> tuple[_core.Batch, Any]:
        """A batch with no samples marks the end of an epoch."""
        self.is_settled = False
        batch, made = self.pipeline.take()
        for storage in self._caching:
            storage.warn_of_cache_fault()
        if not batch.size:
            return batch, None
        try:
            return batch, self._result(batch, made)
        except Exception as error:
            # The pass may go on behind a batch that has failed.
            self.is_settled = isinstance(error, Error) or error is made.assembly_error
            made.assembly_error = None  # Its traceback now holds `made`, and the loader.
            raise

    def _result(self, batch: _core.Batch, made: Made) -> Any:
        self.failures.check(batch, made)
        try:
            return self.pipeline.result(batch, made)
        except StaleMeasures as error:
            self._measures().forget()
            raise Error(
                f"The samples are not as they were measured for batching: {error}. The data or a "
                "transform has changed, a transform's length is random, or a column of lengths or "
                "sizes is wrong. A new loader measures them again."
            ) from None

    def close(self) -> None:
        running, self._running = self._running, None
        if running is not None:
            running[1].close()

    def warn_of_unseedable(self) -> None:
        owners: dict[str, list[Any]] = {"collate": [self._settings.collate]}
        for name, spec in self._settings.fields.items():
            own: list[Any] = spec.views if isinstance(spec, Image) else [spec.transform]
            chooses = isinstance(spec, Video) and callable(spec.frames) and spec.frames
            owners[f'field "{name}"'] = [*own, chooses]
        for owner, functions in owners.items():
            names = []
            with contextlib.suppress(Exception):
                names = [name for each in functions if each for name in unseedable(each)]
            if names:
                warnings.warn(
                    f"The loader cannot seed all that {owner} draws, so its batches will not "
                    f"repeat: {'; '.join(names)}.",
                    stacklevel=3,
                )

    def _measures(self) -> Measured:
        settings = self._settings
        if self._measured is None:
            self._measured = Measured(
                settings.mixture.sources, self.layout, self.threads, settings.skip
            )
        return self._measured

    def _schedule(self, route: Route, batching: _core.Batching | None = None) -> _core.Schedule:
        settings, mixture = self._settings, self._settings.mixture
        lanes = itertools.starmap(_core.Lanes, route.lanes)
        parts = [
            _core.OrderPart(len(source), share, next(lanes, None), source.sharding)
            for source, share in zip(self._sources, mixture.shares, strict=True)
        ]
        if batching is None:
            batching = self._measures().batching if settings.batching else _core.Batching()
        drop_last = settings.drop_last
        if is_lone_stream(self._sources):
            check_stream_length(mixture, settings.batch_size * route.world_size)
            drop_last = True
        split = _core.Split(settings.batch_size, route.rank, route.world_size, drop_last)
        return _core.Schedule(_core.Order(parts, route.seed), batching, split)

    def _stages(self, schedule: _core.Schedule) -> _core.Stages:
        fields = [maker.bound for maker in self.layout.makers]
        with public_errors():
            return _core.Stages(schedule, self._sources, fields)
