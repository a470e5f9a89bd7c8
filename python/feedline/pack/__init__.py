"""Writes a data set as balanced, shuffled WebDataset shards."""

from feedline.pack.options import PackOptions
from feedline.pack.packing import Packed, pack
from feedline.pack.progress import Progress

__all__ = ["PackOptions", "Packed", "Progress", "pack"]
