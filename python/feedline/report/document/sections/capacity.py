"""The capacity plan, with what it rests on and how it fared against other runs."""

from feedline.report import capacity as words
from feedline.report.document.model import Blocks, Bullets, Facts, Heading, Paragraph, Table
from feedline.study.summary import Summary


def blocks(summary: Summary) -> Blocks:
    if (capacity := summary.capacity) is None:
        return
    yield Paragraph(
        f"What loading would need for {words.goal(capacity)}. This is projected from the cost of "
        f"a sample on one machine, and was not measured at that scale. {words.makers(capacity)}"
    )
    yield Table(words.NEEDS_COLUMNS, words.needs(capacity), (1, 2))
    yield Heading("The measured cost")
    yield Facts(list(words.cost(capacity)))
    if checks := words.checks(capacity):
        yield Heading("Checked against runs that it was not fitted to")
        firsts = [n == 0 or checks[n - 1][0] != row[0] for n, row in enumerate(checks)]
        rows = [(row[0] * first, *row[1:]) for row, first in zip(checks, firsts, strict=True)]
        yield Table(words.CHECK_COLUMNS, rows, (2, 3, 4))
        text = (
            "A paced run had the threads that the plan gives, and its projected rate is its pace."
        )
        yield Paragraph(text, quiet=True)
    yield Heading("What the projection assumes")
    yield Bullets(capacity.assumptions)
