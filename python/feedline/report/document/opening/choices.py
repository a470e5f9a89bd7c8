"""The first screen of a comparison's report: what to take, for each of the four choices."""

from collections.abc import Sequence

from feedline.report import capacity
from feedline.report import comparison as words
from feedline.report.document.model import Answer, Block, Paragraph, Tone
from feedline.report.document.words import shorten, within
from feedline.report.rows import Rows
from feedline.study.capacity.records import Capacity
from feedline.study.comparison.records import TOPICS_OF_GPUS, Comparison, Factor
from feedline.units import bandwidth, count, size

_LEAD_ROOM, _MOST_LINES = 84, 5
_CHOICES = ("take", "one_of", "same", "cannot_tell")


def _choices(comparison: Comparison) -> list[Factor]:
    """Those that were measured on the hardware that they are about."""
    topics = words.TITLES if comparison.has_gpu else ("sharding", "storage")
    return [f for f in comparison.factors if f.topic in topics and f.choice.outcome in _CHOICES]


def headline(comparison: Comparison) -> tuple[str, Tone]:
    asked = _choices(comparison)
    decided = sum(map(words.is_decided, asked))
    about_gpus = any(each.topic in TOPICS_OF_GPUS for each in comparison.factors)
    but = " that need no GPU" if about_gpus and not comparison.has_gpu else ""
    if not asked:
        return "No choice could be measured on this machine", "warn"
    text = f"Measurement settles {decided} of {count(len(asked), 'choice')}{but}"
    return text, "good" if decided == len(asked) and not but else "plain" if decided else "warn"


def _answer(factors: Sequence[Factor], needs_a_gpu: bool) -> Answer:
    if not factors:
        return Answer("Not asked for")
    measured = [each for each in factors if each.choice.outcome in _CHOICES]
    taken = [f"{f.name}={f.choice.best[0]}" for f in measured if f.choice.outcome == "take"]
    if needs_a_gpu:
        lead = "Not measured on a GPU"
    elif taken:
        lead = f"Take {', '.join(taken)}"
    elif any(map(words.is_decided, measured)):
        lead = "No single best choice"
    else:
        lead = "The measurement cannot tell" if measured else "Nothing to choose between"
    listed = measured if measured and factors[_MOST_LINES:] else factors
    lines: list[Block] = [
        Paragraph(
            f"{each.title}{', on the CPU' * (needs_a_gpu and each in measured)}: "
            f"{within(words.advice(each))}."
        )
        for each in listed[:_MOST_LINES]
    ]
    if more := len(factors) - len(lines):
        lines.append(Paragraph(f"The section has {more} more.", quiet=True))
    return Answer(shorten(lead, _LEAD_ROOM), lines)


def answers(comparison: Comparison) -> dict[str, Answer]:
    return {
        title: _answer(
            [each for each in comparison.factors if each.topic == topic],
            topic in TOPICS_OF_GPUS and not comparison.has_gpu,
        )
        for topic, title in words.TITLES.items()
    }


def key_figures(plan: Capacity) -> Rows:
    yield "A projection for", capacity.goal(plan)
    yield "Cores a node", f"{plan.node.cores:,}"
    if memory := plan.node.memory_bytes:
        yield "Memory a node", size(memory.high)
    if read := plan.job.read_bytes_per_s:
        yield "From the store", bandwidth(read.value)
