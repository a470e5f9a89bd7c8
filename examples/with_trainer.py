"""Trains a tiny CLIP on WebDataset shards of images and captions, with Hugging Face's Trainer.

python examples/with_trainer.py ['shards/{000..099}.tar']

It also runs under torchrun. Stop it at any time, and the same command resumes.
"""

import argparse
import functools
import io
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from torchvision import transforms as T

import feedline as fl
from feedline.demo.photos import write_photos

MOST_TOKENS = 77
RECIPE = T.Compose(
    [
        T.RandomResizedCrop(64, scale=(0.9, 1.0), interpolation=T.InterpolationMode.BICUBIC),
        T.ToTensor(),
        T.Normalize((0.481, 0.458, 0.408), (0.269, 0.261, 0.276)),
    ]
)


class KeepLoaderState(transformers.TrainerCallback):
    """Keeps the loader's state in each checkpoint's trainer_state.json."""

    def __init__(self, loader: fl.Loader) -> None:
        self.loader = loader

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step:
            self.loader.load_state_dict(state.stateful_callbacks["feedline"])

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        state.stateful_callbacks["feedline"] = self.loader.state_dict()


class LoaderTrainer(transformers.Trainer):
    def __init__(self, loader: fl.Loader, **options: Any) -> None:
        super().__init__(**options)
        self.loader = loader
        self.add_callback(KeepLoaderState(loader))

    def get_train_dataloader(self) -> Any:
        return self.loader

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        """Skips nothing, since the loader's state has put it in its place."""
        return dataloader


class ClipTrainer(LoaderTrainer):
    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        # The text is what the tokenizer gives, padded: input_ids and attention_mask.
        return model(pixel_values=inputs["image"], **inputs["text"], return_loss=True).loss


def train(shards: str, checkpoints: Path, epochs: int = 3, save_every: int = 5) -> torch.nn.Module:
    arguments = transformers.TrainingArguments(
        str(checkpoints),
        num_train_epochs=epochs,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        learning_rate=1e-3,
        logging_steps=save_every,
        save_steps=save_every,
        save_total_limit=2,
        report_to="none",
        use_cpu=not torch.cuda.is_available(),
    )
    tokenizer: Any = transformers.ByT5Tokenizer()  # Its tokens are bytes, so it needs no files.
    tokenize = functools.partial(tokenizer, truncation=True, max_length=MOST_TOKENS)
    loader = fl.Loader(
        fl.webdataset(shards),
        {
            "image": fl.Image("jpg;png;webp", RECIPE),
            "text": fl.Text("txt", tokenize, pad=tokenizer.pad_token_id),
        },
        arguments.train_batch_size,
        shuffle=True,
        seed=arguments.seed,
        drop_last=True,
    )

    torch.manual_seed(arguments.seed)
    tower = {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    tokens = {
        "vocab_size": len(tokenizer),
        "max_position_embeddings": MOST_TOKENS,
        "pad_token_id": tokenizer.pad_token_id,
        "bos_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
    }
    config = transformers.CLIPConfig(
        text_config=tower | tokens,
        vision_config=tower | {"image_size": 64, "patch_size": 16},
        projection_dim=32,
    )
    model = transformers.CLIPModel(config)

    # trainer_state.json is written last: a folder without it is from a job killed as it saved.
    complete = [path.parent for path in checkpoints.glob("checkpoint-*/trainer_state.json")]
    last = max(complete, key=lambda path: int(path.name.split("-")[1]), default=None)
    trainer = ClipTrainer(loader, model=model, args=arguments)
    trainer.train(resume_from_checkpoint=str(last) if last else None)
    return model


def write_shards(folder: Path) -> str:
    """A shard of synthetic photos for each class, with captions of different lengths."""
    write_photos(folder, classes=4, each=16)
    for photos in sorted(folder.iterdir()):
        with tarfile.open(photos.with_suffix(".tar"), "w") as tar:
            for number, path in enumerate(sorted(photos.iterdir())):
                caption = f"a {'very ' * (number % 4)}plain photo of {photos.name}"
                for suffix, content in ("jpg", path.read_bytes()), ("txt", caption.encode()):
                    member = tarfile.TarInfo(f"{photos.name}/{path.stem}.{suffix}")
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))
    return str(folder / "*.tar")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", nargs="?", help="by default, synthetic photos and captions")
    parser.add_argument("--checkpoints", type=Path, default="feedline-runs/with_trainer")
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        train(args.shards or write_shards(Path(scratch)), args.checkpoints, args.epochs)
