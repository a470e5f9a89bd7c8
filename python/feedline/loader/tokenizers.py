"""Keeps threads from using one of Hugging Face's tokenizers at once.

Each call stores its truncation and padding in the tokenizer and then encodes. So two calls with
different settings that overlap get each other's, or raise "Already borrowed".
"""

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator

from feedline.loader.seeded.escapes import reachable

# By the tokenizer's id, since it is shared by every field and loader that uses it.
_locks: dict[int, threading.RLock] = {}
# A lock that is held at a fork would stay held in the child.
os.register_at_fork(after_in_child=_locks.clear)


def _is_tokenizer(value: object) -> bool:
    inner = getattr(value, "__dict__", {}).get("_tokenizer")
    return type(inner).__module__.partition(".")[0] == "tokenizers"


class Guard:
    """For the tokenizers that a callable can be seen to hold. Most hold none."""

    def __init__(self, function: object) -> None:
        found = [value for _, value in reachable(function, _is_tokenizer)]
        for tokenizer in found:
            weakref.finalize(tokenizer, _locks.pop, id(tokenizer), None)
        # In one order, so that two guards cannot wait for each other.
        self._ids = sorted(map(id, found))

    @contextlib.contextmanager
    def _held(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for each in self._ids:
                stack.enter_context(_locks.setdefault(each, threading.RLock()))
            yield

    def held(self) -> contextlib.AbstractContextManager[None]:
        return self._held() if self._ids else contextlib.nullcontext()
