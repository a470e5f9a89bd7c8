import pytest
import torch

from commands import feedline, job, run, torchrun
from feedline.accelerate import collate


@pytest.mark.parametrize("start", [None, "fork", "spawn", "forkserver"])
def test_training_is_the_same_however_workers_start(photos, start):
    command = job("train", photos, *(["--context", start] if start else []))
    accelerated = feedline("run", "--", *command)
    assert accelerated.stdout == run(*command).stdout
    assert "48 of 48 images (100.0%) took the native path" in accelerated.stderr
    assert " is off" not in accelerated.stderr


def test_training_is_the_same_under_torchrun(photos):
    command = torchrun("train", photos, "--context", "fork")
    accelerated = feedline("run", "--", *command)
    lines = sorted(accelerated.stdout.splitlines())
    assert len(set(lines)) == 2
    assert lines == sorted(run(*command).stdout.splitlines())
    assert "48 of 48 images" in accelerated.stderr


def test_fast_changes_pixels_but_not_the_random_stream(photos):
    command = job("train", photos, "--size", "16")
    fast = feedline("run", "--set", "accelerate=fast", "--", *command)
    plain = run(*command).stdout.split()
    assert fast.stdout.split()[0] != plain[0]
    assert fast.stdout.split()[-1] == plain[-1]
    assert "48 of 48 images" in fast.stderr


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.bfloat16])
def test_stacking_by_writing_equals_stack(dtype):
    batch = [(torch.rand(4, 3, 128, 128) * 255).to(dtype)[n] for n in range(4)]
    stacked = collate._stack_by_writing(batch)
    assert stacked.is_shared()
    assert (stacked.dtype, stacked.stride()) == (dtype, torch.stack(batch).stride())
    assert torch.equal(stacked, torch.stack(batch))


@pytest.mark.parametrize(
    "odd",
    [torch.ones(128, 129), torch.ones(128, 128).T, torch.ones(128, 128).double(), 3],
    ids=["shape", "strides", "dtype", "no tensor"],
)
def test_an_uneven_batch_is_left_to_torch(odd):
    assert collate._stack_by_writing([torch.ones(128, 128), odd]) is None
