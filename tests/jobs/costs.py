"""A job with a known cost in every stage. It writes down how long each one really took."""

import gc
import http.server
import io
import sys
import threading
import time
import urllib.request
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFile
from torch.utils.data import DataLoader, default_collate
from torchvision import transforms as T

FILE_BYTES, BODY_BYTES, WORKER_BYTES = 200_000, 50_000, 300 << 20
BATCH_SIZE, SAMPLES, SLOW_SAMPLE = 2, 24, 13
COSTS_S = {
    "read:network": 0.04,
    "decode": 0.03,
    "transform:blur": 0.02,
    "collate": 0.05,
    "sleeps": 0.04,
    "spins": 0.025,
    "hand_over:send": 0.06,
    "hand_over:receive": 0.08,
    "forward": 0.05,
    "backward": 0.04,
    "optimizer": 0.03,
    "other": 0.02,
}
_kept = []


def write_truth(name, start_s):
    time_s = time.perf_counter() - start_s
    with Path(sys.argv[1], f"{name}.truth").open("a") as file:
        print(time_s, file=file)


def cost(name, result=None):
    start_s = time.perf_counter()
    time.sleep(COSTS_S[name])
    write_truth(name, start_s)
    return result


class SlowServer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        cost("read:network")
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + bytes(BODY_BYTES))


class SlowDecoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer):
        self.set_as_raw(cost("decode", bytes(12 * 10)))
        return -1, 0


class SlowFormat(ImageFile.ImageFile):
    format = "SLOW"

    def _open(self):
        self._mode, self._size = "L", (12, 10)
        self.tile = [("slow", (0, 0, 12, 10), 0, None)]


class Parcel:
    def __reduce__(self):
        return cost("hand_over:send", (cost, ("hand_over:receive", 0)))


def blur(image):
    return cost("transform:blur", image)


def collate(samples):
    return cost("collate", (default_collate(samples), Parcel()))


class Costly:
    def __init__(self, folder, url):
        self.folder, self.url, self.transform = folder, url, T.Compose([blur])
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def __len__(self):
        return SAMPLES

    def __getitem__(self, index):
        content = (self.folder / f"{index}.slow").read_bytes()
        with self.opener.open(self.url) as response:
            response.read()
        image = self.transform(Image.open(io.BytesIO(content), formats=["SLOW"]).copy())
        start_s = time.perf_counter()
        time.sleep(COSTS_S["sleeps"])  # The line that sleeps.
        write_truth("sleeps", start_s)
        start_s = time.perf_counter()
        while time.perf_counter() - start_s < COSTS_S["spins"]: pass  # fmt: skip  # noqa: E701
        write_truth("spins", start_s)
        if index == SLOW_SAMPLE:
            time.sleep(1.5)
        return np.array(image, dtype=np.float32)


def allocate(_):
    _kept.append(np.ones(WORKER_BYTES, np.uint8))


class SlowLayer(torch.autograd.Function):
    @staticmethod
    def forward(context, values):
        return cost("forward", values.clone())

    @staticmethod
    def backward(context, gradients):
        return cost("backward", gradients)


class SlowOptimizer(torch.optim.Optimizer):
    def step(self):
        cost("optimizer")


def main():
    folder = Path(sys.argv[1])
    for index in range(SAMPLES):
        (folder / f"{index}.slow").write_bytes(bytes(FILE_BYTES))
    Image.register_open("SLOW", SlowFormat)
    Image.register_decoder("slow", SlowDecoder)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), SlowServer)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    loader = DataLoader(
        Costly(folder, f"http://127.0.0.1:{server.server_port}"),
        BATCH_SIZE,
        num_workers=2,
        collate_fn=collate,
        worker_init_fn=allocate,
        persistent_workers=True,
        multiprocessing_context="fork",
    )
    # A full collection in a worker would write to the objects that it shares, and so copy them.
    gc.freeze()
    weight = torch.ones(1, requires_grad=True)
    optimizer = SlowOptimizer([weight], {})
    for _ in range(2):
        for _ in loader:
            SlowLayer.apply(weight).backward()
            optimizer.step()
            cost("other")
    for number, worker in enumerate(loader._iterator._workers):
        (folder / f"{number}.smaps").write_text(
            Path(f"/proc/{worker.pid}/smaps_rollup").read_text()
        )


if __name__ == "__main__":
    main()
