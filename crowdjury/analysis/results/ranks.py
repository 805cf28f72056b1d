"""The order of systems, the tests between them, and the ranks that those tests leave open."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from crowdjury.analysis.inference.interface import Estimate, Inference
from crowdjury.analysis.inference.quantities import Family, Quantity

MOST_SYSTEMS = 200


@dataclass(frozen=True, eq=False)
class Comparison:
    """The difference between the systems at two positions of a family."""

    a: int
    b: int
    quantity: Quantity
    estimate: Estimate


@dataclass(frozen=True, eq=False)
class Ranking:
    """A family's estimates by one method of inference. `order` has the systems' positions, the best first."""

    family: Family
    scores: Sequence[Estimate]
    order: Sequence[int]
    comparisons: Sequence[Comparison]
    ahead: np.ndarray  # whether the system of each row was shown to be better than that of each column
    dropped: Collection[str] = ()  # systems that left early

    @property
    def compared(self) -> bool:
        return self.family.ranked and len(self.order) <= MOST_SYSTEMS

    def possible_ranks(self) -> dict[int, tuple[int, int]]:
        """Return each system's best and worst rank that the tests leave open. The range holds its place in `order`."""
        if not self.compared:
            return {}
        best, worst = 1 + self.ahead.sum(0), len(self.order) - self.ahead.sum(1)
        return {n: (min(int(best[n]), place), max(int(worst[n]), place)) for place, n in enumerate(self.order, 1)}

    def name(self, position: int) -> str:
        return str(self.family.scores[position].systems[0])


def rank(family: Family, inference: Inference) -> Ranking:
    """Order a family's systems and test each pair."""
    scores, size = inference.scores(family), len(family.scores)
    order = inference.order(family, scores) if family.ranked else list(range(size))
    comparisons = compare(family, inference, order) if size <= MOST_SYSTEMS else []
    ahead = np.zeros((size, size), bool)
    for each in comparisons:
        if each.estimate.significant:
            a_is_better = (each.estimate.low > 0) != family.lower_is_better
            ahead[(each.a, each.b) if a_is_better else (each.b, each.a)] = True
    order_contradicted = np.tril(ahead[np.ix_(order, order)]).any()
    if order_contradicted and family.rank_if_reversed and inference.fixed_sample and inference.uses_models:
        return rank(replace(family, rank_by=family.rank_if_reversed, rank_if_reversed=""), inference)
    if family.ranked:  # a system can win every comparison on shared items, yet have a lower mean on harder ones
        winners = [position for position in order if ahead[position].sum() == size - 1]
        order = winners + [position for position in order if position not in winners]
    return Ranking(family, scores, order, comparisons, ahead, inference.dropped)


def compare(family: Family, inference: Inference, order: Sequence[int]) -> list[Comparison]:
    """Compare every two systems that anything links, the earlier in `order` first."""
    contrast = family.best_contrast if inference.uses_models else family.contrast
    pairs = [(a, b, quantity) for a, b in combinations(order, 2) if (quantity := contrast(a, b)) is not None]
    estimates = inference.contrasts(family, [quantity for _, _, quantity in pairs]) if pairs else []
    return [Comparison(*pair, found) for pair, found in zip(pairs, estimates, strict=True)]
