"""fl.Video. The ffmpeg program's decoding and torchvision are the oracles."""

import itertools
import json
import multiprocessing
import os
import pickle
import random
import shutil
import struct
import threading

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

import corpus
import feedline as fl
import pictures
from corpus import numbers, plain
from feedline import _core
from feedline.loader.videos import Opener, open_video
from videos import H264, displayed, make_video

# Each video's frames and size.
KINDS = {"a.mp4": (30, (64, 48)), "b.mkv": (21, (48, 80)), "c.ts": (45, (64, 48))}
TO_FLOAT = [v2.ToDtype(torch.float32, scale=True), v2.Normalize((0.5, 0.4, 0.3), (0.2, 0.3, 0.4))]
CROP = v2.Compose([v2.RandomResizedCrop(8), v2.RandomHorizontalFlip(), *TO_FLOAT])
BUDGET = fl.PatchBudget(6, patch_size=8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The class "moving" has the videos, and "still" has two images."""
    root = tmp_path_factory.mktemp("media")
    for name in ("moving", "still"):
        (root / name).mkdir()
    for name, (frames, size) in KINDS.items():
        make_video(root / "moving" / name, frames=frames, size=size)
    for number in range(2):
        pictures.textured(64, 48, seed=number).save(root / "still" / f"{number}.jpg")
    return root


def frames_of(path):
    return torch.tensor(displayed(path)).permute(0, 3, 1, 2).contiguous()


@pytest.fixture(scope="module")
def truth(folder):
    return [frames_of(folder / "moving" / name) for name in KINDS]


@pytest.fixture(scope="module")
def rows(folder, tmp_path_factory):
    """Row n has the number n, and the video n % 3."""
    paths = [str(folder / "moving" / name) for name in KINDS]
    records = [{"video": paths[n % 3], "number": n} for n in range(12)]
    return corpus.rows(tmp_path_factory.mktemp("rows"), records)


def loader(source, *video, batch_size=3, column="video", field=None, **options):
    clip = fl.Video(column, *video, **{"timestamps": True, **(field or {})})
    fields = {"clip": clip, "number": fl.Value("number;label;cls")}
    return fl.Loader(source, fields, batch_size, **{"threads": 2, **options})


def samples(batches, truth):
    """Each clip, with the whole frames that its timestamps name."""
    for batch in batches:
        for slot, number in enumerate(batch["number"].tolist()):
            indices = (batch["clip_timestamps"][slot] * 30).round().long()
            yield batch["clip"][slot], truth[number % 3][indices]


def in_python(clip):
    return clip


@pytest.mark.parametrize(
    "frames",
    [
        fl.Uniform(5),
        fl.Window(4, 3, clips=2),
        fl.Rate(8),
        [20, 3, 3, 0],
        lambda info: [random.sample(range(info.frames), 3)],
    ],
)
@pytest.mark.parametrize("tail", [[], [in_python]], ids=["native", "Python"])
def test_clips_equal_torchvision_on_ffmpegs_frames(rows, truth, frames, tail):
    transform = v2.Compose([v2.Resize(24), v2.CenterCrop(20), *TO_FLOAT, *tail])
    each = loader(rows, frames, transform, batch_size=12)
    assert each.explain().native == (not tail and not callable(frames))
    for clip, whole in samples(each, truth):
        assert torch.equal(clip, transform(whole))


def test_paths_tars_and_parquet_give_the_same_clips(folder, truth, tmp_path):
    contents = [(folder / "moving" / name).read_bytes() for name in KINDS]
    members = [
        member
        for n, name in enumerate(KINDS)
        for member in [(f"{n}{name[1:]}", contents[n]), (f"{n}.cls", b"%d" % n)]
    ]
    for name in ("a.tar", "a.tar.gz"):
        corpus.write_tar(tmp_path / name, members)
    paths = [str(folder / "moving" / name) for name in KINDS]
    pq.write_table(pa.table({"held": contents, "named": paths, "cls": range(3)}), tmp_path / "a.pq")
    for source, column in [
        (fl.webdataset(tmp_path / "a.tar"), "mp4;mkv;ts"),
        (fl.webdataset(tmp_path / "a.tar.gz"), "mp4;mkv;ts"),
        (fl.parquet(tmp_path / "a.pq"), "held"),
        (fl.parquet(tmp_path / "a.pq"), "named"),
        (fl.folder(folder / "moving"), "file"),
    ]:
        [batch] = loader(source, [20, 1], column=column)
        assert plain(batch["clip"]) == plain([frames[[20, 1]] for frames in truth])


def test_one_crop_and_flip_serve_a_clip_and_each_clip_draws_its_own(rows, truth):
    transform = v2.Compose([v2.RandomCrop((46, 46)), v2.RandomHorizontalFlip()])
    draws = []
    for clips, wholes in samples(loader(rows, fl.Window(3, 5, clips=2), transform), truth):
        for clip, whole in zip(clips, wholes, strict=True):
            places = itertools.product(*(range(side - 45) for side in whole.shape[2:]), [[], [3]])
            [draw] = [
                (top, left, bool(axes))
                for top, left, axes in places
                if torch.equal(whole[..., top : top + 46, left : left + 46], clip.flip(axes))
            ]
            draws.append(draw)
    assert len(set(draws)) > 16 and {flipped for *_, flipped in draws} == {False, True}


def test_a_python_step_changes_no_draw(rows):
    frames = fl.Window(2, 4, clips=2)
    native, python = (loader(rows, frames, t) for t in (CROP, v2.Compose([CROP, in_python])))
    assert plain(list(native)) == plain(list(python))
    assert "native  choose frames by Window" in str(native.explain())
    assert "Python  in_python" in str(python.explain())


def test_ranges_come_from_columns(folder, truth, tmp_path):
    path = folder / "moving" / "a.mp4"
    bounds = [("0.2", "0.5"), ("", "0.1"), (" 0.9", ""), ("00:00:00.200", "0:00.5")]
    malformed = ["0:60", "0:60:00", "0:0:0:1", "0:-1", "-0:01", "0.5:00", "1:", "1 s"]
    bounds += [(start, "") for start in [*malformed, "1.5", "2:03:04.5"]]
    lines = "".join(f"{path},{start},{end},{3 * n}\n" for n, (start, end) in enumerate(bounds))
    (tmp_path / "a.csv").write_text(f"video,from,to,number\n{lines}")
    source, columns = fl.manifest(tmp_path / "a.csv"), {"start": "from", "end": "to"}
    for transform in (None, in_python):
        batches = iter(loader(source, fl.Uniform(2), transform, field=columns, batch_size=1))
        for expected in [6, 14], [0, 2], [27, 29], [6, 14]:
            assert torch.equal(next(batches)["clip"][0], truth[0][expected])
        for start in malformed:
            with pytest.raises(fl.DecodeError, match=f"start is '{start}', which is no time"):
                next(batches)
        for start_s in 1.5, 7384.5:
            with pytest.raises(fl.DecodeError, match=rf"a\.mp4: its range starts at {start_s} s"):
                next(batches)
    batch = next(iter(loader(source, [0], field={"start": 0.1, "end": "to"}, batch_size=1)))
    assert batch["clip_timestamps"].tolist() == [[pytest.approx(0.1)]]
    with pytest.raises(fl.Error, match="begin"):
        loader(source, [0], field={"start": "begin"})


@pytest.mark.parametrize(("unit", "count"), [("ms", 10**3), ("us", 10**6), ("ns", 10**9)])
def test_a_parquet_duration_bounds_a_range_in_its_own_unit(folder, truth, tmp_path, unit, count):
    ends = pa.array([count // 2, None], pa.duration(unit))
    table = pa.table({"video": [str(folder / "moving" / "a.mp4")] * 2, "number": ends})
    pq.write_table(table, tmp_path / "a.parquet")
    [batch] = loader(fl.parquet(tmp_path / "a.parquet"), fl.Uniform(2), field={"end": "number"})
    assert torch.equal(batch["clip"], truth[0][torch.tensor([[0, 14], [0, 29]])])
    assert batch["number"][0] == count // 2


def test_clips_of_any_length_are_listed_padded_or_collated(rows):
    video = fl.Rate(4), v2.CenterCrop(8)
    listed = next(iter(loader(rows, *video)))
    assert list(map(len, listed["clip"])) == list(map(len, listed["clip_timestamps"])) == [4, 2, 6]
    assert isinstance(next(iter(loader(rows, *video, batch_size=1)))["clip"], list)

    padded = next(iter(loader(rows, *video, field={"pad": 7})))
    assert padded["clip_lengths"].tolist() == [[n, 3, 8, 8] for n in (4, 2, 6)]
    assert (
        torch.equal(padded["clip"][1, :2], listed["clip"][1]) and padded["clip"][1, 2:].eq(7).all()
    )
    assert padded["clip_timestamps"][1].tolist() == plain(listed["clip_timestamps"][1]) + [0] * 4

    collated = next(iter(loader(rows, *video, collate=list)))
    assert plain(collated[2]) == plain({key: each[2] for key, each in listed.items()})


@pytest.fixture(scope="module")
def mixed(folder, rows, tmp_path_factory):
    """Gives a loader of clips and images."""
    source = fl.mix([rows, corpus.shards(tmp_path_factory.mktemp("shards"), 12, first=12)], [1, 1])

    def make(*video, **options):
        video = video or (fl.Window(2, 3), CROP)
        return loader(source, *video, column="video;jpg", shuffle=True, **options)

    return make


def test_images_and_clips_are_the_same_for_any_threads_and_ranks(mixed):
    whole = corpus.joined([mixed(batch_size=6, threads=1)])
    assert sorted(n for batch in whole for n in batch["number"]) == list(range(24))
    assert corpus.joined([mixed(batch_size=6, threads=3)]) == whole
    assert corpus.joined([mixed(batch_size=2, rank=r, world_size=3) for r in range(3)]) == whole


def test_images_and_clips_resume_in_mid_epoch_on_other_ranks(mixed):
    each = mixed(batch_size=6)
    first_epoch = corpus.joined([each])
    batches = iter(each)
    assert corpus.joined([[next(batches)]]) != first_epoch[:1]
    state = json.loads(json.dumps(each.state_dict()))
    ranks = [mixed(batch_size=3, rank=rank, world_size=2, seed=9) for rank in range(2)]
    for rank in ranks:
        rank.load_state_dict(state)
    rest = corpus.joined([batches])
    assert len(rest) == 3 and corpus.joined(ranks) == rest


def test_a_sample_may_have_an_image_and_a_clip(folder, truth, tmp_path):
    still = folder / "still" / "0.jpg"
    source = corpus.rows(tmp_path, [{"a": str(still), "b": str(folder / "moving" / "a.mp4")}])
    fields = {"clip": fl.Video("b", [9]), "image": fl.Image("a"), "frame": fl.Video("a", [0])}
    [batch] = pickle.loads(pickle.dumps(fl.Loader(source, fields, 1)))
    assert torch.equal(batch["clip"][0], truth[0][[9]])
    assert torch.equal(batch["image"], batch["frame"][0])


def test_groups_have_one_length_and_shape(mixed):
    batches = list(mixed(fl.Rate(4), BUDGET, batching=fl.Group("clip")))
    assert sorted(numbers(batches)) == list(range(24))
    assert {batch["clip"].shape[1] for batch in batches} == {1, 2, 4, 6}
    assert all(batch["clip_timestamps"].shape == batch["clip"].shape[:2] for batch in batches)
    with pytest.raises(ValueError, match="sizes cannot tell how many frames"):
        len(mixed(fl.Rate(4), BUDGET, batching=fl.Group("clip", sizes=("w", "h"))))


@pytest.mark.parametrize(
    ("transform", "tokens"),
    [
        (BUDGET, lambda clip: clip.numel() // (3 * 8 * 8)),
        (fl.Tiles(8, 2, tokens_per_tile=2), lambda clip: 2 * clip.numel() // (3 * 8 * 8)),
    ],
)
def test_every_frame_counts_in_a_packed_row(mixed, transform, tokens):
    batches = list(mixed(fl.Rate(4), transform, batching=fl.Pack(30, "clip"), batch_size=1))
    filled = [sum(map(tokens, batch["clip"])) for batch in batches]
    assert sorted(numbers(batches)) == list(range(24))
    assert max(filled) <= 30 and len(filled) <= sum(filled) / 30 * 1.25 + 1


@pytest.mark.parametrize("transform", [CROP, in_python], ids=["native", "Python"])
def test_bad_videos_are_named_or_skipped(folder, tmp_path, transform):
    good = folder / "moving" / "a.mp4"
    (tmp_path / "cut.mp4").write_bytes(good.read_bytes()[:2000])
    (tmp_path / "empty.mp4").touch()
    names = [*[str(good)] * 9, "cut.mp4", "empty.mp4", "gone.mp4"]
    source = corpus.rows(tmp_path, [{"video": name, "number": n} for n, name in enumerate(names)])
    batches = iter(loader(source, fl.Uniform(2), transform, batch_size=1))
    assert numbers(itertools.islice(batches, 9)) == list(range(9))
    for kind, name in zip(
        [fl.DecodeError, fl.DecodeError, fl.StorageError], names[9:], strict=True
    ):
        with pytest.raises(kind, match=name):
            next(batches)

    each = loader(source, fl.Uniform(2), transform, on_error="skip")
    delivered = numbers(each)
    assert len(delivered) == 12 and max(delivered) < 9 and len(each.failures) == 3
    with pytest.raises(fl.DecodeError, match=r"a\.mp4.*max_pixels"):
        next(iter(loader(source, [0], transform, field={"max_pixels": 64 * 47})))


@pytest.fixture(scope="module")
def misleading(tmp_path_factory):
    """Videos whose headers prove wrong as they are decoded, and the same frames as images."""
    root = tmp_path_factory.mktemp("misleading")
    small = make_video(root / "small.mov", "-c:v mjpeg", frames=10)
    head, table = small.read_bytes().split(b"stsd")
    sizes = struct.pack(">HH", 96, 64), struct.pack(">HH", 32, 16)
    small.write_bytes(head + b"stsd" + table.replace(*sizes, 1))

    # The last packet becomes filler, so there is one frame less than the table lists.
    long = make_video(root / "long.mp4", f"{H264} -bf 0", frames=40)
    content = long.read_bytes()
    end = content.index(b"moov") - 4
    size = int.from_bytes(content[content.index(b"stsz") + 16 + 4 * 39 :][:4], "big")
    filler = b"\x0c" + b"\xff" * (size - 6) + b"\x80"
    long.write_bytes(content[: end - len(filler)] + filler + content[end:])

    for path in small, long:
        video = open_video(path)
        with pytest.raises(_core.Revised):
            video.read([0, video.frames - 1])
        path.with_suffix("").mkdir()
        for number, frame in enumerate(displayed(path)):
            Image.fromarray(frame).save(path.with_suffix("") / f"{number}.png")
    return root


@pytest.mark.parametrize("name", ["small.mov", "long.mp4"])
@pytest.mark.parametrize(
    ("transform", "batching"),
    [
        (CROP, None),
        (None, None),
        (v2.Compose([CROP, lambda clip: clip + torch.rand(1)]), None),
        (v2.RandomCrop(40), None),
        (BUDGET, fl.Group("clip")),
    ],
)
def test_a_wrong_header_changes_nothing(misleading, tmp_path, name, transform, batching):
    def batches(path):
        source = corpus.rows(tmp_path, [{"video": str(path), "number": 0}])
        frames = fl.Rate(30 if batching else 10, clips=2)
        field = {"timestamps": False}
        return plain(list(loader(source, frames, transform, batching=batching, field=field)))

    assert batches(misleading / name) == batches((misleading / name).with_suffix(""))


def test_a_sample_does_not_depend_on_what_was_read_before(misleading, tmp_path):
    """Otherwise a resume, or other threads, would change it."""
    # Past this size, an index that took reading the whole file is remembered.
    path, size = shutil.copy(misleading / "long.mp4", tmp_path), 17 << 20
    with open(path, "ab") as file:
        file.write(size.to_bytes(4, "big") + b"free")
        file.truncate(file.tell() + size - 8)

    def middle():
        return fl.load_video(path, lambda info: [info.frames // 2])

    before = middle()
    fl.load_video(path, fl.Uniform(2))
    assert torch.equal(middle(), before)


@pytest.fixture
def large(tmp_path):
    """A video with 40 MiB of padding at its end, as a file and as a tar's member."""
    path = make_video(tmp_path / "large.mp4", f"{H264} -movflags +faststart")
    frames, size = frames_of(path), 40 << 20
    with path.open("ab") as file:
        file.write(size.to_bytes(4, "big") + b"free")
        file.truncate(file.tell() + size - 8)
    corpus.write_tar(tmp_path / "large.tar", [("0.video", path.read_bytes()), ("0.cls", b"0")])
    sources = corpus.rows(tmp_path, [{"video": path.name, "cls": 0}])
    yield frames, [sources, fl.webdataset(tmp_path / "large.tar")]
    shutil.rmtree(tmp_path)


def test_a_large_file_or_member_is_not_read_whole(large):
    frames, sources = large
    for source, transform in itertools.product(sources, [None, in_python]):
        before = psutil.Process().io_counters().read_chars
        each = loader(source, [29, 4], transform)
        [batch] = each
        each.close()
        assert psutil.Process().io_counters().read_chars - before < 8 << 20
        assert torch.equal(batch["clip"][0], frames[[29, 4]])


def test_a_callable_that_raises_is_the_cause(rows):
    with pytest.raises(fl.Error, match='choosing the frames of field "clip" raised') as raised:
        next(iter(loader(rows, lambda info: [info.frames // 0])))
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_a_missing_ffmpeg_is_no_reason_to_skip(rows, monkeypatch):
    def fail(*_):
        raise _core.Unavailable("no FFmpeg")

    monkeypatch.setattr(Opener, "open", fail)
    each = loader(rows, [0], in_python, on_error="skip")
    with pytest.raises(fl.Error, match="no FFmpeg"):
        next(iter(each))
    assert each.failures == []


def test_closing_ends_the_decoding_of_an_open_video(folder, tmp_path):
    """Ctrl-C closes every loader in this way."""
    # A demuxer of the other containers holds all of so small a file, and so reads no more.
    rows = corpus.rows(tmp_path, [{"video": str(folder / "moving" / "a.mp4"), "number": 0}])
    opened, closed, threads, decoded = threading.Event(), threading.Event(), [], []

    def choose(info):
        threads.append(threading.current_thread())
        opened.set()
        assert closed.wait(60)
        return [info.frames - 1]

    iter(each := loader(rows, choose, decoded.append, threads=1))
    assert opened.wait(60)
    each.close()
    closed.set()
    threads[0].join(60)
    assert not threads[0].is_alive() and decoded == []


def test_clips_are_written_into_batches_whose_memory_is_reused(rows):
    each = loader(rows, fl.Uniform(2, clips=2), CROP, batch_size=2, prefetch_bytes=0)
    assert len({batch["clip"].data_ptr() for _ in range(2) for batch in each}) <= 3
    assert each._engine.layout.makers[0].field.placed_shape(0) == [2, 2, 3, 8, 8]


def test_clips_are_made_while_python_holds_the_gil(rows):
    assert corpus.prefetches_under_the_gil(loader(rows, fl.Window(2, clips=2), CROP, batch_size=12))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_running_loader_of_clips_goes_on_in_a_forked_child(mixed):
    batches = iter(mixed())
    next(batches)
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=lambda: theirs.send(plain(list(batches))), daemon=True)
    process.start()
    assert ours.poll(60) and ours.recv() == plain(list(batches))
    process.join(60)
    assert process.exitcode == os.EX_OK
