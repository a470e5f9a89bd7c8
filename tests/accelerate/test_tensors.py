import importlib
import sys

import pytest
import timm.data
import torch
from torchvision.transforms import Normalize

from feedline.accelerate.ledger import Ledger
from feedline.accelerate.pillow import PillowHooks
from feedline.accelerate.renderer import Renderer
from feedline.accelerate.tensors import TensorHooks
from pictures import textured


@pytest.mark.parametrize(("use_prefetcher", "steps"), [(False, 2), (True, 1)])
def test_the_end_of_timms_recipe_is_fused(use_prefetcher, steps):
    ending = timm.data.create_transform(64, use_prefetcher=use_prefetcher).transforms[-steps:]
    expected = image = textured(80, 70)
    for step in ending:
        expected = step(expected)

    renderer = Renderer(Ledger(""), fast=False)
    tensor, fused = TensorHooks(renderer, PillowHooks(renderer)).fuse(image, ending, 0)
    assert renderer.on
    assert (fused, tensor.dtype, tensor.stride()) == (steps, expected.dtype, expected.stride())
    assert torch.equal(tensor, expected)


def test_the_end_of_open_clips_recipe_is_fused(tmp_path, monkeypatch):
    """open_clip pins another webdataset, so only its case study runs the real one."""
    (tmp_path / "open_clip").mkdir()
    (tmp_path / "open_clip" / "__init__.py").touch()
    (tmp_path / "open_clip" / "transform.py").write_text(
        "from torchvision.transforms.functional import to_tensor\n"
        "class MaybeToTensor:\n    def __call__(self, image): return to_tensor(image)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    try:
        first, second = (
            importlib.import_module("open_clip.transform").MaybeToTensor(),
            Normalize(1, 2),
        )
        image, renderer = textured(80, 70), Renderer(Ledger(""), fast=False)
        tensor, fused = TensorHooks(renderer, PillowHooks(renderer)).fuse(image, [first, second], 0)
    finally:
        del sys.modules["open_clip"], sys.modules["open_clip.transform"]
    assert fused == 2 and torch.equal(tensor, second(first(image)))
