"""All that a run needs besides its items. It is frozen in the database at the first publish."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from crowdjury.hits.entries import Entry, Known
from crowdjury.hits.settings import Settings


@dataclass(frozen=True)
class Design:
    settings: Settings
    test: tuple[Known, ...]
    checks: tuple[Known, ...]
    page_template: str | None
    write_template: str | None

    def to_json(self) -> dict[str, Any]:
        return {
            "settings": self.settings.model_dump(mode="json"),
            "test": [asdict(known) for known in self.test],
            "checks": [asdict(known) for known in self.checks],
            "page_template": self.page_template,
            "write_template": self.write_template,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        test, checks = (tuple(map(_known, stored[key])) for key in ("test", "checks"))
        settings = Settings.model_validate(stored["settings"])
        return cls(settings, test, checks, stored["page_template"], stored["write_template"])


def _known(stored: Mapping[str, Any]) -> Known:
    entry = stored["entry"]
    return Known(Entry(entry["prompt"], tuple(entry["texts"])), stored["field"], tuple(stored["right"]))
