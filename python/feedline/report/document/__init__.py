"""The report: one document, written as report.html and as report.md."""

from feedline.study.files import write_text
from feedline.study.run_folder import RunFolder
from feedline.study.summary import Summary


def write(summary: Summary, folder: RunFolder) -> None:
    """Raises StorageError if a file cannot be written."""
    # Every command imports this package, and `feedline run` should not wait for Jinja.
    from feedline.report.document import markdown, outline, page

    document = outline.compose(summary)
    write_text(folder.markdown, markdown.render(document))
    write_text(folder.html, page.render(document))


def written(folder: RunFolder) -> str:
    """The last line of a command that has written the report."""
    others = f"{folder.markdown.name}, {folder.summary.name} and {folder.trace.name}"
    return f"Wrote {folder.html}, beside {others}"
