"""Images as the frames of a video. Pillow's decoding is the oracle."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from PIL import Image

import corpus
import feedline as fl
import pictures

# The engine decodes some of these, and leaves the others to Pillow.
KINDS = [("RGB", "JPEG"), ("L", "JPEG"), ("RGBA", "PNG"), ("CMYK", "JPEG"), ("RGB", "TIFF")]
FRAMES = [
    pictures.encode(pictures.textured(24, 16, mode, seed), format)
    for seed, (mode, format) in enumerate(KINDS[:3] * 2 + KINDS + KINDS[:1])
]
PIXELS = torch.tensor(np.stack([pictures.pillow_rgb(each) for each in FRAMES])).permute(0, 3, 1, 2)
NAMES = [f"shot_{number}.jpg" for number in range(len(FRAMES))]


def write_frames(folder, frames=FRAMES):
    folder.mkdir(parents=True)
    for name, content in zip(NAMES, frames, strict=False):
        (folder / name).write_bytes(content)
    return folder


def first_batch(source, column, frames, **options):
    fields = {"clip": fl.Video(column, frames, **options)}
    return next(iter(fl.Loader(source, fields, len(source), threads=1)))


@pytest.mark.parametrize("wanted", [[2, 0, 1, 1], [11, 10, 9, 2]], ids=["native", "Pillow"])
def test_frames_come_from_folders_lists_and_tars(tmp_path, wanted):
    folder = write_frames(tmp_path / "frames")
    (folder / "notes.txt").write_text("no frame")
    (folder / "._shot_0.jpg").write_text("no frame")
    paths = [f"frames/{name}" for name in NAMES]
    members = [(f"clip.{name}", each) for name, each in zip(NAMES, FRAMES, strict=True)]
    corpus.write_tar(tmp_path / "a.tar", sorted(members))
    pq.write_table(pa.table({"held": [FRAMES], "named": [paths]}), tmp_path / "a.parquet")
    for source, column in [
        (corpus.rows(tmp_path, [{"video": "frames"}, {"video": paths}]), "video"),
        (fl.webdataset(tmp_path / "a.tar"), "*.jpg"),
        (fl.parquet(tmp_path / "a.parquet"), "held"),
        (fl.parquet(tmp_path / "a.parquet"), "named"),
    ]:
        batch = first_batch(source, column, wanted, timestamps=True, stills_fps=4)
        assert all(torch.equal(clip, PIXELS[wanted]) for clip in batch["clip"])
        assert batch["clip_timestamps"].tolist() == [[n / 4 for n in wanted]] * len(source)


def test_load_video_reads_folders_and_single_images(tmp_path):
    folder = write_frames(tmp_path / "frames")
    assert torch.equal(fl.load_video(folder, fl.Uniform(12)), PIXELS)
    assert torch.equal(fl.load_video(folder / NAMES[9], fl.Window(3)), PIXELS[[9, 9, 9]])
    assert torch.equal(fl.load_video(FRAMES[1], fl.Rate(2)), PIXELS[[1]])


def test_a_list_keeps_its_order_and_only_the_chosen_frames_are_read(tmp_path):
    write_frames(tmp_path / "frames")
    paths = [f"frames/{name}" for name in (NAMES[5], "missing.jpg", NAMES[2])]
    source = corpus.rows(tmp_path, [{"video": paths}])
    assert torch.equal(first_batch(source, "video", fl.Uniform(2))["clip"][0], PIXELS[[5, 2]])
    with pytest.raises(fl.StorageError, match=r"missing\.jpg"):
        first_batch(source, "video", fl.Uniform(3))


def test_folders_of_frames_are_the_samples_of_class_folders(tmp_path):
    for number, name in enumerate(["jump/a", "jump/b/left", "run/c"]):
        write_frames(tmp_path / name, FRAMES[number : number + 3])
    source = pickle.loads(pickle.dumps(fl.folder(tmp_path, frame_folders=True)))
    fields = {"clip": fl.Video("file", [2, 0]), "y": fl.Value("label"), "key": fl.Text("__key__")}
    [batch] = fl.Loader(source, fields, 4)
    assert (batch["key"], batch["y"].tolist()) == (["jump/a", "jump/b/left", "run/c"], [0, 0, 1])
    assert torch.equal(batch["clip"], PIXELS[torch.tensor([[2, 0], [3, 1], [4, 2]])])
    assert len(fl.folder(tmp_path)) == 9


def animation(format):
    first, second = (pictures.noise(8, 8, seed=seed) for seed in range(2))
    return pictures.encode(first, format, save_all=True, append_images=[second])


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([], "holds no images"),
        ([FRAMES[0], pictures.encode(Image.new("RGB", (8, 9)))], "24 x 16, and .*_1.jpg is 8 x 9"),
        ([FRAMES[0], FRAMES[0][:-60]], "shot_1.jpg: it is truncated"),
        ([FRAMES[0], b"<html>"], "shot_1.jpg: it holds an HTML page"),
        ([FRAMES[0] * 3], "bare stream of JPEG frames"),
        ([FRAMES[0], b"\0\0\0 ftypisom"], "shot_1.jpg: it holds a video"),
        ([animation("PNG")], "PNG file of several frames"),
        ([animation("WEBP")], "WEBP file of several frames"),
    ],
    ids=["empty", "sizes", "truncated", "no image", "MJPEG", "video", "APNG", "WebP"],
)
def test_what_would_be_misread_is_refused(tmp_path, frames, cause):
    folder = write_frames(tmp_path / "frames", frames)
    with pytest.raises(fl.DecodeError, match=cause):
        first_batch(corpus.rows(tmp_path, [{"video": "frames"}]), "video", fl.Uniform(2))
    with pytest.raises(fl.DecodeError, match=cause):
        fl.load_video(folder, fl.Uniform(2))


@pytest.mark.parametrize("other", ["flow_x_00001.jpg", "shot_1_mask.png", "shot_1.png"])
def test_a_folder_with_a_second_series_is_refused(tmp_path, other):
    folder = write_frames(tmp_path / "frames", FRAMES[:3])
    (folder / other).write_bytes(FRAMES[0])
    with pytest.raises(fl.DecodeError, match=f"{other} .*have the same number"):
        first_batch(corpus.rows(tmp_path, [{"video": "frames"}]), "video", fl.Uniform(2))
    with pytest.raises(fl.DecodeError, match=f"{other} .*have the same number"):
        fl.load_video(folder, fl.Uniform(2))
