"""Finishes the samples of one field that native threads have left as regions or as JPEG files."""

from collections.abc import Iterator, Sequence

import torch

from feedline import _core
from feedline.loader.devices import jpeg, pixels
from feedline.loader.devices.jobs import PIXELS_BUFFER, tensor_in
from feedline.loader.devices.trip import Trip
from feedline.loader.placement import PLACEMENTS, Placement

# Whole photos are far larger than their batch, so they are decoded and resized so much at a time.
_MOST_DECODED_BYTES = 512 << 20


def _groups(files: Sequence[_core.EncodedJpeg]) -> Iterator[range]:
    """One at least."""
    first = size_bytes = 0
    for number, file in enumerate(files):
        own_bytes = 3 * file.width * file.height
        if number > first and size_bytes + own_bytes > _MOST_DECODED_BYTES:
            yield range(first, number)
            first, size_bytes = number, 0
        size_bytes += own_bytes
    yield range(first, len(files))


class Regions:
    """All views of the field are finished together, since they share a decode."""

    def __init__(
        self, views: Sequence[_core.DeferredBatch], tables: Sequence[torch.Tensor]
    ) -> None:
        self._views, self._tables = views, tables
        self._finished: list[torch.Tensor] = []
        # The files that the device's decoder has refused, by their number.
        self._refused: set[int] = set()

    def shapes(self, view: int) -> list[tuple[int, torch.Size]]:
        """With their slots."""
        deferred = self._views[view]
        return list(zip(deferred.slots, map(torch.Size, deferred.shapes), strict=True))

    def placements(self, view: int) -> dict[int, Placement]:
        """By slot, once the view is finished."""
        deferred = self._views[view]
        pairs = zip(deferred.slots, deferred.placements, strict=True)
        found = {slot: PLACEMENTS[each.value] for slot, each in pairs}
        with_files = [slot for slot, each in found.items() if each == "decode"]
        found.update((with_files[number], "transform") for number in self._refused)
        return found

    def finished(self, view: int, trip: Trip) -> torch.Tensor:
        """The samples' values, end to end."""
        if not self._finished:
            self._finished = self._finish(trip)
        return self._finished[view]

    def _finish(self, trip: Trip) -> list[torch.Tensor]:
        work = []
        for view, (deferred, table) in enumerate(zip(self._views, self._tables, strict=True)):
            count = sum(shape.numel() for _, shape in self.shapes(view))
            out = torch.empty(count, dtype=table.dtype, device=trip.link.device)
            blocks = [trip.upload(tensor_in(block)) for block in deferred.blocks]
            work.append((tensor_in(deferred.jobs), blocks, trip.constant(table), out))

        files = self._views[0].files
        for group in _groups(files):
            images, refused = jpeg.decode(files[group.start : group.stop], trip)
            self._refused.update(group[number] for number in refused)
            for all_jobs, blocks, table, out in work:
                # A region counts as a file below 0, and goes with the first group.
                file = all_jobs[:, PIXELS_BUFFER] - len(blocks)
                jobs = all_jobs[(file.clamp(min=0) >= group.start) & (file < group.stop)]
                jobs[:, PIXELS_BUFFER] -= group.start
                pixels.resample(jobs, [*blocks, *images], table, out, trip)
            del images
        return [out for *_, out in work]
