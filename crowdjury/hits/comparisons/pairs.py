"""Pairwise designs: which systems meet on each item."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from crowdjury.errors import StudyError
from crowdjury.hits.items import Item, SystemPair, seeded
from crowdjury.hits.settings import Settings

MANY_SYSTEMS = 5  # from which "auto" takes a sample


def design_for(settings: Settings, systems: int) -> str:
    """Return "all", "baseline" or "sample": the design that a study with this many systems follows."""
    pairwise = settings.pairwise
    if pairwise.design != "auto":
        return pairwise.design
    if pairwise.baseline is not None:
        return "baseline"
    if pairwise.budget is not None:
        return "sample"
    # A race picks a few rivals for each system as it goes, and needs every pair on offer for that.
    return "sample" if systems >= MANY_SYSTEMS and settings.collect.until != "best" else "all"


def with_pairs(items: Sequence[Item], settings: Settings) -> Sequence[Item]:
    """Return the items, which are in publishing order, with the pairs of systems that meet on each."""
    if "pair" not in settings.form.subjects:
        return items
    systems = {output.system for item in items for output in item.outputs}
    design = design_for(settings, len(systems))
    if design == "all":
        return items
    if design == "baseline":
        _check_baseline(items, settings)
    everyone = [tuple(item.by_system()) for item in items]
    paired = _paired(items, everyone, settings, design, budget_rate(items, settings))
    chosen = (pair for item in paired for pair in item.pairs or ())
    if design == "sample" and linked_groups(everyone, chosen) > linked_groups(everyone, everyone):
        raise StudyError(
            f"The sample of pairs is too small to link all {len(systems):,} systems, so they could not be ranked. "
            'Raise pairwise.budget, or set pairwise.design = "all".'
        )
    return paired


def with_added_pairs(
    items: Sequence[Item], newcomers: Sequence[Collection[str]], settings: Settings, rate: Fraction
) -> Sequence[Item]:
    """Return the items with only the pairs that hold one of each item's `newcomers`, at `rate` pairs for each."""
    design = design_for(settings, len({output.system for item in items for output in item.outputs}))
    if design == "baseline":
        _check_baseline(items, settings)
    return _paired(items, newcomers, settings, design, rate)


def budget_rate(items: Sequence[Item], settings: Settings) -> Fraction:
    """Return the pairs that a sample holds for each system on an item. Without a budget, each meets two rivals."""
    if (budget := settings.pairwise.budget) is None:
        return Fraction(1)
    entries = [item.by_system() for item in items]
    # Two systems' outputs are paired in order, so one meeting is as many units as a system has outputs.
    votes = settings.collect.votes * max(len(outputs) for entry in entries for outputs in entry.values())
    entrants, fewest = sum(map(len, entries)), min(map(len, entries))
    if budget < (least := math.ceil(votes * entrants / fewest)):
        raise StudyError(
            f"pairwise.budget is {budget:,} votes, and one pair on each of the {len(items):,} items takes {least:,}. "
            "Raise it, lower collect.votes, or judge fewer items with collect.sample."
        )
    return Fraction(budget // votes, entrants)


def _paired(
    items: Sequence[Item], newcomers: Sequence[Collection[str]], settings: Settings, design: str, rate: Fraction
) -> list[Item]:
    """Give each item its pairs. A sample runs one tournament across items, so any first items are balanced."""
    rotations: dict[tuple[tuple[str, ...], ...], tuple[int, Iterator[SystemPair]]] = {}
    due, paired = Fraction(0), []
    for item, new in zip(items, newcomers, strict=True):
        lineup = (tuple(sorted(new)), tuple(system for system in item.by_system() if system not in new))
        if lineup not in rotations:
            possible = _tournament(*lineup, seed=settings.seed)
            if design == "baseline":
                possible = [pair for pair in possible if settings.pairwise.baseline in pair]
            rotations[lineup] = len(possible), itertools.cycle(possible)
        count, rotation = rotations[lineup]
        if design == "sample":
            whole, due = divmod(due + rate * len(new), 1)
            count = min(count, whole)
        paired.append(replace(item, pairs=tuple(sorted(itertools.islice(rotation, count)))))
    return paired


def _tournament(new: Sequence[str], earlier: Sequence[str], *, seed: int) -> list[SystemPair]:
    """Return every pair with a new system, in rounds in each of which a system meets one rival.

    New systems meet the earlier ones first, and then each other by the circle method, whose first two rounds
    form a chain through all of them.
    """
    draw = seeded(seed, "pairs", new, earlier)
    new, earlier = draw.sample(new, len(new)), draw.sample(earlier, len(earlier))
    pairs = [
        (system, earlier[(turn + place) % len(earlier)])
        for turn in range(len(earlier))
        for place, system in enumerate(new)
    ]
    circle = len(new) - 1 + len(new) % 2  # an even number leaves one system in the middle
    for turn in range(circle):
        pairs += [(new[(turn + n) % circle], new[(turn - n) % circle]) for n in range(1, (circle + 1) // 2)]
        if circle < len(new):
            pairs.append((new[turn], new[-1]))
    return [(min(pair), max(pair)) for pair in pairs]


def _check_baseline(items: Sequence[Item], settings: Settings) -> None:
    baseline = settings.pairwise.baseline
    for item in items:
        if baseline not in (systems := item.by_system()):
            raise StudyError(
                f"pairwise.baseline is {baseline!r}, which has no output for {item.name[:60]!r}. That item has: "
                f"{', '.join(systems)}."
            )


def linked_groups(entrants: Iterable[Iterable[str]], meetings: Iterable[Sequence[str]]) -> int:
    """Count the groups of systems that no chain of `meetings` links to each other. `entrants` has each item's."""
    group = {system: frozenset([system]) for systems in entrants for system in systems}
    for systems in meetings:
        for first, second in itertools.pairwise(systems):
            if second not in group[first]:
                joined = group[first] | group[second]
                group.update(dict.fromkeys(joined, joined))
    return len(set(group.values()))
