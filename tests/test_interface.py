"""The public interface, which a release freezes. interface.txt lists it.

A line there may be added, or gain an optional argument at its end. None may go or change otherwise.
`python tests/test_interface.py` writes the file again.
"""

import argparse
import ast
import inspect
import re
from pathlib import Path

import feedline as fl
import feedline.pack
from feedline.cli.main import _parser
from feedline.demo.photos import write_photos
from feedline.loader.explanation import Explanation
from feedline.loader.failures import Failure
from feedline.loader.placement import why_not
from feedline.loader.recipes.program import Line
from feedline.loader.sources.source import Identity
from feedline.scan.broken import Broken
from feedline.settings import SETTINGS
from feedline.storage.storage import StorageStats, StoredObject
from feedline.study.findings import CAUSES

LISTED = Path(__file__).with_name("interface.txt")
# Every public member of a Loader counts. Of other classes, only those that the manual names.
MEMBERS = {
    fl.Loader: sorted(name for name in vars(fl.Loader) if not name.startswith("_")),
    fl.Storage: ["delete", "list", "read", "reset_stats", "stats", "upload"],
}
# What the manual and the examples reach by a longer path, or get as a result.
OTHERS = [why_not, write_photos]
RESULTS = [Broken, Explanation, Failure, Identity, Line, StorageStats, StoredObject]


def signature(function):
    """Without annotations, whose text differs between releases of Python."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def lines_of(name, value):
    if isinstance(value, type) and issubclass(value, Exception):
        yield f"{name}, a kind of {value.__base__.__name__}"
    elif inspect.isclass(value) or inspect.isfunction(value):
        yield name + signature(value)
        for member in MEMBERS.get(value, ()):
            yield from lines_of(f"{name}.{member}", getattr(value, member))
    else:
        yield name


def python_lines():
    for module in (fl, feedline.pack):
        for name in module.__all__:
            yield from lines_of(f"{module.__name__}.{name}", getattr(module, name))
    for function in OTHERS:
        yield from lines_of(f"{function.__module__}.{function.__name__}", function)
    for kind in RESULTS:
        yield f"{kind.__name__} has {', '.join(inspect.signature(kind).parameters)}"


def command_lines(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for each in action.choices.values():
                yield from command_lines(each)
        elif not isinstance(action, argparse._HelpAction):
            words = [parser.prog, " | ".join(action.option_strings)]
            if action.nargs != 0:
                words += ["|".join(action.choices or ()) or action.metavar or action.dest.upper()]
            words += ["..."] * (action.nargs in ("+", "*", argparse.REMAINDER))
            words += ["(repeats)"] * isinstance(action, argparse._AppendAction)
            words += ["(required)"] * bool(action.required and action.option_strings)
            if action.nargs != 0 and action.default not in (None, [], ()):
                words += [f"= {action.default}"]
            yield " ".join(filter(None, words))


def lines():
    return [
        *python_lines(),
        *command_lines(_parser()),
        *(f"setting {key}: {setting.values}" for key, setting in SETTINGS.items()),
        *(f"cause {cause}" for cause in sorted(CAUSES)),
    ]


def test_the_interface_is_the_one_that_is_listed():
    assert lines() == LISTED.read_text().splitlines()


def test_type_checkers_see_the_names_that_are_imported_late():
    tree = ast.parse(inspect.getsource(fl))
    tree.body = [node for node in tree.body if not isinstance(node, ast.FunctionDef)]
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    own = (node for node in imports if node.module.startswith("feedline."))
    assert sorted(each.name for node in own for each in node.names) == sorted(fl.__all__)


def test_the_manual_and_the_examples_use_only_public_names():
    root = Path(__file__).parents[1]
    for path in [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("examples/*.py")]:
        assert set(re.findall(r"\bfl\.(\w+)", path.read_text())) <= set(fl.__all__), path


if __name__ == "__main__":
    LISTED.write_text("".join(f"{line}\n" for line in lines()))
