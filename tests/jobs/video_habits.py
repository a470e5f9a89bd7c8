"""Uses decord and torchcodec in many ways, and prints what a script can see of the results."""

import copy
import dataclasses
import hashlib
import io
import json
import multiprocessing
import os
import pickle
import random
import resource
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from decord import VideoReader

from feedline.accelerate.ledger import read_account
from feedline.hooks.job import Job

if __name__ != "__mp_main__":  # A spawned child does without torch, which is slow to import.
    import decord
    import torch
    from torchcodec import samplers
    from torchcodec.decoders import VideoDecoder, VideoStreamMetadata


def seen(value):
    kind = type(value).__name__
    if isinstance(value, np.ndarray):
        digest = hashlib.sha1(np.ascontiguousarray(value)).hexdigest()[:12]
        return [kind, str(value.dtype), value.shape, value.strides, value.flags.writeable, digest]
    if kind == "Tensor":
        if value.ndim == 3:  # torchcodec may pad the rows of a single frame.
            return [kind, value.stride().index(1), seen(value.contiguous().numpy())]
        return [kind, seen(value.numpy())]
    if kind == "NDArray":
        return [type(value) is decord.nd.NDArray, len(value), value.dtype, seen(value.asnumpy())]
    if isinstance(value, list | tuple):
        return [kind, *map(seen, value)]
    if kind in ("Frame", "FrameBatch"):
        return [kind, *map(seen, vars(value).values())]
    return repr(value)


def outcome(function, *arguments, **keywords):
    try:
        return seen(function(*arguments, **keywords))
    except Exception as error:
        # decord's messages start with the time of day.
        return ["raised", type(error).__name__, str(error).rpartition("] ")[2]]


def reader(path, **options):
    return VideoReader(str(path), num_threads=1, **options)


def picks(frames, seed):
    rng = random.Random(seed)
    return [frames - 1, 0, *(rng.randrange(-frames, frames) for _ in range(5)), 0, frames // 2]


def decord_calls(path, **options):
    video = reader(path, **options)
    frames = len(video)
    results = [frames, video.get_avg_fps(), video.get_batch([0]), video.seek(0)]
    results += [video.get_batch(picks(frames, 1)), video.get_batch(np.arange(1, frames, 7))]
    results += [video[index] for index in picks(frames, 2)]
    results += [outcome(video.next), video[1:9:3], video.seek_accurate(frames // 3), video.next()]
    return [*results, video[-1], outcome(video.next), outcome(video.__getitem__, frames)]


def torchcodec_calls(source, **options):
    video = VideoDecoder(source, **options)
    facts, frames = video.metadata, len(video)
    begin_s, end_s = facts.begin_stream_seconds, facts.end_stream_seconds
    results = [frames, facts.average_fps, facts.duration_seconds, facts.width, begin_s, end_s]
    times_s = [begin_s + (end_s - begin_s) * share for share in (0.5, 0, 0.31, 0.93)]
    inner = [index % (frames - 1) for index in picks(frames, 1)]
    results += [video[0], video.get_frames_at(inner), video.get_frame_at(2), video[1:9:3]]
    results += [video.get_frames_in_range(2, frames - 1, 11), video.get_frames_played_at(times_s)]
    results += [video.get_frame_played_at(each) for each in times_s]
    span_s = times_s[2], min(times_s[2] + 0.2, end_s)
    results += [video.get_frames_played_in_range(*span_s, fps) for fps in (None, 47.0)]
    return [*results, outcome(video.get_frames_at, torch.tensor([-1, -3]))]


def handed_over():
    """So far, by the job's own count."""
    job = Job.current()
    account = job and read_account(Path(job.folder))
    return sum(each.count for each in account.fallbacks) if account else 0


def every_call(path):
    """What each way of reading gave, and the ways in which the engine did all of it."""
    ways = {
        "decord": lambda: decord_calls(path),
        "scaled": lambda: decord_calls(path, width=50, height=36),
        "torchcodec": lambda: torchcodec_calls(path),
        "approximate": lambda: torchcodec_calls(path, seek_mode="approximate"),
    }
    results, native = {}, []
    for way, calls in ways.items():
        before = handed_over()
        results[way] = outcome(calls)
        native += [way] * (handed_over() == before and results[way][0] != "raised")
    return results, " ".join(native)


def random_moves(path, seed):
    """decord's quirks included: an inexact `seek`, and a keyframe that it holds back."""
    video, rng = reader(path), random.Random(seed)
    moves = [
        lambda at: video[at],
        lambda at: video.get_batch([at, 3, at]),
        lambda at: video.next(),
        lambda at: video.next(),
        lambda at: video.seek(0),
        video.seek_accurate,
        video.seek if seed % 2 else video.get_frame_timestamp,
        video.skip_frames if seed % 5 == 0 else video.seek_accurate,
    ]
    places = [*video.get_key_indices()[:2], 1, 5, 13]
    return [outcome(rng.choice(moves), rng.choice(places)) for _ in range(8)]


def clip_digest(path):
    return seen(reader(path).get_batch([9, 2]).asnumpy())


def in_children(path, start):
    with multiprocessing.get_context(start).Pool(1) as pool:
        return pool.map(clip_digest, [path] * 4)


def after_losing_the_file(path):
    spare = shutil.copy(path, "spare.mp4")
    first, second = reader(spare), VideoDecoder(spare)
    with open(spare, "rb") as file:
        third = VideoReader(file, num_threads=1)
    os.unlink(spare)
    Path(spare).write_text("another file")
    results = [first[4], second[4], third[4], first.skip_frames(2), third.skip_frames(2)]
    return [*results, first.next(), third.next(), second.get_frames_in_range(3, 3), second[7]]


def metadata_of_downloads(_):
    """Each is written over the one before."""
    facts = []
    for name in ("h264.mp4", "deep.mp4", "hevc.mp4"):
        facts.append(VideoDecoder(shutil.copy(f"videos/{name}", "download.mp4")).metadata)
    return facts


def just_before_a_keyframe(path):
    """torchcodec's answer depends on the frame that it has decoded last."""
    videos = [VideoDecoder(path) for _ in range(4)]
    for video, frames in zip(videos, ([2], [11], [12], [20, 11]), strict=True):
        video.get_frames_at(frames)
    return [video.get_frame_played_at(12 / 30 - 1e-9) for video in videos]


def through_the_bridge(path):
    with decord.bridge.use_torch():
        video = reader(path)
        return [video.get_batch([1, 5]), video[3]]


def results_own_their_memory(path):
    frames = reader(path).get_batch([1, 5])
    first = frames.asnumpy()
    first[:] = 0
    return [frames, first, frames.asnumpy(), str(frames.ctx)]


def subclasses(path):
    lengths_asked = []

    class Reader(VideoReader):
        def next(self):
            return super().next().asnumpy()[0]

        def __len__(self):
            return lengths_asked.append(self) or 1

    class Decoder(VideoDecoder):
        def __init__(self, name):
            super().__init__(name, dimension_order="NHWC")

    frames = Reader(str(path), num_threads=1)[3], Decoder(path)[3]
    return [*frames, sorted(vars(Decoder(path))), len(lengths_asked)]


def uses_of_metadata(path):
    def fresh():
        return VideoDecoder(path).metadata

    tagged = fresh()
    tagged.path = "mine"
    return [
        *(isinstance(fresh(), VideoStreamMetadata), fresh() == fresh(), hasattr(fresh(), "path")),
        *(fresh(), f"{fresh()}", dataclasses.asdict(fresh()), list(vars(fresh()))),
        *(pickle.loads(pickle.dumps(fresh())), copy.deepcopy(fresh()), fresh().color_space),
        *(tagged.path, tagged.pixel_format, tagged.path, type(tagged) is VideoStreamMetadata),
    ]


def sampled(path):
    video = VideoDecoder(path)
    shape = {"num_frames_per_clip": 3, "num_clips": 2}
    return [
        samplers.clips_at_random_indices(video, num_indices_between_frames=4, **shape),
        samplers.clips_at_random_timestamps(video, seconds_between_frames=0.1, **shape),
    ]


def mistakes(path):
    calls = [
        lambda: reader("missing.mp4"),
        lambda: VideoReader(path),
        lambda: VideoReader(io.BytesIO(b"text")),
        lambda: reader(path).get_batch([30]),
        lambda: reader(path).get_batch([-31]),
        lambda: reader(path).seek(30),
        lambda: pickle.dumps(reader(path)),
        lambda: copy.deepcopy(reader(path)),
        lambda: VideoDecoder("missing.mp4"),
        lambda: VideoDecoder(b"text"),
        lambda: VideoDecoder(5),
        lambda: VideoDecoder(path, stream_index=3),
        lambda: VideoDecoder(path)[30],
        lambda: VideoDecoder(path)[::-1],
        lambda: VideoDecoder(path).get_frame_at(1.5),
        lambda: VideoDecoder(path).get_frames_at([-31]),
        lambda: VideoDecoder(path).get_frames_at([1.0]),
        lambda: reader(path, width=48).get_batch([1]),
        lambda: VideoDecoder(path).get_frames_played_at([9.0]),
        lambda: VideoDecoder(path).get_frames_played_in_range(0, 0.5, fps=-1),
    ]
    return [outcome(call) for call in calls]


def rarer_calls(path):
    content = path.read_bytes()
    return [
        torchcodec_calls(content, dimension_order="NHWC"),
        torchcodec_calls(torch.frombuffer(bytearray(content), dtype=torch.uint8)),
        VideoDecoder(io.BytesIO(content))[3],
        VideoDecoder(io.BufferedReader(io.BytesIO(content)))[3],
        VideoDecoder(path).get_frame_played_at(12 / 30 - 1e-9),
        VideoDecoder(path, output_dtype=torch.float32)[3],
        VideoDecoder(path)._get_key_frame_indices(),
        str(VideoDecoder(path).cpu_fallback),
        VideoDecoder(path).get_all_frames(),
        list(reader(path)),
        reader(path, width=40)[2],
    ]


def in_threads(path):
    with ThreadPoolExecutor(3) as pool:
        return [*pool.map(decord_calls, [path] * 3), *pool.map(torchcodec_calls, [path] * 3)]


def with_few_descriptors(path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    facts = [VideoDecoder(path).metadata for _ in range(130)]
    readers = [reader(path) for _ in range(80)]
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    return [facts[0], facts[-1], readers[0][3], readers[-1][3]]


def in_a_loader(path):
    """Its reader is opened beforehand."""
    video = reader(path)
    return list(torch.utils.data.DataLoader(range(30), collate_fn=video.get_batch))


def first_frames(path):
    before = handed_over()
    frames = reader(path).get_batch([1, 0]), VideoDecoder(path).get_frames_at([1, 0])
    return [*frames, handed_over() - before]


HABITS = [
    *(after_losing_the_file, through_the_bridge, results_own_their_memory, subclasses),
    *(uses_of_metadata, sampled, mistakes, rarer_calls, in_threads, with_few_descriptors),
    *(metadata_of_downloads, just_before_a_keyframe),
]


def main():
    # With a core to spare, some readers are left to their library.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    torch.set_num_threads(1)
    random.seed(0), np.random.seed(0), torch.manual_seed(0)
    path = Path("videos/h264.mp4")
    # The profiler follows a process's first openings.
    report = {"loader": seen(in_a_loader(path))}
    files = {path.name: every_call(path) for path in sorted(Path("videos").iterdir())}
    report |= {habit.__name__: seen(habit(path)) for habit in HABITS}
    report["moves"] = [random_moves(path, seed) for seed in range(30)]
    report["children"] = [in_children(path, start) for start in ("fork", "spawn")]
    report["clips"] = [seen(first_frames(path)) for path in sys.argv[1:]]
    report["random"] = [random.random(), np.random.rand(), torch.rand(1).item()]
    print(json.dumps({"files": files, "habits": report}))


if __name__ == "__main__":
    main()
