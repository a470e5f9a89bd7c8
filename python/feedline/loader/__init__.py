"""The public loading interface, and the translation of torchvision's objects into native plans."""

# Under `feedline run`, importing this installs the stand-ins, which import modules of this package.
# Doing it first means that none of them is half imported at that moment.
import PIL.ImageFile  # noqa: F401
