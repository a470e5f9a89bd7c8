"""Loads a JPEG, a PNG and a WebP, and says which copies of the codecs did it.

Usage: load_images.py FOLDER LIBRARY..., where each library that is mapped has to lie in FOLDER.
"""

import re
import sys
from pathlib import Path

import feedline as fl
from feedline import _core


def mapped() -> set[Path]:
    return set(map(Path, re.findall(r" (/.*)", Path("/proc/self/maps").read_text())))


def main(folder: Path, libraries: list[str]) -> None:
    for entry in [_core.__file__, *sys.path]:
        assert entry.startswith((sys.prefix, sys.base_prefix)), f"{entry} is on the path"
    # Taken now, since Pillow and torchvision bring copies of their own.
    ours = sorted(path for path in mapped() if re.split("[-.]", path.name)[0] in libraries)
    assert ours and all(path.is_relative_to(folder) for path in ours), ours
    print(*(f"Mapped {path}" for path in ours), sep="\n")

    import torch
    from PIL import Image
    from torchvision import transforms

    steps = [transforms.Resize(96), transforms.CenterCrop(64), transforms.ToTensor()]
    transform = transforms.Compose(steps)
    picture = Image.merge("RGB", [Image.effect_noise((320, 200), sigma) for sigma in (8, 30, 90)])
    for name in ("picture.jpg", "picture.png", "picture.webp"):
        picture.save(name)
        expected = Image.open(name).convert("RGB")
        # load_image would quietly turn to Pillow if the engine declined.
        source = _core.open_file(name, max_pixels=10**6)
        assert _core.render_bytes(source, source.plan(), fast=False) == expected.tobytes(), name
        assert torch.equal(fl.load_image(name, transform), transform(expected)), name
        print(f"{name} equals Pillow's")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
