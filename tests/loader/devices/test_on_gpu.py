"""What only a real GPU can show. `make test-gpu` runs these."""

import gc
import itertools
import subprocess
import sys

import pytest
import torch
from torchvision.transforms import v2

import feedline as fl
from feedline.loader.devices import links, pins
from placing import GEOMETRIES, TRAIN, assert_same, ending, loader_of, placed_like_the_cpu
from videos import make_video

pytestmark = pytest.mark.gpu

FIELD = fl.Image("file", TRAIN, exif=True)
ARMS = [fl.Transfer(*choice) for choice in itertools.product([True, False], repeat=2)]
PLACEMENTS = ["cpu", "normalize", "transform", "decode"]
# About a twentieth of a second.
BUSY_CYCLES = 10**8


def mean_levels(got, wanted):
    """Apart, of values from 0 to 1."""
    pairs = zip(got, wanted, strict=True)
    return max(255 * (a["x"].cpu() - b["x"]).abs().mean().item() for a, b in pairs)


@pytest.mark.parametrize("transfer", ARMS, ids=str)
@pytest.mark.parametrize("placement", PLACEMENTS[:3])
def test_every_arm_gives_the_cpus_batches(images, placement, transfer):
    loader = placed_like_the_cpu(images, FIELD, placement, device="cuda", transfer=transfer)
    batch = next(iter(loader))
    assert batch["x"].is_cuda and batch["label"].is_cuda


@pytest.mark.parametrize("name", GEOMETRIES)
@pytest.mark.parametrize("placement", PLACEMENTS[1:3])
def test_the_kernels_equal_the_cpu(images, videos, placement, name):
    placed_like_the_cpu(images, fl.Image("file", GEOMETRIES[name], exif=True), placement, device=0)
    clips = fl.Video("file", fl.Window(3, 2), GEOMETRIES[name])
    placed_like_the_cpu(videos, clips, placement, device=0)


def test_nvjpeg_is_close_to_libjpeg(photos):
    field = fl.Image("file", v2.Compose([v2.RandomResizedCrop(32), *ending()[:2]]))
    loader = loader_of(fl.folder(photos), field, device="cuda", placement="decode")
    assert mean_levels(loader, loader_of(fl.folder(photos), field)) < 4
    assert loader.placed == {"x": {"decode": 24}}


def test_nvdec_is_close_to_ffmpeg(tmp_path):
    (tmp_path / "class").mkdir()
    make_video(tmp_path / "class" / "a.mp4", size=(320, 240))  # NVDEC has a least size.
    videos = fl.folder(tmp_path)
    field = fl.Video("file", fl.Window(3, 4), v2.Compose([v2.Resize((16, 16)), ending()[1]]))
    loader = loader_of(videos, field, device="cuda", placement="decode")
    assert mean_levels(loader, loader_of(videos, field)) < 4
    assert loader.placed == {"x": {"decode": 1}}


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_batch_outlives_the_work_that_is_queued_on_it(photos, placement):
    source, options = fl.folder(photos), {"device": "cuda", "placement": placement}
    wanted = [batch["x"].cpu() for batch in loader_of(source, FIELD, **options)]
    got = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for batch in loader_of(source, FIELD, prefetch_bytes=0, **options):
            torch.cuda._sleep(BUSY_CYCLES)
            got.append(batch["x"].clone())
    torch.cuda.synchronize()
    assert_same(got, wanted)


def test_blocks_wait_for_a_copy_that_is_held_up(photos, monkeypatch):
    real = links.CudaLink.copy

    def late(*arguments, **options):
        torch.cuda._sleep(BUSY_CYCLES)
        return real(*arguments, **options)

    monkeypatch.setattr(links.CudaLink, "copy", late)
    placed_like_the_cpu(fl.folder(photos), FIELD, "cpu", device="cuda", prefetch_bytes=0)


@pytest.mark.parametrize("placement", PLACEMENTS[:3])
def test_copies_are_pinned_and_never_wait_for_the_trainer(photos, monkeypatch, placement):
    real, pinned = links.CudaLink.copy, []

    def copy(link, tensor, wait):
        pinned.append(tensor.is_pinned())
        return real(link, tensor, wait)

    monkeypatch.setattr(links.CudaLink, "copy", copy)
    gc.collect()  # An earlier test's loader would wait for the device as it unpins.
    loader = loader_of(fl.folder(photos), FIELD, device="cuda", placement=placement)
    for _ in range(3):  # Compiling, pinning and allocating may each wait for the device.
        kept = [list(loader), list(loader)]
    del kept
    torch.cuda.synchronize()
    torch.cuda._sleep(100 * BUSY_CYCLES)
    assert len(list(loader)) == 6
    assert not torch.cuda.current_stream().query()
    assert all(pinned) and pins.pinned_bytes() > 0
    torch.cuda.synchronize()


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it needs two GPUs")
@pytest.mark.parametrize("transfer", ARMS[:2], ids=str)
def test_the_device_is_the_named_or_the_trainers_current_one(images, transfer):
    options = {"placement": "transform", "transfer": transfer}
    named = placed_like_the_cpu(images, FIELD, device="cuda:1", **options)
    assert next(iter(named))["x"].device.index == 1 and torch.cuda.current_device() == 0
    current = loader_of(images, FIELD, device="cuda", **options)
    for index in (1, 0):
        with torch.cuda.device(index):
            assert next(iter(current))["x"].device.index == index


@pytest.mark.parametrize("placement", ["cpu", "decode"])
def test_a_job_may_fork_and_exit_in_mid_epoch(photos, placement):
    code = """if True:
        import sys, torch, feedline as fl
        from torchvision import transforms as T
        field = fl.Image("file", T.Compose([T.RandomResizedCrop(32), T.ToTensor()]))
        def loader():
            source = fl.folder(sys.argv[1])
            return fl.Loader(source, {"x": field}, 2, device="cuda", placement=sys.argv[2])
        wanted = [batch["x"].cpu() for batch in loader()]
        batches = iter(loader())
        for each in wanted[:8]:
            assert next(batches)["x"].cpu().equal(each)
            list(torch.utils.data.DataLoader(range(2), num_workers=1))
    """
    ended = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", code, photos, placement],
        capture_output=True,
        timeout=300,
    )
    assert (ended.returncode, ended.stderr) == (0, b"")
