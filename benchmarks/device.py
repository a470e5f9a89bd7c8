"""Transfer and placement: what each sends, its pixels, and its rate alone and beside a model."""

import argparse
import contextlib
import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import torchvision
from torchvision.transforms import v2

import feedline as fl
from feedline.loader.devices import sender
from feedline.loader.placement import PLACEMENTS, why_not
from feedline.machine.cores import default_threads
from recipes import RECIPES
from spread import ratio

# Opens an endless stream of batches on the device.
Arm = Callable[[], contextlib.AbstractContextManager[Iterator[torch.Tensor]]]

BASELINE = "pinned, overlapped"
TRANSFERS = {
    "pageable, blocking": fl.Transfer(pinned=False, overlap=False),
    "pageable, overlapped": fl.Transfer(pinned=False),
    "pinned, blocking": fl.Transfer(overlap=False),
}
# With it a value is a sample over 255, so errors can be told in 8-bit levels.
TO_UNIT = v2.ToDtype(torch.float32, scale=True)
CROP = v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()
WARMUP_S = 0.5


def report_pixels(source: Any, field: fl.Field, device: torch.device, count: int) -> None:
    def first_epoch(loader: fl.Loader) -> Iterator[torch.Tensor]:
        return (batch["x"].cpu() for batch in itertools.islice(loader, count))

    print("placement  bytes sent a sample  mean error  largest error  made as")
    for placement in PLACEMENTS[1:]:
        if reason := why_not(placement, device):
            print(f"{placement:9}  not run: {reason}")
            continue
        plain = fl.Loader(source, {"x": field}, 4, shuffle=True)
        options: Any = {"placement": placement, "transfer": fl.Transfer(overlap=False)}
        placed = fl.Loader(source, {"x": field}, 4, shuffle=True, device=device, **options)
        sizes: list[int] = []
        errors, largest = [], 0.0

        def send(value: Any, trip: Any, real: Any = sender.send, sizes: Any = sizes) -> Any:
            parcel = real(value, trip)
            sizes.append(trip.sent_bytes)
            return parcel

        with mock.patch.object(sender, "send", send):
            for got, wanted in zip(first_epoch(placed), first_epoch(plain), strict=True):
                levels = ((got - wanted).abs() * 255).round()
                errors += levels.flatten(1).mean(1).tolist()
                largest = max(largest, levels.max().item())
        # The device's decoders take what they need of the files by themselves.
        sent = "the file" if placement == "decode" else f"{sum(sizes) / len(errors):,.0f}"
        print(
            f"{placement:9}  {sent:>19}  {statistics.fmean(errors):10.3f}  "
            f"{largest:13.0f}  {placed.placed['x']}"
        )
        plain.close()
        placed.close()
    print(f"cpu        {wanted[0].nbytes:19,}")


def feedline_arm(args: argparse.Namespace, **options: Any) -> Arm:
    @contextlib.contextmanager
    def stream() -> Iterator[Iterator[torch.Tensor]]:
        # One long epoch, as the DataLoader has.
        source = fl.mix([fl.folder(args.data)], samples=10**7)
        fields = {"x": fl.Image("file", RECIPES["ImageNet"])}
        loader = fl.Loader(source, fields, args.batch_size, True, device=args.device, **options)
        with contextlib.closing(loader):
            yield (batch["x"] for batch in loader)

    return stream


def data_loader_arm(args: argparse.Namespace) -> Arm:
    photos = torchvision.datasets.ImageFolder(args.data, RECIPES["ImageNet"])

    @contextlib.contextmanager
    def stream() -> Iterator[Iterator[torch.Tensor]]:
        loader = torch.utils.data.DataLoader(
            photos,
            args.batch_size,
            sampler=torch.utils.data.RandomSampler(photos, True, 10**7),
            num_workers=default_threads(),
            pin_memory=args.device.type == "cuda",
        )
        batches = (images.to(args.device, non_blocking=True) for images, _ in loader)
        with contextlib.closing(batches):
            yield batches

    return stream


def training_step(device: torch.device) -> Callable[[torch.Tensor], object]:
    on_gpu = device.type == "cuda"
    model = torchvision.models.resnet50() if on_gpu else torchvision.models.squeezenet1_1()
    model.to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)

    def step(images: torch.Tensor) -> None:
        with torch.autocast(device.type, enabled=on_gpu):
            model(images).float().square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def samples_per_s(arm: Arm, step: Callable[[torch.Tensor], object], seconds: float) -> float:
    """From a fresh start, so that no arm lives on what it prefetched during another's turn."""

    def run(batches: Iterator[torch.Tensor], seconds: float) -> float:
        start_s, samples = time.perf_counter(), 0
        while time.perf_counter() - start_s < seconds:
            images = next(batches)
            step(images)
            samples += len(images)
        if images.is_cuda:
            torch.cuda.current_stream(images.device).synchronize()
        return samples / (time.perf_counter() - start_s)

    with arm() as batches:
        step(next(batches))
        run(batches, WARMUP_S)
        return run(batches, seconds)


def report_rates(args: argparse.Namespace) -> None:
    arms = {"DataLoader": data_loader_arm(args), BASELINE: feedline_arm(args)}
    for name, transfer in TRANSFERS.items():
        if args.device.type == "cuda":
            arms[name] = feedline_arm(args, transfer=transfer)
        else:
            print(f"{name}: not run, since nothing is copied to the CPU")
    for placement in PLACEMENTS[1:]:
        if reason := why_not(placement, args.device):
            print(f"placement {placement}: not run, since {reason}")
        else:
            arms[f"placement {placement}"] = feedline_arm(args, placement=placement)

    shuffler = random.Random(0)
    for title, step in ("alone", len), ("beside a model", training_step(args.device)):
        rates: dict[str, list[float]] = {name: [] for name in arms}
        for _ in range(args.rounds):
            for name in shuffler.sample(list(arms), len(arms)):
                rates[name].append(samples_per_s(arms[name], step, args.seconds))
        print(f"\n{title:22} samples/s  over {BASELINE}")
        for name, each in rates.items():
            against = "" if name == BASELINE else ratio(each, rates[BASELINE])
            print(f"{name:22} {statistics.median(each):9.0f}  {against}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="class folders of photos")
    parser.add_argument("--clips", type=Path, help="a folder of videos, for their pixels too")
    parser.add_argument("--device", type=torch.device)
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--rounds", type=int, default=4, help="0 leaves the rates out")
    parser.add_argument("--seconds", type=float, default=1.5, help="of each arm in each round")
    parser.add_argument("--pixel-batches", type=int, default=25, help="of four samples")
    args = parser.parse_args()
    args.device = args.device or torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if reason := why_not("cpu", args.device):
        raise SystemExit(f"Cannot use {args.device}: {reason}.")
    on_gpu = args.device.type == "cuda"
    args.batch_size = args.batch_size or (128 if on_gpu else 8)
    name = torch.cuda.get_device_name(args.device) if on_gpu else "the CPU, in a GPU's place"
    print(f"On {name}, with {default_threads()} threads and batches of {args.batch_size}\n\nPhotos")

    image = fl.Image("file", v2.Compose([*CROP, v2.ToImage(), TO_UNIT]))
    report_pixels(fl.folder(args.data), image, args.device, args.pixel_batches)
    if args.clips:
        print("\nClips of 8 frames")
        clip = fl.Video("file", fl.Window(8, 4), v2.Compose([*CROP, TO_UNIT]))
        report_pixels(fl.folder(args.clips), clip, args.device, args.pixel_batches)
    if args.rounds:
        print()
        report_rates(args)


if __name__ == "__main__":
    main()
