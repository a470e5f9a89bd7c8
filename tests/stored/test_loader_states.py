"""States of format 1. They must always continue with these samples and draws."""

import json
from pathlib import Path

import pytest
from torchvision import transforms as T

import corpus
import feedline as fl
import pictures

STORED = Path(__file__).with_name("format_1") / "loader_states.json"


@pytest.fixture(scope="module")
def loaders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    corpus.write_tar(folder / "a.tar", [(f"{n}.cls", b"%d" % n) for n in range(3100)])
    (folder / "a.csv").write_text("cls,note\n" + "".join(f"{n},x\n" for n in range(5000, 5040)))
    for n in range(6):
        (folder / "photos" / str(n % 2)).mkdir(parents=True, exist_ok=True)
        pictures.noise(20, 20, seed=n).save(folder / "photos" / str(n % 2) / f"{n}.png")
    tar, table = fl.webdataset(folder / "a.tar"), fl.manifest(folder / "a.csv")
    for shard in range(5):
        members = [(f"{n}.cls", b"%d" % n) for n in range(100 * shard, 110 * shard + 40)]
        corpus.write_tar(folder / f"part-{shard}.tar", members)
    number = {"it": fl.Value("cls")}
    crop = T.Compose(
        [T.RandomResizedCrop(1, interpolation=T.InterpolationMode.NEAREST), T.PILToTensor()]
    )

    def make(source, fields, **options):
        return fl.Loader(source, fields, 6, shuffle=True, seed=11, **options)

    return {
        "lanes": make(tar, number),
        "shards": make(fl.webdataset(folder / "part-*.tar", split="shard"), number),
        "stream": make(fl.webdataset(folder / "part-*.tar", index="stream"), number),
        "mixture": make(fl.mix([tar, table], [2, 1], samples=30), number),
        "groups": make(
            table, {**number, "by": fl.Value("cls", lambda n: n % 3)}, batching=fl.Group("by")
        ),
        "packs": make(
            table,
            {**number, "by": fl.Value("cls", lambda n: [0] * (n % 5))},
            batching=fl.Pack(6, "by"),
        ),
        "draws": make(
            fl.mix([fl.folder(folder / "photos")], samples=18), {"it": fl.Image("file", crop)}
        ),
    }


@pytest.mark.parametrize(
    "name", ["lanes", "shards", "stream", "mixture", "groups", "packs", "draws"]
)
def test_a_stored_state_continues_as_it_always_has(loaders, name):
    stored = json.loads(STORED.read_text())[name]
    loaders[name].load_state_dict(stored["state"])
    assert next(iter(loaders[name]))["it"].flatten().tolist() == stored["next"]
