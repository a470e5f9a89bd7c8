"""Takes the README's picture of a report: report_picture.py RUN_FOLDER docs/report.png

The report shows its folder as it was named, so write it with a short, relative one first:
`feedline demo -o demo`, or `feedline report demo`.
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

_WIDTH = 1240


def main(folder: Path, picture: Path) -> None:
    browser = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(
            color_scheme="light", viewport={"width": _WIDTH, "height": 1000}
        )
        page.goto((folder / "report.html").absolute().as_uri())
        # This line holds the host's name and the job's paths.
        page.locator(".subject").evaluate("line => line.replaceChildren()")
        bottom = page.locator("#summary").evaluate("top => top.getBoundingClientRect().bottom")
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": _WIDTH, "height": bottom + 20})
    Image.open(io.BytesIO(shot)).convert("RGB").quantize(128).save(picture, optimize=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
