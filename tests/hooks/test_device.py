"""The GPU's side, on a simulated stream everywhere, and on a real GPU where there is one."""

import sys

import pytest
import torch

from commands import job, profile, stages_of
from jobs.simulated_gpu import COPY_S, PIN_S, POOL_BYTES

simulated = pytest.mark.skipif(
    not hasattr(torch, "accelerator") or torch.cuda.is_available(),
    reason="it simulates the accelerator of torch 2.6 and later",
)


@simulated
def test_a_gpu_that_runs_dry_is_idle(tmp_path):
    summary, _ = profile(
        tmp_path, "--steps", 12, "--warmup", 3, command=job("simulated_gpu", 0.25, 0.1)
    )
    metrics, stages = summary["metrics"], stages_of(summary)
    step_s = metrics["ranks"][0]["duration_s"] / 12
    copy_s = stages["transfer"]["call_s"]["p50"]
    assert metrics["gpu_idle_fraction"] == pytest.approx(1 - (0.1 + copy_s) / step_s, rel=0.1)
    assert metrics["gpu_idle_fraction"] < metrics["data_wait_fraction"]
    assert metrics["device_parts"]["forward"]["each_s"]["p50"] == pytest.approx(
        0.1 + copy_s, rel=0.1
    )
    assert stages["transfer"]["calls"] == 12
    assert COPY_S <= copy_s == pytest.approx(metrics["step_parts"]["transfer"]["each_s"]["p50"])
    assert stages["pin"]["call_s"]["p50"] >= PIN_S
    assert stages["pin"]["calls"] == pytest.approx(12, abs=1), "only the outermost call counts"
    assert metrics["ranks"][0]["pinned_bytes"]["max"] == POOL_BYTES


@simulated
def test_a_wait_that_the_gpus_backlog_hides_is_not_idle_time(tmp_path):
    command = job("simulated_gpu", 0.15, 0.4)
    metrics = profile(tmp_path, "--steps", 14, "--warmup", 2, command=command)[0]["metrics"]
    assert metrics["gpu_idle_fraction"] == 0 < metrics["data_wait_fraction"]


@pytest.mark.gpu
def test_a_real_gpu_is_timed_without_a_wait_for_it(tmp_path):
    code = """if True:
        import time, torch
        loader = torch.utils.data.DataLoader(
            torch.zeros(999, 64), 4, num_workers=1, pin_memory=True,
            collate_fn=lambda rows: time.sleep(0.05) or torch.stack(rows))
        model = torch.nn.Linear(64, 64).cuda()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        torch.cuda.set_sync_debug_mode("error")
        for batch in loader:
            model(batch.to("cuda", non_blocking=True)).sum().backward()
            optimizer.step()
    """
    summary, _ = profile(tmp_path, "--steps", 40, command=[sys.executable, "-c", code])
    metrics = summary["metrics"]
    assert metrics["gpu_idle_fraction"] == pytest.approx(metrics["data_wait_fraction"], rel=0.1)
    assert {"pin", "transfer"} <= set(stages_of(summary))
    assert metrics["hosts"][0]["resources"]["gpus"][0]["memory_used_bytes"] is not None
