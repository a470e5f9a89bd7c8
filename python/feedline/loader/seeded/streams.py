"""The three random streams that follow from a key, and which of them a thread is using."""

import hashlib
import random
import struct
import threading

import numpy as np
import torch

# torch.manual_seed keeps 32 bits, so the whole state is written. Checkpoints hold this layout: the
# seed, the words left, whether it is seeded, the next word, and then 624 words of 8 bytes each.
_TORCH_HEADER = struct.Struct("=QiiQ")
_TORCH_WORDS = 624
_TORCH_STATE_BYTES = torch.Generator().get_state().numel()

# Making a RandomState costs ten times what seeding one does.
_spare_numpy: list[np.random.RandomState] = []


class Streams:
    """Each is seeded when it is first used. Only one thread may use them."""

    __slots__ = ("_key", "_numpy", "_python", "_seeds_made", "_torch")

    def __init__(self, key: int) -> None:
        self._key = key % 2**64
        self._python: random.Random | None = None
        self._numpy: np.random.RandomState | None = None
        self._torch: torch.Generator | None = None
        self._seeds_made = 0

    def python(self) -> random.Random:
        if self._python is None:
            self._python = random.Random(int.from_bytes(self._bytes(b"python", 16), "little"))
        return self._python

    def numpy(self) -> np.random.RandomState:
        if self._numpy is None:
            try:
                self._numpy = _spare_numpy.pop()
            except IndexError:
                self._numpy = np.random.RandomState(0)
            self._numpy.seed(np.frombuffer(self._bytes(b"numpy", 16), "<u4"))
        return self._numpy

    def torch(self) -> torch.Generator:
        if self._torch is None:
            state = np.zeros(_TORCH_STATE_BYTES, np.uint8)
            _TORCH_HEADER.pack_into(state.data, 0, self._key, 1, 1, 0)
            words = np.frombuffer(state, np.uint64, _TORCH_WORDS, _TORCH_HEADER.size)
            words[:] = np.frombuffer(self._bytes(b"torch", 4 * _TORCH_WORDS), "<u4")
            self._torch = torch.Generator().set_state(torch.from_numpy(state))
        return self._torch

    def fresh_seed(self) -> int:
        """Stands for the system's entropy: 64 bits, and others at each call."""
        self._seeds_made += 1
        return int.from_bytes(self._bytes(b"seed %d" % self._seeds_made, 8), "little")

    def close(self) -> None:
        if self._numpy is not None:
            _spare_numpy.append(self._numpy)
            self._numpy = None

    def _bytes(self, purpose: bytes, count: int) -> bytes:
        return hashlib.shake_128(self._key.to_bytes(8, "little") + purpose).digest(count)


class _Current(threading.local):
    streams: Streams | None = None


current = _Current()
