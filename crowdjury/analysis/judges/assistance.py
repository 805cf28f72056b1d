"""Judges' answers as predictions of people's scores, for prediction-powered inference."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.prediction_powered import Prediction, PredictionPowered, Predictor
from crowdjury.analysis.inference.quantities import Family, Quantity, Sample
from crowdjury.analysis.judges.matching import match
from crowdjury.analysis.judges.systems import family_key
from crowdjury.analysis.results import Results
from crowdjury.analysis.votes import Votes


@dataclass(frozen=True, eq=False)
class _AnsweringJudge:
    """A judge that answered the question itself, and is scored as people are."""

    families: dict[tuple[str, ...], Family]
    items: int

    def predictions(self, family: Family, quantity: Quantity) -> Sequence[Prediction | None]:
        own = self.families.get(family_key(family))
        positions = {str(score.systems[0]): n for n, score in enumerate(own.scores)} if own else {}
        found = [positions.get(str(system)) for system in quantity.systems]
        if own is None or None in found:
            return [None] * len(quantity.terms)
        a, *others = (position for position in found if position is not None)
        if len(quantity.terms) == len(found):
            return [self._by_item(own.scores[position].terms[0]) for position in (a, *others)]
        head_to_head = own.contrast(a, others[0])
        return [self._by_item(head_to_head.terms[0]) if head_to_head else None]

    def _by_item(self, sample: Sample) -> Prediction:
        weight = np.bincount(sample.item, sample.weight, self.items)
        total = np.bincount(sample.item, sample.weight * sample.value, self.items)
        return Prediction(np.divide(total, weight, out=np.zeros(self.items), where=weight > 0), weight)


@dataclass(frozen=True, eq=False)
class _ScoringJudge:
    """A judge or metric that gave each output a number, on any scale and either way round."""

    table: pd.DataFrame  # a row for each item code, and a column for each system
    comparative: bool

    def predictions(self, family: Family, quantity: Quantity) -> Sequence[Prediction | None]:
        scores = self.table.reindex(columns=list(quantity.systems)).to_numpy(float).T
        if self.comparative and len(scores) > len(quantity.terms):  # an output wins by being better than its rival
            scores = scores[:1] - scores[1]
        elif self.comparative:  # or than the others on its item
            scores = scores - self.table.mean(axis=1).to_numpy()
        if len(scores) != len(quantity.terms):
            return [None] * len(quantity.terms)
        return [Prediction(np.nan_to_num(row), np.isfinite(row).astype(float)) for row in scores]


def assisted(
    results: Results,
    answers: pd.DataFrame | None = None,
    outputs: pd.DataFrame | None = None,
    items: pd.DataFrame | None = None,
) -> Results:
    """Return `results` with prediction-powered intervals, or unchanged if no judge answered this question.

    People's items must be a random sample of the judges'. `answers` are as `match` takes them, and `outputs` may have
    a `judge_score` for each output. `items` names each item's `document`.
    """
    # A judge says nothing of which outputs people would answer an optional question for.
    if not (results.scorer.scored and results.question.required and results.votes):
        return results
    matched = None if answers is None else match(results, answers, items)
    coded = matched.judges if matched else results.coded
    names, scores = coded.item_names, None
    of_outputs = results.question.about == "output" or results.scorer.comparative
    if outputs is not None and "judge_score" in outputs and of_outputs:
        scores = outputs.groupby(["item", "system"], observed=True)["judge_score"].mean().unstack()
        if matched:
            scores = scores.rename(index=str)
        names = names.append(scores.index.difference(names, sort=False))

    predictors: list[Predictor] = []
    if scores is not None:
        predictors.append(_ScoringJudge(scores.reindex(names), results.scorer.comparative))
    if matched:
        for _, own in matched.by_judge():
            families = {family_key(family): family for family in matched.scorer(own).families()}
            predictors.append(_AnsweringJudge(families, len(names)))
    if not predictors:
        return results

    claim = results.claim
    inference = PredictionPowered(
        claim,
        claim.signature(results.sizes),
        predictors=predictors,
        documents=_documents(results, coded, names, items),
        unbalanced=any(map(_needs_model, results.families)),
    )
    return replace(results, inference=inference)


def _documents(results: Results, coded: Votes, names: pd.Index, items: pd.DataFrame | None) -> np.ndarray:
    """Return a code for the document of each item in `names`. An item with none is its own."""
    own = np.arange(len(names))
    if not results.sizes.documents:
        return own
    if items is not None and "document" in items:
        listed = items.astype({"item": str}).set_index("item")["document"].reindex(names.astype(str))
        named = pd.factorize(listed.replace("", None))[0]
        return np.where(named < 0, own + len(names), named)
    documents = own + coded.document.max() + 1
    documents[coded.item] = coded.document
    return documents


def _needs_model(family: Family) -> bool:
    """Say whether some pair of systems is compared through a model, because their plain scores would mislead."""
    if not family.rank_by:
        return False
    contrasts = (family.best_contrast(a, b) for a, b in combinations(range(len(family.scores)), 2))
    return any(contrast is not None and not contrast.terms for contrast in contrasts)


def explained_share(results: Results, answers: pd.DataFrame | None, outputs: pd.DataFrame | None) -> float | None:
    """Return the share of the variance between items that a pilot's judges predict on items left out of the fit.

    It is the mean over the systems, from 0 to 1, or None where no judge answered the question.
    """
    inference = assisted(results, answers, outputs).inference
    if not isinstance(inference, PredictionPowered):
        return None
    shares = [share for family in results.families for share in inference.explained(family)]
    return max(float(np.mean(shares)), 0.0) if shares else None
