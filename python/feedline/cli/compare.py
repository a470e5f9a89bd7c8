"""Compare sharding, storage, transfer and the placement of preprocessing, on your own data."""

import argparse
import contextlib
import functools
import os
import signal
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from feedline import redact
from feedline.cli import capacity, data_options, options, studies
from feedline.errors import Error
from feedline.report import document
from feedline.report.baseline import show_summary
from feedline.report.terminal import say
from feedline.study.comparison import stored
from feedline.study.comparison.forks import Forks
from feedline.study.comparison.options import BUDGET_S, CONCURRENCY, IMAGE_SIZE, REPEATS, Options
from feedline.study.comparison.records import TOPICS
from feedline.study.experiments.design import MOST_REPEATS
from feedline.study.run_folder import RunFolder

_Value = TypeVar("_Value")

_MOST_VALUES = 8
# They change no run, so a study that is resumed may have others.
_FREE_TO_CHANGE = ("target", "ranks", "repeats", "topics")


def _list_of(parse: Callable[[str], _Value]) -> Callable[[str], list[_Value]]:
    def parse_list(text: str) -> list[_Value]:
        values = list(dict.fromkeys(parse(each.strip()) for each in text.split(",")))
        if len(values) > _MOST_VALUES:
            raise argparse.ArgumentTypeError(f"there are more than {_MOST_VALUES} values")
        return values

    return parse_list


def _topic(text: str) -> str:
    if text not in TOPICS:
        raise argparse.ArgumentTypeError(f"{text!r} is none of {', '.join(TOPICS)}")
    return text


def describe(parser: argparse.ArgumentParser) -> None:
    text = "a new folder for the results, or that of an interrupted comparison to go on with it"
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help=text)
    text = (
        "a copy of DATA, which is only read, or an empty folder or s3:// prefix, which gets trial "
        "files for a while; may be repeated"
    )
    parser.add_argument("--location", action="append", default=[], metavar="URL_OR_DIR", help=text)
    number, size = options.whole_number, options.byte_size
    in_flight = ",".join(map(str, CONCURRENCY))
    flags: list[tuple[str, Callable[[str], Any], Any, str, str]] = [
        ("--only", _list_of(_topic), TOPICS, "A,B", f"some of {', '.join(TOPICS)}"),
        ("--budget", options.time_span, BUDGET_S, "TIME", "size the runs for about this (5m)"),
        ("--repeats", number(2, MOST_REPEATS), REPEATS, "N", f"timed runs of an arm ({REPEATS})"),
        ("--seed", number(0, 2**32), 0, "N", "decides the samples and the order of the runs (0)"),
        ("--batch-size", number(1, 1 << 16), None, "N", "on one rank (32 images, or 4 clips)"),
        ("--image-size", number(16, 4096), IMAGE_SIZE, "N", f"the side of a crop ({IMAGE_SIZE})"),
        ("--ranks", number(1, 1 << 20), None, "N", "for balance and shuffle quality (--gpus)"),
        ("--device", str, None, "NAME", "cpu, cuda or cuda:N (cuda, where there is one)"),
        ("--model", str, None, "NAME", "one of torchvision's (resnet50, or `small` on the CPU)"),
        ("--samples", number(1), None, "N", "in the trial set (enough for one run)"),
        ("--sample-bytes", size, None, "SIZE", "its most bytes (256M for each core, up to 4G)"),
        ("--shard-sizes", _list_of(size), (), "A,B", "the baseline first (16, 64 and 4 shards)"),
        ("--concurrency", _list_of(number(1, 1024)), CONCURRENCY, "A,B", f"to try ({in_flight})"),
    ]
    for name, kind, default, metavar, text in flags:
        parser.add_argument(name, type=kind, default=default, metavar=metavar, help=text)
    options.add_json(parser)
    capacity.add_target(parser)
    data_options.add_data(parser)


def _options_of(arguments: argparse.Namespace) -> Options:
    same = ("repeats", "seed", "batch_size", "image_size", "device", "model", "samples")
    return Options(
        target=capacity.target_of(arguments),
        ranks=arguments.ranks or arguments.gpus,
        locations=arguments.location,
        topics=arguments.only,
        budget_s=arguments.budget,
        shard_bytes=arguments.shard_sizes,
        **{name: getattr(arguments, name) for name in (*same, "sample_bytes", "concurrency")},
    )


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_redacted(each) for each in value]
    return redact.redact_text(value) if isinstance(value, str) else value


@contextlib.contextmanager
def _ending_as_an_interrupt() -> Iterator[None]:
    """So that trial files are removed when a scheduler or a closed terminal ends the command."""
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _run(arguments: argparse.Namespace, forks: Forks) -> int:
    # These import torch, which would slow the start of every other command.
    from feedline.scan.data import Data
    from feedline.study.comparison import admission, study

    wanted = _options_of(arguments)
    data = Data(arguments.data, arguments.media, data_options.table_of(arguments))
    samples = admission.admit(data, wanted, arguments.output)
    fixed = {key: value for key, value in asdict(wanted).items() if key not in _FREE_TO_CHANGE}
    asked = {"kind": "compare", "DATA": asdict(data), "working folder": os.getcwd(), **fixed}
    asked["content of DATA"] = samples.source and samples.source.identity.digest
    command = redact.redact_command(["feedline", *arguments.words])
    console = studies.console_for(arguments)
    with studies.open_lab(console, arguments.output, _redacted(asked)) as lab:
        lab.launcher = forks.launch
        tell = functools.partial(say, console)
        try:
            found = study.compare(lab, data, samples, wanted, command, tell)
        except Error:
            # The remedy may be another option, which a study that has begun would refuse.
            if not (lab.folder / "runs").exists():
                RunFolder(lab.folder).journal.unlink()
            raise
    stored.write(RunFolder(lab.folder), found.comparison, found.capacity)
    folder, result = studies.conclude(lab, found.experiments)
    show_summary(console, result)
    say(console, document.written(folder))
    if arguments.json:
        options.print_json(result)
    return 2 if any(each.problems for each in found.experiments) else 0


def run(arguments: argparse.Namespace) -> int:
    # The warm parent imports torch while this process does.
    with data_options.redacting_errors(), _ending_as_an_interrupt(), Forks() as forks:
        return _run(arguments, forks)
