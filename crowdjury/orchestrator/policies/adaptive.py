"""Spend each further vote where the worker model is least sure, and stop buying votes that tell it nothing.

Votes are bought in rounds. Each of the first few publishes more items with one vote each, so that poor workers are
found while most of the money is unspent. Every round also adds a vote to the most doubtful units so far.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from crowdjury.analysis.quality.worker_model import fit
from crowdjury.orchestrator.policies.frames import answers_to, item_places
from crowdjury.orchestrator.policies.settings import Decision, Policy

_WAVES = np.array([0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1])  # the share of items that are out after each
_PANEL = 3  # the first wave's votes, from which the model learns who agrees; also the fewest workers that a study has
_PACE = 0.8  # of the budget for further votes, spent as items go out. The rest waits for the best-informed model
_SURE = 0.01  # a verdict less likely than this to be wrong gets no more votes
_EVIDENCE = 10  # votes that others have checked, before a worker can be barred
_USELESS = 0.4  # of the information in the average vote
_MOST_BARRED = 0.25


def adaptive(
    policy: Policy,
    units: pd.DataFrame,
    votes: pd.DataFrame,
    barred: frozenset[int],
    authors: Mapping[int, frozenset[int]],
) -> Decision:
    """Start a round once the last is in. Until then, ask only for what is on order and for missing first votes."""
    collect = policy.collect
    item = item_places(units)
    held = units["held"].to_numpy(int)
    full = units["full"].to_numpy(bool)
    ordered = np.where(full, held, units["ordered"].to_numpy(int))
    budget = policy.most_votes(len(item))

    waves = np.unique(np.ceil(_WAVES * (item.max() + 1)))
    wave = np.searchsorted(waves, item[(ordered > 0) | full].max(initial=-1) + 1)
    out, first = item < waves[wave], item < waves[0]
    panel = min(_PANEL, collect.max_votes, 1 + (budget - len(item)) // first.sum())
    least = np.where(full, 0, np.where(first, panel, 1))
    wanted = np.maximum(ordered, np.where(out, least, 0))
    if (wanted > held).any():
        return Decision(wanted)

    spare = budget - np.maximum(held, least).sum()
    if out.all():
        spend = max(spare // 2, budget // 50, 1)
    else:
        spend = int(out.sum() * (1 + _PACE * (collect.budget - 1))) - held.sum()
        wanted = np.maximum(wanted, np.where(item < waves[wave + 1], least, 0))
    if votes.empty:
        return Decision(wanted)

    doubt, information = _doubt_and_information(policy, votes, len(item))
    assignments = votes.drop_duplicates(["unit", "worker"]) if len(policy.questions) > 1 else votes
    unit = assignments["unit"].to_numpy(int)
    worker = assignments["worker"].to_numpy(int)
    present = np.setdiff1d(worker[-max(len(worker) // 4, 1) :], list(barred))
    # Every item must keep a panel of people who did not write for it.
    spare_workers = len(present) - _count_authors(present, authors, units).max() - _PANEL
    bar = _workers_to_bar(information, np.bincount(worker), np.bincount(worker, held[unit] > 1), spare_workers, barred)
    present = np.setdiff1d(present, list(bar))
    # Nobody votes twice, or on an item that they wrote for. The pool is unseen, so go past the panel only while
    # someone at work could answer.
    ineligible = np.bincount(unit, np.isin(worker, present), len(item)) + _count_authors(present, authors, units)
    fresh = ineligible < len(present)
    open_ = np.flatnonzero(out & ~full & (held < collect.max_votes) & (fresh | (held < _PANEL)) & (doubt > _SURE))
    wanted[open_[np.argsort(-doubt[open_], kind="stable")[: max(min(spend, spare), 0)]]] += 1
    return Decision(wanted, bar if (wanted > held).any() else frozenset())


def _count_authors(workers: np.ndarray, authors: Mapping[int, frozenset[int]], units: pd.DataFrame) -> np.ndarray:
    """Return how many of these workers wrote for each unit's item."""
    among = set(workers.tolist())
    counts = {item: len(among & theirs) for item, theirs in authors.items()}
    return units["item"].map(counts).fillna(0).to_numpy(int)


def _doubt_and_information(policy: Policy, votes: pd.DataFrame, units: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the chance that each unit's least sure verdict is wrong, and the mean information in a worker's vote."""
    workers = int(votes["worker"].max()) + 1
    doubt = np.zeros(units)
    information = np.zeros(workers)
    cast = np.zeros(workers)
    for question in policy.settling:
        answers = answers_to(question, votes)
        if answers.empty:
            continue
        unit = answers["unit"].to_numpy(int)
        worker = answers["worker"].to_numpy(int)
        label, labels = pd.factorize(answers["label"], sort=True)
        model = fit(unit, worker, label, max(len(labels), 2), n_units=units, n_workers=workers)
        doubt[unit] = np.maximum(doubt[unit], 1 - model.posterior.max(1)[unit])
        information += model.votes * model.information
        cast += model.votes
    return doubt, np.divide(
        information, cast, out=np.full(workers, information.sum() / (cast.sum() or 1)), where=cast > 0
    )


def _workers_to_bar(
    information: np.ndarray, cast: np.ndarray, checked: np.ndarray, spare_workers: int, barred: frozenset[int]
) -> frozenset[int]:
    """Return the workers to bar: those whose votes say little, the most costly first, and at most `spare_workers`."""
    usual = np.average(information, weights=cast)
    poor = (checked >= _EVIDENCE) & (information < _USELESS * usual)
    worst = np.argsort(cast * (information - usual), kind="stable")
    known = len(barred | set(np.flatnonzero(cast).tolist()))
    room = min(int(_MOST_BARRED * known) - len(barred), spare_workers)
    return frozenset([worker for worker in worst[poor[worst]].tolist() if worker not in barred][: max(room, 0)])
