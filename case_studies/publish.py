"""Copies a report out of its run folder, without what names this machine."""

import io
import re
import shutil
import socket
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright


def anonymous(text: str, work: Path) -> str:
    """`work` is the folder in which the job ran. Markdown may have put a backslash anywhere."""

    def pattern(name: object) -> str:
        return "".join(rf"\\?{re.escape(letter)}" for letter in str(name))

    text = re.sub(pattern(f"{work}/"), "", text)
    for folder, name in (work, "."), (sys.prefix, "VENV"), (Path.home(), "~"):
        text = re.sub(rf"(?<![\w/]){pattern(folder)}(?![\w-])", name, text)
    return re.sub(rf"(?<![\w-]){pattern(socket.gethostname())}(?![\w-])", "node", text)


def write_markdown(run: Path, work: Path, path: Path) -> None:
    path.write_text(anonymous((run / "report.md").read_text(), work))


def write_screenshot(run: Path, work: Path, path: Path) -> None:
    """Of the first screen. The page holds no picture of the data."""
    browser = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(
            viewport={"width": 1100, "height": 800}, offline=True
        )
        page.set_content(anonymous((run / "report.html").read_text(), work))
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.quantize(64, Image.Quantize.FASTOCTREE).save(path, optimize=True)
