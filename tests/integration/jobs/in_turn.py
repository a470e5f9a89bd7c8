"""Runs several jobs, each in a fork, so that they pay once for the imports that they share.

It takes a JSON list of their arguments, and ends each one's output with an empty line.
"""

import json
import multiprocessing
import runpy
import sys

import datasets  # noqa: F401
import lightning  # noqa: F401
import timm  # noqa: F401
from transformers import Qwen2VLVideoProcessor, Trainer  # noqa: F401


def run(arguments):
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    for arguments in json.loads(sys.argv[1]):
        job = multiprocessing.get_context("fork").Process(target=run, args=[arguments])
        job.start()
        job.join()
        if job.exitcode:
            sys.exit(f"{arguments[0]} failed")
        print(flush=True)
