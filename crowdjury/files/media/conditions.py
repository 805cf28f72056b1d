"""The names that listening tests give to their hidden reference and their anchors."""

import re
from collections.abc import Iterable

_REFERENCE = re.compile(r"(hidden[ _-]?)?ref(erence)?s?|orig(inal)?s?|ground[ _-]?truth|gt|natural", re.IGNORECASE)
_ANCHOR = re.compile(r"anchor|^lp[ _-]?\d", re.IGNORECASE)


def usual_reference(systems: Iterable[str]) -> str | None:
    """Return the system that is named as a reference is, if exactly one is."""
    found = {system for system in systems if _REFERENCE.fullmatch(system)}
    return found.pop() if len(found) == 1 else None


def is_anchor(system: str) -> bool:
    return _ANCHOR.search(system) is not None
