"""Scores from a random sample judged by people, sharpened by automatic judges' answers on every item.

This is prediction-powered inference with tuned weights (Angelopoulos, Duchi and Zrnic, "PPI++"), which for a mean is
the survey statistician's regression estimator. The judges say only how lucky the sample was. People set the level, so
a biased judge does no harm, and a useless one gets no weight.

Several judges mostly say the same thing, so what they share (their first principal component) is fitted freely, and
their differences only as far as leaving each item out shows that to help (ridge regression). The systems share
one set of weights where that does better in the same way.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isnan
from typing import NamedTuple, Protocol

import numpy as np

from crowdjury.analysis.inference.claims import Claim, Sizes
from crowdjury.analysis.inference.fixed import Fixed
from crowdjury.analysis.inference.interface import Estimate
from crowdjury.analysis.inference.quantities import Bounds, Family, Quantity, Sample
from crowdjury.analysis.intervals import LEVEL, Variance

FEWEST_ITEMS = 10  # with fewer, the judge's weight is mostly noise, and people's score stands alone
_PENALTIES = (1e9, 100, 30, 10, 3)  # on the judges' differences, each worth about so many items


class Prediction(NamedTuple):
    """One judge's score on every item, by the item's code. The weight is 0 where it gave none."""

    value: np.ndarray
    weight: np.ndarray


class Predictor(Protocol):
    """An automatic judge."""

    def predictions(self, family: Family, quantity: Quantity) -> Sequence[Prediction | None]:
        """Return a prediction of each of the quantity's terms, or None for one that this judge did not score."""
        ...


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictionPowered(Fixed):
    """Prediction-powered inference. Each score comes with `human_score`, from the votes alone, and `saving`.

    That is the percent by which the judges cut the square of the interval's width, which is about the share of votes
    saved. In a small sample it can be below 0.
    """

    predictors: Sequence[Predictor]
    documents: np.ndarray  # a code for every item, whether or not people judged it
    unbalanced: bool = False  # systems met different rivals or raters, so a model of the votes alone compares them
    _shared_weights: dict[Family, "_Weights | None"] = field(default_factory=dict, init=False, repr=False)

    @property
    def fixed_sample(self) -> bool:
        return False

    @property
    def uses_models(self) -> bool:
        return self.unbalanced

    @property
    def signature(self) -> str:
        return f"interval:95%,{self.clusters},judge|pairs:holm"

    @property
    def caveat(self) -> str:
        return "prediction-powered"

    @property
    def notes(self) -> tuple[str, ...]:
        notes = ["Scores are prediction-powered. The saving is the share of votes that automatic judging replaced."]
        if self.unbalanced:
            notes.append("The order, and each difference that is not taken directly, rest on people's votes alone.")
        return tuple(notes)

    @property
    def columns(self) -> Mapping[str, str]:
        return {"Votes alone": "human_score", "Saving %": "saving"}

    def scores(self, family: Family) -> list[Estimate]:
        estimates = []
        for score, alone in zip(family.scores, super().scores(family), strict=True):
            assisted = score if isnan(alone.low) else self._assisted(family, score)  # it may be withheld
            low, high = assisted.interval(self.claim)
            saving = 0.0 if assisted is score else 100 * (1 - ((high - low) / (alone.high - alone.low)) ** 2)
            estimates.append(Estimate(assisted.value, low, high, extra={"human_score": alone.value, "saving": saving}))
        return estimates

    def contrasts(self, family: Family, quantities: Sequence[Quantity]) -> list[Estimate]:
        return super().contrasts(family, [self._assisted(family, quantity) for quantity in quantities])

    def scope(self, sizes: Sizes) -> str:
        return f"{self._method(sizes)} {super().scope(sizes)}"

    def description(self, sizes: Sizes) -> str:
        return f"{self._method(sizes)} {super().description(sizes)}"

    def explained(self, family: Family) -> list[float]:
        """Return, for each score, the share of its variance over items that the judges predict on new items."""
        fits = (self._fits(family, score) for score in family.scores)
        return [own[0].explained for own in fits if own]

    def _method(self, sizes: Sizes) -> str:
        judges = "an automatic judge's" if len(self.predictors) == 1 else f"{len(self.predictors)} automatic judges'"
        return (
            f"Scores are prediction-powered: people judged a random {sizes.items:,} of {len(self.documents):,} items, "
            f"and {judges} scores for all of them correct for the luck of that draw."
        )

    def _terms(self, family: Family, quantity: Quantity) -> list["_Term | None"]:
        if not quantity.terms:
            return []
        by_term = zip(*(predictor.predictions(family, quantity) for predictor in self.predictors), strict=True)
        return [_term(*each, len(self.documents)) for each in zip(quantity.terms, by_term, strict=True)]

    def _fits(self, family: Family, quantity: Quantity) -> tuple["_Fit", ...]:
        if family not in self._shared_weights:
            terms = [term for score in family.scores for term in self._terms(family, score) if term]
            self._shared_weights[family] = _pooled_weights(terms)
        shared, fits = self._shared_weights[family], []
        for sample, term in zip(quantity.terms, self._terms(family, quantity), strict=True):
            alone = _Fit(sample.mean, sample.influence, np.zeros(len(self.documents)), 0.0)
            fits.append(_fit(sample, term, shared or _fit_weights([term])) if term else alone)
        return tuple(fits)

    def _assisted(self, family: Family, quantity: Quantity) -> Quantity:
        """Return the quantity with the judges' correction, or as it is where they cannot be used."""
        fits = self._fits(family, quantity)
        if not any(fit.predicted.any() for fit in fits):
            return quantity
        # Near an end of the scale a small sample is skewed, which Wilson's interval allows for and Student's does not.
        bounded_mean = not quantity.share and len(quantity.systems) == 1 and bool(np.isfinite(quantity.bounds).all())
        return _Assisted(
            quantity.systems,
            quantity.terms,
            quantity.bounds,
            share=quantity.share or bounded_mean,
            fits=fits,
            documents=self.documents,
            bounded_mean=bounded_mean,
        )


@dataclass(frozen=True, eq=False)
class _Fit:
    """One score's prediction-powered correction."""

    mean: float
    influence: np.ndarray  # of each vote, less what the judge predicted
    predicted: np.ndarray  # the influence of each item of the study, through the judge's mean
    extra_variance: float  # the variance that one more surprising output would add, as far as the judges are relied on
    explained: float = 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class _Assisted(Quantity):
    """A quantity with a fit to the judge for each of its terms."""

    fits: tuple[_Fit, ...]
    documents: np.ndarray
    bounded_mean: bool  # a mean of ratings on a scale whose ends are known

    def interval(self, claim: Claim, level: float = LEVEL) -> Bounds:
        low, high = super().interval(claim, level)
        if self.bounded_mean and self._near_an_end:
            low, high = self._with_unseen_items(low, high, self.variance(claim))
        return self.reported(low), self.reported(high)

    @property
    def statistic(self) -> float:
        return self.fits[0].mean - sum(fit.mean for fit in self.fits[1:])

    def _variance(self, claim: Claim) -> Variance:
        first, *others = self.fits
        influence = np.concatenate([first.influence, *(-other.influence for other in others)])
        weight = np.concatenate([term.weight / term.weight.sum() for term in self.terms])
        spread = claim.variance(influence, weight, Sample.joined(self.terms))
        predicted = first.predicted - sum(other.predicted for other in others)
        if claim.new_documents:
            predicted = np.bincount(self.documents, predicted)
        spread = replace(
            spread, item=spread.item + predicted @ predicted + sum(fit.extra_variance for fit in self.fits)
        )
        return spread.plus(self.terms[0].shift - sum(term.shift for term in self.terms[1:]))


@dataclass(frozen=True, eq=False)
class _Term:
    """Each sampled item's influence on people's mean and on the judges'. A judge is a column, of zeros if unused."""

    items: np.ndarray
    people: np.ndarray
    judges: np.ndarray
    in_all: np.ndarray  # every item's influence on the judges' means over all items
    sampling_error: np.ndarray  # those means, less the sample's


class _Weights(NamedTuple):
    """The judges' weights, and how they would change if each of `items` were left out."""

    slopes: np.ndarray
    items: np.ndarray
    changes: np.ndarray

    def changes_without(self, items: np.ndarray) -> np.ndarray:
        place = self.items.searchsorted(items).clip(max=len(self.items) - 1)
        return self.changes[place] * (self.items[place] == items)[:, None]

    def predicted(self, term: _Term) -> np.ndarray:
        """Return the leave-one-out prediction of each item: with weights that were fitted to the others."""
        return np.sum(term.judges * (self.slopes + self.changes_without(term.items)), axis=1)

    def error(self, terms: Sequence[_Term]) -> float:
        return float(sum(np.sum((term.people - self.predicted(term)) ** 2) for term in terms))


def _term(sample: Sample, predictions: Sequence[Prediction | None], all_items: int) -> _Term | None:
    """Pair people's scores with the judges' by item. Return None if the sample is too small or no judge varies."""
    if len(sample.items) < FEWEST_ITEMS or not sample.variance.item > 1e-18:
        return None
    # An item whose outputs are all undecided was drawn too. Leaving it out would bias the judges' mean in the sample.
    items, item = np.unique(sample.item, return_inverse=True)
    size = len(predictions)
    judges, in_all, sampling_error = np.zeros((len(items), size)), np.zeros((all_items, size)), np.zeros(size)
    for column, prediction in enumerate(predictions):
        if prediction is None or (count := np.count_nonzero(prediction.weight[items])) < FEWEST_ITEMS:
            continue
        value, weight = prediction
        # A wild score that the sample is unlikely to hold would be corrected for by guesswork, so draw such scores in.
        value = np.clip(value, *np.quantile(value[weight > 0], [1 / count, 1 - 1 / count]))
        if np.ptp(seen := value[items][weight[items] > 0]) > 1e-9 * np.abs(seen).max():
            sample_share, share = weight[items] / weight[items].sum(), weight / weight.sum()
            sample_mean, mean = sample_share @ value[items], share @ value
            judges[:, column], in_all[:, column] = sample_share * (value[items] - sample_mean), share * (value - mean)
            sampling_error[column] = mean - sample_mean
    return _Term(items, np.bincount(item, sample.influence), judges, in_all, sampling_error) if judges.any() else None


def _pooled_weights(terms: Sequence[_Term]) -> _Weights | None:
    """Return one set of weights for all the systems, if that predicts new items better than a set for each."""
    if len(terms) < 2:
        return None
    shared = _fit_weights(terms)
    return shared if shared.error(terms) < sum(_fit_weights([term]).error([term]) for term in terms) else None


def _fit_weights(terms: Sequence[_Term]) -> _Weights:
    """Regress people on the judges, with the penalty that does best when each item is left out."""
    judges, people = np.concatenate([term.judges for term in terms]), np.concatenate([term.people for term in terms])
    items, item = np.unique(np.concatenate([term.items for term in terms]), return_inverse=True)
    spread = np.sqrt(np.mean(judges**2, axis=0))
    standardising = np.eye(len(spread))[:, spread > 0] / spread[spread > 0]
    standard = judges @ standardising
    to_components = standardising @ np.linalg.eigh(standard.T @ standard)[1][:, ::-1]
    components = judges @ to_components

    size = components.shape[1]
    squares, products = np.zeros((len(items), size, size)), np.zeros((len(items), size, 1))
    np.add.at(squares, item, components[:, :, None] * components[:, None, :])
    np.add.at(products, item, (components * people[:, None])[:, :, None])
    candidates = []
    for penalty in _PENALTIES if size > 1 else _PENALTIES[:1]:
        total = squares.sum(0) + np.diag([0, *np.full(size - 1, penalty)])
        slopes = np.linalg.solve(total, products.sum(0))
        # Where one item alone sets a slope, the others leave it at 0.
        others = np.linalg.solve(total - squares + 1e-6 * np.eye(size), products.sum(0) - products)
        candidates.append(_Weights(to_components @ slopes[:, 0], items, (others - slopes)[:, :, 0] @ to_components.T))
    return min(candidates, key=lambda weights: weights.error(terms))


def _fit(sample: Sample, term: _Term, weights: _Weights) -> _Fit:
    """Return the regression estimate of the mean over all items, with a jackknife variance that covers the fit."""
    item = term.items.searchsorted(sample.item)
    size = np.bincount(item, sample.weight)[item]
    within = np.divide(sample.weight, size, out=1 / np.bincount(item)[item], where=size > 0)
    predicted = weights.predicted(term) + weights.changes_without(term.items) @ term.sampling_error
    explained = 1 - weights.error([term]) / float(term.people @ term.people)
    # A judge that was never wrong in a small sample would promise too much, so suppose that it had been once.
    # That counts in full once the judges explain half of the variance, and not at all where they explain none.
    surprise = np.ptp(sample.value) if len(np.unique(sample.value)) <= 2 else 2 * sample.value.std()
    return _Fit(
        sample.mean + float(term.sampling_error @ weights.slopes),
        sample.influence - predicted[item] * within,
        term.in_all @ weights.slopes,
        min(max(2 * explained, 0), 1) * (surprise / sample.weight.sum()) ** 2,
        explained,
    )
