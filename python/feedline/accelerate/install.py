"""Sets the stand-ins up, as the job imports Pillow and torchvision."""

import importlib
import sys
from typing import Any

from feedline.hooks.imports import when_imported
from feedline.hooks.job import Job
from feedline.hooks.transforms import TransformHooks

_FEATURE = "acceleration"


def install(job: Job, transforms: TransformHooks) -> None:
    def hook_pillow(image_file: Any) -> None:
        from feedline.accelerate.ledger import Ledger
        from feedline.accelerate.pillow import PillowHooks
        from feedline.accelerate.renderer import Renderer

        renderer = Renderer(Ledger(job.folder), fast=job.accelerate == "fast")
        pillow = PillowHooks(renderer)
        pillow.install(image_file)

        def hook_tensors(package: Any) -> None:
            from feedline.accelerate import collate
            from feedline.accelerate.tensors import TensorHooks

            tensors = TensorHooks(renderer, pillow)
            tensors.install(package.functional)
            transforms.fuser = tensors.fuse
            collate.install(sys.modules["torch.utils.data._utils.collate"], renderer)

        when_imported("torchvision.transforms", "fused tensor conversion", hook_tensors)

    when_imported("PIL.ImageFile", _FEATURE, hook_pillow)
    when_imported("PIL.Image", _FEATURE, lambda _: importlib.import_module("PIL.ImageFile"))
