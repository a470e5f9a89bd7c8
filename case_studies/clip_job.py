"""open_clip's own trainer, on two ranks and WebDataset shards."""

import io
import json
import random
import re
import shlex
import tarfile
from collections.abc import Sequence
from pathlib import Path

from case_studies.case import Case, Crash

_SHARDS, _RANKS, _BATCH_SIZE = 16, 2, 32
# ViT-B/32's inputs, and next to none of its arithmetic: it stands in for a fast accelerator.
_MODEL = {
    "embed_dim": 8,
    "vision_cfg": {"image_size": 224, "patch_size": 32, "width": 8, "head_width": 8, "layers": 1},
    "text_cfg": {"context_length": 77, "vocab_size": 49408, "width": 8, "heads": 1, "layers": 1},
}


def _caption(photo: Path) -> str:
    """From the class's folder. ImageNet's are numbers, and then the file's name may have words."""
    name = photo.parent.name
    if re.fullmatch(r"n\d{8}", name):
        name = re.sub(r"^n\d{8}_\d+_", "", photo.stem)
    return f"a photo of a {name.replace('_', ' ')}"


def _write_shards(photos: Sequence[Path], folder: Path, shard_samples: int) -> None:
    sizes = {f"{number:02}.tar": shard_samples for number in range(_SHARDS)}
    for number, name in enumerate(sizes):
        with tarfile.open(folder / name, "w") as shard:
            for key in range(number * shard_samples, (number + 1) * shard_samples):
                photo = photos[key % len(photos)]
                for suffix, data in ("jpg", photo.read_bytes()), ("txt", _caption(photo).encode()):
                    member = tarfile.TarInfo(f"{key:05}.{suffix}")
                    member.size = len(data)
                    shard.addfile(member, io.BytesIO(data))
    (folder / "sizes.json").write_text(json.dumps(sizes))


def case(tiny: bool) -> Case:
    shard_samples, batch_size = (8, 8) if tiny else (256, _BATCH_SIZE)
    samples = _SHARDS * shard_samples

    def write_data(sources: Sequence[Path], folder: Path) -> None:
        files = (file for source in sources for file in source.rglob("*"))
        photos = sorted(each for each in files if each.suffix.lower() in (".jpg", ".jpeg"))
        if not photos:
            raise SystemExit(f"{sources[0]} holds no JPEG. Name class folders of photos.")
        random.Random(0).shuffle(photos)
        _write_shards(photos, folder, shard_samples)
        (folder / "model").mkdir()
        (folder / "model" / "open_clip_config.json").write_text(json.dumps({"model_cfg": _MODEL}))
        print(f"{samples:,} samples: {min(len(photos), samples):,} photos, repeated under new keys")

    torchrun = shlex.split(f"torchrun --standalone --nproc-per-node {_RANKS}")
    # Its DDP names a device for the model, which torch refuses on a CPU. Its FSDP does not.
    train = shlex.split(
        "-m -- open_clip_train.main --model local-dir:data/model "
        f"--train-data data/{{00..{_SHARDS - 1}}}.tar --dataset-type webdataset "
        f"--batch-size {batch_size} --workers 1 --device cpu --precision fp32 --fsdp "
        "--logs {run} --name clip"
    )
    resuming = shlex.split("--epochs 2 --resume latest --log-every-n-steps 4")
    return Case(
        name="open-clip",
        requirements=["open_clip_torch[training]==4.3.0"],
        write_data=write_data,
        command=[*torchrun, *train],
        warmup=4,
        steps=8 if tiny else 28,
        repeats=2 if tiny else 4,
        budget_s=810,
        crash=Crash([*torchrun, *train, *resuming], r"Train Epoch: 1 .*\([56]\d%\)"),
    )
