"""Runs the steps of torchvision's Compose, so that they can be timed or fused."""

import functools
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from feedline import _core
from feedline.hooks.imports import when_imported
from feedline.hooks.patch import Function, intern, replace, timed

# Given a value and the steps from some index on: their result and their count, or None.
Fuser = Callable[[Any, Sequence[Any], int], tuple[Any, int] | None]

_FEATURE = "following torchvision's transforms"
# Classes that time themselves, also outside a Compose.
_self_timing: set[type] = set()


def times_itself(step: Any) -> bool:
    return type(step) in _self_timing


def _unless_compiling(original: Function, hooked: Function) -> Function:
    """torch.compile must trace the code that it would have traced anyway."""
    is_compiling = sys.modules["torch"].compiler.is_compiling

    def call(*args: Any, **kwargs: Any) -> Any:
        if is_compiling():
            return original(*args, **kwargs)
        return hooked(*args, **kwargs)

    return call


def step_name(step: Any) -> str:
    name = getattr(step, "__name__", None)
    if name == "<lambda>" and (code := getattr(step, "__code__", None)):
        return f"lambda at {os.path.basename(code.co_filename)[-40:]}:{code.co_firstlineno}"
    return name if isinstance(name, str) else type(step).__name__


class TransformHooks:
    def __init__(self, timing: bool) -> None:
        self.fuser: Fuser | None = None
        self._timing = timing
        # By such a class and its __call__: the same without the checks that a Compose has made.
        self._direct: dict[Any, Function] = {}
        self._module_call: Any = None

    def install(self) -> None:
        when_imported("torchvision.transforms", _FEATURE, lambda m: self._hook(m, "__call__"))
        when_imported("torchvision.transforms.v2", _FEATURE, lambda m: self._hook(m, "forward"))

    def _hook(self, module: Any, method: str) -> None:
        replace(module.Compose, method, self._make_compose)
        _self_timing.add(module.Compose)
        if not self._timing:
            return
        classes = [
            cls
            for cls in vars(module).values()
            if isinstance(cls, type) and cls.__module__.startswith(module.__name__)
        ]
        # Collected first, so that a subclass does not inherit its parent's timer as well.
        calls = {
            cls: cls.__call__
            for cls in classes
            if cls.__name__ not in ("Compose", "Transform")
            and any("__call__" in vars(base) for base in cls.__mro__)
        }
        module_class = sys.modules["torch"].nn.Module
        self._module_call = module_class.__call__

        # Looked up at each call, because torch.fx replaces it while it traces.
        @functools.wraps(module_class.__call__)
        def call_module(*args: Any, **kwargs: Any) -> Any:
            return module_class.__call__(*args, **kwargs)

        for cls, call in calls.items():
            late = call_module if call is self._module_call else call
            # TorchScript compiles forward(), so replacing __call__ leaves scripting intact.
            hooked = _unless_compiling(late, timed(_core.Kind.TRANSFORM, late, cls.__name__))
            cls.__call__ = functools.wraps(call)(hooked)  # type: ignore[method-assign]
            _self_timing.add(cls)
            self._direct[cls, hooked] = timed(_core.Kind.TRANSFORM, call, cls.__name__)

    def _make_compose(self, original: Function) -> Function:
        module_class = sys.modules["torch"].nn.Module

        def compose(container: Any, *inputs: Any, **named: Any) -> Any:
            steps = container.transforms
            if len(inputs) != 1 or named or not steps or type(steps) not in (list, tuple):
                return original(container, *inputs, **named)
            value, index = inputs[0], 0
            direct = self._direct if module_class.__call__ is self._module_call else {}
            while index < len(steps):
                fused = self.fuser(value, steps, index) if self.fuser else None
                step = steps[index]
                call = direct.get((type(step), type(step).__call__), self._call)
                value, count = fused or (call(step, value), 1)
                index += count
            return value

        return _unless_compiling(original, compose)

    def _call(self, step: Any, value: Any) -> Any:
        if not self._timing or times_itself(step):
            return step(value)
        start_ns = _core.now_ns()
        try:
            return step(value)
        finally:
            _core.emit(_core.Kind.TRANSFORM, intern(step_name(step)), start_ns)
