"""Sets the profiler's hooks up, each by itself, as the job imports what they watch."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from feedline import _core
from feedline.hooks import building, deaths, hand_over, libraries, reads, stop, worker
from feedline.hooks.imports import when_imported
from feedline.hooks.job import Job
from feedline.hooks.notice import stepping_aside
from feedline.hooks.setup import Setup
from feedline.hooks.steps import StepCounter

if TYPE_CHECKING:
    from feedline.hooks.trainer import Trainer

# Set once a profiled process has imported torch.
trainer: "Trainer | None" = None

# By the module of feedline.loader: what is timed there, and the module and function that hook it.
_LOADER_PARTS = {
    "engine": ("samples", "native_loader", "hook_engine"),
    "pipeline": ("threads", "native_loader", "hook_pipeline"),
    "recipes.program": ("transforms", "native_steps", "hook_programs"),
    "recipes.compiler": ("resizing", "native_steps", "hook_compiler"),
    "recipes.clip": ("transforms of clips", "native_steps", "hook_clips"),
    "makers": ("tokenizers", "native_steps", "hook_makers"),
    "assembly": ("collate", "native_steps", "hook_assembly"),
    "devices.sender": ("transfers", "native_steps", "hook_device"),
}


def _hide_from_compiler(rules: Any) -> None:
    """torch.compile must leave the hooks' own frames alone. It does trace those of transforms."""
    hooks = {name for name in list(sys.modules) if name.startswith("feedline.hooks.")}
    # Each `add` would compile one long expression anew, which comes to half a second.
    recompile = getattr(rules, "_recompile_re", lambda: None)
    rules._recompile_re = lambda: None
    try:
        for name in sorted(hooks - {"feedline.hooks.transforms"}):
            rules.add(name)
    finally:
        rules._recompile_re = recompile
        recompile()


def _hook_torch(torch: Any, job: Job, counter: StepCounter) -> None:
    global trainer
    from feedline.hooks import compute, wrapper
    from feedline.hooks.dataloader import DataLoaderHooks
    from feedline.hooks.device import DeviceClock
    from feedline.hooks.trainer import Trainer

    device = DeviceClock()
    trainer = watching = Trainer(job, counter, device)
    model = compute.ComputeHooks(counter, device, with_losses=job.digest)
    hooks = {
        "torch.utils.data.dataloader": ("timing the trainer", DataLoaderHooks(watching).install),
        "torch.utils.data._utils.fetch": ("timing the workers", worker.install),
        "torch.utils.data._utils.pin_memory": ("timing pinning", hand_over.hook_pinning),
        "multiprocessing.queues": ("timing the hand-over", hand_over.hook_queues),
        "torch.optim.optimizer": ("counting optimizer steps", model.watch_optimizers),
        "torch.autograd": ("timing the backward pass", model.watch_backward),
        "torch.distributed": ("timing collectives", compute.watch_collectives),
        "torch.distributed.elastic.multiprocessing.errors": (
            "recording a rank's failure",
            deaths.hook_torchrun,
        ),
        "torch._dynamo.trace_rules": ("keeping out of torch.compile", _hide_from_compiler),
        "accelerate.data_loader": (
            "timing accelerate's dispatcher",
            lambda module: wrapper.hook_dispatcher(watching, module),
        ),
    }
    for module, (feature, hook) in hooks.items():
        when_imported(module, feature, hook)
    counter.setup.install()
    with stepping_aside("timing reads"):
        reads.install()


def _hook_native_loader(module: Any) -> None:
    from feedline.hooks.native_loader import NativeLoaderHooks

    if trainer is not None:
        NativeLoaderHooks(trainer).install(module)


def _await_native_loader() -> None:
    """Before torch is imported, since it may be one of these modules that imports it."""
    when_imported("feedline.loader.loader", "timing feedline.Loader", _hook_native_loader)
    for theirs, (feature, ours, name) in _LOADER_PARTS.items():

        def hook(module: Any, ours: str = ours, name: str = name) -> None:
            getattr(importlib.import_module(f"feedline.hooks.{ours}"), name)(module)

        when_imported(f"feedline.loader.{theirs}", f"timing a loader's {feature}", hook)


def install(job: Job) -> None:
    if job.folder:
        with stepping_aside("recording"):
            _core.start_recording(job.folder)
        if job.steps is not None or job.data_only:
            stop.install(job.folder)
    counter = StepCounter(job, Setup(job.folder))
    when_imported("torch", "profiling", lambda torch: _hook_torch(torch, job, counter))
    _await_native_loader()
    libraries.install()
    building.install()
