"""One batch's copies to a device."""

import torch

from feedline.loader.devices.links import Link
from feedline.loader.devices.pins import Pins


class Trip:
    """Its work goes to the current stream. Host memory is held until `end` has seen it copied."""

    def __init__(self, link: Link, pins: Pins | None, blocking: bool) -> None:
        self.link = link
        self._pins, self._blocking = pins, blocking
        self._sources: list[torch.Tensor] = []
        self._constants: dict[int, torch.Tensor] = {}
        self.sent_bytes = 0

    def upload(self, tensor: torch.Tensor) -> torch.Tensor:
        if not tensor.is_cpu:
            return tensor
        source = tensor if self._pins is None else self._pins.pinned(tensor)
        self._sources.append(source)
        self.sent_bytes += source.nbytes
        return self.link.copy(source, wait=self._blocking)

    def constant(self, tensor: torch.Tensor) -> torch.Tensor:
        """Uploads it once. It must outlive the trip."""
        if id(tensor) not in self._constants:
            self._constants[id(tensor)] = self.upload(tensor)
        return self._constants[id(tensor)]

    def drain(self) -> None:
        """Waits for all work so far."""
        self.link.wait_for(self.link.mark())

    def end(self) -> None:
        if self._sources and not self._blocking:
            self.drain()
        self._sources.clear()
