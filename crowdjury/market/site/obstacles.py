"""Requirements that a worker does not meet, in words for that worker."""

from dataclasses import dataclass
from functools import lru_cache

from crowdjury.language import formats, translatable
from crowdjury.language.catalogue import Catalogue
from crowdjury.market.questions import answer_key
from crowdjury.market.questions.answers import Answer
from crowdjury.market.screening import qualifications
from crowdjury.market.screening.eligibility import Profile
from crowdjury.market.screening.locales import countries
from crowdjury.market.screening.qualifications import Standing
from crowdjury.market.screening.requirements import (
    ADULT,
    LOCALE,
    NUMBER_APPROVED,
    PERCENT_APPROVED,
    SYSTEM_TYPES,
    Requirement,
)
from crowdjury.market.store import Tx

_NEEDS = {
    "LessThan": translatable("This work needs less than %(values)s."),
    "LessThanOrEqualTo": translatable("This work needs at most %(values)s."),
    "GreaterThan": translatable("This work needs more than %(values)s."),
    "GreaterThanOrEqualTo": translatable("This work needs at least %(values)s."),
    "EqualTo": translatable("This work needs exactly %(values)s."),
    "NotEqualTo": translatable("This work needs anything but %(values)s."),
    "In": translatable("This work needs one of these: %(values)s."),
    "NotIn": translatable("This work needs anything but these: %(values)s."),
}
_OWN = {
    PERCENT_APPROVED: translatable("Your approval rate is %(own)s%%."),
    NUMBER_APPROVED: translatable("Your number of approved HITs is %(own)s."),
}


@dataclass(frozen=True)
class Obstacle:
    """What keeps a worker from some work, and what they can do about it: qualify, or agree to adult content."""

    text: str
    standing: Standing | None = None
    adult: bool = False


def explain(tx: Tx, profile: Profile, unmet: tuple[Requirement, ...], catalogue: Catalogue) -> list[Obstacle]:
    gettext = catalogue.gettext
    if any(requirement.comparator == "DoesNotExist" for requirement in unmet):
        return [Obstacle(gettext("The requester has set these aside for other people."))]
    # Nobody should sit a test for work that something else would still keep them from.
    hopeless = any(requirement.type_id in SYSTEM_TYPES.keys() - {ADULT} for requirement in unmet)
    obstacles = []
    for requirement in unmet:
        own = profile.values.get(requirement.type_id)
        if standing := qualifications.standing(tx, profile.worker_id, requirement.type_id):
            obstacles.append(Obstacle(_qualification(catalogue, requirement, standing), None if hopeless else standing))
        elif requirement.type_id == LOCALE:
            obstacles.append(Obstacle(_place(catalogue, requirement, known=own is not None)))
        elif requirement.type_id != ADULT:
            obstacles.append(
                Obstacle(f"{gettext(_OWN[requirement.type_id], own=own)} {_needs(catalogue, requirement)}")
            )
        elif own:
            obstacles.append(Obstacle(gettext("This work is for people who have not asked for adult content.")))
        else:
            obstacles.append(Obstacle(gettext("This work has adult content."), adult=True))
    return obstacles


def _needs(catalogue: Catalogue, requirement: Requirement) -> str:
    return catalogue.gettext(_NEEDS[requirement.comparator], values=", ".join(map(str, requirement.integers)))


def _place(catalogue: Catalogue, requirement: Requirement, *, known: bool) -> str:
    names = []
    for locale in requirement.locales:
        code, _, region = locale.partition("-")
        name = formats.country(catalogue, code, countries()[code])
        names.append(f"{name} ({region})" if region else name)
    if requirement.comparator in ("EqualTo", "In"):
        return catalogue.gettext("This work is only for people in: %(places)s.", places=", ".join(names))
    if not known:
        return catalogue.gettext("This work depends on where you live, which your invitation does not say.")
    return catalogue.gettext("This work is not for people in: %(places)s.", places=", ".join(names))


def _qualification(catalogue: Catalogue, requirement: Requirement, standing: Standing) -> str:
    """Say what a qualification asks. One with a test goes unnamed: a name must be unique, so it often holds an id."""
    gettext, kind, score = catalogue.gettext, standing.type, standing.value
    if score is not None:
        if kind.has_test:
            held = gettext("Your score in the test is %(score)s.", score=score)
        else:
            held = gettext("Your score for “%(name)s” is %(score)s.", name=kind.name, score=score)
        return f"{held} {_needs(catalogue, requirement)}"
    if not kind.has_test:
        return gettext("You need the qualification “%(name)s”.", name=kind.name)
    if kind.answer_key and (mark := _right_answers_needed(kind.answer_key, requirement)):
        return gettext("Pass a short test first (%(right)s of %(total)s right).", right=mark[0], total=mark[1])
    return gettext("Pass a short test first.")


@lru_cache(maxsize=256)
def _right_answers_needed(key_xml: str, requirement: Requirement) -> tuple[int, int] | None:
    """Return how many questions must be right and how many there are, if passing depends on that count alone."""
    key = answer_key.read(key_xml)
    points = {score for options in key.options.values() for score in options.values()} - {0}
    right = [
        Answer(name, selections=tuple(max(options, key=options.__getitem__)))
        for name, options in key.options.items()
        if max(options.values()) > 0
    ]
    if len(points) != 1 or any(key.defaults.values()) or len(right) < len(key.options):
        return None
    passes = [requirement.holds(key.score(right[:count])) for count in range(len(right) + 1)]
    if passes[0] or not passes[-1] or passes != sorted(passes):
        return None
    return passes.index(True), len(right)
