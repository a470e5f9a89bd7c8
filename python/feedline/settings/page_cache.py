"""page_cache: whether the job's data files are in memory when it reads them."""

from typing import TYPE_CHECKING

from feedline.settings.setting import Seen, Setting
from feedline.settings.values import Choice

if TYPE_CHECKING:
    from feedline.settings.site import Site


class PageCache(Setting):
    key = "page_cache"
    values = Choice(("warm", "cold"))
    is_diagnostic = True
    never_reached = "the loader was not seen to read a local file"

    def why_no_effect(self, value: str, seen: Seen) -> str | None:
        # Files that the dataset does not list stay as warm as the last run left them.
        if value == "warm":
            return seen.refusal(self.key)
        return super().why_no_effect(value, seen)

    def install(self, value: str, site: "Site") -> None:
        from feedline.settings import cache_control

        control = cache_control.Cold if value == "cold" else cache_control.Warm
        control(self.key, site.outcomes).install(site)
