"""What makes a Pillow image a stand-in.

A stand-in has the very class that Pillow would have returned, so type checks, dispatch by class,
comparisons and pickles cannot tell. It only lacks the attribute that holds the pixels. Every road
to the pixels reads that attribute, and finds a descriptor of the class that makes them.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from PIL import Image

from feedline import _core
from feedline.accelerate.ledger import call_site
from feedline.accelerate.renderer import BYTES, Origin, Renderer
from feedline.loader import pillow_bridge

# Pillow 11 made `im` a property.
_PIXELS = "_im" if isinstance(vars(Image.Image).get("im"), property) else "im"
_PENDING = "_feedline_pending"

OnCopy = Callable[[Origin, Image.Image], None]


@dataclass(slots=True)
class Pending:
    """Belongs to one stand-in."""

    origin: Origin
    plan: _core.Plan
    # Whether the plan augments, and whether anything has been made from it.
    costly: bool = False
    used: bool = False
    # Whether its samples have been read once without being kept.
    read: bool = False
    # Pillow's own pixel store, once it has been made.
    pixels: Any = None


def pending_of(image: Image.Image) -> Pending | None:
    """None for an ordinary image, and for a stand-in that has been given pixels or closed."""
    state = image.__dict__
    return None if _PIXELS in state else state.get(_PENDING)


def make_pending(image: Image.Image, pending: Pending) -> None:
    state = image.__dict__
    state[_PENDING] = pending
    state.pop(_PIXELS, None)


def derive(parent: Image.Image, pending: Pending) -> Image.Image:
    """The result of an operation on `parent`."""
    image = Image.Image()
    image._mode = pillow_bridge.MODES[pending.plan.channels]
    image._size = pending.plan.size
    copy_info = getattr(parent, "_copy_info", None)
    image.info = copy_info() if copy_info else parent.info.copy()
    make_pending(image, pending)
    return image


class PixelsOnDemand:
    """Has no __set__, so an image's own pixels hide it."""

    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer

    def install(self, on_copy: OnCopy) -> None:
        setattr(Image.Image, _PIXELS, self)
        Image.Image.__deepcopy__ = property(partial(_deepcopy_method, on_copy))  # type: ignore[attr-defined]

    def pixels_for(self, pending: Pending) -> Any:
        if pending.pixels is None:
            samples = self._renderer.render(pending.origin, pending.plan, BYTES)
            pending.pixels = pillow_bridge.image_of(samples, pending.plan).im
        return pending.pixels

    def settle(self, image: Image.Image) -> None:
        """Makes an ordinary image of a stand-in."""
        if (pending := pending_of(image)) is not None:
            image.__dict__.setdefault(_PIXELS, self.pixels_for(pending))
        image.__dict__.pop(_PENDING, None)

    def __get__(self, image: Image.Image | None, owner: type) -> Any:
        state = {} if image is None else image.__dict__
        if image is not None and _PENDING in state:
            site, function = call_site()
            reason = f"Pillow's {function} needs pixels"
            self._renderer.ledger.add_fallback("operation", site, reason)
            self.settle(image)
        if _PIXELS not in state:
            raise AttributeError(f"{owner.__name__!r} object has no attribute {_PIXELS!r}")
        return state[_PIXELS]


class PixelAccess:
    """What load() returns for a stand-in. Most callers drop it unused."""

    __slots__ = ("_access", "_image", "_pending", "_pixels", "_readonly")

    def __init__(self, image: Image.Image, pending: Pending, pixels: PixelsOnDemand) -> None:
        self._image, self._pending, self._pixels = image, pending, pixels
        self._readonly = image.__dict__.get("_readonly") or image.__dict__.get("readonly", 0)
        self._access: Any = None

    def _open(self) -> Any:
        # As in Pillow, these stay the pixels of the call, though the image be closed or replaced.
        replaced = pending_of(self._image) is not self._pending
        pixels = self._pixels.pixels_for(self._pending) if replaced else self._image.im
        self._access = pixels.pixel_access(self._readonly)
        return self._access

    def __getitem__(self, position: Any) -> Any:
        return (self._access or self._open())[position]

    def __setitem__(self, position: Any, value: Any) -> None:
        (self._access or self._open())[position] = value


def _deepcopy_method(
    on_copy: OnCopy, image: Image.Image
) -> Callable[[dict[int, Any]], Image.Image]:
    pending = pending_of(image)
    if pending is None:
        raise AttributeError(f"{type(image).__name__!r} object has no attribute '__deepcopy__'")

    # Pillow copies a twin of one pixel, and so decides which attributes a copy has.
    def deepcopy(memo: dict[int, Any]) -> Image.Image:
        twin = object.__new__(type(image))
        twin.__dict__.update(image.__dict__)
        twin.__dict__[_PIXELS] = Image.new(image.mode, (1, 1)).im
        twin._size = (1, 1)
        clone = copy.deepcopy(twin, memo)
        clone._size = image.size
        make_pending(clone, Pending(pending.origin, pending.plan, pending.costly, used=True))
        on_copy(pending.origin, clone)
        return clone

    return deepcopy
