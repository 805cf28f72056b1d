"""Qualification requirements: what a HIT type asks of a worker."""

import operator
import re
from dataclasses import dataclass

from crowdjury.market.refusals import Invalid, unsupported
from crowdjury.market.screening.locales import countries
from crowdjury.protocol import Json

LOCALE = "00000000000000000071"
PERCENT_APPROVED = "000000000000000000L0"
NUMBER_APPROVED = "00000000000000000040"
ADULT = "00000000000000000060"
SYSTEM_TYPES = {
    LOCALE: "Location",
    PERCENT_APPROVED: "Approval rate (%)",
    NUMBER_APPROVED: "HITs approved",
    ADULT: "Agreed to see adult content",
}
_MASTERS = ("2F1QJWKUDD8XADTFD2Q0G6UTO95ALH", "2ARFPLSP75KLA8M8DH1HTEQVJT3SY6")
_ORDERS = {
    "LessThan": operator.lt,
    "LessThanOrEqualTo": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqualTo": operator.ge,
}


@dataclass(frozen=True, slots=True)
class Requirement:
    type_id: str
    comparator: str
    integers: tuple[int, ...]
    locales: tuple[str, ...]  # "US" or "US-PA"
    guards: str  # Accept, PreviewAndAccept or DiscoverPreviewAndAccept

    @classmethod
    def read(cls, given: Json) -> "Requirement":
        """Read the API's form."""
        locales = (
            "-".join(filter(None, (place["Country"], place.get("Subdivision"))))
            for place in given.get("LocaleValues", ())
        )
        guards = given.get("ActionsGuarded") or ("PreviewAndAccept" if given.get("RequiredToPreview") else "Accept")
        integers = tuple(given.get("IntegerValues", ()))
        return cls(given["QualificationTypeId"], given["Comparator"], integers, tuple(locales), guards)

    def shown(self) -> Json:
        """Return the API's form."""
        shown: Json = {"QualificationTypeId": self.type_id, "Comparator": self.comparator}
        if self.integers:
            shown["IntegerValues"] = list(self.integers)
        if self.locales:
            names = ("Country", "Subdivision")
            shown["LocaleValues"] = [dict(zip(names, place.split("-"), strict=False)) for place in self.locales]
        return shown | {"RequiredToPreview": self.guards != "Accept", "ActionsGuarded": self.guards}

    def holds(self, value: int | str | None) -> bool:
        """Whether a worker with this score or locale qualifies. Without one (None), only DoesNotExist holds."""
        if value is None:
            return self.comparator == "DoesNotExist"
        if self.comparator in ("Exists", "DoesNotExist"):
            return self.comparator == "Exists"
        if self.comparator in _ORDERS:
            return _ORDERS[self.comparator](int(value), self.integers[0])
        listed = (
            (value in self.locales or value[:2] in self.locales) if isinstance(value, str) else value in self.integers
        )
        return listed if self.comparator in ("EqualTo", "In") else not listed

    def check(self) -> None:
        """Refuse values that do not suit the comparator or the type."""
        if self.type_id in _MASTERS:
            raise unsupported("The Masters qualification", "Grant a qualification of your own to people you trust.")
        where = f"The requirement {self.type_id} {self.comparator}"
        self._check_count(where)
        if self.type_id == LOCALE and self.comparator in _ORDERS:
            raise Invalid(f"{where} is not possible. Compare locales with EqualTo, NotEqualTo, In or NotIn.")
        if unknown := [place for place in self.locales if place[:2] not in countries()]:
            raise Invalid(f"{where} names {unknown[0]}, which is not an ISO 3166 country code. Britain is GB.")
        if unknown := [place for place in self.locales if not re.fullmatch("..(-[A-Z0-9]{2})?", place)]:
            raise Invalid(f"{where} names {unknown[0]}, which no worker can match. Write a Subdivision like PA.")
        if self.type_id == PERCENT_APPROVED and not all(0 <= percent <= 100 for percent in self.integers):
            raise Invalid(f"{where} takes a percentage from 0 to 100.")

    def _check_count(self, where: str) -> None:
        if self.type_id == LOCALE:
            field, count, others, most = "LocaleValues", len(self.locales), len(self.integers), 30
        else:
            field, count, others, most = "IntegerValues", len(self.integers), len(self.locales), 15
        if self.comparator in ("Exists", "DoesNotExist"):
            fits, wanted = count == 0, "no values"
        elif self.comparator in ("In", "NotIn"):
            fits, wanted = 1 <= count <= most, f"1 to {most} values, in {field}"
        else:
            fits, wanted = count == 1, f"one value, in {field}"
        if others or not fits:
            raise Invalid(f"{where} takes {wanted}.")
