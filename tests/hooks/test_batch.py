from dataclasses import dataclass

import numpy as np
import pytest
import torch

from feedline.hooks.batch import count_samples, digest
from pictures import noise


@dataclass
class Pair:
    images: torch.Tensor
    captions: list


@pytest.mark.parametrize(
    ("batch", "batch_size", "expected"),
    [
        ([torch.ones(8, 3), torch.ones(8)], 8, 8),
        ([torch.ones(5, 3), torch.ones(5)], 8, 5),
        ([torch.ones(1, 3), torch.ones(1)], 2, 1),
        ({"patches": torch.ones(900, 4), "grid": torch.ones(8, 3)}, 8, 8),
        ({"patches": torch.ones(900, 4)}, 8, 8),
        ([torch.ones(3, 9, 9)] * 8, 8, 8),
        ((np.ones((6, 3)), ["a"] * 6), None, 6),
        (Pair(torch.ones(7, 2), ["a"] * 7), None, 7),
        (([torch.ones(3, 9, 9)] * 32, torch.ones(32)), None, 32),
        (([torch.ones(6, 3, 9, 9)] * 10, torch.ones(6)), None, 6),
        (((torch.ones(3, 9, 9),) * 16, ({"boxes": torch.ones(2, 4)},) * 16), 16, 16),
        (object(), None, 1),
    ],
)
def test_counting_samples(batch, batch_size, expected):
    assert count_samples(batch, batch_size) == expected


def test_digests_tell_batches_apart():
    ones, nearly = torch.ones(2, 3), torch.ones(2, 3)
    nearly[1, 2] = torch.nextafter(torch.tensor(1.0), torch.tensor(2.0))
    batches = [ones, nearly, ones.view(3, 2), ones.view(torch.int32), ones.bfloat16(), ones.numpy()]
    batches += [[ones], [[ones]], {"a": ones}, {"b": ones}, ["a", "b"], ["ab"], ["b", "a"], 1, "1"]
    batches += [torch.tensor(1), torch.ones(0), None, noise(2, 2), noise(2, 2, seed=1)]
    batches += [Pair(ones, ["a"]), Pair(ones, ["b"])]
    assert len(set(map(digest, batches))) == len(batches)


def test_a_digest_ignores_the_memory_layout():
    values = torch.rand(4, 5)
    assert digest(values.T) == digest(values.T.contiguous())


def test_an_unknown_type_has_no_digest():
    with pytest.raises(TypeError, match="holds a object"):
        digest([torch.ones(1), object()])
