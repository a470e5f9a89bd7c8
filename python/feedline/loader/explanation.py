"""What of a loader's work is native, and what is Python's."""

from dataclasses import dataclass, field

from feedline.loader.fields import Image, Text, Video
from feedline.loader.layout import Layout
from feedline.loader.makers import MediaMaker
from feedline.loader.placement import Placed
from feedline.loader.recipes.program import Line
from feedline.loader.sampling import Rate, Uniform, Window

_DEVICE_WORK = {
    "cpu": "nothing",
    "normalize": "scales and normalises",
    "transform": "crops, resizes, flips and normalises",
    "decode": "decodes, crops, resizes, flips and normalises",
}


@dataclass(frozen=True)
class Explanation:
    """Print it. `fields` has each field's steps in order, with `step`, `native` and `reason`.

    Unless the loader's placement is "cpu", `placements` has each image's and video's own
    `placement`, and the `reason` if that is a lesser one.
    """

    heading: str
    fields: dict[str, list[Line]]
    placements: dict[str, Placed] = field(default_factory=dict)

    @property
    def native(self) -> bool:
        """Whether ordinary samples load without the GIL."""
        return all(line.native for lines in self.fields.values() for line in lines)

    def __str__(self) -> str:
        text = [self.heading]
        for name, lines in self.fields.items():
            text.append(name)
            for line in lines:
                reason = f": {line.reason}" if line.reason else ""
                text.append(f"  {'native' if line.native else 'Python'}  {line.step}{reason}")
            if placed := self.placements.get(name):
                reason = f", since {placed.reason}" if placed.reason else ""
                work = _DEVICE_WORK[placed.placement]
                text.append(f'  device  {work}: placement "{placed.placement}"{reason}')
        return "\n".join(text)

    __repr__ = __str__


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def explain(heading: str, layout: Layout, collate: object) -> Explanation:
    fields: dict[str, list[Line]] = {}
    for name, spec in layout.fields.items():
        if isinstance(spec, Image):
            for output in layout.outputs[name]:
                maker = layout.image_maker(output)
                steps = maker.program.explain()[output.own_number]
                fields[maker.names[output.own_number]] = [Line("decode", True, ""), *steps]
            continue
        if isinstance(spec, Video):
            chosen = isinstance(spec.frames, Uniform | Window | Rate)
            by = name_of(spec.frames) if chosen or callable(spec.frames) else "their indices"
            choice = Line(f"choose frames by {by}", not callable(spec.frames), "")
            native = layout.media_maker(layout.outputs[name][0]).placement.placement != "decode"
            decode = Line("decode", native, "" if native else "torchcodec does it")
            fields[name] = [decode, choice, *layout.video_program(name).lines]
            continue
        fields[name] = [Line("read text" if isinstance(spec, Text) else "parse", True, "")]
        if spec.transform is not None:
            fields[name].append(Line(name_of(spec.transform), False, ""))
        if spec.pad is not None:
            fields[name].append(Line("pad", False, ""))
    if collate is not None:
        fields["the batch"] = [Line(name_of(collate), False, "")]
    placements = {
        name: maker.placement
        for maker in layout.makers
        if isinstance(maker, MediaMaker) and layout.placement != "cpu"
        for name in maker.names
        if name in fields
    }
    return Explanation(heading, fields, placements)
