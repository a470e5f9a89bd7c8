import json
import pickle
import queue
import shutil
import signal
import subprocess
import sys

import pytest
import torch
import torch.distributed.checkpoint as dcp

import commands
import corpus
import feedline as fl
from corpus import joined, loader, numbers, plain
from feedline.loader.ranks import Place


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shards")


@pytest.fixture(scope="module")
def source(folder):
    return corpus.shards(folder, 50)


def state_after(each, batches):
    iterator = iter(each)
    for _ in range(batches):
        next(iterator)
    return json.loads(json.dumps(each.state_dict()))


def resumed(each, state):
    each.load_state_dict(state)
    return each


@pytest.mark.parametrize("done", [0, 1, 4, 5])
def test_a_state_continues_exactly_on_any_ranks_and_into_the_next_epoch(source, done):
    whole = loader(source, 12, seed=3)
    first, second = joined([whole]), joined([whole])
    states = [state_after(loader(source, 6, seed=3, rank=r, world_size=2), done) for r in (0, 1)]
    assert states[0] == states[1]
    for ranks in (1, 4):
        each = [loader(source, 12 // ranks, rank=r, world_size=ranks) for r in range(ranks)]
        assert joined(resumed(one, states[0]) for one in each) == first[done:]
        assert joined(each) == second


def test_another_global_batch_gets_exactly_the_remaining_samples(tmp_path):
    corpus.write_tar(tmp_path / "a.tar", [(f"{n}.cls", b"%d" % n) for n in range(4000)])
    source, fields = fl.webdataset(tmp_path / "a.tar"), {"number": fl.Value("cls")}
    state = state_after(fl.Loader(source, fields, 300, shuffle=True), 5)
    assert state["lanes"][0] > 1
    rest = numbers(resumed(fl.Loader(source, fields, 700, shuffle=True), state))
    assert rest == numbers(fl.Loader(source, fields, 300, shuffle=True))[1500:]


def test_set_epoch_keeps_the_place_only_in_the_states_epoch(source):
    whole = loader(source)
    epochs = [numbers(whole) for _ in range(3)]
    whole.set_epoch(1)
    state = state_after(whole, 2)
    for epoch, expected in (1, epochs[1][12:]), (2, epochs[2]):
        each = resumed(loader(source), state)
        each.set_epoch(epoch)
        assert numbers(each) == expected
    late = iter(each := loader(source))
    each.load_state_dict(state)
    assert numbers(late) == epochs[1][12:]


def test_nothing_before_the_state_is_loaded_again(source):
    seen = queue.SimpleQueue()
    state = state_after(fl.Loader(source, {"number": fl.Value("cls")}, 5), 8)
    each = resumed(fl.Loader(source, {"number": fl.Value("cls", seen.put)}, 5), state)
    iter(each)
    # Until a batch is taken, prefetch goes to the end of the next epoch.
    loaded = [seen.get(timeout=60) for _ in range(60)]
    each.close()
    assert sorted(loaded) == sorted([*range(40, 50), *range(50)]) and seen.empty()


@pytest.mark.filterwarnings("ignore:torch.distributed is")
def test_a_state_goes_through_torch_save_checkpoint_and_pickle(source, tmp_path):
    expected = plain(list(loader(source, seed=2**64 - 1)))[3:]
    saving = loader(source, seed=-1)
    assert len(json.dumps(state_after(saving, 3))) < 400
    torch.save(saving.state_dict(), tmp_path / "state.pt")
    state = torch.load(tmp_path / "state.pt", weights_only=True)
    assert plain(list(resumed(loader(source), state))) == expected

    dcp.save({"loader": saving}, checkpoint_id=tmp_path / "checkpoint")
    dcp.load({"loader": (each := loader(source))}, checkpoint_id=tmp_path / "checkpoint")
    assert plain(list(pickle.loads(pickle.dumps(each)))) == expected
    assert plain(list(each)) == expected


def test_a_state_survives_a_move_of_the_data(source, folder, tmp_path):
    shutil.copytree(folder, tmp_path / "moved")
    moved = loader(fl.webdataset(str(tmp_path / "moved" / "*.tar")))
    assert numbers(resumed(moved, state_after(loader(source), 2))) == numbers(loader(source))[12:]


def test_a_state_from_other_data_is_refused_with_the_difference(source, tmp_path, photos):
    state = state_after(loader(source), 1)
    others = {
        "had 50 samples and has 49": loader(corpus.shards(tmp_path / "a", 49)),
        "had 3 shards and has 2": loader(corpus.shards(tmp_path / "b", 50, parts=2)),
        "names, content or order differ": loader(corpus.shards(tmp_path / "c", 50, first=1)),
        "shuffle was True and is False": loader(source, shuffle=False),
        "had 1 sources and has 2": loader(fl.mix([source, source])),
        r"gave \[50\] samples an epoch and give \[7\]": loader(fl.mix([source], samples=7)),
        "is a folder source": fl.Loader(fl.folder(photos), {"n": fl.Value("label")}, 1, True),
    }
    for difference, other in others.items():
        before = other.state_dict()
        with pytest.raises(fl.Error, match=difference):
            other.load_state_dict(state)
        assert other.state_dict() == before


def test_a_damaged_or_newer_state_is_refused(source):
    each = loader(source)
    state = each.state_dict()
    for key in state:
        for value in None, -1, [[]], 1.5:
            with pytest.raises(fl.Error, match="state"):
                each.load_state_dict({**state, key: value})
    for change, cause in ({"format": 2}, "Upgrade"), ({"position": 51}, "position"):
        with pytest.raises(fl.Error, match=cause):
            each.load_state_dict(state | change)


def test_a_torchrun_job_is_killed_on_two_ranks_and_resumed_on_one_and_four(
    source, folder, tmp_path
):
    whole = loader(source, 8, seed=5)
    expected = joined([whole]) + joined([whole])

    def run(ranks, *arguments, status=0):
        output = tmp_path / f"on {ranks}"
        output.mkdir()
        options = [f"--nproc-per-node={ranks}"]
        command = commands.torchrun(
            "resumable", folder, tmp_path, output, *arguments, options=options
        )
        done = commands.run(*command, status=status, stdin=subprocess.DEVNULL)
        steps = sorted({int(path.stem.split("-")[0]) for path in output.iterdir()})
        each = [[output / f"{step}-{rank}.pt" for step in steps] for rank in range(ranks)]
        return steps, each, done

    steps, before, done = run(2, "kill", status=1)
    assert signal.SIGKILL.name in done.stderr
    assert steps == [0, 1, 2, 3, 4]
    assert joined(map(torch.load, paths) for paths in before) == expected[:5]
    for ranks in (1, 4):
        steps, after, _ = run(ranks)
        assert steps == list(range(3, 14))
        assert joined(map(torch.load, paths) for paths in after) == expected[3:]


def test_an_interrupt_between_taking_and_counting_a_batch_loses_nothing(source):
    def interrupt(frame, event, argument):
        if event == "return" and frame.f_code.co_name == "take":
            raise KeyboardInterrupt

    expected = numbers(loader(source))
    batches = iter(each := loader(source))
    next(batches)
    with pytest.raises(KeyboardInterrupt):
        sys.setprofile(interrupt)
        next(batches)
    assert numbers(resumed(each, each.state_dict())) == expected[6:]


def test_a_state_that_is_saved_after_the_process_group_has_gone_is_still_right(source, monkeypatch):
    monkeypatch.setattr("feedline.loader.ranks.of_process_group", lambda: Place(1, 3))
    during = state_after(each := loader(source), 1)
    monkeypatch.undo()
    assert each.state_dict() == during and during["global_batch_size"] == 18
