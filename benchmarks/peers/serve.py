"""Runs one library's task for ever, and writes a byte for each sample after the first batches.

It first leaves in a file its version, and how long the first batch took, imports aside.
"""

import importlib
import importlib.metadata
import itertools
import json
import os
import sys
import time
import warnings
from pathlib import Path

import torch

from peers.task import FRAMES, SIDE, Task


def main(module: str, medium: str, package: str, settings: str, note: str) -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    library = importlib.import_module(f"peers.with_{module}")
    fields = json.loads(settings)
    task = Task(Path(fields.pop("files")), Path(fields.pop("tars")), **fields)

    start_s = time.perf_counter()
    batches = getattr(library, medium)(task)
    first = next(batches)
    first_batch_s = time.perf_counter() - start_s
    shape = (task.batch_size, *([FRAMES] if medium == "videos" else []), 3, SIDE, SIDE)
    if (first.shape, first.dtype) != (shape, torch.float32):
        raise SystemExit(f"It gave {first.dtype} of {tuple(first.shape)}, not float32 of {shape}.")
    del first
    version = importlib.metadata.version(package)
    Path(note).write_text(json.dumps({"first_batch_s": first_batch_s, "version": version}))

    # The other workers' first batches are ready at about the same time, and would be a gift.
    for batch in itertools.islice(batches, task.workers, None):
        os.write(1, bytes(len(batch)))


if __name__ == "__main__":
    main(*sys.argv[1:])
