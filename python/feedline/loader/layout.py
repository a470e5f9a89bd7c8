"""Compiles a loader's fields into makers, and knows which of their outputs each field is."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from feedline.loader.batching import Group, Pack
from feedline.loader.fields import Field, Image, Media, Text, Value, Video
from feedline.loader.makers import DataMaker, ImageMaker, Maker, MediaMaker, VideoMaker
from feedline.loader.placement import Placed, Placement, least_of
from feedline.loader.video_program import VideoProgram

# Columns that come from the loader, and not from the source.
PADDING, SUBSTITUTED, SOURCE, ROW = "__padding__", "__substituted__", "__source__", "__row__"
_OWN_COLUMNS = (PADDING, SUBSTITUTED, SOURCE, ROW)


@dataclass(frozen=True)
class Output:
    maker: int
    # Among the maker's outputs, and among all outputs.
    own_number: int
    number: int


class Layout:
    def __init__(
        self,
        fields: Mapping[str, Field],
        batching: Group | Pack | None,
        placement: Placement,
        collated: bool,
    ) -> None:
        _check(fields, batching)
        self.fields = dict(fields)
        self.batching = batching
        self.placement, self._collated = placement, collated
        self.makers: list[Maker] = []
        # A field has one output for each view, and none if its column is the loader's own.
        self.outputs: dict[str, list[Output]] = {name: [] for name in fields}
        # By the name of their video field.
        self.timestamps: dict[str, Output] = {}
        self._outputs = 0

        decodes: dict[tuple[object, ...], dict[str, Image]] = {}
        for name, spec in fields.items():
            if isinstance(spec, Image):
                decode = spec.column, spec.precision, spec.exif, spec.max_pixels
                decodes.setdefault(decode, {})[name] = spec
            elif isinstance(spec, Video):
                self._add_video(name, spec)
            elif spec.column not in _OWN_COLUMNS:
                self._add(DataMaker(spec, name), [name])
        for sharing in decodes.values():
            self._add_images(sharing)

    @property
    def leaves_work_to_device(self) -> bool:
        return any(isinstance(maker, MediaMaker) and maker.tables for maker in self.makers)

    def _most_placement(self, specs: Iterable[Media]) -> Placed:
        limits = [Placed("cpu", "collate takes finished samples")] if self._collated else []
        if any(spec.pad is not None for spec in specs):
            limits.append(Placed("cpu", "pad is a finished value"))
        return least_of(Placed(self.placement), limits)

    def _add_images(self, sharing: Mapping[str, Image]) -> None:
        views = [(name, *view) for name, spec in sharing.items() for view in enumerate(spec.views)]
        names = [f"{name}[{i}]" if sharing[name].has_views else name for name, i, _ in views]
        placed = not isinstance(self.batching, Pack)
        spec = next(iter(sharing.values()))
        maker = ImageMaker(
            spec,
            [transform for *_, transform in views],
            names,
            placed,
            self._most_placement(sharing.values()),
        )
        self._add(maker, [name for name, *_ in views])

    def _add_video(self, name: str, spec: Video) -> None:
        placed = not isinstance(self.batching, Pack)
        maker = VideoMaker(spec, name, placed, self._most_placement([spec]))
        self._add(maker, [name] * len(maker.names))
        if spec.timestamps:
            self.timestamps[name] = self.outputs[name].pop()

    def _add(self, maker: Maker, owners: list[str]) -> None:
        for own_number, name in enumerate(owners):
            self.outputs[name].append(Output(len(self.makers), own_number, self._outputs))
            self._outputs += 1
        self.makers.append(maker)

    def media_maker(self, output: Output) -> MediaMaker:
        maker = self.makers[output.maker]
        assert isinstance(maker, MediaMaker)
        return maker

    def image_maker(self, output: Output) -> ImageMaker:
        maker = self.makers[output.maker]
        assert isinstance(maker, ImageMaker)
        return maker

    def video_program(self, name: str) -> VideoProgram:
        maker = self.makers[self.outputs[name][0].maker]
        assert isinstance(maker, VideoMaker)
        return maker.program


def _check(fields: Mapping[str, Field], batching: Group | Pack | None) -> None:
    if not isinstance(fields, Mapping) or not fields:
        raise TypeError('fields must be a dict such as {"image": fl.Image("jpg")}')
    for name, spec in fields.items():
        if not isinstance(name, str) or not isinstance(spec, Field):
            raise TypeError(
                f"field {name!r} must have a name, and be an fl.Image, fl.Video, fl.Text or "
                f"fl.Value, not a {type(spec).__name__}"
            )
        if name in _OWN_COLUMNS and spec.column != name:
            raise ValueError(f'the key "{name}" is the loader\'s own. Rename that field')
        if spec.column in _OWN_COLUMNS and spec != Value(spec.column):
            raise ValueError(f'read {spec.column} with a plain fl.Value("{spec.column}")')
    if batching is not None and not isinstance(batching, Group | Pack):
        raise TypeError(f"batching must be an fl.Group, an fl.Pack or None, not {batching!r}")
    packed = batching.names if isinstance(batching, Pack) else []
    for name in batching.names if batching else ():
        if name not in fields or fields[name].column in _OWN_COLUMNS:
            raise ValueError(f"batching names {name!r}, which is no field of the source's data")
        if name in packed and isinstance(fields[name], Text) and not fields[name].transform:
            raise ValueError(f'field "{name}" needs a transform that gives the tokens to pack')
    for name, spec in fields.items():
        suffixes = ["lengths", "segments", "positions"] if name in packed else []
        suffixes += ["lengths"] if spec.pad is not None else []
        suffixes += ["timestamps"] if isinstance(spec, Video) and spec.timestamps else []
        for added in (f"{name}_{suffix}" for suffix in suffixes):
            if added in fields:
                raise ValueError(f'field "{name}" adds "{added}" to the batch. Rename that field')
