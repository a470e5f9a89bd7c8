"""Which frames the samplers choose. NumPy and ffprobe work out the same by themselves."""

import functools
import json
import subprocess

import numpy as np
import pytest
import scipy.stats
import torch

import feedline as fl
import pictures
from feedline.loader import sampling
from feedline.loader.videos import open_video, video_errors
from videos import H264, make_video


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    """Gives a video of so many frames, at 10 a second."""

    @functools.cache
    def of_length(frames):
        folder = tmp_path_factory.mktemp("frames")
        pictures.noise(4, 2).save(folder / "0.png")
        for number in range(1, frames):
            (folder / f"{number}.png").touch()
        return open_video(folder, stills_fps=10)

    return of_length


def clips(frames, video, key=0, start=None, end=None):
    with video_errors("it.mp4"):
        return sampling.choose(frames, video, key, start, end).clips


@pytest.mark.parametrize("frames", [8, 9, 30, 101])
@pytest.mark.parametrize("n", [1, 2, 5, 8])
def test_uniform_is_a_rounded_linspace(steady, frames, n):
    assert clips(fl.Uniform(n), steady(frames)) == [np.linspace(0, frames - 1, n).round().tolist()]
    dealt = (np.arange(3 * n) * (frames - 1) / (3 * n - 1)).round().reshape(n, 3).T
    assert clips(fl.Uniform(n, clips=3), steady(frames)) == dealt.tolist()


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (fl.Window(3, 2, start="first"), [[0, 2, 4]]),
        (fl.Window(3, 2, start="center"), [[12, 14, 16]]),
        (fl.Window(2, 3, start="first", clips=2), [[0, 3], [6, 9]]),
        (fl.Window(2, start="center", clips=2), [[7, 8], [21, 22]]),
        (fl.Window(2, start="even", clips=3), [[0, 1], [14, 15], [28, 29]]),
        (fl.Window(3, 20), [[0, 20, 29]]),
        (fl.Uniform(32), [[*range(30), 29, 29]]),
        (fl.Rate(5, 3, start="first", clips=2), [[0, 2, 4], [6, 8, 10]]),
        (fl.Rate(20, 4, start="first"), [[0, 0, 1, 1]]),
        (fl.Rate(2, 2, start="even", clips=2), [[0, 5], [24, 29]]),
        (fl.Rate(2), [[0, 6, 12, 17, 23, 29]]),
        (fl.Rate(2, multiple=4), [[0, 10, 19, 29]]),
        (fl.Rate(2, max_frames=2), [[0, 29]]),
        (fl.Rate(0.1, min_frames=2), [[0, 29]]),
        (fl.Rate(1000), [list(range(30))]),
        (np.array([[4, 4], [29, 0]]), [[4, 4], [29, 0]]),
        (lambda info: torch.tensor([info.frames - 1, *info.size]), [[29, 4, 2]]),
    ],
)
def test_the_frames_of_three_seconds(steady, frames, expected):
    assert clips(frames, steady(30)) == expected


@pytest.mark.parametrize(
    ("frames", "place", "possible"),
    [
        (fl.Window(4, 7), 0, range(9)),
        (fl.Window(4, 7, clips=2), -1, range(21, 30)),
        (fl.Rate(1, 3), 0, range(10)),
        (fl.Uniform(3, random=True), 1, range(10, 20)),
    ],
)
def test_every_possible_draw_is_as_likely(steady, frames, place, possible):
    drawn = [clips(frames, steady(30), key)[-1][place] for key in range(500)]
    values, counts = np.unique(drawn, return_counts=True)
    assert values.tolist() == list(possible)
    assert scipy.stats.chisquare(counts).pvalue > 0.001


def test_rate_follows_the_timestamps_of_a_variable_rate(tmp_path):
    uneven = "-vf setpts=(N+gt(N\\,9)*(N-9)*3)/30/TB -fps_mode passthrough"
    path = make_video(tmp_path / "uneven.mp4", f"{H264} {uneven}", frames=20)
    probe = ["ffprobe", "-v", "error", "-show_entries", "frame=pts_time", "-of", "json", path]
    shown = json.loads(subprocess.run(probe, capture_output=True, check=True).stdout)["frames"]
    times_s = np.array([float(frame["pts_time"]) for frame in shown])
    assert np.ptp(np.diff(times_s)) > 0.09

    choice = sampling.choose(fl.Rate(7, 10, start="first"), open_video(path), 0)
    expected = np.searchsorted(times_s - times_s[0], np.arange(10) / 7, "right") - 1
    assert choice.clips == [expected.tolist()]
    assert choice.times_s[0] == pytest.approx(times_s[expected] - times_s[0], abs=1e-6)


def test_a_range_holds_the_frames_that_are_on_display_in_it(steady):
    video, seen = steady(30), []
    assert clips(fl.Uniform(2), video, start=1, end=2) == [[10, 19]]
    assert clips(fl.Uniform(2), video, start=0.95, end=2.05) == [[9, 20]]
    assert clips(fl.Uniform(2), video, start=0.9997, end=99) == [[10, 29]]
    assert clips(lambda info: seen.append(info) or [1], video, start=1, end=1.3) == [[11]]
    assert (seen[0].frames, seen[0].fps) == (3, pytest.approx(10))
    assert seen[0].timestamps_s == pytest.approx([1, 1.1, 1.2])


@pytest.mark.parametrize(
    ("frames", "within", "cause"),
    [
        ([30], {}, "frame 30 was asked for, but it has frames 0 to 29"),
        ([5], {"start": 1, "end": 1.5}, "range from 1 s to 1.5 s has frames 0 to 4"),
        (fl.Uniform(31, short="raise"), {}, "has 30 of the 31 frames"),
        (fl.Window(3, 15, short="raise"), {}, "has 30 of the 31 frames"),
        (fl.Rate(1, 4, short="raise"), {}, "lasts 3 s"),
        (fl.Uniform(2), {"start": 3}, "lasts only 3 s"),
        (fl.Uniform(2), {"start": 2, "end": 1}, "not a duration"),
    ],
)
def test_frames_that_the_video_lacks_are_refused(steady, frames, within, cause):
    with pytest.raises(fl.DecodeError, match=f"it.mp4: .*{cause}"):
        clips(frames, steady(30), **within)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: fl.Uniform(0), "n must"),
        (lambda: fl.Window(4, start="last"), "start must"),
        (lambda: fl.Window(60_000, clips=2), "past the limit"),
        (lambda: fl.Rate(0), "fps must"),
        (lambda: fl.Rate(2, 8, max_frames=9), "n fixes"),
        (lambda: fl.Rate(2, min_frames=5, max_frames=7, multiple=4), "no multiple"),
        (lambda: fl.Video("mp4", 8), r"such as fl.Uniform\(8\)"),
        (lambda: fl.Video("mp4", [0.5]), "whole number"),
        (lambda: fl.Video("mp4", [-1]), "from 0"),
        (lambda: fl.Video("mp4", [[1], [2, 3]]), "one length"),
        (lambda: fl.Video("mp4", [0], start=2, end=1), "after the start"),
    ],
)
def test_a_bad_choice_is_refused_when_it_is_made(make, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make()


def test_the_draws_that_stored_states_rely_on_never_change(steady):
    samplers = fl.Window(1, clips=2), fl.Uniform(2, random=True), fl.Rate(5, 2)
    drawn = [clips(frames, steady(101), key=7) for frames in samplers]
    assert drawn == [[[40], [97]], [[20, 73]], [[40, 42]]]
