"""Looks through a callable, without running it, for randomness that `seeded` cannot reach."""

import collections
import contextlib
import dis
import functools
import itertools
import random
import sys
from collections.abc import Callable, Iterator
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch

from feedline.loader.seeded.modules import SHARED_NUMPY, SHARED_PYTHON

# A tokenizer's vocabulary must not be walked.
_MOST_OBJECTS = 2000
_MOST_ITEMS = 64

# Their code draws only in ways that are covered. What their objects hold is still looked at.
_TRUSTED = {"feedline", "numpy", "PIL", "torch", "torchvision", *sys.stdlib_module_names}

_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator, torch.Generator)
_ROUTED_PYTHON = {"choice", "randbytes", "randint", "randrange", "sample", "shuffle"}
_LAYERS = "Dropout1d Dropout2d Dropout3d AlphaDropout FeatureAlphaDropout RReLU"
_UNROUTED_LAYERS = tuple(getattr(torch.nn, name) for name in _LAYERS.split())
_FUNCTIONS = (
    "dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout rrelu gumbel_softmax"
)
_UNROUTED_FUNCTIONS = {getattr(torch.nn.functional, name) for name in _FUNCTIONS.split()}

Named = tuple[str, Any]


def reachable(function: object, is_wanted: Callable[[Any], object]) -> Iterator[Named]:
    """What a callable holds or names, as far as a quick look finds it."""
    # It keeps what it has seen alive, so that no id is used twice.
    seen: dict[int, object] = {}
    waiting = collections.deque([(_label(function), function)])
    while waiting and len(seen) < _MOST_OBJECTS:
        name, value = waiting.popleft()
        if id(value) in seen or type(value) in (str, bytes, int, float, bool, type(None)):
            continue
        seen[id(value)] = value
        wanted = None
        # Proxies and lazy modules can raise anything when they are looked at.
        with contextlib.suppress(Exception):
            if not (wanted := is_wanted(value)):
                waiting.extend(_parts(name, value))
        if wanted:
            yield name, value


def unseedable(function: object) -> list[str]:
    """A phrase for each thing found. An empty list proves nothing."""
    found = (f"{name} {_reason(value)}" for name, value in reachable(function, _reason))
    return list(dict.fromkeys(found))


def _label(value: object) -> str:
    return (value if isinstance(value, FunctionType) else type(value)).__name__


def _reason(value: Any) -> str | None:
    kind = type(value)
    if value is SHARED_NUMPY:
        return "is NumPy's global generator itself"
    if issubclass(kind, _GENERATORS):
        covered = value is SHARED_PYTHON or value is torch.default_generator
        return None if covered else f"is a generator of its own ({kind.__name__})"
    if issubclass(kind, torch.jit.ScriptModule | torch.jit.ScriptFunction):
        return "is TorchScript, whose draws cannot be seeded"
    if issubclass(kind, _UNROUTED_LAYERS) and value.training:
        return f"is a {kind.__name__}, which takes no generator"
    if kind is FunctionType:
        return "takes no generator" if value in _UNROUTED_FUNCTIONS else None
    owner = _owner(value)
    if owner is SHARED_PYTHON and value.__name__ not in _ROUTED_PYTHON:
        return f"was bound early: call it as random.{value.__name__}()"
    if owner is SHARED_NUMPY or any(
        value is vars(np.random)[name] for name in ("seed", "ranf", "sample")
    ):
        return f"was bound early: call it as numpy.random.{value.__name__}()"
    return None


def _owner(value: Any) -> object:
    return value.__self__ if isinstance(value, MethodType | BuiltinMethodType) else None


def _is_trusted(module_name: object) -> bool:
    return str(module_name).partition(".")[0] in _TRUSTED


def _parts(name: str, value: Any) -> Iterator[Named]:
    if value is SHARED_PYTHON or isinstance(value, ModuleType | torch.Tensor | np.ndarray):
        return
    if isinstance(value, FunctionType):
        yield from _used_by(value)
    elif isinstance(value, functools.partial):
        yield from ((name, part) for part in (value.func, value.args, value.keywords))
    elif isinstance(value, staticmethod | classmethod):
        yield name, value.__func__
    elif (owner := _owner(value)) is not None:
        yield name, owner
        yield name, getattr(value, "__func__", None)
    elif isinstance(value, dict):
        for key, item in itertools.islice(value.items(), _MOST_ITEMS):
            yield f"{name}[{key!r}]", item
    elif isinstance(value, list | tuple):
        yield from ((f"{name}[{at}]", item) for at, item in enumerate(value[:_MOST_ITEMS]))
    elif isinstance(value, type):
        for base in value.__mro__:
            if not _is_trusted(base.__module__):
                yield from ((f"{base.__name__}.{key}", item) for key, item in vars(base).items())
    else:
        kind = type(value)
        if kind.__module__ != "logging":
            for key, item in getattr(value, "__dict__", {}).items():
                yield f"{kind.__name__}.{key}", item
        for key in getattr(kind, "__slots__", ()):
            yield f"{kind.__name__}.{key}", getattr(value, key, None)
        yield name, kind


def _used_by(function: FunctionType) -> Iterator[Named]:
    where = f"in {function.__name__}"
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):
            yield f"{name} {where}", cell.cell_contents
    if _is_trusted(function.__globals__.get("__name__")):
        return
    for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
        yield f"a default {where}", default
    for name, value in _globals(function.__code__, function.__globals__):
        yield f"{name} {where}", value


def _globals(code: CodeType, scope: dict[str, Any]) -> Iterator[Named]:
    """Follows `module.name` too, unless that is how a covered function is reached."""
    name, value = "", None
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            name, value = instruction.argval, scope.get(instruction.argval)
        elif (
            instruction.opname in ("LOAD_ATTR", "LOAD_METHOD")
            and isinstance(value, ModuleType)
            and value not in (random, np.random)
        ):
            name, value = f"{name}.{instruction.argval}", vars(value).get(instruction.argval)
        else:
            value = None
            continue
        yield name, value
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals(constant, scope)
