"""What every setting knows of itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from feedline.hooks.peek import class_of
from feedline.settings.outcomes import Outcome
from feedline.settings.values import Choice, Count

if TYPE_CHECKING:
    from feedline.accelerate.ledger import Account
    from feedline.settings.site import Site

UNSET = "unset"


@dataclass(frozen=True)
class Seen:
    """What a profiled run recorded."""

    # The description of the main loader, on each rank.
    loaders: Sequence[Mapping[str, Any]] = ()
    outcomes: Sequence[Outcome] = ()
    account: "Account | None" = None
    uses_gpu: bool = False

    @property
    def is_native(self) -> bool:
        """Whether the main loader is a feedline.Loader."""
        return any("threads" in loader for loader in self.loaders)

    @property
    def is_data_loader(self) -> bool:
        return any(loader.get("timeout_s") is not None for loader in self.loaders)

    @property
    def has_workers(self) -> bool:
        return any(loader.get("num_workers") for loader in self.loaders)

    def took_hold(self, key: str) -> bool:
        return any(each.key == key and each.reason is None for each in self.outcomes)

    def refusal(self, key: str) -> str | None:
        return next(
            (each.reason for each in self.outcomes if each.key == key and each.reason), None
        )


class Setting:
    """Values are in canonical text."""

    key: str
    values: Choice | Count
    # The keys of a loader's description that it may rightly change.
    described: frozenset[str] = frozenset()
    # It sets the conditions of an experiment, and is no way to train.
    is_diagnostic = False
    # Why it has no effect, if no process of the job said anything of it.
    never_reached = "the job has no loader that it applies to"

    def may_change(self, value: str) -> str | None:
        """Gives "pixels", or "order", which covers other random draws."""
        return None

    def current(self, seen: Seen) -> str:
        return UNSET

    def why_incompatible(self, value: str, seen: Seen) -> str | None:
        """From a run without the setting."""
        return None

    def why_no_effect(self, value: str, seen: Seen) -> str | None:
        """From a run with the setting."""
        return None if seen.took_hold(self.key) else seen.refusal(self.key) or self.never_reached

    def install(self, value: str, site: "Site") -> None:
        """Runs in each process of the job, perhaps before torch is imported."""
        raise NotImplementedError


def lacks_workers(loader: Any) -> str:
    """Names the loader, since often it is only the one for validation that has none."""
    return f"the loader of {class_of(loader.dataset)} has no workers"


def why_no_workers(seen: Seen) -> str | None:
    if not seen.is_data_loader:
        return "the main loader is no DataLoader"
    return None if seen.has_workers else "the loader has no workers"
