"""Each placement on the CPU device. The oracle is the placement "cpu", and so Pillow and torch."""

import pickle

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torchvision.transforms import v2

import corpus
import feedline as fl
import pictures
from feedline.loader import placement as placements
from feedline.loader.devices import clips, jpeg, regions
from feedline.loader.placement import Placed, why_not
from placing import (
    GEOMETRIES,
    TRAIN,
    assert_same,
    ending,
    loader_of,
    placed_like_the_cpu,
    recipe,
)

ON_DEVICE = ["normalize", "transform", "decode"]
each_placement = pytest.mark.parametrize("placement", ON_DEVICE)


@pytest.mark.parametrize("name", GEOMETRIES)
@each_placement
def test_images_equal_the_cpus(images, placement, name):
    field = fl.Image("file", GEOMETRIES[name], exif=True)
    loader = placed_like_the_cpu(images, field, placement)
    assert loader.explain().placements == {"x": Placed(placement)}
    counts = {
        "normalize": {} if name == "bytes" else {"x": {"normalize": 11, "cpu": 1}},
        "transform": {"x": {"transform": 11, "cpu": 1}},
        "decode": {"x": {"decode": 9, "transform": 2, "cpu": 1}},
    }
    assert loader.placed == counts[placement]


_SIDES = st.integers(1, 60)
_STEPS = st.one_of(
    st.builds(v2.Resize, st.tuples(_SIDES, _SIDES), st.integers(0, 5)),
    st.builds(v2.CenterCrop, st.tuples(_SIDES, _SIDES)),
    st.builds(v2.RandomCrop, _SIDES, st.integers(0, 30), st.just(True)),
    st.sampled_from([v2.RandomHorizontalFlip(), v2.RandomVerticalFlip()]),
)


@settings(max_examples=settings.default.max_examples // 10)
@given(st.lists(_STEPS, max_size=4), st.sampled_from(ON_DEVICE[1:]))
def test_any_geometry_equals_the_cpus(images, steps, placement):
    field = fl.Image("file", v2.Compose([*steps, v2.PILToTensor()]), exif=True)
    assert placed_like_the_cpu(images, field, placement, batch_size=12).placed


@pytest.mark.parametrize("placement", ["normalize", "transform"])
def test_fast_precision_keeps_its_reduced_decode(photos, placement):
    views = [TRAIN, GEOMETRIES["evaluate"]]
    for transform in (TRAIN, views):
        placed_like_the_cpu(fl.folder(photos), fl.Image("file", transform, "fast"), placement)


@each_placement
def test_views_share_a_decode_in_groups_of_any_size(images, placement, monkeypatch):
    monkeypatch.setattr(regions, "_MOST_DECODED_BYTES", 20_000)
    field = fl.Image("file", [TRAIN, GEOMETRIES["bytes"], GEOMETRIES["any shape"]])
    loader = placed_like_the_cpu(images, field, placement, batch_size=12)
    assert list(loader.placed) == ["x[0]", "x[1]", "x[2]"]


@pytest.mark.parametrize(
    "steps",
    [
        [v2.Resize(30), v2.RandomResizedCrop(12)],
        [v2.Pad(9), v2.Resize((12, 12))],
        [v2.Resize((9, 9)), v2.RandomCrop(9, padding=3, padding_mode="reflect")],
    ],
)
def test_the_cpu_does_what_comes_before_the_last_resize_or_behind_a_filled_margin(images, steps):
    loader = placed_like_the_cpu(images, fl.Image("file", recipe(*steps)), "decode")
    assert loader.placed["x"]["normalize"] >= 9


@each_placement
@pytest.mark.parametrize("batching", [fl.Group("x"), fl.Pack(12, "x")])
def test_grouped_and_packed_batches(images, placement, batching):
    field = fl.Image("file", GEOMETRIES["any shape"])
    assert placed_like_the_cpu(images, field, placement, batching=batching, batch_size=2).placed


@each_placement
def test_a_column_of_several_images(tmp_path, placement):
    paths = [tmp_path / name for name in ("a.jpg", "b.png", "c.gif")]
    for number, path in enumerate(paths):
        pictures.textured(40, 30 + number).save(path)
    names = list(map(str, paths))
    cells = [names[:2], names[0], [], names]
    source = corpus.rows(tmp_path, [{"files": cell, "label": 0} for cell in cells])
    placed_like_the_cpu(source, fl.Image("files", TRAIN), placement)


@pytest.mark.parametrize(
    ("transform", "field", "options", "gets", "reason"),
    [
        (recipe(v2.Resize((8, 8)), v2.ColorJitter(0.5)), {}, {}, "normalize", "do ColorJitter"),
        (
            v2.Compose([v2.Grayscale(), *ending()[:2], v2.Normalize([0.5], [0.2])]),
            *({}, {}, "normalize", "do Grayscale"),
        ),
        (recipe(v2.RandomApply([v2.RandomInvert()])), {}, {}, "normalize", "do RandomApply"),
        (v2.Compose([fl.Tiles(8, max_tiles=4), *ending()]), {}, {}, "normalize", "do Tiles"),
        (v2.Compose([TRAIN, v2.RandomErasing()]), {}, {}, "cpu", "RandomErasing"),
        (v2.Compose([TRAIN, lambda x: x + 1]), {}, {}, "cpu", "Python"),
        (GEOMETRIES["any shape"], {"pad": -1}, {}, "cpu", "pad"),
        (TRAIN, {}, {"collate": torch.utils.data.default_collate}, "cpu", "collate"),
    ],
)
def test_a_lesser_placement_is_explained(images, transform, field, options, gets, reason):
    loader = placed_like_the_cpu(images, fl.Image("file", transform, **field), "decode", **options)
    last_line = str(loader.explain()).split("\nlabel")[0].splitlines()[-1]
    assert f'placement "{gets}", since' in last_line and reason in last_line
    assert set(loader.placed.get("x", {"cpu": 12})) == {gets, "cpu"}


def test_a_jpeg_that_the_devices_decoder_refuses_is_decoded_on_the_cpu(images, monkeypatch):
    real = jpeg._decoder(torch.device("cpu"))

    def without_progressive(encoded, device):
        if any(b"\xff\xc2\x00\x11" in each.numpy().tobytes() for each in encoded):
            raise RuntimeError("not supported")
        return real(encoded, device=device)

    monkeypatch.setattr(jpeg, "_decoder", lambda _: without_progressive)
    loader = placed_like_the_cpu(images, fl.Image("file", TRAIN, exif=True), "decode")
    assert loader.placed == {"x": {"decode": 8, "transform": 3, "cpu": 1}}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torchvision_decodes_where_torchcodec_cannot(images, monkeypatch):
    def without_nvjpeg(*_, **__):
        raise RuntimeError("built without nvJPEG")

    field = fl.Image("file", TRAIN)
    monkeypatch.setattr(jpeg, "_decoder", jpeg._decoder.__wrapped__)
    monkeypatch.setattr("torchcodec.decoders.decode_jpeg", without_nvjpeg, raising=False)
    assert placed_like_the_cpu(images, field, "decode").placed["x"]["decode"] == 9
    monkeypatch.delattr("torchcodec.decoders.decode_jpeg")
    assert placed_like_the_cpu(images, field, "decode").placed["x"]["decode"] == 9
    monkeypatch.setattr("torchvision.io.decode_jpeg", without_nvjpeg)
    with pytest.raises(fl.Error, match=r"torchvision: built without nvJPEG.*placement="):
        list(loader_of(images, field, placement="decode"))


def test_a_jpeg_that_lacks_a_table_fails_in_time_to_be_skipped(tmp_path):
    data = bytearray(pictures.encode(pictures.textured(40, 30)))
    data[data.index(b"\xff\xc0") + 12] = 3  # A quantisation table that the file lacks.
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / "a.jpg").write_bytes(data)
    options = {"placement": "decode", "on_error": "skip"}
    with pytest.raises(fl.DecodeError, match=r"25 samples in a row failed.*a\.jpg"):
        list(loader_of(fl.folder(tmp_path), fl.Image("file", TRAIN), **options))


def test_a_jpeg_of_rgb_stays_with_the_cpus_decoder(tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / "a.jpg").write_bytes(pictures.cjpeg(pictures.textured(40, 30), "-rgb"))
    loader = placed_like_the_cpu(fl.folder(tmp_path), fl.Image("file", TRAIN), "decode")
    assert "decode" not in loader.placed["x"]


@each_placement
@pytest.mark.parametrize("kind", [fl.Image, lambda *args: fl.Video(args[0], [0], args[1])])
def test_bad_samples_are_skipped_or_named_as_on_the_cpu(tmp_path, placement, kind):
    (tmp_path / "class").mkdir()
    for number in range(6):
        data = pictures.encode(pictures.textured(40, 30, seed=number))
        (tmp_path / "class" / f"{number}.jpg").write_bytes(data[:200] if number == 4 else data)
    source, field = fl.folder(tmp_path), kind("file", TRAIN)
    assert placed_like_the_cpu(source, field, placement, on_error="skip").failures
    with pytest.raises(fl.DecodeError, match=r"4\.jpg"):
        list(loader_of(source, field, placement=placement))


CLIP = v2.Compose([v2.RandomResizedCrop((10, 14)), v2.RandomHorizontalFlip(), *ending()[1:]])


@each_placement
@pytest.mark.parametrize(
    ("frames", "transform"),
    [
        (fl.Window(3, 4), CLIP),
        (fl.Window(2, 3, clips=2), GEOMETRIES["evaluate"]),
        (fl.Rate(4), v2.Compose([v2.Resize(12, antialias=False), *ending()[1:]])),
    ],
)
def test_clips_equal_the_cpus(videos, placement, frames, transform):
    if placement == "decode":
        pytest.importorskip("torchcodec", "0.3")
    field = fl.Video("file", frames, transform, timestamps=True)
    loader = placed_like_the_cpu(videos, field, placement)
    counts = {"decode": 2, "cpu": 2} if placement == "decode" else {placement: 4}
    assert loader.placed == {"x": counts}


def test_frames_at_other_times_are_not_taken_from_torchcodec(videos, monkeypatch):
    pytest.importorskip("torchcodec", "0.3")
    from torchcodec.decoders import VideoDecoder

    real = VideoDecoder.get_frames_played_at
    monkeypatch.setattr(
        VideoDecoder, "get_frames_played_at", lambda it, at_s: real(it, [s + 0.04 for s in at_s])
    )
    loader = placed_like_the_cpu(
        videos, fl.Video("file", fl.Window(2, 2), CLIP), "decode", batch_size=3
    )
    assert "decode" not in loader.placed["x"]


def test_no_video_is_skipped_for_a_failure_of_the_device(videos, monkeypatch):
    pytest.importorskip("torchcodec", "0.3")

    def resample(*_):
        raise torch.cuda.OutOfMemoryError("no room")

    monkeypatch.setattr(clips.pixels, "resample", resample)
    field = fl.Video("file", fl.Window(2, 2), CLIP)
    loader = loader_of(videos, field, placement="decode", on_error="skip")
    with pytest.raises(fl.Error, match="has failed with OutOfMemoryError: no room"):
        next(iter(loader))
    assert not loader.failures


def test_without_torchcodec_clips_are_only_transformed_on_the_device(videos, monkeypatch):
    monkeypatch.setattr(clips, "why_no_decoder", lambda: "it is missing")
    loader = placed_like_the_cpu(videos, fl.Video("file", fl.Uniform(2), CLIP), "decode")
    assert loader.explain().placements == {"x": Placed("transform", "it is missing")}


def test_an_old_torchcodec_decodes_no_clip(videos, monkeypatch):
    monkeypatch.setattr("torchcodec.__version__", "0.1.1")
    monkeypatch.setattr(clips, "why_no_decoder", clips.why_no_decoder.__wrapped__)
    loader = placed_like_the_cpu(videos, fl.Video("file", fl.Uniform(2), CLIP), "decode")
    reason = "it needs torchcodec 0.3 or later, and this is 0.1.1"
    assert loader.explain().placements == {"x": Placed("transform", reason)}


def test_a_state_and_a_pickle_carry_over_between_placements(images):
    field = fl.Image("file", TRAIN)
    first = loader_of(images, field, shuffle=True, placement="transform")
    batches = iter(first)
    next(batches)
    second = pickle.loads(pickle.dumps(loader_of(images, field, shuffle=True, placement="decode")))
    second.load_state_dict(first.state_dict())
    assert_same(list(second), list(batches))


def test_a_device_that_is_not_cuda_normalises(images):
    loader = loader_of(images, fl.Image("file", TRAIN), device="meta", placement="normalize")
    batch = next(iter(loader))["x"]
    assert batch.is_meta and (batch.shape, batch.dtype) == ((4, 3, 18, 22), torch.float32)


def test_what_cannot_run_says_why(images, monkeypatch):
    field, absent = fl.Image("file", TRAIN), f"cuda:{torch.cuda.device_count()}"
    assert [why_not(each, None) for each in placements.PLACEMENTS] == [None] * 4
    with pytest.raises(fl.Error, match=r"PyTorch sees \d CUDA devices.*CUDA_VISIBLE_DEVICES"):
        loader_of(images, field, device=absent, placement="decode")
    with pytest.raises(fl.Error, match=r'placement="transform" on "meta".*not on meta'):
        loader_of(images, field, device="meta", placement="transform")
    with pytest.raises(ValueError, match='"cpu" or "normalize" or'):
        loader_of(images, field, placement="gpu")
    with pytest.raises(TypeError, match=r"fl\.Transfer"):
        loader_of(images, field, transfer=True)
    with pytest.raises(TypeError, match="pinned must be True or False"):
        fl.Transfer(pinned="no")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setenv("CC", "cc")
    monkeypatch.setattr("importlib.util.find_spec", lambda name: name)
    monkeypatch.setattr("sysconfig.get_path", lambda *_: "/nowhere")
    assert "/nowhere/Python.h" in why_not("transform", "cuda")
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    assert "C compiler" in why_not("transform", "cuda")
    assert why_not("normalize", 0) is None
