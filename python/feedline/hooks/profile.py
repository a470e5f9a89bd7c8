"""Sets the profiler's hooks up, each by itself, as the job imports what they watch."""

from typing import Any

from feedline import _core
from feedline.hooks import decoding, worker
from feedline.hooks.imports import when_imported
from feedline.hooks.job import Job
from feedline.hooks.steps import StepCounter


def install(job: Job) -> None:
    _core.start_recording(job.folder)
    counter = StepCounter(job)

    def hook_trainer(torch: Any) -> None:
        from feedline.hooks.trainer import TrainerHooks

        TrainerHooks(job, counter).install(torch.utils.data.dataloader)

    when_imported("torch", "timing the trainer", hook_trainer)
    when_imported("torch.optim.optimizer", "counting optimizer steps", counter.watch_optimizers)
    when_imported("torch.utils.data._utils.fetch", "timing the workers", worker.install)
    decoding.install()
