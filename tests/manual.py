"""The pages of the manual, their blocks of code, and the rules for those that CI cannot run."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]

# A block that matches is not run. Nor is one under a line <!-- not run: the reason -->.
EXEMPTIONS = {
    r"^\s*(\S*/)?(sudo|apt|apt-get|pip|uv|micromamba|git|python3? -m (pip|venv|build))\s": (
        "it installs packages"
    ),
    r"^\s*((\S*/)?(make|cmake|ctest|pytest)\s|scripts/)": "it builds or tests the project",
    r"\b(benchmarks|case_studies)[/.]": "it measures for many minutes",
    r"device=\"cuda": "it needs a GPU",
    r"https?://": "it names a real host",
}
# These start a job dozens of times, and have tests of their own. The rest of their block is run.
STUDIES = ("ab", "tune", "compare", "demo")

_MARK = re.compile(r"<!-- not run: (\S.*) -->\s*")
_BEFORE_A_COMMAND = re.compile(r"[;&|]+|--|do|then|time|\w+=.*")


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str
    # Why it is not run.
    exemption: str | None

    @property
    def place(self):
        return f"{self.page}:{self.line}"


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))


def spans_of(page):
    """Of the page's prose, tables and headings."""
    return [span for token in tokens_of(page) for span in token.children or ()]


def _exemption(page, before, text):
    if Path(page).match("case-studies/*/*.md"):
        return "Feedline wrote it, about a case study's job"
    if before.type == "html_block" and (mark := _MARK.fullmatch(before.content)):
        return mark[1]
    return next((why for rule, why in EXEMPTIONS.items() if re.search(rule, text, re.M)), None)


def blocks_of(page):
    return [
        Block(
            page, code.map[0] + 1, code.info, code.content, _exemption(page, before, code.content)
        )
        for before, code in pairwise(tokens_of(page))
        if code.type in ("fence", "code_block")
    ]


def feedline_commands(script):
    """The arguments of each, also of one that another starts."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|<>")
        lexer.whitespace_split = True
        words = list(lexer) if "feedline" in line else []
        for at, (before, word) in enumerate(pairwise([";", *words])):
            if Path(word).name == "feedline" and _BEFORE_A_COMMAND.fullmatch(before):
                yield list(takewhile(lambda each: each.strip(";&|<>"), words[at + 1 :]))
