"""For mypy --strict, which also fails if a mistake that is marked here goes unnoticed."""

import feedline as fl
from feedline import _core

loader = fl.Loader(fl.folder("photos"), {"image": fl.Image("file")}, batch_size=8)
state: dict[str, object] = loader.state_dict()
fl.load_video("clip.mp4", fl.Uniform(8))

fl.Loader(fl.folder("photos"), {}, batch_size="8")  # type: ignore[arg-type]
fl.load_image("photo.jpg", precision="rough")  # type: ignore[arg-type]
pixels: str = _core.digest(b"")  # type: ignore[assignment]
