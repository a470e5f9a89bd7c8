"""Which sections a report has, and in what order."""

import functools
from collections.abc import Callable

import feedline
from feedline.report.capacity import TITLE as CAPACITY
from feedline.report.comparison import TITLES
from feedline.report.document import shell
from feedline.report.document.model import Blocks, Code, Document, Section, Text
from feedline.report.document.opening import answers, choices, headline
from feedline.report.document.sections import (
    capacity,
    comparisons,
    experiments,
    findings,
    memory,
    restarts,
    rollout,
    setup,
    sources,
    step,
    tails,
    throughput,
    timeline,
    tools,
    unknowns,
    workload,
)
from feedline.study.summary import Summary
from feedline.units import count, join

_Outline = dict[str, tuple[str, Callable[[Summary], Blocks]]]

_SECTIONS: _Outline = {
    "setup": ("Set-up", setup.blocks),
    "workload": ("Workload definitions", workload.blocks),
    "throughput": ("Throughput", throughput.blocks),
    "step": ("Where a step's time goes", step.blocks),
    "timeline": ("Timeline of workers and ranks", timeline.blocks),
    "memory": ("Memory over time", memory.blocks),
    "tails": ("Tails and the slowest samples", tails.blocks),
    "restarts": ("Restarts", restarts.blocks),
    "observed": ("Observed bottlenecks", findings.observed),
    "hypotheses": ("Hypotheses", findings.hypotheses),
    "experiments": ("Experiments", experiments.blocks),
    "tools": ("Compatible tools", tools.blocks),
    "rollout": ("Rollout and rollback", rollout.blocks),
    "sources": ("Sources", sources.blocks),
    "unknowns": ("What was not measured", unknowns.blocks),
}
_OF_A_COMPARISON: _Outline = {
    **{
        topic: (title, functools.partial(comparisons.of_topic, topic))
        for topic, title in TITLES.items()
    },
    "capacity": (CAPACITY, capacity.blocks),
    "method": ("How it was measured", comparisons.method),
    "step": ("Where a sample's time goes", step.blocks),
    "experiments": ("Experiments", experiments.of_a_comparison),
}


def _subject(summary: Summary) -> Text:
    ranks, hosts = len(summary.metrics.ranks), len(summary.nodes)
    where = summary.nodes[0].host.name if hosts == 1 else count(hosts, "host")
    scale = join(f"{count(ranks, 'rank')} on {where}", count(summary.metrics.steps, "step"))
    if not summary.record.command:
        return scale
    return f"{scale}: ", Code(shell.command(summary.record.command).line)


def _sections(outline: _Outline, summary: Summary) -> list[Section]:
    return [Section(key, name, list(blocks(summary))) for key, (name, blocks) in outline.items()]


def compose(summary: Summary) -> Document:
    colophon = (
        f"Written by Feedline {feedline.__version__}. summary.json has every figure, and "
        "trace.json.gz opens in Perfetto."
    )
    if (comparison := summary.comparison) and summary.capacity:
        return Document(
            *choices.headline(comparison),
            subject=(
                f"On {summary.nodes[0].host.name}: ",
                Code(shell.command(comparison.command).line),
            ),
            answers=choices.answers(comparison),
            key_figures=list(choices.key_figures(summary.capacity)),
            warnings=summary.warnings,
            sections=_sections(_OF_A_COMPARISON, summary),
            colophon=colophon,
        )
    return Document(
        *headline.headline(summary),
        subject=_subject(summary),
        answers=answers.answers(summary),
        key_figures=list(headline.key_figures(summary)),
        warnings=summary.warnings,
        sections=_sections(_SECTIONS, summary),
        colophon=colophon,
    )
