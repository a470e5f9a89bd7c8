"""Leads a seeded thread from `random` and `numpy.random` to its private streams."""

import functools
import importlib
import random
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from feedline.loader.seeded.streams import Streams, current

Function = Callable[..., Any]

# The objects whose methods the two modules export.
SHARED_PYTHON: random.Random = vars(random)["_inst"]
SHARED_NUMPY: np.random.RandomState = vars(np.random.mtrand)["_rand"]

# These know a function by its identity, and may first meet it on a seeded thread.
_COMPILERS = ("numba.", "torch._dynamo.")


def _forwarder(real: Function, private: Callable[[Streams], Function]) -> Function:
    """Chooses at each call, since it may be kept: by a module that a transform imports, say."""

    @functools.wraps(real)
    def forward(*args: Any, **kwargs: Any) -> Any:
        streams = current.streams
        return (real if streams is None else private(streams))(*args, **kwargs)

    return forward


def _route(module: ModuleType, private: dict[str, Callable[[Streams], Function]]) -> None:
    real = {name: getattr(module, name) for name in private}
    forwarders = {name: _forwarder(real[name], private[name]) for name in private}
    look_up = type(module).__getattribute__

    class Routed(ModuleType):
        def __getattribute__(self, name: str) -> Any:
            value = look_up(self, name)
            if current.streams is None or name not in real or value is not real[name]:
                return value
            asker = sys._getframe(1).f_globals.get("__name__")
            return value if str(asker).startswith(_COMPILERS) else forwarders[name]

        # cloudpickle and dill know a module by its exact type.
        def __reduce__(self) -> tuple[Function, tuple[str]]:
            return importlib.import_module, (self.__name__,)

    module.__class__ = Routed


def _methods(
    module: ModuleType, shared: object, stream: Callable[[Streams], object]
) -> dict[str, Callable[[Streams], Function]]:
    def method(name: str) -> Callable[[Streams], Function]:
        return lambda streams: getattr(stream(streams), name)

    exported = vars(module).items()
    return {name: method(name) for name, f in exported if getattr(f, "__self__", None) is shared}


def _seed_python(streams: Streams) -> Function:
    return lambda a=None, version=2: streams.python().seed(
        streams.fresh_seed() if a is None else a, version
    )


def _seed_numpy(streams: Streams) -> Function:
    return lambda seed=None: streams.numpy().seed(
        divmod(streams.fresh_seed(), 2**32) if seed is None else seed
    )


def _default_rng(streams: Streams) -> Function:
    real = vars(np.random)["default_rng"]
    return lambda seed=None: real(streams.fresh_seed() if seed is None else seed)


def _route_bound_names() -> None:
    """`from random import choice` holds a method of the shared object, which asks it for bits.

    Those that ask for its `random` stay as they are: torch.compile would no longer trace the
    trainer's `random.random()` if that method or the object's class were replaced.
    """
    shared = SHARED_PYTHON.getrandbits

    def getrandbits(count: int, /) -> int:
        streams = current.streams
        return shared(count) if streams is None else streams.python().getrandbits(count)

    vars(SHARED_PYTHON)["getrandbits"] = getrandbits


def install() -> None:
    _route(random, _methods(random, SHARED_PYTHON, Streams.python) | {"seed": _seed_python})
    numpy = _methods(np.random, SHARED_NUMPY, Streams.numpy)
    aliases = dict.fromkeys(("ranf", "sample"), numpy["random_sample"])
    _route(np.random, numpy | aliases | {"seed": _seed_numpy, "default_rng": _default_rng})
    _route_bound_names()
