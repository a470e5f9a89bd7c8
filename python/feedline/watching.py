"""The one call that shows a loader to the profiler, where it is no DataLoader."""

import sys
from collections.abc import Iterable
from typing import Any, TypeVar, cast

Loader = TypeVar("Loader", bound=Iterable[Any])


def watch(loader: Loader, *, name: str | None = None, batch_size: int | None = None) -> Loader:
    """Lets `feedline profile` see any iterable of batches. Otherwise it gives `loader` itself.

    Args:
        loader: Anything that a training loop iterates over, a generator too.
        name: What the profile calls it. By default, its class's name.
        batch_size: The samples in a full batch. By default, the batch's first dimension.
    """
    if batch_size is not None and (type(batch_size) is not int or batch_size < 1):
        raise ValueError(f"batch_size must be a whole number of 1 or more, not {batch_size!r}")
    if (profile := sys.modules.get("feedline.hooks.profile")) is None:
        return loader
    import torch  # noqa: F401  The trainer's hooks are set up by this import.

    from feedline.hooks import wrapper

    if profile.trainer is None:
        return loader
    return cast(Loader, wrapper.wrap(profile.trainer, loader, batch_size, name))
