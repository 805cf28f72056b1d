"""A batch's qualification requirements, from the command's options."""

import re
from collections.abc import Sequence

from crowdjury.errors import InputError
from crowdjury.market.screening.locales import read_locale
from crowdjury.market.screening.requirements import LOCALE, NUMBER_APPROVED, PERCENT_APPROVED, Requirement
from crowdjury.market.store import Tx
from crowdjury.market.tables import QualificationType

_QUALIFICATION = re.compile(r"\s*(\w+)\s*(?:>?=\s*(-?[0-9]{1,9}))?\s*")


def requirements(
    tx: Tx,
    qualifications: Sequence[str],
    countries: Sequence[str],
    min_approval: int | None,
    min_approved_hits: int | None,
) -> list[Requirement]:
    """Return what workers need. Each of `qualifications` is "ID=LOWEST_SCORE", or "ID" for at least 1."""
    asked = [_qualification(tx, written) for written in qualifications]
    if countries:
        asked.append(Requirement(LOCALE, "In", (), tuple(map(read_locale, countries)), "Accept"))
    for type_id, least in ((PERCENT_APPROVED, min_approval), (NUMBER_APPROVED, min_approved_hits)):
        if least is not None:
            asked.append(_at_least(type_id, least))
    return asked


def _qualification(tx: Tx, written: str) -> Requirement:
    parts = _QUALIFICATION.fullmatch(written)
    if parts is None:
        raise InputError(f"--qualification takes an id and the lowest score to admit, as in ID=80, not {written!r}.")
    type_id, least = parts.groups()
    kind = tx.get(QualificationType, type_id)
    if least is None and kind is not None and kind.answer_key:
        raise InputError(
            f"Everyone who takes the test {kind.name!r} holds its qualification, whatever they score, so it needs a "
            f"minimum. Give the lowest score to admit, as in --qualification {type_id}=80."
        )
    return _at_least(type_id, int(least or 1))


def _at_least(type_id: str, least: int) -> Requirement:
    return Requirement(type_id, "GreaterThanOrEqualTo", (least,), (), "Accept")
