"""A leaderboard from choices between pairs: Elo-style ratings, length control, and head-to-head results.

Length control is Chatbot Arena's style control: a Bradley-Terry model with the outputs' relative length as a covariate.
"""

from collections.abc import Iterator, Sequence
from math import log, nan

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from crowdjury.analysis.inference.quantities import Family, Quantity
from crowdjury.analysis.inference.regression import Effect, Regression
from crowdjury.analysis.results import Results
from crowdjury.analysis.scorers.choice import ChoiceFamily
from crowdjury.analysis.votes import Name, Votes

ELO_MEAN, ELO_PER_LOG_ODDS = 1000, 400 / log(10)  # 400 points are odds of ten to one
_EARNED = np.array([1.0, 0.0, 0.5])  # by the first system, for "a", "b" and "tie"
_LENGTH_PENALTY = 0.04  # a normal prior with SD 5, which keeps the fit finite where length decides every vote


def ratings(results: Results, outputs: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return each system's `elo`, in ranking order, and where the texts are known its `controlled_elo` and `length`.

    The texts are the votes' `text_a` and `text_b`, or else in `outputs`. `length_effect` is what an output of twice
    its rival's length gains, in the same points.
    """
    rows: list[Name] = []
    for ranking in results.rankings:
        family = ranking.family
        if not isinstance(family, ChoiceFamily) or family.regression is None:
            continue
        own = [{"system": score.systems[0], **family.name} for score in family.scores]
        parts = [own, _on_elo_scale(results, family, family.companions["strength"], "elo")]
        votes = family.regression.votes
        if isinstance(votes, Votes) and (lengths := _lengths(votes, outputs)) is not None:
            parts.append(_controlled(results, family, votes, lengths))
        rows += ({key: value for part in parts for key, value in part[n].items()} for n in ranking.order)
    return pd.DataFrame(rows, columns=None if rows else ["system", "test_set", "elo", "elo_low", "elo_high"])


def head_to_head(results: Results) -> pd.DataFrame:
    """Return each `system`'s `wins`, `losses` and `ties` against each `rival` that it met. A tie is half a win."""
    rows = list(_meetings(results))
    columns = ["system", "rival", "test_set", "wins", "losses", "ties", "win_rate"]
    return pd.DataFrame(rows, columns=None if rows else columns)


def _meetings(results: Results) -> Iterator[Name]:
    for ranking in results.rankings:
        family = ranking.family
        if not isinstance(family, ChoiceFamily) or not ranking.compared:
            continue
        for a in ranking.order:
            met = set(np.unique(family.rivals[a]).tolist())
            for b in (b for b in ranking.order if b in met):
                record = family.record(a, b)
                rate = 100 * (record["wins"] + record["ties"] / 2) / sum(record.values())
                yield {"system": ranking.name(a), "rival": ranking.name(b), **family.name, **record, "win_rate": rate}


def _on_elo_scale(results: Results, family: Family, strengths: Sequence[Quantity], name: str) -> list[Name]:
    """Rescale strengths, with the intervals of the study's own inference. One that cannot take a model gives none."""
    limits = [(nan, nan)] * len(strengths)
    if results.inference.uses_models:
        limits = [(each.low, each.high) for each in results.inference.scores(Family(family.name, strengths))]
    points = ELO_MEAN + ELO_PER_LOG_ODDS * np.column_stack([[strength.value for strength in strengths], limits])
    return [dict(zip((name, f"{name}_low", f"{name}_high"), row, strict=True)) for row in points.tolist()]


def _lengths(votes: Votes, outputs: pd.DataFrame | None) -> np.ndarray | None:
    """Return the characters in the two outputs of each vote, or None unless all are known and some differ."""
    if {"text_a", "text_b"} <= set(votes.details):
        sides = [votes.details[f"text_{side}"].astype(object).fillna("").astype(str).str.len() for side in "ab"]
    elif outputs is not None and "output_a" in votes.units:
        known = outputs.set_index(["item", "system", "output"])["text"].str.len()
        names = (votes.units[["item", f"system_{side}", f"output_{side}"]].astype(str) for side in "ab")
        sides = [known.reindex(pd.MultiIndex.from_frame(each)) for each in names]
    else:
        return None
    lengths = np.column_stack(sides).astype(float)[votes.unit]
    return None if np.isnan(lengths).any() or (lengths[:, 0] == lengths[:, 1]).all() else lengths


def _controlled(results: Results, family: ChoiceFamily, votes: Votes, lengths: np.ndarray) -> list[Name]:
    """Return each system's rating and rank at equal length."""
    systems = pd.Index([score.systems[0] for score in family.scores])
    a, b = (systems.get_indexer(votes.units[f"system_{side}"])[votes.unit] for side in "ab")
    # The difference is scaled but not centred, since which output of a pair is "a" means nothing.
    longer = (lengths[:, 0] - lengths[:, 1]) / np.maximum(lengths.sum(1), 1)
    scale = float(np.sqrt(np.mean(longer**2)))
    earned, size = _EARNED[votes.label], len(systems)
    design = _design(a, b, longer / scale, size)
    fitted, covariance = _fit(design, earned, _extra_ties(a, b, earned, size))
    residuals = sparse.csr_array(design * (earned - expit(design @ fitted))[:, None])
    least = (np.mean(earned != 0.5) or 1) * covariance[:size, :size]
    regression = Regression(fitted[:size], residuals, covariance[:, :size], votes, family.scores, least=least)
    strengths = [Effect((name,), (), regression=regression, positions=(n,)) for n, name in enumerate(systems)]

    both = np.concatenate([a, b])
    length = np.bincount(both, lengths.T.ravel(), size) / np.bincount(both, minlength=size)
    best_first = fitted[:size] if family.lower_is_better else -fitted[:size]
    rank = pd.Series(best_first.round(9)).rank(method="min").astype(int)
    effect = ELO_PER_LOG_ODDS * float(fitted[size]) / scale / 3  # twice the length is a difference of a third
    return [
        row | {"controlled_rank": int(rank[n]), "length": float(length[n]), "length_effect": effect}
        for n, row in enumerate(_on_elo_scale(results, family, strengths, "controlled_elo"))
    ]


def _design(a: np.ndarray, b: np.ndarray, longer: np.ndarray, size: int) -> sparse.csr_array:
    """Return a row for each vote, with 1 for its first system, -1 for its second, and last the difference in length."""
    ones = np.ones(len(a))
    entries = np.column_stack([ones, -ones, longer]).ravel(), np.column_stack([a, b, np.full(len(a), size)]).ravel()
    return sparse.csr_array((*entries, 3 * np.arange(len(a) + 1)), (len(a), size + 1))


def _extra_ties(a: np.ndarray, b: np.ndarray, earned: np.ndarray, size: int) -> sparse.csr_array:
    """Return the design of one tie for each pair that met if a system is unbeaten, as in the plain fit."""
    from scipy.sparse.csgraph import connected_components

    wins = sparse.csr_array((np.r_[earned, 1 - earned], (np.r_[a, b], np.r_[b, a])), (size, size)).toarray()
    unbeaten = connected_components(wins, connection="strong")[0] > 1
    first, second = np.nonzero(np.triu(wins + wins.T))
    if not unbeaten:
        first, second = first[:0], second[:0]
    return _design(first, second, np.zeros(len(first)), size)


def _fit(design: sparse.csr_array, earned: np.ndarray, ties: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return the strengths, with mean 0, and then the length's coefficient, with their covariance. Newton's method."""
    size = design.shape[1] - 1
    design, earned = sparse.vstack([design, ties], "csr"), np.r_[earned, np.full(ties.shape[0], 0.5)]
    level = np.zeros((size + 1, size + 1))
    level[:size, :size] = 1 / size  # only differences of strengths are known
    penalty, fitted = np.r_[np.zeros(size), _LENGTH_PENALTY], np.zeros(size + 1)
    for _ in range(100):
        chance = expit(design @ fitted)
        information = (design.T @ (design * (chance * (1 - chance))[:, None])).toarray() + np.diag(penalty)
        covariance = np.linalg.inv(information + level) - level
        step = covariance @ (design.T @ (earned - chance) - penalty * fitted)
        fitted += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    return fitted, covariance
