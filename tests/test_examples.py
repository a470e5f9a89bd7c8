"""Each example, interrupted and resumed, trains on the batches of an uninterrupted run."""

import importlib.util
import json
import runpy
import sys
import zlib
from pathlib import Path

import pytest
import torch

import corpus
import feedline as fl
from commands import feedline

EXAMPLES = Path(__file__).parent.parent / "examples"
EPOCHS = 2
# An epoch is 3 steps. These are in its middle, and just after its last batch.
SAVED_STEPS = (2, 3)


class Interruption(Exception):
    pass


@pytest.fixture
def check_resume(monkeypatch, tmp_path):
    """Takes an example's `train(checkpoints, epochs, save_every)`."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    # A GPU's kernels need not repeat bit for bit.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    iterate = fl.Loader.__iter__

    def run(train, folder, save_every, most_batches=None):
        batches = []

        def watched(iterator):
            for batch in iterator:
                if "padding" not in batch:
                    if len(batches) == most_batches:
                        raise Interruption
                    batches.append(zlib.crc32(batch["image"].numpy().tobytes()))
                yield batch

        monkeypatch.setattr(fl.Loader, "__iter__", lambda loader: watched(iterate(loader)))
        model = train(tmp_path / folder, EPOCHS, save_every)
        return batches, corpus.plain(dict(model.state_dict()))

    def check(train, accumulation=1):
        batches, weights = run(train, "whole", 100)
        assert len(batches) == 3 * accumulation * EPOCHS
        for step in SAVED_STEPS:
            saved = step * accumulation
            # One more batch is taken after the checkpoint, and must come again.
            with pytest.raises(Interruption):
                run(train, f"cut at {step}", step, most_batches=saved + 1)
            rest, resumed_weights = run(train, f"cut at {step}", step)
            assert rest == batches[saved:]
            assert resumed_weights == weights

    return check


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))["train"]


def test_plain_loop(check_resume, photos):
    train = example("plain_loop")
    check_resume(lambda *options: train(photos, *options))


def test_ddp(check_resume, photos, monkeypatch, capsys):
    train = example("ddp")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        check_resume(lambda *options: train(photos, photos, *options))
    finally:
        torch.distributed.destroy_process_group()
    assert "of 24 right" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:Checkpoint directory")
def test_lightning(check_resume, photos):
    pytest.importorskip("lightning")
    train = example("with_lightning")
    check_resume(lambda *options: train(photos, photos, *options))


@pytest.mark.filterwarnings("ignore:Checkpoint directory", "ignore:`training_step` returned")
def test_lightning_tells_the_epoch_when_it_restores_no_state(tmp_path):
    """It loads none from a checkpoint that was saved between two epochs, as is its default."""
    lightning = pytest.importorskip("lightning")
    source = corpus.shards(tmp_path / "shards", 12)

    class Model(lightning.LightningModule):
        def training_step(self, batch):
            seen.append(batch)

        def configure_optimizers(self):
            return torch.optim.SGD([torch.zeros(1, requires_grad=True)])

    def fit(epochs, checkpoint=None):
        trainer = lightning.Trainer(
            accelerator="cpu", default_root_dir=tmp_path, max_epochs=epochs, logger=False
        )
        trainer.fit(Model(), corpus.loader(source), ckpt_path=checkpoint)
        return trainer.checkpoint_callback.best_model_path

    seen, loader = [], corpus.loader(source)
    fit(2, fit(1))
    assert corpus.numbers(seen) == corpus.numbers([*loader, *loader])


def test_trainer(check_resume, tmp_path):
    pytest.importorskip("transformers")
    train = example("with_trainer")
    corpus.shards(tmp_path / "shards", 24)
    check_resume(lambda *options: train(str(tmp_path / "shards/*.tar"), *options), accumulation=2)


def test_video(tmp_path):
    """One job under `feedline run` trains with each of the other readers."""
    path, epochs = EXAMPLES / "video.py", 16
    video = runpy.run_path(str(path))
    video["write_clips"](tmp_path, each=4)
    curves = [video["train"](tmp_path, "feedline", epochs)]

    readers = [name for name in video["READERS"] if importlib.util.find_spec(name)]
    script = (
        "import json, runpy, sys\n"
        "train = runpy.run_path(sys.argv[1])['train']\n"
        f"print(json.dumps([train(sys.argv[2], each, {epochs}, 0) for each in {readers}]))"
    )
    command = sys.executable, "-c", script, path, tmp_path
    done = feedline("run", "--", *command, env={"OMP_NUM_THREADS": "1"})
    curves += json.loads(done.stdout.splitlines()[-1])
    assert len(curves) > 1 and all(losses[-1] < losses[0] / 2 for losses in curves)
    videos = 8 * epochs * len(readers)
    assert f"{videos} of {videos} videos (100.0%) took the native path" in done.stderr
