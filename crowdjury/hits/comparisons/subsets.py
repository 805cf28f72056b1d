"""Balanced subsets: which systems meet in each set, where a set cannot hold them all.

Each set takes the systems that have appeared least and met each other least so far. So every system appears, and every
pair meets, about equally often on any first items: a study that stops early is as balanced as one that does not.
"""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from statistics import fmean

from crowdjury.errors import StudyError
from crowdjury.hits.comparisons.pairs import linked_groups
from crowdjury.hits.items import Item, SystemSubset, seeded
from crowdjury.hits.questions.set_question import SetQuestion
from crowdjury.hits.settings import Settings
from crowdjury.hits.units import SMALLEST_SET

_USUAL_SIZE = 5  # for a form whose questions about sets are all of other kinds


class _Meetings:
    """How often each system has appeared, and each pair has met."""

    def __init__(self, systems: Iterable[str], seed: int) -> None:
        self._appearances = dict.fromkeys(systems, 0)
        self._met = {system: dict.fromkeys(self._appearances, 0) for system in self._appearances}
        self._draw = seeded(seed, "subsets")

    def count(self, subset: SystemSubset) -> None:
        for system in subset:
            self._appearances[system] += 1
            for other in subset:
                self._met[system][other] += 1

    def caught_up(self, new: Sequence[str], old: Sequence[str]) -> bool:
        """Whether the new systems have met the old ones as often as those have met each other."""
        if len(old) < 2:
            return False
        among_old = fmean(self._met[a][b] for a, b in itertools.combinations(old, 2))
        return fmean(self._met[a][b] for a, b in itertools.product(new, old)) >= among_old

    def next_subset(
        self, new: Sequence[str], old: Sequence[str], size: int, taken: Collection[SystemSubset]
    ) -> SystemSubset:
        """Choose a subset that holds a `new` system and is not `taken`. There must be one."""
        shuffled = self._draw.sample([*new, *old], len(new) + len(old))
        cost = {system: size * self._appearances[system] for system in shuffled}
        chosen: list[str] = []
        while len(chosen) < size:
            candidates: Iterable[str] = cost
            if old and len(chosen) < 2:  # new systems that met only each other could not be compared with the rest
                candidates = [system for system in cost if (system in old) == bool(chosen)]
            chosen.append(min(candidates, key=cost.__getitem__))
            del cost[chosen[-1]]
            met = self._met[chosen[-1]]
            cost = {system: earlier + met[system] for system, earlier in cost.items()}
        while (subset := tuple(sorted(chosen))) in taken:
            first = self._draw.choice(new)
            chosen = [first, *self._draw.sample([system for system in shuffled if system != first], size - 1)]
        return subset


def set_size(settings: Settings) -> int:
    """Return the most outputs in a set. Questions about sets share them, so the smallest size holds."""
    return min((question.size for question in _set_questions(settings)), default=_USUAL_SIZE)


def with_subsets(items: Sequence[Item], settings: Settings) -> Sequence[Item]:
    """Return the items, which are in publishing order, with the subsets of systems that meet on each."""
    if "set" not in settings.form.subjects:
        return items
    everyone = [tuple(item.by_system()) for item in items]
    designed = with_added_subsets(items, everyone, {}, settings)
    chosen = [subset for item in designed for subset in item.subsets or ()]
    if linked_groups(everyone, chosen) > linked_groups(everyone, everyone):
        raise StudyError(
            f"{len(chosen):,} sets of {set_size(settings)} do not link all the systems, so those could not be ranked. "
            "Raise `sets` or `size` in study.toml, or add items."
        )
    return designed


def with_added_subsets(
    items: Sequence[Item],
    newcomers: Sequence[Collection[str]],
    earlier: Mapping[str, Sequence[SystemSubset]],
    settings: Settings,
) -> Sequence[Item]:
    """Return the items with only subsets that hold one of each item's `newcomers`.

    `earlier` has the comparisons that an item already has, by its name. Newcomers to such an item get sets until they
    have caught up with the others, but no more than a new study of all the systems would have.
    """
    if "set" not in settings.form.subjects:
        return items
    meetings = _Meetings(sorted({output.system for item in items for output in item.outputs}), settings.seed)
    largest, due, designed = set_size(settings), Fraction(0), []
    asked = max((question.sets or 0 for question in _set_questions(settings)), default=0)
    for item, joining in zip(items, newcomers, strict=True):
        systems = item.by_system()
        new, old = [name for name in systems if name in joining], [name for name in systems if name not in joining]
        for subset in earlier.get(item.name, ()):
            if len(subset) >= SMALLEST_SET:
                meetings.count(subset)
        size = max(min(largest, len(systems)), SMALLEST_SET)
        rate = Fraction(str(asked)) if asked else Fraction(len(systems), size)
        whole, due = divmod(due + rate, 1)
        possible = math.comb(len(systems), size) - math.comb(len(old), size)
        subsets: list[SystemSubset] = []
        while len(subsets) < min(whole, possible) and not (subsets and meetings.caught_up(new, old)):
            subsets.append(meetings.next_subset(new, old, size, subsets))
            meetings.count(subsets[-1])
        designed.append(replace(item, subsets=tuple(subsets)))
    return designed


def _set_questions(settings: Settings) -> list[SetQuestion]:
    return [question for question in settings.form.questions if isinstance(question, SetQuestion)]
