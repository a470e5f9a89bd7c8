"""The files and the bucket that the manual's examples take a reader to have."""

import json
import shutil
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from commands import JOBS, feedline
from feedline.study.criteria import Criteria
from feedline.study.criteria_file import write_criteria
from tars import write_tar
from videos import make_video


def _write_photos(root, photos):
    shutil.copytree(photos, root / "photos")
    names = sorted(str(path.relative_to(photos)) for path in photos.glob("*/*.jpg"))
    images = [(photos / name).read_bytes() for name in names]
    (root / "cat.jpg").write_bytes(images[0])
    (root / "captions.csv").write_text("file,caption\n" + "".join(f"{n},a photo\n" for n in names))
    (root / "train.txt").write_text("cat.jpg 0\ncat.jpg 1\n")
    coco = {
        "images": [{"id": n, "file_name": name} for n, name in enumerate(names)],
        "annotations": [{"image_id": n, "caption": "a photo"} for n in range(len(names))],
    }
    (root / "coco.json").write_text(json.dumps(coco))
    for n in range(16):
        members = {f"{n}.jpg": images[n], f"{n}.txt": b"a photo" + b"!" * n}
        write_tar(root / f"shards/train-{n:02}.tar", members)
    table = pa.table({"image": images, "label": range(len(images))})
    pq.write_table(table, root / "data/train-0.parquet")


def _write_videos(root):
    video = make_video(root / "dog.mp4", frames=70)
    shutil.copy(video, root / "clips")
    (root / "captions.jsonl").write_text('{"video": "dog.mp4", "caption": "a dog"}\n')
    (root / "segments.csv").write_text("video,from_s,to_s,caption\ndog.mp4,0.1,0:02,a dog\n")
    write_tar(root / "videos/0.tar", {"0.mp4": video.read_bytes(), "0.txt": b"a dog"})


@pytest.fixture(scope="session")
def readers_files(photos, tmp_path_factory):
    root = tmp_path_factory.mktemp("reader")
    for name in ("shards", "data", "clips", "videos", "tuned"):
        (root / name).mkdir()
    _write_photos(root, photos)
    _write_videos(root)
    shutil.copy(JOBS / "manual_train.py", root / "train.py")
    # In place of what `feedline tune -o tuned` leaves.
    (root / "tuned/plan.toml").write_text('format = 1\n[settings]\naccelerate = "exact"\n')
    write_criteria(root / "tuned/criteria.toml", Criteria())
    return root


@pytest.fixture(scope="session")
def readers_baseline(readers_files, tmp_path_factory):
    """What the page on diagnosing leaves in `base`, for the pages that go on from there."""
    folder = tmp_path_factory.mktemp("base")
    feedline("profile", "-o", folder, "--", sys.executable, "train.py", cwd=readers_files)
    return folder


@pytest.fixture(scope="session")
def readers_bucket(seaweed, readers_files):
    seaweed.client.create_bucket(Bucket="bucket")
    for pattern in ("photos/*/*", "captions.csv", "data/*", "shards/*"):
        for path in readers_files.glob(pattern):
            key = str(path.relative_to(readers_files)).replace("shards/train-", "train/")
            seaweed.put(f"s3://bucket/{key}", path.read_bytes())
