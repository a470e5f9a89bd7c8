"""Tells torchvision's own transforms from everything else, without importing torchvision."""

import functools
from typing import Any


@functools.lru_cache(maxsize=512)
def _class_name(cls: type) -> str:
    module = cls.__module__
    if module == "torchvision.transforms.transforms":
        return f"v1.{cls.__qualname__}"
    if module.startswith("torchvision.transforms.v2."):
        return f"v2.{cls.__qualname__}"
    if module == "torch.nn.modules.container":
        return f"nn.{cls.__qualname__}"
    return ""


def name_of(step: Any) -> str:
    """Such as "v2.Resize". Empty for a subclass or a hooked instance, which may do anything."""
    name = _class_name(type(step))  # type: ignore[arg-type]
    if name:
        state = step.__dict__
        if state.get("_forward_hooks") or state.get("_forward_pre_hooks") or "forward" in state:
            return ""
    return name


def flatten(transform: Any) -> list[tuple[str, Any]]:
    """The steps of nested containers in order, each with its name."""
    name = name_of(transform)
    if name in ("v1.Compose", "v2.Compose"):
        children = transform.transforms
    elif name == "nn.Sequential":
        children = transform
    else:
        return [(name, transform)]
    return [step for child in children for step in flatten(child)]
