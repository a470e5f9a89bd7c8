"""Chooses the samples of a scan, and examines them on every core."""

import itertools
import random
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from feedline import _core
from feedline.scan import media
from feedline.scan.broken import Broken
from feedline.scan.samples import FAR_THREADS, Samples
from feedline.scan.tally import ImageTally, VideoTally

# Unless the user says how many, a scan ends once it has seen so many samples, images or videos.
USUAL_SAMPLES, USUAL_VIDEOS = 10_000, 256
# The samples that are examined between two looks at those limits.
_ROUND = 128
# With no such limit, and so that the threads seldom wait for each other.
_LONG_ROUND = 8192
# A sample is drawn from at least so many places.
_LEAST_RUNS = 32


def _order(samples: Samples, most: int, whole: bool) -> Iterator[int]:
    """Any beginning of it is a random sample, the same each time, unless it is to be `whole`."""
    if whole:
        return iter(range(samples.count))
    run = max(min(samples.native.locality.least_run, most // _LEAST_RUNS, _ROUND), 1)
    starts = range(0, samples.count, run)
    # One of them may be the last, which is short.
    drawn = random.Random(0).sample(starts, min(most // run + 2, len(starts)))
    runs = (range(start, min(start + run, samples.count)) for start in drawn)
    return itertools.islice(itertools.chain.from_iterable(runs), most)


class Examination:
    """The native survey counts the plain images, and hands over the samples that hold more."""

    def __init__(self, samples: Samples, captions: list[str], check: str, threads: int) -> None:
        reader = samples.reader(captions, threads)
        self._samples, self._threads = samples, FAR_THREADS if reader.is_far else threads
        # More decoders than cores would lengthen the times that are measured.
        self._cores = threading.Semaphore(threads)
        self._depth = media.Depth(decodes_images=check == "pixels")
        self.survey = _core.Survey(
            reader,
            captions,
            _core.ImageCheck[check.upper()],
            media.most_pixels(),
        )
        self.examined = 0
        self.images, self.videos = ImageTally(), VideoTally()
        self.broken: set[Broken] = set()
        self.unexamined: Counter[str] = Counter()

    def go_through(self, most: int | None) -> None:
        whole = most is not None and most >= self._samples.count
        order = _order(self._samples, most or USUAL_SAMPLES, whole)
        step = _LONG_ROUND if most else _ROUND
        pool = ThreadPoolExecutor(self._threads)
        try:
            while (most or not self._suffice()) and (due := sorted(itertools.islice(order, step))):
                self.survey.begin_round(due)
                judged: dict[int, list[media.Verdict]] = {}
                for task in [pool.submit(self._judge) for _ in range(self._threads)]:
                    judged |= task.result()
                self.survey.end_round()
                self.examined += len(due)
                for sample in sorted(judged):
                    self._add(judged[sample])
        finally:
            self.survey.stop()
            pool.shutdown(cancel_futures=True)
        self.images.add_counted(self.survey.images)

    def _judge(self) -> dict[int, list[media.Verdict]]:
        judged: dict[int, list[media.Verdict]] = {}
        while (sample := self.survey.next()) is not None:
            doubtful = (file for file in sample.media if file.plain_size is None)
            with self._cores:
                verdicts = [media.examine(file, sample.number, self._depth) for file in doubtful]
            judged[sample.number] = [*self._samples.faults_of(sample), *verdicts]
        return judged

    def _add(self, verdicts: list[media.Verdict]) -> None:
        for each in verdicts:
            match each:
                case media.ImageFile():
                    self.images.add(each)
                case media.VideoFile():
                    self.videos.add(each)
                case media.Unexamined():
                    self.unexamined[each.reason] += 1
                case Broken():
                    self.broken.add(each)

    def _suffice(self) -> bool:
        images = len(self.images) + self.survey.images.size_bytes.count
        return len(self.videos) >= USUAL_VIDEOS or images >= USUAL_SAMPLES
