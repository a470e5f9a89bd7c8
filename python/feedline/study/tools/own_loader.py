"""Feedline's own loader."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from feedline.study.tools import checks
from feedline.study.tools.facts import RESUME, Facts
from feedline.study.tools.tool import Caveat, Gap, Obstacle, Remark, Tool

_LAYOUTS = {"files", "tar", "tar.gz", "parquet"}
_NATIVE_IMAGES = {"jpeg", "png", "webp"}
# By name, since the translators import torchvision. A test holds the two together.
NATIVE_TRANSFORMS = {
    *("RandomApply", "RandomChoice", "RandomOrder", "Identity", "Resize", "CenterCrop"),
    *("RandomCrop", "RandomResizedCrop", "Pad", "RandomHorizontalFlip", "RandomVerticalFlip"),
    *("RandomRotation", "RandomAffine", "ColorJitter", "Grayscale", "RandomGrayscale", "RGB"),
    *("RandomSolarize", "RandomPosterize", "RandomInvert", "RandomAutocontrast", "GaussianBlur"),
    *("RandomEqualize", "RandomAdjustSharpness", "RandAugment", "TrivialAugmentWide"),
    *("AutoAugment", "AugmentOp", "RandomErasing", "ToTensor", "PILToTensor", "ToImage"),
    *("ToDtype", "ConvertImageDtype", "Normalize", "ToPureTensor", "ResizeKeepRatio"),
    *("RandomResizedCropAndInterpolation", "CenterCropOrPad", "RandomCropOrPad", "ToNumpy"),
    *("MaybeToTensor", "MaybePILToTensor", "ImageClassification", "PatchBudget", "Tiles"),
}
_NO_COPIES = "Its threads share the trainer's memory, so no batch or index is copied."
_ORDER = "It divides samples among ranks itself, in a new order each epoch."


def _data(facts: Facts) -> Iterator[Remark]:
    data = facts.data
    if data.place == "remote":
        yield Caveat("Of servers, it reads S3 and HTTP. It runs no `pipe:` command.")
    elif data.place is None:
        yield Caveat("It reads files, S3 and HTTP. Where the job's data lies is not known.")
    if unread := sorted(data.layouts - _LAYOUTS):
        yield Obstacle(f"It does not read {checks.listed(unread)} files.")
    elif not data.layouts:
        yield Caveat("It reads folders, manifests, tars and Parquet. The job's form is not known.")
    if data.image_formats and not data.image_formats & _NATIVE_IMAGES:
        yield Gap("decode", f"It leaves {checks.listed(sorted(data.image_formats))} to Pillow.")
    if facts.pipeline.is_accelerated:
        same = "The baseline ran under accelerate, which has the same decoders."
        if not data.has_video:
            yield Gap("decode", same)
        if "feedline" in facts.pipeline.video_readers:
            yield Gap("video_decode", same)


class OwnLoader(Tool):
    name = "Feedline's loader"
    sources = ("feedline",)
    means: ClassVar[Mapping[str, str]] = {
        "decode": "It decodes only the part of a JPEG that the crop keeps.",
        "video_decode": "It decodes only the frames that the wanted ones depend on, on the CPU.",
        "augment": "It runs torchvision's and timm's transforms natively.",
        "storage": "It reads ahead with many requests at once, and can cache on a local disk.",
        "slow_start": "It keeps its index of the files on disk, and starts no workers.",
        **dict.fromkeys(("ipc", "copy_on_write", "shared_memory"), _NO_COPIES),
        **dict.fromkeys(("uneven_shards", "duplicate_samples"), _ORDER),
        RESUME: "It resumes at the saved sample, on any number of ranks.",
    }
    resumes = True

    def is_used(self, facts: Facts) -> bool:
        return facts.pipeline.kind == "feedline"

    def effort(self, facts: Facts) -> str:
        return "Replace the dataset and the loader with fl.Loader. The data and transforms stay."

    def check(self, facts: Facts) -> Iterator[Remark]:
        yield from checks.at_least(facts, "python", (3, 10))
        yield from checks.at_least(facts, "torch", (2, 5))
        if "PIL" in facts.versions:
            yield from checks.at_least(facts, "PIL", (10, 1))
        yield from _data(facts)
        yield from checks.transforms(facts, NATIVE_TRANSFORMS, "may run as Python, in its threads")
        yield Caveat("A transform's settings and place decide if it is native: see explain().")
        yield from checks.shared_interpreter(facts)
        yield from checks.own_order(facts)
        if facts.data.has_video:
            yield Caveat("Video needs FFmpeg 5.1 or later, which the manifest does not list.")
        if facts.has_nvidia_gpu is not False:
            yield Caveat("It has never run on a machine with a GPU.")
