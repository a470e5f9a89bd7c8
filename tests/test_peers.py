"""The benchmark's libraries all do the task that it states. Those that are not installed skip."""

import importlib
import importlib.metadata
import subprocess
from pathlib import Path

import pytest
import torch
from benchmarks.peers.roster import FEEDLINE, PEERS
from PIL import Image

COLOUR = 200, 120, 40
LEVELS_A_FRAME = 3


def entrants(medium):
    return [
        pytest.param(peer, way, id=f"{peer.name} {way}".strip())
        for peer in (FEEDLINE, *PEERS)
        if medium in peer.media
        for way in (peer.photo_ways if medium == "photos" else peer.video_ways)
    ]


@pytest.fixture
def first_batch(monkeypatch, tmp_path):
    """In 8-bit levels."""
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "benchmarks")
    from peers import data, task

    def run(peer, medium, way, file, may_reduce=False):
        try:
            importlib.metadata.version(peer.package)
        except importlib.metadata.PackageNotFoundError:
            pytest.skip(f"{peer.package} is not installed")
        data.link([file], tmp_path / "files", repeats=data.SHARDS)
        data.write_tars(tmp_path / "files", tmp_path / "tars")
        settings = task.Task(tmp_path / "files", tmp_path / "tars", 2, 1, may_reduce, way)
        batch = next(
            getattr(importlib.import_module(f"peers.with_{peer.module}"), medium)(settings)
        )
        mean, std = (torch.tensor(each).view(3, 1, 1) for each in (task.MEAN, task.STD))
        return 255 * (batch * std + mean)

    return run


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("may_reduce", [False, True])
@pytest.mark.parametrize(("peer", "way"), entrants("photos"))
def test_a_photo_comes_as_normalised_rgb(first_batch, tmp_path, peer, way, may_reduce):
    Image.new("RGB", (2000, 1800), COLOUR).save(tmp_path / "flat.jpg")
    levels = first_batch(peer, "photos", way, tmp_path / "flat.jpg", may_reduce)
    expected = torch.tensor(COLOUR).float().view(3, 1, 1).expand(2, 3, 224, 224)
    torch.testing.assert_close(levels, expected, atol=4, rtol=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("peer", "way"), entrants("videos"))
def test_a_clip_takes_every_fourth_frame(first_batch, tmp_path, peer, way):
    frames = b"".join(bytes([LEVELS_A_FRAME * n]) * (64 * 48 * 3) for n in range(80))
    raw = "-f rawvideo -pix_fmt rgb24 -s 64x48 -i -"
    # The one codec that every library's CPU path has.
    command = f"ffmpeg -v error {raw} -pix_fmt yuv420p -c:v libvpx-vp9 -lossless 1 -g 20 ramp.mp4"
    subprocess.run(command.split(), input=frames, cwd=tmp_path, check=True)
    levels = first_batch(peer, "videos", way, tmp_path / "ramp.mp4")
    assert levels.shape == (2, 16, 3, 224, 224)
    steps = levels.mean(dim=(2, 3, 4)).diff()
    torch.testing.assert_close(steps, torch.full((2, 15), 4.0 * LEVELS_A_FRAME), atol=2, rtol=0)
