"""What the manual points to is there: pages, headings, files, flags and names."""

import argparse
import os
import re
import subprocess
from collections import Counter
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

import feedline as fl
from feedline.cli.main import _parser
from manual import PAGES, ROOT, blocks_of, spans_of, tokens_of


def anchors_of(page):
    """As GitHub makes them."""
    seen = Counter()
    for token, title in pairwise(tokens_of(page)):
        if token.type == "heading_open":
            words = "".join(span.content for span in title.children).lower()
            slug = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def links_of(page):
    """Each path from the project's root, and its anchor."""
    links = [span.attrs.get("href") or span.attrs.get("src") for span in spans_of(page)]
    for token in (*tokens_of(page), *spans_of(page)):
        if token.type.startswith("html"):
            links += re.findall(r'(?:src|href)="([^"]*)"', token.content)
    for link in map(urlsplit, filter(None, links)):
        if not link.scheme:
            path = os.path.join(os.path.dirname(page), unquote(link.path)) if link.path else page
            yield os.path.normpath(path), unquote(link.fragment)


def code_of(page):
    return [span.content for span in spans_of(page) if span.type == "code_inline"]


def flags_by_command():
    (commands,) = [a for a in _parser()._actions if isinstance(a, argparse._SubParsersAction)]
    return {name: set(each._option_string_actions) for name, each in commands.choices.items()}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text.partition(" -- ")[0]))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in links_of(page):
        assert (ROOT / path).exists(), path
        assert not anchor or anchor in anchors_of(path), f"{path}#{anchor}"


def test_every_page_is_reached_from_the_readme():
    reached = ["README.md"]
    for page in reached:
        reached += {path for path, _ in links_of(page) if path in PAGES and path not in reached}
    assert set(PAGES) - set(reached) == set()


def test_the_pages_that_the_code_names_exist():
    folders = [ROOT / name for name in ("python/feedline", "src", "cmake", "scripts", "Makefile")]
    search = ["grep", "-rhoIE", r"\bdocs/[a-z/-]+\.md", *folders]
    named = subprocess.run(search, capture_output=True, text=True, check=True).stdout.split()
    assert set(named) - set(PAGES) == set()


@pytest.mark.parametrize("page", PAGES)
def test_the_files_flags_and_names_in_its_prose_exist(page):
    flags = flags_by_command()
    tops = "src|python|tests|benchmarks|examples|scripts|case_studies"
    for text in code_of(page):
        for path in re.findall(rf"(?<![\w/.])(?:{tops})/[\w/.*-]*", text):
            assert any(ROOT.glob(path)), text
        for name in re.findall(r"\bfl\.(\w+)", text):
            assert name in fl.__all__, text
        if command := re.match(r"feedline ([a-z]+)", text):
            assert flags_in(text) <= flags[command[1]], text


def test_the_reference_has_each_command_with_its_flags_and_no_others():
    flags = flags_by_command()
    described = {}
    for page in (page for page in PAGES if page.startswith("docs/reference/")):
        for block in (block for block in blocks_of(page) if block.language == "text"):
            for name, usage in re.findall(r"^feedline (\w+)(.*(?:\n .*)*)", block.text, re.M):
                assert flags_in(usage) <= flags[name], block.place
                described[name] = flags_in(usage).union(*map(flags_in, code_of(page)))
    for name, known in flags.items():
        assert known - described[name] <= {"-h", "--help", "--output"}, name
