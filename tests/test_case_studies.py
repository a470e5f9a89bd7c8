import socket
from pathlib import Path

import webdataset as wds
from case_studies import clip_job, publish

import pictures


def test_a_published_report_does_not_name_the_machine():
    host, work = socket.gethostname(), Path("/srv/my_work/study")
    text = rf"2 ranks on {host}: /srv/my\_work/study/data/0.tar, {Path.home()}/x, not{host}"
    assert publish.anonymous(text, work) == f"2 ranks on node: data/0.tar, ~/x, not{host}"


def test_shards_repeat_the_photos_under_new_keys_with_captions_from_their_classes(tmp_path):
    for name in ("sea_lion/1.jpg", "n01443537/n01443537_11099_goldfish.jpg"):
        (path := tmp_path / "photos" / name).parent.mkdir(parents=True)
        pictures.textured(16, 16, seed=0).save(path)
    clip_job.case(tiny=True).write_data([tmp_path / "photos"], tmp_path)
    samples = list(wds.WebDataset(f"{tmp_path}/{{00..15}}.tar", shardshuffle=False))
    assert len({each["__key__"] for each in samples}) == len(samples) == 128
    assert {each["txt"] for each in samples} == {b"a photo of a sea lion", b"a photo of a goldfish"}
