"""A seeded call gives the transform of ffmpeg's frames, and draws what the transform draws."""

import random

import numpy as np
import pytest
import timm.data
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

import feedline as fl
from feedline import _core
from feedline.loader import torch_match
from feedline.loader.clip_transform import DrawnClip
from feedline.loader.recipes.clip import compile_clip
from feedline.loader.recipes.stages import tensor_of
from feedline.loader.videos import open_video
from pictures import as_tensor, assert_identical, pillow_rgb
from videos import H264, displayed, make_video

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor")

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
FRAMES = [3, 0, 3]
SIDES = st.integers(1, 150)
SIZES = st.one_of(SIDES, st.tuples(SIDES, SIDES))
MODES = st.sampled_from(InterpolationMode)
FLOATS = st.sampled_from([torch.float32, torch.float16, torch.bfloat16, torch.float64])
TO_FLOATS = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]

both_versions = pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])


class Film:
    def __init__(self, path):
        self.path = path
        self.frames = torch.tensor(displayed(path)).permute(0, 3, 1, 2).contiguous()


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Noisy, so that every weight of a resize shows."""
    path = tmp_path_factory.mktemp("film") / "noisy.mp4"
    return Film(make_video(path, f"-vf noise=alls=60:allf=t {H264}", frames=20, size=(122, 74)))


@pytest.fixture(scope="module")
def large_film(tmp_path_factory):
    path = tmp_path_factory.mktemp("film") / "large.mp4"
    return Film(make_video(path, f"-vf gblur=sigma=3 {H264}", frames=4, size=(640, 360)))


@pytest.fixture
def only_native(monkeypatch):
    finish = DrawnClip.finish

    def checked(self, clip):
        assert self.wholly_native
        return finish(self, clip)

    monkeypatch.setattr(DrawnClip, "finish", checked)


def seed_all(seed):
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)


def assert_same(film, transform, seed=0, oracle=None, frames=FRAMES):
    seed_all(seed)
    expected = (oracle or transform)(film.frames[frames])
    state = torch.get_rng_state()
    seed_all(seed)
    assert_identical(fl.load_video(film.path, frames, transform), expected)
    assert torch.equal(torch.get_rng_state(), state)


def on_each_frame(transform, seed):
    def run(clip):
        made = []
        for frame in clip:
            seed_all(seed)
            made.append(transform(Image.fromarray(frame.permute(1, 2, 0).numpy())))
        return torch.stack(made)

    return run


def in_loader(film, transform, key=0, fast=False):
    """With the names of the steps that run as Python."""
    compiled, video = compile_clip(transform, fast), open_video(film.path)
    in_python = [line.step for line in compiled.lines if not line.native]
    try:
        drawing = compiled.view.draw(_core.Plan(*video.description.size, 3), key)
    except _core.Declined:
        return compiled.in_python(film.frames[FRAMES], key), ["all of it"]
    values, _ = _core.render_clips(video, [(FRAMES, compiled.view, drawing)], fast)
    clip = tensor_of(values, compiled.dtype, [len(FRAMES), *drawing.shape])
    return compiled.finish(clip, key), in_python


def fixed_geometry(T):
    margin = st.integers(0, 9)
    return st.one_of(
        st.builds(T.Resize, SIZES, MODES, antialias=st.booleans()),
        st.builds(T.Resize, SIDES, max_size=st.integers(151, 200)),
        st.builds(T.CenterCrop, SIZES),
        st.builds(
            T.Pad,
            margin | st.tuples(*[margin] * 4),
            st.sampled_from(
                [0, 99.5, (1, 2, 3), {Image.Image: 5, "others": 9}][: 2 + 2 * (T is v2)]
            ),
            st.sampled_from(["constant", "edge", "reflect", "symmetric"]),
        ),
        st.sampled_from([T.RandomHorizontalFlip(1), T.RandomVerticalFlip(1)]),
        st.builds(fl.PatchBudget, st.integers(1, 60), st.integers(1, 14)),
    )


def random_steps(T):
    step = st.one_of(
        st.builds(T.RandomResizedCrop, SIZES, interpolation=MODES, antialias=st.booleans()),
        st.builds(T.RandomCrop, SIZES, st.none() | st.integers(0, 9), st.booleans()),
        st.sampled_from([T.RandomHorizontalFlip(), T.RandomVerticalFlip()]),
        st.sampled_from([T.ColorJitter(0.4, 0.4), T.RandomErasing(), T.RandomRotation(20)]),
    )
    return step | st.builds(T.RandomApply, st.lists(step, min_size=1, max_size=2))


def pointwise(T):
    if T is v1:
        cast = st.builds(v1.ConvertImageDtype, FLOATS)
    else:
        cast = st.builds(v2.ToDtype, FLOATS, st.booleans())
    normalize = st.builds(T.Normalize, st.just(MEAN), st.just(STD), st.booleans())
    return st.tuples() | st.tuples(cast) | st.tuples(cast, normalize)


def pipelines(T, step):
    parts = st.tuples(st.lists(step, max_size=3), pointwise(T), st.lists(step, max_size=1))
    steps = parts.map(lambda each: [step for part in each for step in part])
    return steps.filter(bool).map(T.Compose)


def is_valid(transform, film, seed=0):
    seed_all(seed)
    try:
        transform(film.frames[FRAMES])
    except (ValueError, TypeError, RuntimeError, IndexError):
        return False
    return True


@both_versions
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data(), seed=st.integers(0, 999))
def test_any_pipeline(film, T, data, seed):
    transform = data.draw(pipelines(T, fixed_geometry(T) | random_steps(T)))
    if is_valid(transform, film, seed):
        assert_same(film, transform, seed)


@both_versions
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_any_fixed_pipeline_as_the_loader_compiles_it(film, T, data):
    transform = data.draw(pipelines(T, fixed_geometry(T)))
    if is_valid(transform, film):
        assert_identical(in_loader(film, transform)[0], transform(film.frames[FRAMES]))


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "nearest"])
def test_resizes_of_bytes_are_native_and_equal_torch(film, mode, antialias, target, only_native):
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        pytest.skip("torchvision resizes bytes as floats on this processor")
    sizes = random.Random(mode)
    for _ in range(5):
        size = sizes.randint(1, 160), sizes.randint(1, 160)
        assert_same(film, v2.Resize(size, InterpolationMode(mode), antialias=antialias))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_training_pipeline(large_film, dtype, target):
    steps = [v2.RandomResizedCrop(112), v2.RandomHorizontalFlip(), v2.ToDtype(dtype, scale=True)]
    for seed in range(3):
        assert_same(large_film, v2.Compose([v2.ToImage(), *steps, v2.Normalize(MEAN, STD)]), seed)


def test_a_resize_that_differs_from_the_installed_torch_is_left_to_it(monkeypatch):
    resize = v2.functional.resize
    monkeypatch.setattr(v2.functional, "resize", lambda *arguments: resize(*arguments) ^ 1)
    monkeypatch.setattr(torch_match, "_matches", torch_match._matches.__wrapped__)
    assert not compile_clip(v2.Resize(30), fast=False).wholly_native
    assert compile_clip(v2.Resize(30), fast=True).wholly_native


@pytest.mark.parametrize(
    "steps",
    [
        [v1.Resize(40), v1.CenterCrop(32), v1.ConvertImageDtype(torch.float32)],
        [v1.Resize(90, antialias=False), v1.ConvertImageDtype(torch.float32)],
        [v2.Resize(40, InterpolationMode.NEAREST_EXACT), TO_FLOATS[0]],
        [TO_FLOATS[0], v2.RandomHorizontalFlip(1), v2.Resize(40), v2.CenterCrop(32)],
    ],
)
def test_resizes_in_float_are_native_only_if_fast(film, steps, only_native):
    transform = v2.Compose(steps)
    expected = transform(film.frames[FRAMES])
    exact, in_python = in_loader(film, transform)
    assert_identical(exact, expected)
    assert in_python[0] == "Resize"
    fast, in_python = in_loader(film, transform, fast=True)
    assert in_python == []
    assert_identical(fl.load_video(film.path, FRAMES, transform, "fast"), fast)
    assert (fast - expected).abs().mean() < 2 / 255


def test_fast_draws_the_same_and_shows_the_same_region(large_film):
    transform = v2.Compose([v2.RandomResizedCrop(48), v2.RandomHorizontalFlip()])
    for seed in range(6):
        seed_all(seed)
        expected, state = transform(large_film.frames[FRAMES]), torch.get_rng_state()
        seed_all(seed)
        fast = fl.load_video(large_film.path, FRAMES, transform, "fast")
        assert torch.equal(torch.get_rng_state(), state)
        assert (fast.float() - expected).abs().mean() < 3


def jitter_by_python(image):
    return image.rotate(random.uniform(-9, 9) + np.random.rand() + float(torch.rand(())))


@pytest.mark.parametrize(
    "transform",
    [
        v1.Compose([v1.RandomResizedCrop(32), v1.RandAugment(), v1.ToTensor(), TO_FLOATS[1]]),
        v2.Compose([v2.Grayscale(), v2.RandomCrop(50), jitter_by_python, v2.PILToTensor()]),
        v1.Compose([v1.Resize(40), v1.ToTensor(), v1.RandomErasing(1, value="random")]),
        v1.Compose([fl.PatchBudget(12), v1.ToTensor()]),
        v1.Compose([fl.Tiles(20, 6, thumbnail=True), v1.ConvertImageDtype(torch.float32)]),
        timm.data.create_transform(32, is_training=True, auto_augment="rand-m9", re_prob=1),
    ],
)
def test_pillow_pipelines_get_each_frame_with_the_same_draws(film, transform):
    for seed in range(3):
        assert_same(film, transform, seed, on_each_frame(transform, seed))
    clip, _ = in_loader(film, transform, key=5)
    assert torch.equal(clip[0], clip[2])
    assert not torch.equal(clip[0], clip[1])


@pytest.mark.parametrize(
    "steps",
    [
        [v1.Resize(40), v1.Grayscale(), v1.ToTensor()],
        [v1.Resize(40), Image.Image.copy, v1.CenterCrop(20), v1.ToTensor(), torch.sqrt],
        [fl.Tiles(20, 6, thumbnail=True), v1.ConvertImageDtype(torch.float32)],
    ],
)
def test_pillow_pipelines_as_the_loader_compiles_them(film, steps):
    expected = on_each_frame(v1.Compose(steps), 0)(film.frames[FRAMES])
    for first in ([], [v1.ToPILImage()]):
        assert_identical(in_loader(film, v1.Compose([*first, *steps]))[0], expected)


def test_a_to_tensor_behind_tiles_applies_to_each_tile(film):
    tiles = fl.Tiles(20, 6)
    transform = v1.Compose([tiles, v1.ToTensor()])
    expected = on_each_frame(tiles, 0)(film.frames[FRAMES]) / 255
    assert_identical(fl.load_video(film.path, FRAMES, transform), expected)
    assert_identical(in_loader(film, transform)[0], expected)


def test_the_loader_draws_once_for_a_clip_and_says_what_is_python(film):
    steps = [v2.RandomResizedCrop(24), v2.RandomHorizontalFlip(), *TO_FLOATS, v2.RandomErasing(1)]
    clips = [in_loader(film, v2.Compose(steps), key) for key in (1, 2)]
    assert not torch.equal(clips[0][0], clips[1][0])
    for clip, in_python in clips:
        assert torch.equal(clip[0], clip[2])
        assert in_python == []

    steps[2:2] = [v2.ColorJitter(0.4)]
    clip, in_python = in_loader(film, v2.Compose(steps))
    assert torch.equal(clip[0], clip[2])
    assert in_python == ["ColorJitter", "ToDtype", "Normalize", "RandomErasing"]

    each = timm.data.random_erasing.RandomErasing(1, device="cpu")
    clip, in_python = in_loader(film, v2.Compose([*TO_FLOATS, each]))
    assert not torch.equal(clip[0], clip[2])
    assert in_python == ["RandomErasing"]


def test_an_unknown_step_gets_the_whole_clip_and_has_the_last_word(film):
    seen = []
    transform = v2.Compose([v2.Resize(30), lambda clip: seen.append(clip) or "its own"])
    assert fl.load_video(film.path, FRAMES, transform) == "its own"
    assert_identical(seen[0], v2.Resize(30)(film.frames[FRAMES]))
    with pytest.raises(ZeroDivisionError):
        fl.load_video(film.path, FRAMES, lambda clip: 1 / 0)


def test_every_way_to_name_a_video_and_its_frames(film):
    content = film.path.read_bytes()
    expected = film.frames[[0, 10, 19]]
    for given_as in (film.path, str(film.path), content, bytearray(content), memoryview(content)):
        assert_identical(fl.load_video(given_as, [0, 10, 19]), expected)
    for frames in (
        np.array([0, 10, 19]),
        torch.tensor([0, 10, 19]),
        fl.Uniform(3),
        lambda info: [0, info.frames // 2, info.frames - 1],
    ):
        assert_identical(fl.load_video(film.path, frames), expected)


def test_a_folder_of_frames_of_which_some_are_gray(film, tmp_path):
    paths = [tmp_path / name for name in ("1.jpg", "2.png", "10.jpg")]
    for path, mode, frame in zip(paths, ("RGB", "RGB", "L"), film.frames, strict=False):
        v2.functional.to_pil_image(frame).convert(mode).save(path)
    frames = torch.stack([as_tensor(pillow_rgb(path.read_bytes())) for path in paths])
    transform = v2.Compose([v2.Resize(17), v2.RandomHorizontalFlip(1), *TO_FLOATS])
    clip, seconds = fl.load_video(tmp_path, fl.Uniform(3), transform, timestamps=True, stills_fps=4)
    assert_identical(clip, transform(frames))
    assert seconds.tolist() == [0, 0.25, 0.5]
    assert (fl.load_video(tmp_path, fl.Uniform(3), transform, "fast") - clip).abs().mean() < 0.1


def test_timestamps_and_a_time_range(film):
    clip, seconds = fl.load_video(film.path, fl.Uniform(2), timestamps=True, start=0.19, end=0.49)
    chosen = (seconds * 30).round().long()
    assert seconds.dtype == torch.float64
    assert 5 <= chosen[0] <= 6 and chosen[1] == 14
    assert_identical(clip, film.frames[chosen])


def test_a_random_sampler_draws_from_torch_before_the_transform(film):
    transform = v2.Compose([v2.RandomResizedCrop(24), v2.RandomHorizontalFlip()])
    starts = set()
    for seed in range(6):
        seed_all(seed)
        clip, seconds = fl.load_video(film.path, fl.Window(3, 2), timestamps=True)
        expected = transform(clip)
        seed_all(seed)
        assert_identical(fl.load_video(film.path, fl.Window(3, 2), transform), expected)
        starts.add(float(seconds[0]))
    assert len(starts) > 2


@pytest.mark.parametrize("last", [v2.Identity(), lambda clip: clip.transpose(0, 1)])
def test_several_clips_draw_each_for_itself(film, last):
    transform = v2.Compose([v2.RandomResizedCrop(24), *TO_FLOATS, last])
    frames = [[0, 5], [5, 1], [0, 5]]
    assert_same(
        film,
        transform,
        0,
        lambda clips: torch.stack([*map(transform, clips)]),
        torch.tensor(frames),
    )
    _, seconds = fl.load_video(film.path, fl.Window(2, clips=1), timestamps=True)
    assert seconds.shape == (1, 2)


def test_clips_of_different_shapes_stay_a_list(film):
    transform = v2.Compose([v2.RandomApply([v2.CenterCrop(5)]), v2.RandomApply(TO_FLOATS)])
    seed_all(1)
    expected = [transform(film.frames[[frame]]) for frame in range(8)]
    seed_all(1)
    clips = fl.load_video(film.path, [[frame] for frame in range(8)], transform)
    assert len({(clip.shape, clip.dtype) for clip in expected}) > 2
    for ours, theirs in zip(clips, expected, strict=True):
        assert_identical(ours, theirs)


def test_a_revised_video_draws_once(film, monkeypatch):
    transform = v2.Compose([v2.RandomResizedCrop(24), v2.ColorJitter(0.4)])
    seed_all(0)
    expected, state = fl.load_video(film.path, fl.Window(3), transform), torch.get_rng_state()
    render, revisions = _core.render_clips, [_core.Revised("the header was wrong")] * 2

    def revised_twice(*arguments):
        if revisions:
            raise revisions.pop()
        return render(*arguments)

    monkeypatch.setattr(_core, "render_clips", revised_twice)
    seed_all(0)
    assert_identical(fl.load_video(film.path, fl.Window(3), transform), expected)
    assert torch.equal(torch.get_rng_state(), state)
    assert not revisions


def test_errors_name_the_file(film, tmp_path):
    (tmp_path / "text.mp4").write_text("no video")
    with pytest.raises(fl.DecodeError, match=r"text\.mp4"):
        fl.load_video(tmp_path / "text.mp4", [0])
    with pytest.raises(fl.DecodeError, match="the 8 bytes given"):
        fl.load_video(b"no video", [0])
    with pytest.raises(fl.StorageError, match=r"absent\.mp4"):
        fl.load_video(tmp_path / "absent.mp4", [0])
    with pytest.raises(fl.DecodeError, match=r"noisy\.mp4.*20"):
        fl.load_video(film.path, [20])
    with pytest.raises(fl.DecodeError, match=r"noisy\.mp4"):
        fl.load_video(film.path, [0], max_pixels=122 * 74 - 1)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"frames": 8}, TypeError, "fl.Uniform"),
        ({"frames": []}, ValueError, "frames"),
        ({"transform": [v2.Resize(8)]}, TypeError, "transform"),
        ({"precision": "best"}, ValueError, "precision"),
        ({"stills_fps": 0}, ValueError, "stills_fps"),
        ({"max_pixels": 0}, ValueError, "max_pixels"),
    ],
)
def test_bad_arguments(film, arguments, error, message):
    with pytest.raises(error, match=message):
        fl.load_video(film.path, **{"frames": [0], **arguments})
