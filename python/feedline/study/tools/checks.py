"""The checks that several tools share."""

from collections.abc import Collection, Iterable, Iterator

from feedline import units
from feedline.study.tools.facts import Facts
from feedline.study.tools.tool import Caveat, Gap, Obstacle, Remark

_MOST_LISTED = 6
_NAMES = {"python": "Python", "PIL": "Pillow"}


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    if len(distinct) > _MOST_LISTED:
        distinct[_MOST_LISTED - 1 :] = [f"{len(distinct) - _MOST_LISTED + 1} more"]
    return units.listed(distinct)


def at_least(facts: Facts, package: str, least: tuple[int, int]) -> Iterator[Remark]:
    needed = f"It needs {_NAMES.get(package, package)} {least[0]}.{least[1]} or later"
    if (version := facts.version(package)) is None:
        yield Caveat(f"{needed}. The job's version is not known.")
    elif version < least:
        yield Obstacle(f"{needed}, and the job has {facts.versions[package]}.")


def before(facts: Facts, package: str, limit: tuple[int, int]) -> Iterator[Remark]:
    """A package that the job does not import may be replaced."""
    if (version := facts.version(package)) and version >= limit:
        yield Obstacle(
            f"It needs {package} before {limit[0]}.{limit[1]}, "
            f"and the job has {facts.versions[package]}."
        )


def own_order(facts: Facts) -> Iterator[Remark]:
    """For a tool that takes no sampler."""
    pipeline = facts.pipeline
    if pipeline.own_sampler:
        yield Obstacle(f"It takes no sampler, and the job draws with {pipeline.own_sampler}.")
    elif pipeline.kind is None or (pipeline.is_iterable and not pipeline.stages):
        yield Caveat(
            "It takes no sampler. Whether the job's own code filters or weights samples is not "
            "known."
        )
    yield Caveat("Samples come in another order, so batches will not equal today's.")


def packing(facts: Facts, *, caches: bool) -> Iterator[Remark]:
    """For a tool that meets `storage` by packing samples. One that `caches` keeps a local copy."""
    data = facts.data
    if not data.layouts:
        yield Caveat("How the samples are stored is not known. They may be packed already.")
    elif data.is_packed:
        layouts = listed(sorted(data.layouts))
        yield Gap("slow_start", f"The data is in {layouts} files, so no listing is saved.")
        if not caches:
            yield Gap("storage", f"The samples are packed already, in {layouts} files.")
        elif data.place == "local":
            yield Gap("storage", f"The samples are packed already, in local {layouts} files.")


def transforms(facts: Facts, known: Collection[str], otherwise: str) -> Iterator[Remark]:
    """For a tool that has the `known` transforms. `otherwise` is what becomes of any other."""
    pipeline = facts.pipeline
    costliest = pipeline.costliest_transform
    if costliest and costliest not in known:
        yield Gap("augment", f"It has no native form of {costliest}, the costliest transform.")
    if others := [name for name in pipeline.transforms if name not in known]:
        yield Caveat(f"{listed(others)} {otherwise}.")
    elif not pipeline.transforms:
        yield Caveat(f"The job's transforms are not known. Any that it lacks {otherwise}.")


def shared_interpreter(facts: Facts) -> Iterator[Remark]:
    """For a tool that has threads in place of worker processes."""
    if "user_code" in facts.needs or ("collate" in facts.needs and facts.pipeline.has_own_collate):
        yield Caveat(
            "The job's own Python is a measured cost. In threads it runs one call at a time, "
            "unless it releases the GIL, so it may cost more than in workers."
        )
