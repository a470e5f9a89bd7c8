"""Leads a seeded thread from torch's global CPU generator to its private one."""

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from feedline.loader.seeded.streams import Streams, current

Function = Callable[..., Any]

_TAKE_A_GENERATOR = [
    getattr(owner, name)
    for owner, names in (
        (torch, "rand randn randint randperm normal bernoulli multinomial poisson binomial"),
        (torch, "_standard_gamma _sample_dirichlet rrelu rrelu_"),
        (torch.Tensor, "uniform_ normal_ random_ exponential_ geometric_ cauchy_ log_normal_"),
        (torch.Tensor, "bernoulli bernoulli_ multinomial"),
        # The mode is shown these, and not the calls inside them.
        (torch.nn.init, "uniform_ normal_ kaiming_uniform_"),
    )
    for name in names.split()
]


# Older releases take no generator for these, so they are spelled as torch computes them.
def _rand_like(input: torch.Tensor, *, generator: torch.Generator, **options: Any) -> torch.Tensor:
    return _filled(input, options, lambda empty: empty.uniform_(generator=generator))


def _randn_like(input: torch.Tensor, *, generator: torch.Generator, **options: Any) -> torch.Tensor:
    return _filled(input, options, lambda empty: empty.normal_(generator=generator))


def _randint_like(
    input: torch.Tensor, *bounds: int, generator: torch.Generator, **options: Any
) -> torch.Tensor:
    named = [options.pop(name) for name in ("low", "high") if name in options]
    low, high = [0, *map(int, [*bounds, *named])][-2:]
    return _filled(input, options, lambda empty: empty.random_(low, high, generator=generator))


def _filled(
    like: torch.Tensor, options: dict[str, Any], fill: Callable[[torch.Tensor], torch.Tensor]
) -> torch.Tensor:
    requires_grad = options.pop("requires_grad", False)
    return fill(torch.empty_like(like, **options)).requires_grad_(requires_grad)


def _dropout(
    input: torch.Tensor,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    generator: torch.Generator,
) -> torch.Tensor:
    if not (training and 0 < p < 1):
        return torch.nn.functional.dropout(input, p, training, inplace)
    kept = torch.empty_like(input).bernoulli_(1 - p, generator=generator).div_(1 - p)
    return input.mul_(kept) if inplace else input * kept


_WITH_A_GENERATOR: dict[Function, Function] = {
    **{function: function for function in _TAKE_A_GENERATOR},
    torch.rand_like: _rand_like,
    torch.randn_like: _randn_like,
    torch.randint_like: _randint_like,
    torch.nn.functional.dropout: _dropout,
}


def _uses_global_cpu_generator(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    given = kwargs.get("generator")
    if given is not None:
        return given is torch.default_generator
    on_cpu = True
    for value in (*args, *kwargs.values()):
        if isinstance(value, torch.Generator):
            return False
        if isinstance(value, torch.Tensor):
            on_cpu = value.is_cpu
    device = kwargs.get("device")
    return on_cpu if device is None else torch.device(device).type == "cpu"


class _PrivateGenerator(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Function,
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        draw = _WITH_A_GENERATOR.get(func)
        if draw is not None:
            streams = current.streams
            if streams is not None and _uses_global_cpu_generator(args, kwargs):
                return draw(*args, **{**kwargs, "generator": streams.torch()})
        return func(*args, **kwargs)


# It has no state, and torch keeps a stack of modes for each thread.
MODE: Any = _PrivateGenerator()


def _seed(streams: Streams) -> int:
    return streams.torch().manual_seed(streams.fresh_seed()).initial_seed()


def _set_rng_state(streams: Streams, new_state: torch.Tensor) -> None:
    streams.torch().set_state(new_state)


_STATE_FUNCTIONS: dict[str, Function] = {
    "manual_seed": lambda streams, seed: streams.torch().manual_seed(int(seed)),
    "seed": _seed,
    "initial_seed": lambda streams: streams.torch().initial_seed(),
    "get_rng_state": lambda streams: streams.torch().get_state(),
    "set_rng_state": _set_rng_state,
}


# Only its code is used, with torch's globals, so all that it needs comes as defaults.
def _choose(*args: Any, _current: Any, _real: Function, _private: Function, **kwargs: Any) -> Any:
    streams = _current.streams
    return _real(*args, **kwargs) if streams is None else _private(streams, *args, **kwargs)


def install() -> None:
    """Modes are not shown `torch.manual_seed` and its kin, so these get new code.

    That keeps their identity, reaches names that are already bound, and leaves the `torch` module
    as quick as it was.
    """
    for name, private in _STATE_FUNCTIONS.items():
        function = inspect.unwrap(getattr(torch.random, name))
        if not isinstance(function, FunctionType) or function.__closure__:
            continue
        code = function.__code__
        real = FunctionType(code, function.__globals__, name, function.__defaults__)
        real.__kwdefaults__ = function.__kwdefaults__
        vars(function)["__signature__"] = inspect.signature(function)
        function.__kwdefaults__ = {"_current": current, "_real": real, "_private": private}
        # torch.compile decides by the file's name whether to trace into a function.
        function.__code__ = _choose.__code__.replace(
            co_name=name, co_filename=code.co_filename, co_firstlineno=code.co_firstlineno
        )
