"""Trains a small video classifier on class folders, with the reader of your choice.

python examples/video.py --reader feedline [FOLDER]
feedline run -- python examples/video.py --reader decord [FOLDER]
feedline run -- python examples/video.py --reader torchcodec [FOLDER]

Only the first knows of Feedline. The others are ordinary Datasets, which `feedline run` speeds up.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader
from torchvision.datasets import DatasetFolder
from torchvision.transforms import v2

FRAMES, STRIDE, BATCH_SIZE = 4, 2, 8
EXTENSIONS = (".avi", ".mkv", ".mov", ".mp4", ".webm")
# It gets a uint8 TCHW clip, so one crop and one flip serve all frames.
RECIPE = v2.Compose(
    [
        v2.RandomResizedCrop(32, scale=(0.5, 1.0)),
        v2.RandomHorizontalFlip(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize((0.45, 0.45, 0.45), (0.225, 0.225, 0.225)),
    ]
)


def write_clips(root: Path, each: int = 8) -> None:
    """Ripples that rise or fall. No single frame tells which. It needs the ffmpeg program."""
    random = np.random.default_rng(0)
    frame, row, column, _ = np.ogrid[:32, :64, :96, :1]
    encode = "ffmpeg -nostdin -v error -f rawvideo -pix_fmt rgb24 -s 96x64 -i - -pix_fmt yuv420p"
    for name, speed in ("falling", 2), ("rising", -2):
        (root / name).mkdir(parents=True)
        for number in range(each):
            slant, period = random.uniform(-0.3, 0.3), random.uniform(16, 24)
            phase = 2 * np.pi * (row + slant * column - speed * frame) / period
            pixels = 128 + random.uniform(60, 120, 3) * np.sin(phase)
            command = [*encode.split(), "-g", "12", str(root / name / f"{number}.mp4")]
            subprocess.run(command, input=pixels.astype(np.uint8).tobytes(), check=True)


def window(frames: int) -> list[int]:
    """From a random start. A short video repeats its last frame."""
    start = int(torch.randint(max(frames - (FRAMES - 1) * STRIDE, 1), ()))
    return [min(start + place * STRIDE, frames - 1) for place in range(FRAMES)]


def read_with_decord(path: str) -> torch.Tensor:
    from decord import VideoReader

    reader = VideoReader(path, num_threads=1)
    return torch.from_numpy(reader.get_batch(window(len(reader))).asnumpy()).permute(0, 3, 1, 2)


def read_with_torchcodec(path: str) -> torch.Tensor:
    from torchcodec.decoders import VideoDecoder

    decoder = VideoDecoder(path)
    return decoder.get_frames_at(window(len(decoder))).data


READERS: dict[str, Callable[[str], torch.Tensor]] = {
    "decord": read_with_decord,
    "torchcodec": read_with_torchcodec,
}


def open_data(data: Path, reader: str, workers: int) -> tuple[Iterable, list[str]]:
    """Batches of clips and labels, and the names of the classes."""
    if reader in READERS:
        dataset = DatasetFolder(data, READERS[reader], EXTENSIONS, RECIPE)
        batches = DataLoader(
            dataset, BATCH_SIZE, shuffle=True, num_workers=workers, persistent_workers=workers > 0
        )
        return batches, dataset.classes

    import feedline as fl

    source = fl.folder(data, extensions=EXTENSIONS)
    loader = fl.Loader(
        source,
        fields={
            "clip": fl.Video("file", fl.Window(FRAMES, STRIDE), RECIPE),
            "label": fl.Value("label"),
        },
        batch_size=BATCH_SIZE,
        shuffle=True,
        threads=max(workers, 1),
    )
    print(loader.explain())
    return loader, source.classes


def train(data: Path, reader: str, epochs: int = 12, workers: int = 2) -> list[float]:
    """Gives each epoch's mean loss."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(0)
    batches, classes = open_data(data, reader, workers)
    model = nn.Sequential(
        nn.Conv3d(3, 16, (3, 5, 5), stride=(1, 3, 3)),
        nn.BatchNorm3d(16),
        nn.ReLU(),
        nn.AdaptiveAvgPool3d(1),
        nn.Flatten(),
        nn.Linear(16, len(classes)),
    ).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.03)

    means = []
    for epoch in range(epochs):
        losses = []
        for batch in batches:
            clips, labels = (batch["clip"], batch["label"]) if reader == "feedline" else batch
            scores = model(clips.to(device).transpose(1, 2))  # Conv3d wants channels before time.
            loss = nn.functional.cross_entropy(scores, labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        means.append(sum(losses) / len(losses))
        print(f"epoch {epoch}: loss {means[-1]:.4f}")
    return means


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="?", type=Path, help="by default, synthetic clips")
    parser.add_argument("--reader", choices=["feedline", *READERS], default="feedline")
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--workers", type=int, default=2, help="processes, or Feedline's threads")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.data is None:
            write_clips(Path(scratch))
        train(args.data or Path(scratch), args.reader, args.epochs, args.workers)
