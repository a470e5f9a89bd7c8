"""PatchBudget and Tiles: their rules, and the engine against their plain calls."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import v2

from feedline import _core
from feedline.loader.recipes.shapes import PatchBudget, Tiles
from pictures import as_tensor, assert_identical, encode, pillow_rgb, textured
from recipe_replay import make, program_of, python_steps

FILES = [encode(textured(*size)) for size in ((130, 61), (40, 170), (33, 30), (900, 2))]
NORMALIZE = v1.Normalize((0.4, 0.5, 0.6), (0.2, 0.3, 0.4))
sides = st.integers(1, 400) | st.integers(1, 60_000)


@given(sides, sides, st.integers(1, 5000), st.integers(1, 5000), st.integers(1, 32))
def test_no_image_is_over_the_budget_or_without_a_patch(width, height, one, other, patch):
    least, most = sorted((one, other))
    grid = PatchBudget(most, patch, least).rule().grid(_core.Size(width, height))
    assert min(grid.width, grid.height) >= 1 and grid.width * grid.height <= most
    if most >= 4 * least * max(width / height, height / width):
        assert grid.width * grid.height >= least


@pytest.mark.parametrize(
    ("size", "expected"),
    [((640, 480), (644, 476)), ((4032, 3024), (1148, 840)), ((30, 20), (84, 56))],
)
def test_a_budget_gives_the_sizes_of_qwen_vl(size, expected):
    assert PatchBudget(1280, 28, 4)(Image.new("L", size)).size == expected


@pytest.mark.parametrize(
    ("size", "grid"),
    [
        ((448, 448), (1, 1)),
        ((800, 800), (2, 2)),
        ((3000, 3000), (3, 3)),
        ((640, 480), (4, 3)),
        ((1920, 1080), (4, 2)),
        ((100, 9000), (1, 12)),
    ],
)
def test_tiles_take_the_grids_of_internvl(size, grid):
    assert Tiles(448, 12).grid(_core.Size(*size)) == grid


def test_tiles_go_row_by_row_with_the_thumbnail_last():
    image = textured(48, 32)
    tiles = Tiles(16, 6, thumbnail=True)(image)
    assert torch.equal(tiles[4], as_tensor(image)[:, 16:, 16:32])
    assert torch.equal(tiles[6], as_tensor(image.resize((16, 16), Image.Resampling.BICUBIC)))


@pytest.mark.parametrize(
    "steps",
    [
        [PatchBudget(20, 7, 6), v1.ToTensor(), NORMALIZE],
        [v1.Pad(9), PatchBudget(64, 4, interpolation=v1.InterpolationMode.LANCZOS), v1.ToTensor()],
        [Tiles(16, 6)],
        [Tiles(16, 1, interpolation="nearest")],
        [Tiles(12, 9, 2, thumbnail=True), v1.ConvertImageDtype(torch.float32), NORMALIZE],
        [v1.RandomEqualize(1), v1.Grayscale(), Tiles(16, 4, thumbnail=True, tokens_per_tile=5)],
        [v1.CenterCrop((20, 50)), Tiles(8, 6), v2.ToImage(), v2.ToDtype(torch.float16, True)],
    ],
)
def test_the_engine_equals_the_plain_call_and_knows_its_shape(steps):
    transform = v1.Compose(steps)
    program = program_of(transform)
    [budget] = [step for step in steps if isinstance(step, PatchBudget | Tiles)]
    assert program.varies(0)
    for data in FILES:
        expected = transform(pillow_rgb(data)).as_subclass(torch.Tensor)
        assert_identical(make(program, data, 0)[0], expected)
        assert_identical(program.run(data, "a.jpg", [0])[0], expected)
        size = program.size_of(data, "a.jpg")
        assert program.shape(0, *size) == expected.shape
        if isinstance(budget, Tiles):
            assert program.tokens(0, *size) == len(expected) * budget.tokens_per_tile
        else:
            assert program.tokens(0, *size) == math.prod(expected.shape[1:]) / budget.patch_size**2


@pytest.mark.parametrize("before", [[], [lambda image: image.convert("YCbCr")]])
def test_to_tensor_behind_tiles_applies_to_each_tile(before):
    tiles = Tiles(16, 6, thumbnail=True)
    program = program_of(v1.Compose([*before, tiles, v1.ToTensor(), NORMALIZE]))
    image = v1.Compose(before)(pillow_rgb(FILES[0]))
    expected = torch.stack([NORMALIZE(v1.ToTensor()(tile)) for tile in tiles.cut(image)])
    assert_identical(program.run(FILES[0], "a.jpg", [0])[0], expected)


def test_a_python_step_behind_tiles_gets_them_all_and_leaves_the_tokens_known():
    program = program_of(v1.Compose([Tiles(16, 6), v1.ToTensor(), torch.Tensor.size]))
    assert list(python_steps(program)) == ["size"]
    assert program.run(FILES[0], "a.jpg", [0]) == [(2, 3, 16, 16)]
    assert (program.tokens(0, 130, 61), program.shape(0, 130, 61)) == (2, None)


def test_tokens_are_unknown_behind_a_random_size_or_python():
    for before in (v1.RandomApply([v1.Pad(50)]), lambda image: image):
        assert program_of(v1.Compose([before, PatchBudget(9)])).tokens(0, 30, 30) is None
    either = program_of(v1.Compose([v1.RandomChoice([PatchBudget(4), PatchBudget(9)])]))
    assert (either.tokens(0, 30, 30), either.varies(0)) == (None, True)
    plain = program_of(None)
    assert (plain.tokens(0, 30, 30), plain.varies(0)) == (None, False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PatchBudget(0), "max_patches"),
        (lambda: PatchBudget(4, min_patches=5), "min_patches"),
        (lambda: Tiles(16.0, 4), "size"),
        (lambda: Tiles(16, 4, interpolation="cubic"), "bicubic"),
        (lambda: program_of(v1.Compose([Tiles(8, 2), v1.Pad(1), v1.ToTensor()])), "before it"),
    ],
)
def test_settings_that_cannot_work_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
