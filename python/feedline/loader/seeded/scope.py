"""The block within which a thread has private random streams."""

import os
import threading

from feedline.loader.seeded import modules, tensors
from feedline.loader.seeded.streams import Streams, current

_installing = threading.Lock()
_installed = False
os.register_at_fork(
    before=_installing.acquire,
    after_in_parent=_installing.release,
    after_in_child=_installing.release,
)


def _install() -> None:
    global _installed
    with _installing:
        if not _installed:
            modules.install()
            tensors.install()
            _installed = True


class seeded:
    """Within `with seeded(key):`, this thread's random numbers follow from the 64-bit key alone.

    That covers torch's global CPU generator, the `random` module and the functions of
    `numpy.random`. Seeding one of them, or saving and restoring its state, touches only the private
    stream. `seed()` and `default_rng()` without a seed take one from the key. Other threads draw
    what they would have drawn, from the same function objects. Blocks nest, and take no lock.

    These escape, and `unseedable` finds most of them:

    - A generator that an object keeps for itself, as albumentations and scipy.stats do.
    - Names bound outside a block: any from `numpy.random`, and those from `random` other than
      `choice`, `randbytes`, `randint`, `randrange`, `sample` and `shuffle`.
    - Draws on a GPU, in compiled code (TorchScript, torch.compile, numba, OpenCV), on threads that
      the callable starts, and by methods of `torch.default_generator`.
    - torch's layers that draw and take no generator, apart from plain dropout.
    """

    __slots__ = ("_key", "_outer")

    def __init__(self, key: int) -> None:
        self._key = key
        self._outer: list[Streams | None] = []

    def __enter__(self) -> None:
        if not _installed:
            _install()
        outer = current.streams
        current.streams = Streams(self._key)
        self._outer.append(outer)
        if outer is None:
            tensors.MODE.__enter__()

    def __exit__(self, *_: object) -> None:
        streams, current.streams = current.streams, self._outer.pop()
        if current.streams is None:
            tensors.MODE.__exit__(None, None, None)
        if streams is not None:
            streams.close()
