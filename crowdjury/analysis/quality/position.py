"""Whether an output's place on the page sways its votes."""

from collections.abc import Iterator, Sequence

import numpy as np

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.quantities import Sample
from crowdjury.analysis.intervals import Variance, mean_interval, p_value
from crowdjury.analysis.votes import PANEL, Name, Votes, number_rows


def first_shown(votes: Votes, claim: Claim) -> Iterator[Name]:
    """Yield how far above 50% the output shown first wins. Label 0 is a win for "a", and 1 a win for "b"."""
    for name, own in _placed(votes):
        yield name | _above_half(own, own.label == own.place, claim, "points above 50% for the output shown first")


def shown_earlier(votes: Votes, claim: Claim) -> Iterator[Name]:
    """Yield how far above 50% the earlier of two outputs in a set wins. A set's `place` is the share that those won."""
    for name, own in _placed(votes):
        yield name | _above_half(own, own.place, claim, "points above 50% for the earlier of two outputs in a set")


def _above_half(votes: Votes, won: np.ndarray, claim: Claim, measure: str) -> Name:
    sample = Sample.of(votes, 100 * won.astype(float) - 50, np.ones(len(votes)))
    spread = claim.variance(sample.influence, sample.weight, votes).with_minimum_variance(100)
    return {"measure": measure, **_effect(sample.mean, spread), "votes": len(votes)}


def down_the_page(
    votes: Votes, claim: Claim, outcomes: Sequence[tuple[Name, np.ndarray]], unit: str, span: float
) -> Iterator[Name]:
    """Yield the change from the top of a page to the bottom, where it can be told apart from the systems' effects.

    Each outcome has a name and a value for every label, in `unit`s and at most `span` apart.
    """
    measure = f"{unit} at the bottom of the page less the top"
    for name, own in _placed(votes):
        system = number_rows(votes.units, ["system"])[0][own.unit]
        # An output shown in several places is its own control. Where all saw one order, its system has to serve.
        own_order = _centred(own.place, own.unit).var() > _centred(own.place, system).var() / 4
        group = own.unit if own_order else system
        place = _centred(own.place, group)
        squares, cells = place @ place, own.cells
        if squares < 1e-9:
            continue
        for label, values in outcomes:
            centred = _centred(values[own.label], group)
            slope = float(place @ centred / squares)
            weight = cells.total(place**2)
            spread = claim.variance((cells.total(place * centred) - slope * weight) / squares, weight, cells)
            effect = _effect(slope, spread.with_minimum_variance(span))
            yield {**name, **label, "measure": measure, **effect, "votes": len(own)}


def _placed(votes: Votes) -> Iterator[tuple[Name, Votes]]:
    if placed := votes.where(np.isfinite(votes.place)):
        yield from ((name, own) for name, _, own in placed.split(*PANEL) if own)


def _centred(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    means = np.bincount(group, values) / np.maximum(np.bincount(group), 1)
    return values - means[group]


def _effect(estimate: float, spread: Variance) -> Name:
    low, high = mean_interval(estimate, spread)
    return {"effect": estimate, "low": low, "high": high, "p": p_value(estimate, spread)}
