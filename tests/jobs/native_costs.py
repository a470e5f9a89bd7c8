"""Trains from a feedline.Loader with planted costs, and evaluates with two other loaders."""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import torch

if __name__ == "__main__":
    import no_compiler  # noqa: F401

from torchvision import transforms as T

import feedline as fl
from feedline.hooks.batch import digest

BATCH_SIZE, THREADS, SLOW_SAMPLE, SLOW_S = 6, 2, 17, 0.4
SLEEPS_S = {"blur": 0.02, "tokenize": 0.008, "stack": 0.01, "count_words": 0.004}
truths = defaultdict(list)


def sleep(name):
    start = time.perf_counter()
    time.sleep(SLEEPS_S[name])
    truths[name].append(time.perf_counter() - start)


def blur(image):
    sleep("blur")
    return image


def tokenize(text):
    sleep("tokenize")
    return [len(word) for word in text.split()] + [0]


def stumble(number):
    if number == SLOW_SAMPLE:
        time.sleep(SLOW_S)
    return number


def stack(samples):
    """Its first dimensions are not the number of samples."""
    sleep("stack")
    return {
        "pixels": torch.cat([sample["image"] for sample in samples]),
        "tokens": torch.tensor([token for sample in samples for token in sample["text"]]),
    }


def count_words(text):
    sleep("count_words")
    return [1] * len(text.split())


def training_loader(folder):
    transform = T.Compose([T.RandomResizedCrop(16), blur, T.ToTensor()])
    fields = {
        "image": fl.Image("jpg", transform),
        "text": fl.Text("txt", tokenize),
        "number": fl.Value("cls", transform=stumble),
    }
    source = fl.mix([fl.webdataset(f"{folder}/{name}/*.tar") for name in ("first", "second")])
    return fl.Loader(source, fields, BATCH_SIZE, True, 3, threads=THREADS, collate=stack)


def main(folder):
    loader = fl.watch(training_loader(folder))
    packed = fl.Loader(
        fl.webdataset(f"{folder}/second/*.tar"),
        {"image": fl.Image("jpg", T.CenterCrop(8)), "text": fl.Text("txt", count_words)},
        2,
        threads=1,
        device="meta",
        batching=fl.Pack(24, "text"),
        collate=lambda samples: "no tensor",
    )
    len(packed)
    photos = fl.Loader(fl.folder(f"{folder}/photos"), {"image": fl.Image("file")}, 4, threads=1)
    plain = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(torch.ones(8)), 4)
    weight = torch.nn.Parameter(torch.ones(1))
    optimizer = torch.optim.SGD([weight], lr=0.1)
    digests = []
    for epoch in (5, 6):
        loader.set_epoch(epoch)
        for batch in loader:
            digests.append(digest(batch))
            (weight * batch["pixels"].mean()).sum().backward()
            optimizer.step()
        with torch.no_grad():
            for other in (fl.watch(packed, name="packed"), photos, plain) if epoch == 5 else ():
                list(other)
    with torch.no_grad():
        list(fl.watch((batch for _ in range(4) for batch in photos), name="wrapper"))
    Path(folder, "truths.json").write_text(json.dumps({**truths, "digests": digests}))


if __name__ == "__main__":
    main(sys.argv[1])
