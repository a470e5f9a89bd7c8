"""The four comparisons of `feedline compare`, and how they were made."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from feedline.report import comparison as words
from feedline.report import manifest
from feedline.report.comparison import Grid
from feedline.report.document import shell
from feedline.report.document.figures import Intervals
from feedline.report.document.model import (
    Badge,
    Block,
    Blocks,
    Bullets,
    Card,
    Code,
    Facts,
    Heading,
    Paragraph,
    Table,
    Text,
)
from feedline.report.document.sections.experiments import estimates
from feedline.study.comparison.records import TOPICS_OF_GPUS, Comparison, Factor, Orders
from feedline.study.experiments.records import Experiment
from feedline.study.summary import Summary
from feedline.units import count


def _table(grid: Grid) -> Table:
    return Table(grid.columns, grid.rows, range(grid.labels, len(grid.columns)))


def _remarks(factor: Factor, own: Sequence[Experiment]) -> Iterator[Text]:
    for each in own:
        for problem in each.problems:
            yield Code(each.candidate), f" gave no result. {problem}"
        if not each.problems and each.correctness != "identical":
            level = each.correctness.replace("_", " ")
            yield Code(each.candidate), f": {level}. {each.correctness_evidence}"
    for labels, reason in words.not_run(factor):
        yield Badge("not run"), " ", Code(labels), f": {reason}."


def _card(factor: Factor, experiments: Sequence[Experiment]) -> Card:
    own = list(words.experiments_of(factor, experiments).values())
    inner: list[Block] = [Paragraph(factor.choice.reason)] if own else []
    labels = (each.candidate for each in own if each.ratio)
    if drawn := [replace(e, label=label) for e, label in zip(estimates(own), labels, strict=False)]:
        caption = (
            f"Throughput over that of {own[0].baseline}, with its 95% interval. "
            f"{factor.conditions} A run is measured over {count(factor.samples, 'sample')}."
        )
        inner.append(Intervals(caption, drawn))
    if (grid := words.arms(factor)).rows:
        inner.append(_table(grid))
    if remarks := list(_remarks(factor, own)):
        inner.append(Bullets(remarks))
    badge = Badge(words.advice(factor), "good" if words.is_decided(factor) else "plain")
    return Card((f"{factor.title} ", badge), inner)


def _orders(orders: Orders, asked_ranks: int) -> Blocks:
    batches = f"{count(orders.ranks, 'rank')} with batches of {orders.batch_size}"
    fewer = f" It is too small for {asked_ranks:,}." if orders.ranks < asked_ranks else ""
    yield Heading("Balance over ranks")
    yield _table(words.balance(orders))
    yield Paragraph(
        f"The first rows are the loader's own orders of the trial set, on {batches}.{fewer} The "
        "rows of whole shards deal them to the ranks in turn, as WebDataset does. Samples are "
        "then dropped if the ranks stop with the first that runs out, or else the ranks idle. "
        "Rows for all of DATA in trial sizes are projected from its number of samples.",
        quiet=True,
    )
    yield Heading("Shuffle quality")
    yield _table(words.shuffle(orders))
    yield Paragraph(
        f"Over the global batches of two epochs, on {batches}. The nearer to the uniform shuffle, "
        "the better. The trial set is stored shuffled, as feedline pack would leave it. "
        "Over more samples, all the shares are lower.",
        quiet=True,
    )


def of_topic(topic: str, summary: Summary) -> Blocks:
    comparison = summary.comparison
    assert comparison
    if not (factors := [each for each in comparison.factors if each.topic == topic]):
        yield Paragraph("This comparison was not asked for.")
        return
    if topic in TOPICS_OF_GPUS and not comparison.has_gpu:
        yield Paragraph((Badge("no GPU", "warn"), f" {words.NO_GPU}"))
    if topic == "storage":
        yield Paragraph(
            "Every run decodes what it reads, so the bandwidth is what the loader took, which may "
            "be less than the place could give. Latency is that of a request to a server, or of "
            "one sample's read from a file."
        )
    yield from (_card(each, summary.experiments) for each in factors)
    if topic == "sharding" and comparison.orders:
        yield from _orders(comparison.orders, comparison.ranks)


def _limits(comparison: Comparison) -> Iterator[str]:
    yield "Several ranks or nodes that read at once. Every timed run had one rank."
    yield "Text, labels and your own transforms. The runs load one image or video a sample."
    yield "Data, shards and runs larger than the trial set's, and a store's own caches."
    if not comparison.has_gpu:
        yield "Anything about a GPU: pinned memory, overlapped copies, its kernels and decoders."


def method(summary: Summary) -> Blocks:
    comparison = summary.comparison
    assert comparison
    host = summary.nodes[0].host
    yield shell.command(comparison.command)
    runs = (
        f"Each arm has {comparison.repeats} timed runs, paired and interleaved with the others', "
        "and one that checks its batches. Each is a new process, forked from one that has only "
        "imported torch."
    )
    yield Facts(
        [
            ("Trial set", words.trial_set(comparison)),
            ("Each sample gets", f"{comparison.recipe[:1].upper()}{comparison.recipe[1:]}."),
            ("Batch size", f"{comparison.batch_size:,}"),
            ("Device", comparison.device),
            ("Model", comparison.model),
            ("Runs", runs),
            ("Host", f"{host.name}: {manifest.shape(host)}"),
            ("Software", manifest.headline_versions(summary.versions)),
        ]
    )
    places = [(Code(e.name), Code(e.address), words.use_of(e.use)) for e in comparison.locations]
    yield Table(("Location", "Address", "It holds"), places)
    yield Heading("What was not measured")
    yield Bullets(list(_limits(comparison)))
