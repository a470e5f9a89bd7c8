"""Spares the tests, and the jobs that they start, the collector's passes over torch's modules.

Python runs this at start-up because `commands.run` puts this folder on PYTHONPATH. What these
packages define lives as long as the process, yet each full collection and the exit visit it all.
Once they are imported, the collector works as ever on the objects that are made afterwards.
"""

import atexit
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


@atexit.register
def _let_triton_end():
    """From 3.9 on, it lists on standard error the objects of its own that outlive the exit."""
    release = getattr(sys.modules.get("triton"), "__version__", "0.0").split(".")[:2]
    if tuple(map(int, release)) >= (3, 9):
        gc.callbacks.remove(_set_aside_imports)
        gc.unfreeze()
