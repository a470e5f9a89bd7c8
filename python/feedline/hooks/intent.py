"""Guesses, before any model has run, whether a batch is asked for to train on.

--data-only and --replay must choose a loader then. Where this guesses wrong, the user names one.
"""

import linecache
import sys
from types import FrameType

import torch

# Hugging Face's Trainer, for one, fetches its evaluation batches with gradients on.
_EVALUATING = (
    "evaluate",
    "evaluation_loop",
    "prediction_loop",
    "validate",
    "validation",
    "predict",
)
# A script that does it more often than this trains that way.
_MOST_PEEKS = 3


class Intent:
    def __init__(self) -> None:
        self._peeks = 0

    def is_training(self, has_optimizer: bool) -> bool:
        """Call it from the hook on next()."""
        if has_optimizer and not torch.is_grad_enabled():
            return False
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            code = frame.f_code
            if code.co_name in _EVALUATING and (
                has_optimizer or "transformers" in code.co_filename
            ):
                return False
            if self._peeks < _MOST_PEEKS and "next(iter(" in linecache.getline(
                code.co_filename, frame.f_lineno
            ):
                self._peeks += 1
                return False
            frame = frame.f_back
        return True
