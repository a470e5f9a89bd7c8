"""Takes batches through each decoding library in turn, and prints a digest of them."""

import hashlib
import importlib.util
import sys
from pathlib import Path

import albumentations as A
import av
import cv2
import numpy as np
import torch
import torchvision
import webdataset as wds
from PIL import Image
from torch.utils.data import DataLoader, Subset
from torchcodec.decoders import VideoDecoder
from torchvision import transforms as T

import feedline as fl
from scripting import script

HAS_DECORD = importlib.util.find_spec("decord") is not None
if HAS_DECORD:
    import decord

FOLDER = Path(sys.argv[1])
PHOTO, CLIP = str(FOLDER / "photo.jpg"), str(FOLDER / "clip.mp4")


class Samples:
    def __len__(self):
        return 16


class Torchvision(Samples):
    def __getitem__(self, index):
        return torchvision.io.decode_jpeg(torchvision.io.read_file(PHOTO))


class Opencv(Samples):
    read = cv2.imread  # A built-in function does not bind.
    transform = A.Compose([A.Resize(20, 30), A.HorizontalFlip(p=1)])

    def __getitem__(self, index):
        return np.stack([self.transform(image=self.read(PHOTO))["image"] for _ in range(2)])


class Engine(Samples):
    def __getitem__(self, index):
        return fl.load_image(PHOTO)


class Torchcodec(Samples):
    def __getitem__(self, index):
        return VideoDecoder(CLIP).get_frames_at([0, 2, 4, 6, 8]).data


class Decord(Samples):
    def __getitem__(self, index):
        return decord.VideoReader(CLIP, num_threads=1).get_batch([0, 2, 4, 6, 8]).asnumpy()


class Pyav(Samples):
    def __getitem__(self, index):
        with av.open(CLIP) as container:
            frames = zip(range(5), container.decode(video=0), strict=False)
            return np.stack([frame.to_ndarray(format="rgb24") for _, frame in frames])


class OpencvVideo(Samples):
    def __getitem__(self, index):
        capture = cv2.VideoCapture(CLIP)
        return np.stack([capture.read()[1] for _ in range(5)])


class Tokens(Samples):
    def __getitem__(self, index):
        return {"input_ids": torch.arange(10 + index % 2 * 5)}


class Together(Samples):
    def __getitems__(self, indices):
        return [Torchvision()[index] for index in indices]


def pad(samples):
    return torch.nn.utils.rnn.pad_sequence([sample["input_ids"] for sample in samples], True)


def shards(url):
    dataset = wds.WebDataset(url, shardshuffle=False).decode("pilrgb").to_tuple("jpg")
    dataset = dataset.map(lambda sample: (T.functional.pil_to_tensor(sample[0]),)).batched(2)
    return wds.WebLoader(dataset, batch_size=None, num_workers=1).map(lambda batch: batch[0])


def main():
    Image.init()  # Or the kernel would count a worker's imports among its reads.
    kinds = [Torchvision, Opencv, Engine, Torchcodec, Pyav, OpencvVideo, Together]
    loaders = [DataLoader(kind(), 2, num_workers=1) for kind in kinds + [Decord] * HAS_DECORD]
    loaders.append(DataLoader(Subset(Tokens(), range(16)), 2, collate_fn=pad))
    loaders += [
        shards(str(FOLDER / "shard.tar")),
        shards(f"pipe:cat {FOLDER}/shard.tar # --token s3cr3t"),
    ]
    for loader in loaders:
        print(hashlib.sha1(b"".join(batch.numpy().tobytes() for batch in loader)).hexdigest())
    print(script(torchvision.io.decode_image)(torchvision.io.read_file(PHOTO)).shape)


if __name__ == "__main__":
    main()
