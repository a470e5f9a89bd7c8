"""Describe this machine, its libraries and the storage under the data."""

import argparse
import json
import os
import sys
from dataclasses import asdict

from feedline.cli import options
from feedline.errors import Error
from feedline.redact import redact_text
from feedline.report import terminal
from feedline.report.manifest import show_manifest
from feedline.study.files import FORMAT
from feedline.study.manifest import host, storage
from feedline.study.manifest.git import read_git
from feedline.study.manifest.installed import installed_versions


def describe(parser: argparse.ArgumentParser) -> None:
    text = "the data's files, folders or URLs (default: the current folder)"
    parser.add_argument("paths", nargs="*", metavar="PATH", help=text)
    options.add_json(parser, "the manifest as JSON")


def _resolve(path: str) -> str:
    """A URL is taken at its word: nothing is fetched."""
    path = path.removeprefix("file://")
    if "://" in path or path.startswith("pipe:"):
        return path
    try:
        os.stat(path)
        real = os.path.realpath(path)
    except OSError as error:
        raise Error(
            f"Cannot look at '{redact_text(path)}': {error.strerror}. "
            "Name a file, a folder or a URL that holds data."
        ) from None
    return os.path.join(real, "") if os.path.isdir(real) else real


def run(arguments: argparse.Namespace) -> int:
    # Before the mounts are listed, because looking at a path can mount it.
    paths = [_resolve(path) for path in arguments.paths or ["."]]
    machine = host.collect()
    places = storage.storage_under(paths, machine.mounts)
    git, versions = read_git(), installed_versions()
    if not arguments.json:
        show_manifest(terminal.console_on(sys.stdout), git, [machine], places, versions)
        return 0
    described = host.to_json(machine)
    manifest = {
        "format": FORMAT,
        "git": asdict(git),
        "versions": versions,
        "hosts": [described],
        "storage": [storage.to_json(place) for place in places],
        "network": [{"host": machine.name, **described["network"]}],
    }
    print(json.dumps(manifest, indent=2))
    return 0
