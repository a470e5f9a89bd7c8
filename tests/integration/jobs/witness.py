"""What the jobs share: their options, and a line for each batch that says what it held."""

import argparse

import torch
import xxhash


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data")
    parser.add_argument("--batch-size", type=int, required=True)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--size", type=int, default=224, help="of the side of an input")
    return parser


def show(*tensors):
    """The layout counts too, since it chooses the model's kernels."""
    digest = xxhash.xxh3_128()
    for tensor in tensors:
        digest.update(f"{tensor.dtype} {tensor.shape} {tensor.stride()}".encode())
        digest.update(tensor.detach().contiguous().numpy())
    print(digest.hexdigest(), flush=True)


def show_end(model):
    """What was learnt, and where the random stream stands."""
    show(*model.parameters(), torch.rand(1))
