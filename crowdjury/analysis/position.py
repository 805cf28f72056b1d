"""Whether an output's place on the page sways its votes."""

from collections.abc import Iterator

import numpy as np

from crowdjury.analysis.intervals import Variance, mean_interval, p_value, variance
from crowdjury.analysis.scores import Sample, span
from crowdjury.analysis.votes import Name, Votes, number_rows


def bias(votes: Votes) -> Iterator[Name]:
    """Yield the effect of position in each test set, where the votes can tell it apart from the systems'."""
    placed = votes.where(np.isfinite(votes.place))
    if not placed:
        return
    system, _ = number_rows(votes.units, ["system"])
    for name, _, own in placed.split("test_set", "criterion"):
        if votes.scale == "choice":
            yield from _first_shown(name, own.where(own.label < 2))
        elif own:
            yield from _down_the_page(name, own, system[own.unit])


def _first_shown(name: Name, votes: Votes) -> Iterator[Name]:
    if votes:
        sample = Sample.of(votes, 100 * (votes.label == votes.place) - 50.0, np.ones(len(votes)))
        measure = "points above 50% for the output shown first"
        yield {**name, "measure": measure, **_effect(sample.mean, sample.variance.doubting(100)), "votes": len(votes)}


def _down_the_page(name: Name, votes: Votes, system: np.ndarray) -> Iterator[Name]:
    # An output shown in several places is its own control. Where all workers saw one order, its system has to serve.
    own_order = _centred(votes.place, votes.unit).var() > _centred(votes.place, system).var() / 4
    group = votes.unit if own_order else system
    place = _centred(votes.place, group)
    squares = place @ place
    if squares < 1e-9:
        return
    if votes.scale == "rating":
        measure, reach = "rating at the bottom of the page less the top", span(votes.value)
        outcomes = iter([(name, votes.value)])
    else:
        measure, reach = "points at the bottom of the page less the top", 100.0
        outcomes = ((name | label, 100.0 * (votes.label == code)) for label, code in votes.indicators())
    for row, outcome in outcomes:
        centred = _centred(outcome, group)
        slope = float(place @ centred / squares)
        spread = variance(place * (centred - slope * place) / squares, place**2, votes.item, votes.worker)
        yield {**row, "measure": measure, **_effect(slope, spread.doubting(reach)), "votes": len(votes)}


def _centred(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    return values - np.bincount(group, values)[group] / np.bincount(group)[group]


def _effect(estimate: float, spread: Variance) -> Name:
    low, high = mean_interval(estimate, spread)
    return {"effect": estimate, "low": low, "high": high, "p": p_value(estimate, spread)}
