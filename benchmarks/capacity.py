"""How far the capacity plan misses, on runs that it was not fitted to.

The cost is fitted to plain `feedline profile` runs at one setting, as `feedline capacity` does. The
other runs have other threads or workers, paced rates, other batch sizes, or two ranks.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from feedline.hooks.job import Job
from feedline.study import summary
from feedline.study.capacity import projection
from feedline.study.capacity.usage import Usage, usage_of
from feedline.study.run_folder import RunFolder

QUANTITIES = ("samples_per_s", "busy_cores", "memory_bytes", "read_bytes_per_s", "requests_per_s")


@dataclass(frozen=True)
class Setting:
    # Threads of a feedline.Loader, or workers of a DataLoader.
    makers: int = 2
    batch_size: int = 32
    # Of one rank, in samples a second.
    pace: float = 0
    ranks: int = 1


def make_loader(kind: str, data: str, setting: Setting) -> Any:
    import torch
    from torchvision import datasets
    from torchvision.transforms import v2

    import feedline as fl

    steps = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.ToImage()]
    recipe = v2.Compose([*steps, v2.ToDtype(torch.float32, scale=True)])
    if kind == "DataLoader":
        photos = datasets.ImageFolder(data, recipe)
        # One long epoch, as a large data set has.
        sampler = torch.utils.data.RandomSampler(photos, num_samples=10**6)
        return torch.utils.data.DataLoader(
            photos, setting.batch_size, sampler=sampler, num_workers=setting.makers
        )
    return fl.Loader(
        fl.folder(data),
        {"image": fl.Image("file", transform=recipe)},
        setting.batch_size,
        shuffle=True,
        drop_last=True,
        threads=setting.makers,
        rank=int(os.environ.get("RANK", 0)),
        world_size=setting.ranks,
    )


def job(kind: str, data: str, setting: Setting) -> None:
    loader, due_s = make_loader(kind, data, setting), 0.0
    warmup = asked.warmup if (asked := Job.current()) else 0
    for step, _ in enumerate(itertools.chain.from_iterable(itertools.repeat(loader)), start=1):
        if setting.pace:
            # A late batch is made up for, but not a slow warm-up.
            due_s = due_s if step > warmup else time.monotonic()
            due_s += setting.batch_size / setting.pace
            time.sleep(max(due_s - time.monotonic(), 0))


def profile(kind: str, data: str, setting: Setting, samples: float, seed: int) -> Usage:
    steps = max(round(samples / setting.batch_size), 12)
    command = [sys.executable, __file__, data, "--job", kind]
    command += map(str, asdict(setting).values())
    if setting.ranks > 1:
        # Ranks need no process group to load, and a shell starts sooner than torchrun.
        ranks = f"WORLD_SIZE={setting.ranks} LOCAL_WORLD_SIZE={setting.ranks}"
        script = "".join(f'RANK={n} {ranks} "$@" & ' for n in range(setting.ranks)) + "wait"
        command = ["sh", "-c", script, "sh", *command]
    with tempfile.TemporaryDirectory() as folder:
        options = ["-o", folder, "--seed", str(seed), "--steps", str(steps)]
        options += ["--warmup", str(max(steps // 3, 4))] + ["--data-only"] * (setting.ranks > 1)
        feedline = [sys.executable, "-m", "feedline", "profile", *options, "--", *command]
        if (done := subprocess.run(feedline, capture_output=True, text=True)).returncode:
            sys.exit(done.stderr)
        return usage_of(summary.read(RunFolder(Path(folder))))


def study(kind: str, data: str, seconds: float, fitted: int) -> None:
    usual = Setting()
    samples = seconds * (1500 if kind == "Loader" else 400)
    cost = projection.fit([profile(kind, data, usual, samples, seed) for seed in range(fitted)])
    cpu_ms = [f"{1e3 * each:.3f}" for each in asdict(cost.cpu_s).values()]
    print(f"\n{kind}: {cpu_ms[0]} ms of CPU a sample ({cpu_ms[1]} to {cpu_ms[2]})")
    print("| Held out | Rate | Cores | Memory | Bandwidth | Requests |")

    def paced(share: float) -> Setting:
        rate = share * cost.samples_per_s
        return Setting(projection.makers_for(cost, rate), pace=rate)

    held_out = {
        "1 thread or worker": (Setting(makers=1), 0.5),
        "4 threads or workers": (Setting(makers=4), 1),
        "Paced at 60%": (paced(0.6), 0.6),
        "Paced at 25%, batches of 8": (replace(paced(0.25), batch_size=8), 0.25),
        "Batches of 64": (Setting(batch_size=64), 1),
        "Two ranks": (Setting(makers=1, ranks=2), 0.5),
    }
    for seed, (name, (setting, share)) in enumerate(held_out.items(), fitted):
        usage = profile(kind, data, setting, share * samples, seed)
        checks = projection.check(cost, name, usage, setting.pace or None)
        errors = {each.quantity: f"{each.error:+.1%}" for each in checks}
        print(f"| {name} | {' | '.join(errors.get(key, '') for key in QUANTITIES)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="class folders of JPEGs")
    parser.add_argument("--seconds", type=float, default=2.5, help="about how long a run is")
    parser.add_argument("--fitted", type=int, default=3, help="the runs that give the cost")
    parser.add_argument("--only", choices=("Loader", "DataLoader"))
    parser.add_argument("--job", nargs=5, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        kind, makers, batch_size, pace, ranks = arguments.job
        job(kind, arguments.data, Setting(int(makers), int(batch_size), float(pace), int(ranks)))
    print("Each figure is the projection over the measurement, less one.")
    for kind in [arguments.only] if arguments.only else ["Loader", "DataLoader"]:
        study(kind, arguments.data, arguments.seconds, arguments.fitted)


if __name__ == "__main__":
    main()
