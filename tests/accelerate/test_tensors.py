import pytest
import timm.data
import torch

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
