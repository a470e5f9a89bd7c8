import copy
import functools
import inspect
import pickle
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from random import choice, randint, sample, shuffle
from random import random as early_random

import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from numpy.random import rand as early_rand
from torch import distributions, manual_seed
from torch.nn import functional
from torchvision import tv_tensors
from torchvision.transforms import v2

import pictures
from feedline.loader.seeded import seeded, unseedable

PICTURE = pictures.textured(40, 30, seed=1)
PIXELS = v1.functional.pil_to_tensor(PICTURE)


def halves():
    return torch.full((32,), 0.5)


def shuffled():
    items = list(range(20))
    shuffle(items)
    return items


def augmented(module, image):
    steps = [module.RandomResizedCrop(16), module.ColorJitter(0.4, 0.4), module.RandAugment()]
    return module.Compose([*steps, module.RandomHorizontalFlip(), module.GaussianBlur(3)])(image)


TORCH_DRAWS = {
    "rand": lambda: torch.rand(4),
    "rand with no generator": lambda: torch.rand(4, generator=None, device="cpu"),
    "rand with the global one": lambda: torch.rand(4, generator=torch.default_generator),
    "randn": lambda: torch.randn(2, 20),
    "randint": lambda: torch.randint(3, 1000, (4,)),
    "randperm": lambda: torch.randperm(20),
    "rand_like": lambda: torch.rand_like(halves(), dtype=torch.float64, requires_grad=True),
    "randn_like": lambda: torch.randn_like(halves()),
    "randint_like": lambda: (
        torch.randint_like(halves(), 9) + torch.randint_like(halves(), 2, high=9)
    ),
    "normal": lambda: torch.normal(halves(), 2.0) + torch.normal(0.0, 1.0, (32,)),
    "bernoulli": lambda: (
        torch.bernoulli(halves()) + halves().bernoulli() + halves().bernoulli_(0.3)
    ),
    "multinomial": lambda: torch.multinomial(halves(), 9) + halves().multinomial(9),
    "poisson": lambda: torch.poisson(halves()),
    "in place": lambda: sum(
        getattr(halves(), name)()
        for name in ("uniform_", "normal_", "random_", "exponential_", "cauchy_", "log_normal_")
    ),
    "geometric_": lambda: halves().geometric_(0.2),
    "init": lambda: torch.nn.Linear(3, 3).weight + torch.nn.init.normal_(torch.empty(3, 3)),
    "dropout": lambda: torch.nn.Dropout(0.3)(halves()),
    "Beta": lambda: distributions.Beta(0.4, 0.4).sample((4,)),
    "Gamma": lambda: distributions.Gamma(2.0, 1.0).sample((4,)),
    "Binomial": lambda: distributions.Binomial(50, halves()).sample(),
    "Categorical": lambda: distributions.Categorical(halves()).sample((9,)),
    "Laplace": lambda: distributions.Laplace(0.0, 1.0).sample((4,)),
    "v1": lambda: augmented(v1, PICTURE),
    "v1 erasing": lambda: v1.RandomErasing(1, value="random")(PIXELS.float()),
    "v2": lambda: augmented(v2, tv_tensors.Image(PIXELS)),
    "v2 noise": lambda: v2.GaussianNoise()(tv_tensors.Image(PIXELS / 255)),
    "v2 mixup": lambda: v2.MixUp(num_classes=4)(torch.eye(4).view(4, 1, 2, 2), torch.arange(4))[1],
}
OTHER_DRAWS = {
    "random": lambda: [random.random(), random.randint(0, 99), random.gauss(0, 1)],
    "bound early": lambda: [
        choice(range(1000)),
        randint(0, 99),
        *sample(range(99), 2),
        *shuffled(),
    ],
    "numpy": lambda: [np.random.rand(), np.random.randn(), np.random.ranf(), np.random.beta(1, 2)],
}
DRAWS = TORCH_DRAWS | OTHER_DRAWS


def plain(value):
    return (value if isinstance(value, torch.Tensor) else np.asarray(value)).tolist()


def under(key, draw):
    with seeded(key):
        return plain(draw())


def seed_all(seed):
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def global_state():
    return random.getstate(), pickle.dumps(np.random.get_state()), torch.get_rng_state().tolist()


def one_of_each():
    return [torch.rand(()).item(), random.random(), np.random.rand(), randint(0, 2**50)]


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_follows_from_the_key_and_leaves_the_global_streams(name):
    before = global_state()
    assert under(1, DRAWS[name]) == under(1, DRAWS[name]) != under(2, DRAWS[name])
    assert global_state() == before


@pytest.mark.parametrize("name", DRAWS)
def test_seeding_inside_gives_the_library_s_own_numbers(name):
    seed_all(7)
    expected = DRAWS[name]()
    before = global_state()
    with seeded(1):
        seed_all(7)
        got = DRAWS[name]()
    assert (type(got), plain(got)) == (type(expected), plain(expected))
    assert global_state() == before


def test_every_bit_of_the_key_counts_and_the_streams_differ():
    numbers = [x for key in (0, *(1 << bit for bit in range(64))) for x in under(key, one_of_each)]
    assert len(set(numbers)) == len(numbers)


def test_blocks_nest_and_end_on_an_error():
    expected = under(1, lambda: one_of_each() + one_of_each())
    inner = under(2, one_of_each)
    with pytest.raises(KeyError), seeded(1):
        first = one_of_each()
        assert under(2, one_of_each) == inner
        assert first + one_of_each() == expected
        raise KeyError
    assert not torch.overrides.has_torch_function((PIXELS,))


def test_threads_in_step_disturb_neither_each_other_nor_the_trainer():
    seed_all(3)
    trainer = [one_of_each() for _ in range(20)]
    alone = [under(key, lambda: [one_of_each() for _ in range(20)]) for key in range(3)]
    functions = random.choice, np.random.rand, torch.manual_seed
    barrier = threading.Barrier(4, timeout=30)

    def in_step():
        for _ in range(20):
            barrier.wait()
            yield one_of_each()

    seed_all(3)
    with ThreadPoolExecutor(3) as pool:
        results = [pool.submit(under, key, lambda: list(in_step())) for key in range(3)]
        for got, expected in zip(in_step(), trainer, strict=True):
            assert got == expected
            assert (random.choice, np.random.rand, torch.manual_seed) == functions
    assert [result.result() for result in results] == alone


def test_the_trainer_s_functions_and_numbers_are_the_original_ones():
    under(1, one_of_each)
    assert random.choice is choice and np.random.rand is early_rand
    assert list(inspect.signature(torch.manual_seed).parameters) == ["seed"]
    random.seed(5)
    oracle = random.Random(5)
    assert [random.random(), choice(range(99))] == [oracle.random(), oracle.choice(range(99))]
    twin = copy.deepcopy(randint)
    assert [twin(0, 999), twin(0, 999)] == [randint(0, 999), randint(0, 999)]
    assert pickle.loads(pickle.dumps(np.random)) is np.random


@pytest.mark.skipif(torch.__version__ < "2.6", reason="torch cannot compile random.random()")
def test_the_trainer_s_draws_still_compile_whole():
    under(1, one_of_each)
    step = torch.compile(lambda x: x * random.random(), backend="eager", fullgraph=True)
    random.seed(2)
    assert step(torch.ones(())).item() == pytest.approx(random.Random(2).random())


def test_a_function_kept_from_inside_serves_whoever_calls_it():
    with seeded(1):
        kept = np.random.rand
    assert under(2, kept) == under(2, lambda: np.random.rand())
    np.random.seed(4)
    assert kept() == np.random.RandomState(4).rand()


def test_saved_states_and_early_bound_seeding_stay_private():
    expected, before = under(1, lambda: torch.rand(3)), global_state()
    with seeded(1):
        with torch.random.fork_rng(devices=[]):
            manual_seed(9)
            assert torch.initial_seed() == 9
        assert plain(torch.rand(3)) == expected
    assert global_state() == before


def test_seeding_from_entropy_takes_from_the_key():
    def draw():
        seed_all(0)
        random.seed(), np.random.seed(), torch.seed()
        return [*one_of_each(), np.random.default_rng().random(), np.random.default_rng().random()]

    assert under(1, draw) == under(1, draw)
    assert len({*under(1, draw), *under(2, draw)}) == 12


def test_other_generators_and_devices_are_left_alone():
    def draw():
        own = torch.Generator().manual_seed(1)
        return torch.rand(32, generator=own) + torch.poisson(halves(), own)

    assert under(1, draw) == plain(draw())
    with seeded(1):
        assert torch.rand(2, device="meta").is_meta


class Jitter:
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, x):
        return x + self.rng.random()


class Noise(torch.nn.Module):
    def forward(self, x):
        return [x + early_rand() for _ in range(2)]


def closed_over(own):
    return lambda x: x + own.random()


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: early_random(), "early_random in <lambda> was bound early"),
        (v2.Compose([v2.RandomApply([Noise()])]), "call it as numpy.random.rand()"),
        (v1.Compose([v1.ToTensor(), v1.Lambda(Jitter())]), "Jitter.rng is a generator of its own"),
        (Jitter().__call__, "Jitter.rng"),
        (closed_over(random.Random(1)), "own in <lambda>"),
        (functools.partial(torch.rand, generator=torch.Generator()), "['generator']"),
        (lambda x: functional.dropout2d(x), "functional.dropout2d in <lambda> takes no generator"),
    ],
)
def test_what_escapes_is_named(function, expected):
    (found,) = unseedable(function)
    assert expected in found


def test_albumentations_is_named(monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    albumentations = pytest.importorskip("albumentations", "2.0")
    pipeline = albumentations.Compose([albumentations.HorizontalFlip()])
    assert "Compose.random_generator" in unseedable(lambda x: pipeline(image=x))[0]


def test_what_is_covered_is_not_named():
    pipeline = v2.Compose([v2.RandAugment(), v1.RandomErasing(), v2.MixUp(), str.lower])
    assert [unseedable(each) for each in (pipeline, DRAWS, seed_all, len, None)] == [[]] * 5
