"""Keeps another package's copy of zlib from answering the native module's calls.

decord makes its zlib 1.2.3 global. What is loaded later then gets the old functions from that copy
and the newer ones from the system's. libpng can read nothing with that mixture.
"""

import importlib.util
import os
import sys
import warnings


def _is_replaced(function: str, library: str) -> bool:
    import ctypes

    try:
        found = [getattr(ctypes.CDLL(name), function) for name in (None, library)]
    except (AttributeError, OSError):
        return False
    return len({ctypes.cast(each, ctypes.c_void_p).value for each in found}) > 1


def load_past_it(module: str) -> None:
    """If there is such a copy, loads the module so that its own libraries come first."""
    # Packages make a library global through ctypes, and importing it would slow every start.
    ctypes = sys.modules.get("ctypes")
    if ctypes is None or not _is_replaced("inflate", "libz.so.1"):
        return
    # The module would pass over that allocator too, and free with one what the other gave.
    if _is_replaced("malloc", "libc.so.6"):
        warnings.warn(
            "Another package, such as decord, has replaced zlib, so Feedline may leave PNG files "
            "to Pillow. Put `from feedline import Loader` before that package's import.",
            stacklevel=1,
        )
    elif spec := importlib.util.find_spec(module):
        ctypes.CDLL(spec.origin, os.RTLD_NOW | os.RTLD_DEEPBIND)
