"""Notes on what a reader needs to know about one question's scores, tests and agreement."""

from collections.abc import Iterable, Iterator, Sequence
from math import isnan

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.claims import Claim, Sizes
from crowdjury.analysis.inference.quantities import Quantity
from crowdjury.analysis.results.ranks import MOST_SYSTEMS, Ranking
from crowdjury.analysis.scorers import Scorer
from crowdjury.analysis.votes import Name, Votes
from crowdjury.wording import listed


def on_scores(systems: pd.DataFrame, rankings: Sequence[Ranking], claim: Claim, sizes: Sizes) -> Iterator[str]:
    if "raw_score" in systems and (late := systems.dropna(subset="raw_score")["system"].unique().tolist()):
        yield (
            f"{listed(late)} joined later, and the drift in the crowd's standard is taken out of "
            f"{'its score' if len(late) == 1 else 'their scores'} wherever it could be measured. Raw is the score "
            "with it left in."
        )
    pooled = any(score.pool for ranking in rankings for score in ranking.family.scores)
    if claim.new_raters and not pooled and (systems["workers"] == 1).any():
        yield "A score from a single worker has an interval that holds for that worker only."
    if any(score.variance(claim).items == 1 for ranking in rankings for score in ranking.family.scores):
        yield f"A score from a single {'item or document' if sizes.documents else 'item'} has no interval."
    scores = (score for ranking in rankings for score in ranking.family.scores)
    if unvaried := list(dict.fromkeys(score.systems[0] for score in scores if _never_varies(score, claim))):
        whose = "" if unvaried == ["all"] else f" on {listed(unvaried)}"
        yield (
            f"The answers{whose} never vary, which shows nothing of their spread. The interval then "
            "allows for the exceptions that this number of items could have missed."
        )


def on_comparisons(rankings: Sequence[Ranking], *, required: bool) -> Iterator[str]:
    """`required` says that every worker had to answer the question, so that systems could have been paired."""
    if any(len(ranking.order) > MOST_SYSTEMS for ranking in rankings):
        yield f"More than {MOST_SYSTEMS} systems are not compared in pairs."
    compared = [pair for ranking in rankings for pair in ranking.comparisons if not isnan(pair.estimate.value)]
    if required and any("unpaired" in pair.quantity.facts.get("basis", "") for pair in compared):
        yield (
            "Systems that share few or no items are compared unpaired, which assumes that their items are equally hard."
        )
    if any(isnan(pair.estimate.low) for pair in compared):
        yield "A pair is not tested if it rests on one item, or if a system's only rater saw nothing of the other."


def on_agreement(scorer: Scorer, independent: Votes, votes: int) -> Iterator[str]:
    """Say which votes agreement uses. `independent` has each worker's first on a text, out of this many `votes`."""
    repeats = len(independent) < votes
    if scorer.rules.way == "adaptive":
        yield "Agreement is not given, since second votes were bought where the first left doubt."
    elif independent.per_unit().max(initial=0) < 2:
        yield f"Agreement is not given, since no {scorer.noun} has {'two workers' if repeats else 'two votes'}."
    else:
        if scorer.rules.way == "thrifty":
            yield "Agreement uses only each output's first votes, since the rest were bought where those differed."
        if repeats:
            yield "Agreement uses only a worker's first vote on an output, since a repeat is not a second opinion."


def on_missing_coefficients(rows: Iterable[Name]) -> Iterator[str]:
    """Yield a sentence for each reason that rows of agreement give in place of a value."""
    by_reason: dict[str, list[str]] = {}
    for row in rows:
        if "missing" in row:
            by_reason.setdefault(row["missing"], []).append(row["statistic"])
    for reason, statistics in by_reason.items():
        names = list(dict.fromkeys(statistics))
        yield f"{listed(names)} {'is' if len(names) == 1 else 'are'} not given: {reason}."


def _never_varies(score: Quantity, claim: Claim) -> bool:
    """Say whether a mean of several items has one value throughout. A share often has, and needs no note."""
    if score.share or len(score.terms) != 1 or score.variance(claim).items < 2:
        return False
    return bool(np.ptp(score.terms[0].value) == 0)
