"""Sets the stand-ins up, as the job imports Pillow, torchvision, decord and torchcodec."""

import functools
import importlib
import sys
from typing import TYPE_CHECKING, Any

from feedline.accelerate import video
from feedline.hooks.imports import Hook, when_imported
from feedline.hooks.job import Job
from feedline.hooks.notice import stepping_aside
from feedline.hooks.transforms import TransformHooks

# They import Pillow, which the job may never do.
if TYPE_CHECKING:
    from feedline.accelerate.pillow import PillowHooks
    from feedline.accelerate.renderer import Renderer

_FEATURE = "acceleration"
_AUGMENTATION = "acceleration of augmentation"


class _Import:
    """Watches from the start for a module whose hook comes later.

    By then the module may be half run, waiting for its own import of Pillow's core.
    """

    def __init__(self, name: str) -> None:
        self._module: Any = None
        self._hook: Hook | None = None
        when_imported(name, _AUGMENTATION, self._finished)

    def _finished(self, module: Any) -> None:
        self._module = module
        if self._hook is not None:
            self._hook(module)

    def then(self, hook: Hook) -> None:
        self._hook = hook
        if self._module is not None:
            with stepping_aside(_AUGMENTATION):
                hook(self._module)


def _hook_torchvision(
    transforms: TransformHooks, renderer: "Renderer", pillow: "PillowHooks", package: Any
) -> None:
    from feedline.accelerate import clip_resize, collate, operations
    from feedline.accelerate.tensors import TensorHooks

    tensors = TensorHooks(renderer, pillow)
    tensors.install(package.functional)
    transforms.fuser = tensors.fuse
    collate.install(sys.modules["torch.utils.data._utils.collate"], renderer)
    with stepping_aside(_AUGMENTATION):
        pillow.record_calls(package._functional_pil, operations.TORCHVISION)
    with stepping_aside("acceleration of resizing clips"):
        clip_resize.install(package._functional_tensor, renderer)


def install(job: Job, transforms: TransformHooks) -> None:
    image_ops, image_enhance = _Import("PIL.ImageOps"), _Import("PIL.ImageEnhance")

    def hook_pillow(image_file: Any) -> None:
        from feedline.accelerate import enhancers, operations
        from feedline.accelerate.ledger import Ledger
        from feedline.accelerate.pillow import PillowHooks
        from feedline.accelerate.renderer import Renderer

        renderer = Renderer(Ledger(job.folder), fast=job.accelerate == "fast")
        pillow = PillowHooks(renderer)
        pillow.install(image_file)
        image_ops.then(lambda module: pillow.record_calls(module, operations.IMAGE_OPS))
        image_enhance.then(lambda module: enhancers.install(module, pillow))
        hook_torchvision = functools.partial(_hook_torchvision, transforms, renderer, pillow)
        when_imported("torchvision.transforms", "fused tensor conversion", hook_torchvision)

    when_imported("PIL.ImageFile", _FEATURE, hook_pillow)
    when_imported("PIL.Image", _FEATURE, lambda _: importlib.import_module("PIL.ImageFile"))
    video.install(job)
