"""Qwen2-VL's video pipeline under Hugging Face's Trainer."""

import json
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from case_studies.case import Case, Crash

_SCRIPT = Path(__file__).with_name("video_train.py")
_BATCH_SIZE = 1


def _caption(video: Path) -> str:
    return " ".join(["a video of", *re.findall(r"[^\W\d_]+", video.stem)])


def case(tiny: bool) -> Case:
    epoch_steps = 8 if tiny else 48
    samples = epoch_steps * _BATCH_SIZE

    def write_data(sources: Sequence[Path], folder: Path) -> None:
        files = (file for source in sources for file in source.rglob("*"))
        videos = sorted(e for e in files if e.suffix.lower() in (".mkv", ".mov", ".mp4", ".webm"))
        if not videos:
            raise SystemExit(f"{sources[0]} holds no video. Name folders of MP4 or Matroska files.")
        rows = []
        for number in range(samples):
            video = videos[number % len(videos)]
            name = f"{number:02}-{video.name}"
            shutil.copyfile(video, folder / name)
            rows.append({"video": f"data/{name}", "caption": _caption(video)})
        (folder / "rows.json").write_text(json.dumps(rows))
        shutil.copyfile(_SCRIPT, folder / "train.py")
        print(f"{samples} samples: {min(len(videos), samples)} videos, repeated under new names")

    # As torchrun sets it. Otherwise the model's idle threads would spin on the workers' cores.
    train = shlex.split(
        "env OMP_NUM_THREADS=1 python data/train.py data/rows.json {run} "
        f"--per_device_train_batch_size {_BATCH_SIZE} --dataloader_num_workers 2 --use_cpu"
    )
    resuming = shlex.split(
        f"--num_train_epochs 1 --save_steps {epoch_steps // 2} "
        "--logging_steps 1 --disable_tqdm true"
    )
    return Case(
        name="video",
        requirements=[
            *("accelerate==1.16.0", "qwen-vl-utils==0.0.14"),
            *("torchcodec", "transformers==5.27.1"),
        ],
        write_data=write_data,
        command=train,
        warmup=4,
        steps=4 if tiny else 24,
        repeats=2 if tiny else 4,
        budget_s=560,
        crash=Crash([*train, *resuming], r"'epoch': '?0\.75"),
    )
