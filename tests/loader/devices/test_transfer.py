"""Streams, pinning and lifetimes, on a stand-in for CUDA whose copies are late."""

import collections
import gc
import itertools
import multiprocessing
import threading
import time
import warnings
import weakref

import pytest
import torch

import feedline as fl
import pictures
from feedline.loader.devices import links, pins, sender, trip
from late_cuda import LateCuda, Stream
from placing import GEOMETRIES, TRAIN, assert_same, loader_of

FIELD = fl.Image("file", TRAIN)
ARMS = [fl.Transfer(*choice) for choice in itertools.product([True, False], repeat=2)]
each_way = pytest.mark.parametrize("transfer", ARMS[:2], ids=["overlapped", "blocking"])


@pytest.fixture(scope="module")
def source(photos):
    return fl.folder(photos)


@pytest.fixture(scope="module")
def epochs(source):
    loader = loader_of(source, FIELD, shuffle=True)
    return [list(loader) for _ in range(3)]


@pytest.fixture
def cuda(monkeypatch, epochs):
    late = LateCuda(monkeypatch)
    yield late
    late.copies_flow.set()
    assert not late.faults


def loader(source, **options):
    """With the least prefetch, so that each block is used again at once."""
    return loader_of(source, FIELD, **{"shuffle": True, "prefetch_bytes": 0, **options})


def eventually(condition):
    deadline_s = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.002)


@pytest.mark.parametrize(
    ("transfer", "placement"),
    [(arm, "cpu") for arm in ARMS]
    + list(itertools.product(ARMS[:2], ["normalize", "transform", "decode"])),
    ids=str,
)
def test_batches_arrive_whole(source, epochs, cuda, transfer, placement):
    batches = loader(source, transfer=transfer, placement=placement)
    assert_same([cuda.read(batch) for batch in batches], epochs[0])
    kinds, streams, _ = map(set, zip(*cuda.copies, strict=True))
    assert kinds == ({"block", "staged"} if transfer.pinned else {"pageable"})
    assert len(streams) == 1 and (cuda.default_stream in streams) != transfer.overlap


def test_the_stand_in_shows_a_missing_wait(source, epochs, cuda, monkeypatch):
    monkeypatch.setattr(links.CudaLink, "follow", lambda *_: None)
    cuda.copies_flow.clear()
    assert not cuda.read(next(iter(loader(source))))["x"].equal(epochs[0][0]["x"])


def test_the_stand_in_shows_a_block_that_is_let_go_too_soon(source, epochs, cuda, monkeypatch):
    monkeypatch.setattr(trip.Trip, "drain", lambda _: None)
    cuda.copies_flow.clear()
    hasty = loader(source)
    batches = list(hasty)
    cuda.copies_flow.set()
    pairs = zip([*map(cuda.read, batches)], epochs[0], strict=True)
    assert not all(got["x"].equal(wanted["x"]) for got, wanted in pairs)
    cuda.faults = collections.deque(maxlen=0)  # It will unpin too soon as well.


def test_next_does_not_wait_for_the_copy(source, epochs, cuda):
    cuda.copies_flow.clear()
    batch = next(iter(loader(source)))
    cuda.copies_flow.set()
    assert_same(cuda.read(batch), epochs[0][0])


@pytest.mark.parametrize("placement", ["cpu", "transform"])
def test_a_trainer_may_run_ahead_of_the_device(source, epochs, cuda, placement):
    assert_same(
        [cuda.read(batch) for batch in list(loader(source, placement=placement))], epochs[0]
    )


@pytest.mark.parametrize(("placement", "value_bytes"), [("cpu", 4), ("normalize", 1)])
def test_a_few_blocks_are_pinned_once_and_hold_all_pixels(source, cuda, placement, value_bytes):
    batches = loader(source, placement=placement)
    for _ in range(3):
        collections.deque(batches, maxlen=0)
    batch_bytes = 4 * 3 * 18 * 22 * value_bytes
    assert cuda.pinnings <= 4 and set(cuda.pinned.values()) == {batch_bytes}
    assert {size for kind, _, size in cuda.copies if kind == "block"} == {batch_bytes}
    assert max(size for kind, _, size in cuda.copies if kind != "block") <= 3 * 256 * 4
    assert pins.pinned_bytes() >= batch_bytes


def test_just_one_batch_is_sent_ahead_and_the_state_does_not_show_it(source, epochs, cuda):
    def sent():
        return sum(kind == "block" for kind, _, _ in cuda.copies)

    first = loader(source, prefetch_bytes=None)
    batches = iter(first)
    next(batches)
    eventually(lambda: sent() == 2 and first._engine.pipeline.scheduler.ready_batches > 1)
    time.sleep(0.05)
    assert sent() == 2
    second = loader(source)
    second.load_state_dict(first.state_dict())
    assert_same([cuda.read(batch) for batch in second], epochs[0][1:])


def test_what_was_sent_ahead_serves_the_next_epoch_or_is_dropped(source, epochs, cuda):
    batches = loader(source)
    pipelines = set()
    for epoch in epochs[:2]:  # As a framework does, which never asks for the end.
        assert_same([cuda.read(b) for b in itertools.islice(batches, len(batches))], epoch)
        pipelines.add(batches._engine.pipeline)
    assert len(pipelines) == 1
    batches.set_epoch(0)
    assert_same(cuda.read(next(iter(batches))), epochs[0][0])
    batches.set_epoch(2)
    assert_same(cuda.read(next(iter(batches))), epochs[2][0])


@each_way
def test_an_error_keeps_its_place(tmp_path, cuda, transfer):
    (tmp_path / "class").mkdir()
    for number in range(4):
        data = b"no image" if number == 2 else pictures.encode(pictures.textured(30, 30))
        (tmp_path / "class" / f"{number}.jpg").write_bytes(data)
    source = loader(fl.folder(tmp_path), shuffle=False, batch_size=1, transfer=transfer)
    batches = iter(source)
    assert [next(batches)["key"], next(batches)["key"]] == [["class/0.jpg"], ["class/1.jpg"]]
    before = source.state_dict()
    with pytest.raises(fl.DecodeError, match=r"2\.jpg"):
        next(batches)
    assert source.state_dict() == before
    assert [batch["key"] for batch in batches] == [["class/3.jpg"]]


@each_way
def test_a_batch_that_the_device_had_no_room_for_comes_again(
    source, epochs, cuda, monkeypatch, transfer
):
    real, calls = sender.send, itertools.count()
    # An earlier test's courier may still be sending.
    others = set(threading.enumerate()) - {threading.current_thread()}

    def send(*arguments):
        if threading.current_thread() not in others and next(calls) == 1:
            raise torch.cuda.OutOfMemoryError("no room")
        return real(*arguments)

    monkeypatch.setattr(sender, "send", send)
    batches = iter(loader(source, transfer=transfer))
    next(batches)
    with pytest.raises(torch.cuda.OutOfMemoryError):
        next(batches)
    assert_same([cuda.read(batch) for batch in batches], epochs[0][1:])


def test_a_courier_that_cannot_start_raises_in_the_trainer(source, cuda):
    cuda.set_device = lambda _: 1 / 0
    with pytest.raises(ZeroDivisionError):
        next(iter(loader(source)))


def test_a_courier_that_fails_at_the_end_of_an_epoch_leaves_no_hang(
    source, epochs, cuda, monkeypatch
):
    real, calls = trip.Trip.end, itertools.count(1)

    def end(it):
        real(it)
        if next(calls) == len(epochs[0]):
            raise RuntimeError("the copy has failed")

    monkeypatch.setattr(trip.Trip, "end", end)
    batches = loader(source)
    list(itertools.islice(batches, len(batches)))
    with pytest.raises(RuntimeError, match="the copy has failed"):
        iter(batches)
    assert_same(cuda.read(next(iter(batches))), epochs[1][0])


def test_loaders_that_run_at_once_share_no_stream(source, cuda):
    passes = [iter(loader(source)) for _ in range(2)]
    for each in passes:
        next(each)
    assert len({stream for _, stream, _ in cuda.copies}) == 2


def test_tensors_are_recorded_on_the_stream_that_takes_them(source, cuda):
    field = fl.Image("file", GEOMETRIES["any shape"])
    with cuda.stream(own := Stream()):
        batch = next(iter(loader_of(source, field, placement="transform")))
    tensors = [*batch["x"], batch["label"]]
    assert [cuda.recorded[tensor.data_ptr()] for tensor in tensors] == [own] * 5


def test_whatever_collate_makes_is_sent(source, cuda):
    pair = collections.namedtuple("pair", "first second")

    class Tokens(collections.UserDict):
        def to(self, device):
            return self

    def collate(samples):
        ones = torch.ones(1).expand(5)
        rest = collections.OrderedDict(none=torch.empty(0), view=samples[1]["x"])
        return pair([Tokens(ids=ones), "text"], rest)

    batch = next(iter(loader(source, collate=collate, shuffle=False)))
    (tokens, text), rest = batch
    assert type(batch) is pair and type(tokens) is Tokens and text == "text"
    assert type(rest) is collections.OrderedDict and rest["view"].data_ptr() in cuda.recorded
    assert cuda.read(tokens)["ids"].tolist() == [1] * 5
    wanted = cuda.read(next(iter(loader(source, shuffle=False))))["x"][1]
    assert_same(cuda.read(rest), {"none": torch.empty(0), "view": wanted})
    assert tokens["ids"].data_ptr() in cuda.recorded


@pytest.mark.parametrize("placement", ["cpu", "transform"])
def test_a_batch_is_freed_as_soon_as_the_trainer_lets_go(source, cuda, placement):
    batches = iter(loader(source, placement=placement))
    gc.disable()
    try:
        pixels = weakref.ref(next(batches)["x"])
        eventually(lambda: pixels() is None)
    finally:
        gc.enable()


@each_way
@pytest.mark.parametrize("closes", [True, False])
def test_the_end_of_a_loader_unpins_its_blocks_and_ends_its_threads(source, cuda, transfer, closes):
    before = set(threading.enumerate())
    batches = loader(source, transfer=transfer)
    next(iter(batches))
    assert cuda.pinned
    if closes:
        batches.close()
    else:
        del batches
    eventually(lambda: not cuda.pinned)
    eventually(lambda: all("late" in each.name for each in set(threading.enumerate()) - before))


def test_memory_that_cannot_be_pinned_is_still_copied(source, epochs, cuda, caplog):
    cuda.refuses_to_pin = True
    assert_same([cuda.read(batch) for batch in loader(source)], epochs[0])
    assert caplog.text.count("Cannot pin") == 1


def test_a_forked_child_neither_gets_nor_unpins_the_blocks(source, epochs, cuda):
    parent = loader(source)
    batches = iter(parent)
    next(batches)

    def child():
        addresses = list(cuda.pinned)
        with open("/proc/self/maps") as maps:
            spans = [[int(end, 16) for end in line.split()[0].split("-")] for line in maps]
        assert not all(any(low <= at < high for low, high in spans) for at in addresses)
        parent.close()
        gc.collect()
        assert list(cuda.pinned) == addresses

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
    process.join(30)
    assert process.exitcode == 0
    assert_same([cuda.read(batch) for batch in batches], epochs[0][1:])
