"""A study that may stop early: its plan, the inference that goes with it, and whether it has reached its goal.

The collection policy and the report both go through this, so a report shows just what its study stopped on.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import comb

import pandas as pd

from crowdjury.analysis.inference import race
from crowdjury.analysis.inference.betting import Betting
from crowdjury.analysis.inference.group_sequential import ALPHA, GroupSequential
from crowdjury.analysis.inference.looks import planned_looks, waves
from crowdjury.analysis.inference.quantities import Family
from crowdjury.analysis.record import Measure
from crowdjury.analysis.results import Results
from crowdjury.analysis.scorers import scorer_for


def deciding_questions(questions: Sequence[Measure], until: str) -> list[Measure]:
    """Return the questions that `until` waits for. One about an item has a width, but ranks no systems."""
    found = []
    for question in questions:
        scorer = scorer_for(question.scale)
        ranks = question.about == "output" or scorer.comparative
        if scorer.scored and question.decides and question.about != "page" and (ranks or until == "width"):
            found.append(question)
    return found


@dataclass(frozen=True, kw_only=True)
class StoppingPlan:
    """What was fixed before the first vote: the goal, the largest number of `items`, and so the looks."""

    until: str  # "decided", "best" or "width"
    items: int
    wave: int | None = None
    width: float | None = None
    margin: float = 0.0
    top: int = 1
    rule: str = "group-sequential"
    claim: str = "auto"

    @cached_property
    def looks(self) -> tuple[int, ...]:
        return tuple(waves(self.items, self.wave)) if self.rule == "betting" else planned_looks(self.items, self.wave)

    @property
    def goal(self) -> str:
        """What the study waits for, to follow "once"."""
        if self.until == "width":
            return f"no interval was wider than {self.width:g}"
        if self.until == "decided":
            return "the ranking was settled"
        leaders = "one system was" if self.top == 1 else f"{self.top} systems were"
        lead = f"at most {self.margin:g} behind any" if self.margin else "ahead of every"
        return f"{leaders} {lead} other that could still win"

    def leaving_points(self, results: Sequence[Results], order: pd.Index, finished: int) -> dict[str, int]:
        """Return the number of items after which each system that left the race did so.

        `results` are those of the deciding questions, and `order` holds the items in the order of publishing.
        """
        families = [(family, order.get_indexer(each.coded.item_names)) for each in results for family in each.families]
        # A set is bought whole, so no system can leave a study that has sets.
        if self.until != "best" or not families or any(each.question.about == "set" for each in results):
            return {}
        systems = pd.Index(sorted({score.systems[0] for family, _ in families for score in family.scores}))
        contests = [race.contest_of(family, places, systems) for family, places in families]
        left = race.leaving_points(contests, len(systems), self.looks, finished, top=self.top, margin=self.margin)
        return {system: items for system, items in zip(systems, left.tolist(), strict=True) if items != race.STAYED}

    def applied(self, results: Results, items: int, left_after: Mapping[str, int], history: str = "") -> Results:
        """Return `results`, which are those of the first `items` items, with the intervals that the plan allows."""
        if self.rule == "betting":
            return replace(results, inference=Betting(history))
        # The first items may be the work of a few, so their number is no reason to speak for these workers only.
        claim = replace(results.claim, new_raters=self.claim != "these-raters")
        inference = GroupSequential(
            claim,
            claim.signature(results.sizes),
            until=self.until,
            looks=self.looks,
            items=items,
            comparative=results.scorer.comparative,
            pairwise=results.scorer.pairwise,
            left_after=left_after,
            history=history,
        )
        return replace(results, claim=claim, inference=inference)

    def reached(self, results: Results, systems: int) -> bool:
        """Say whether one question's `applied` results meet the goal. They do not until all `systems` have a score."""
        families, inference = results.families, results.inference
        if not families or any(len(family.scores) < systems for family in families):
            return False
        if self.until == "width":
            widths = [each.high - each.low for family in families for each in inference.scores(family)]
            return all(width <= (self.width or 0) for width in widths)
        if self.until == "best" and isinstance(inference, GroupSequential):
            return all(self._has_leaders(family, inference) for family in families)
        # Where each label has a score, two systems differ if they do on any. That takes a correction of its own.
        differing = {
            frozenset((each.a, each.b))
            for ranking in results.rankings
            for each in ranking.comparisons
            if each.estimate.significant and not each.estimate.p_adjusted * len(families) >= ALPHA
        }
        return len(differing) == comb(len(families[0].scores), 2) > 0

    def _has_leaders(self, family: Family, inference: GroupSequential) -> bool:
        standing = family.companions[family.rank_by] if family.rank_by and inference.uses_models else family.scores
        racing = [place for place, score in enumerate(family.scores) if score.systems[0] not in inference.left_after]
        racing.sort(key=lambda place: standing[place].value, reverse=not family.lower_is_better)
        leaders, rivals = racing[: self.top], racing[self.top :]
        return bool(rivals) and all(inference.lead(family, a, b) > -self.margin for a, b in product(leaders, rivals))
