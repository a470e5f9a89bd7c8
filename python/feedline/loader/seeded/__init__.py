"""Private random streams for users' callables, which run on threads of the training process."""

from feedline.loader.seeded.escapes import unseedable
from feedline.loader.seeded.scope import seeded

__all__ = ["seeded", "unseedable"]
