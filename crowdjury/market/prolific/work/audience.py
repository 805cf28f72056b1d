"""MTurk's qualification requirements as Prolific's filters."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from crowdjury.errors import InputError
from crowdjury.market.prolific.work.countries import country_code
from crowdjury.market.screening.locales import countries
from crowdjury.market.screening.requirements import (
    ADULT,
    LOCALE,
    NUMBER_APPROVED,
    PERCENT_APPROVED,
    SYSTEM_TYPES,
    Requirement,
)
from crowdjury.market.store import Tx
from crowdjury.market.tables import QualificationType

VOUCHED = frozenset({LOCALE, PERCENT_APPROVED, NUMBER_APPROVED})
_RESIDENCE = "current-country-of-residence"
_RANGES = {PERCENT_APPROVED: ("approval_rate", 100), NUMBER_APPROVED: ("approval_numbers", 2**31)}


@dataclass(frozen=True)
class Audience:
    """Who may do a HIT, as far as Prolific can tell. Requirements that admit the same people give equal audiences."""

    countries: frozenset[str]
    ranges: tuple[tuple[str, int, int], ...]  # qualification type, lowest, highest

    @cached_property
    def name(self) -> str:
        """The audience in words. No two audiences have the same name."""
        others = set(countries()) - self.countries
        where, codes = ("in", set(self.countries)) if len(self.countries) <= len(others) else ("outside", others)
        parts = [f"living {where} {', '.join(sorted(codes))}"] if others else []
        for kind, low, high in self.ranges:
            bounds = f"at least {low}" if high == _RANGES[kind][1] else f"{low} to {high}"
            parts.append(f"{bounds}% approved" if kind == PERCENT_APPROVED else f"{bounds} approvals")
        return "; ".join(parts) or "anyone"

    def filters(self, offered: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
        """Return the filters, with the ids in `offered`: what Prolific lists for the workspace today."""

        def find(name: str) -> dict[str, Any]:
            if name not in offered:
                raise _refusal(f"the workspace has no filter {name}")
            return offered[name]

        filters: list[dict[str, Any]] = []
        if self.countries != set(countries()):
            filters.append({"filter_id": _RESIDENCE, "selected_values": self._choices(find(_RESIDENCE)["choices"])})
        for kind, low, high in self.ranges:
            name = _RANGES[kind][0]
            most = int(find(name).get("max") or high)
            if low > most:
                raise _refusal(f"its filter {name} ends at {most}")
            filters.append({"filter_id": name, "selected_range": {"lower": low, "upper": min(high, most)}})
        return filters

    def _choices(self, labels: dict[str, str]) -> list[str]:
        """Return the ids of the choices to select, given each choice's label."""
        codes = {choice: country_code(label) for choice, label in labels.items()}
        excluded = set(countries()) - self.countries
        if len(self.countries) <= len(excluded):
            if absent := sorted(self.countries - set(codes.values())):
                raise _refusal(f"it lists no country called {countries()[absent[0]]} ({absent[0]})")
            return sorted(choice for choice, code in codes.items() if code in self.countries)
        # "Anywhere but" takes in labels that we do not know, unless one of them could be an excluded country.
        unknown = [labels[choice] for choice, code in codes.items() if code is None]
        if unknown and (absent := sorted(excluded - set(codes.values()))):
            raise _refusal(f"it lists no country called {countries()[absent[0]]}, which may be its {unknown[0]!r}")
        if chosen := sorted(choice for choice, code in codes.items() if code not in excluded):
            return chosen
        raise _refusal("it lists none of the countries that are allowed")


@lru_cache(maxsize=4096)
def audience_of(requirements: tuple[Requirement, ...]) -> Audience:
    """Read the locale and approval requirements, and refuse those that no filter can express."""
    allowed = frozenset(countries())
    bounds = {kind: (0, most) for kind, (_, most) in _RANGES.items()}
    for requirement in requirements:
        kind = requirement.type_id
        if kind == ADULT:
            raise _refusal("it has no filter for agreeing to adult content")
        if kind == LOCALE:
            if region := next((place for place in requirement.locales if "-" in place), None):
                raise _refusal(f"only whole countries can be chosen, not {region}")
            allowed = frozenset(filter(requirement.holds, allowed))
        elif kind in bounds:
            low, high = _range(requirement, _RANGES[kind][1])
            bounds[kind] = max(low, bounds[kind][0]), min(high, bounds[kind][1])
    if not allowed or any(low > high for low, high in bounds.values()):
        raise _refusal("nobody can meet them")
    ranges = tuple((kind, *bounds[kind]) for kind, (_, most) in _RANGES.items() if bounds[kind] != (0, most))
    return Audience(allowed, ranges)


def answer_keys_for(tx: Tx, requirements: Iterable[Requirement]) -> list[str]:
    """Return the key of each test that a newcomer must sit. Refuse a qualification that a sitting cannot earn."""
    keys = []
    for requirement in requirements:
        if requirement.type_id in SYSTEM_TYPES or requirement.comparator == "DoesNotExist":
            continue
        kind = tx.need(QualificationType, requirement.type_id)
        automatic = kind.auto_granted and requirement.holds(
            1 if kind.auto_granted_value is None else kind.auto_granted_value
        )
        if kind.deleted or kind.status != "Active" or not (kind.answer_key or automatic):
            raise _refusal(f"a newcomer cannot earn the qualification {kind.name!r} by a test with an answer key")
        if kind.answer_key:
            keys.append(kind.answer_key)
    return keys


def _range(requirement: Requirement, most: int) -> tuple[int, int]:
    """Return the one run of whole numbers for which a requirement holds."""
    edges = sorted({0, most, *(n + step for n in requirement.integers for step in (-1, 0, 1) if 0 <= n + step <= most)})
    passing = [n for n in edges if requirement.holds(n)]
    if not passing or passing != [n for n in edges if passing[0] <= n <= passing[-1]]:
        raise _refusal(f"{SYSTEM_TYPES[requirement.type_id]} {requirement.comparator} is not one range of values")
    return passing[0], passing[-1]


def _refusal(why: str) -> InputError:
    return InputError(f"Prolific cannot honour the requirements: {why}. Change them, or invite workers yourself.")
