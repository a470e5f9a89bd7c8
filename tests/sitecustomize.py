"""Spares the tests, and the jobs that they start, the collector's passes over torch's modules.

Python runs this at start-up because `commands.run` puts this folder on PYTHONPATH. What these
packages define lives as long as the process, yet each full collection and the exit visit it all.
Once they are imported, the collector works as ever on the objects that are made afterwards.
"""

import gc
import sys

_LARGE = (
    *("torch", "torch._dynamo", "torchvision", "accelerate", "lightning", "timm"),
    *("datasets", "transformers.trainer", "transformers.modeling_utils"),
)


def _is_being_imported(name):
    return getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False)


def _set_aside_imports(phase, _):
    if phase == "start" and any(map(_is_being_imported, _LARGE)):
        gc.freeze()


gc.callbacks.append(_set_aside_imports)
