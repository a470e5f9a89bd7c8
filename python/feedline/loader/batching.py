"""The public descriptions of batches that are more than the next so many samples."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from feedline import arguments


@dataclass(frozen=True)
class Group:
    """Makes each global batch of samples that are alike.

    Args:
        by: A field. Images and videos are alike if they come out in one shape, texts if they have
            as many tokens, and values if they are equal.
        multiple: Texts' lengths are rounded up to a multiple of this before they are compared.
        sizes: The columns that hold an image's or a video's width and height. They save reading it.
    """

    by: str
    _: KW_ONLY
    multiple: int = 1
    sizes: tuple[str, str] | None = None

    def __post_init__(self) -> None:
        arguments.whole_number("multiple", self.multiple, 1, 2**31)
        if self.sizes is not None and (isinstance(self.sizes, str) or len(self.sizes) != 2):
            raise ValueError(f'sizes must be like ("width", "height"), not {self.sizes!r}')

    @property
    def names(self) -> list[str]:
        return [self.by]


@dataclass(frozen=True)
class Pack:
    """Packs samples into rows of `budget` tokens. `batch_size` then counts rows.

    Args:
        budget: The tokens in a row.
        fields: The field, or fields, whose tokens count. Sequences are laid end to end. An image,
            or each frame of a video, counts as the tokens of its `fl.PatchBudget` or `fl.Tiles`.
        lengths: A column that holds each sample's tokens in all. It saves tokenizing every sample.
    """

    budget: int
    fields: str | Sequence[str]
    _: KW_ONLY
    lengths: str | None = None

    def __post_init__(self) -> None:
        arguments.whole_number("budget", self.budget, 1, 2**30)
        if not self.names:
            raise ValueError("fields is empty: name those whose tokens count")

    @property
    def names(self) -> list[str]:
        return [self.fields] if isinstance(self.fields, str) else list(self.fields)
