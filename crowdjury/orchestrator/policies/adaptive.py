"""Spend each further vote where the worker model is least sure, and stop buying votes that tell it nothing.

Votes are bought in rounds. Each of the first few publishes more items with one vote each, so that poor workers are
found while most of the money is unspent. Every round also adds a vote to the most doubtful entries so far.
"""

import numpy as np
import pandas as pd

from crowdjury.analysis.model import Fit, fit
from crowdjury.orchestrator.policies.policy import Decision, Policy

_WAVES = np.array([0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1])  # the share of items that are out after each
_PANEL = 3  # the first wave's votes, from which the model learns who agrees; also the fewest workers that a study has
_PACE = 0.8  # of the budget for further votes, spent as items go out. The rest waits for the best-informed model
_SURE = 0.01  # a verdict less likely than this to be wrong gets no more votes
_EVIDENCE = 10  # votes that others have checked, before a worker can be barred
_USELESS = 0.4  # of the information in the average vote
_MOST_BARRED = 0.25


def adaptive(policy: Policy, entries: pd.DataFrame, votes: pd.DataFrame, barred: frozenset[int]) -> Decision:
    """Start a round once the last is in. Until then, ask only for what is on order and for missing first votes."""
    item, entry, worker = entries["item"].to_numpy(int), votes["entry"].to_numpy(int), votes["worker"].to_numpy(int)
    held = np.bincount(entry, minlength=len(item))
    full = entries["full"].to_numpy(bool) if "full" in entries else np.zeros(len(item), bool)
    ordered = np.where(full, held, entries["ordered"].to_numpy(int))
    budget = policy.most_votes(len(item))

    waves = np.unique(np.ceil(_WAVES * (item.max(initial=-1) + 1)))
    wave = np.searchsorted(waves, item[(ordered > 0) | full].max(initial=-1) + 1)
    out, first = item < waves[wave], item < waves[0]
    panel = min(_PANEL, policy.max_votes, 1 + (budget - len(item)) // max(first.sum(), 1))
    least = np.where(first, panel, 1) * ~full
    wanted = np.maximum(ordered, least * out)
    if (wanted > held).any() or not len(entry):
        return Decision(wanted)

    spare = budget - np.maximum(held, least).sum()
    if out.all():
        spend = max(spare // 2, budget // 50, 1)
    else:
        spend = int(out.sum() * (1 + _PACE * (policy.budget - 1))) - held.sum()
        wanted = np.maximum(wanted, least * (item < waves[wave + 1]))

    label, labels = pd.factorize(votes["label"], sort=True)
    model = fit(entry, worker, label, max(len(labels), 2), n_units=len(item))
    present = np.setdiff1d(worker[-max(len(worker) // 4, 1) :], list(barred))
    bar = _useless(model, np.bincount(worker, held[entry] > 1), present, barred)
    present = np.setdiff1d(present, list(bar))
    # Nobody is asked twice, and the pool is unseen, so go past the panel only while someone at work could answer.
    fresh = np.bincount(entry, np.isin(worker, present), len(item)) < len(present)
    doubt = 1 - model.posterior.max(1)
    open_ = np.flatnonzero(out & ~full & (held < policy.max_votes) & (fresh | (held < _PANEL)) & (doubt > _SURE))
    wanted[open_[np.argsort(-doubt[open_], kind="stable")[: max(min(spend, spare), 0)]]] += 1
    return Decision(wanted, bar if (wanted > held).any() else frozenset())


def _useless(model: Fit, checked: np.ndarray, present: np.ndarray, barred: frozenset[int]) -> frozenset[int]:
    """Pick those whose votes say little, the most costly first. Never bar so many that no panel is left."""
    usual = np.average(model.information, weights=model.votes)
    poor = (checked >= _EVIDENCE) & (model.information < _USELESS * usual)
    worst = np.argsort(model.votes * (model.information - usual), kind="stable")
    known = len(barred | set(np.flatnonzero(model.votes).tolist()))
    room = min(int(_MOST_BARRED * known) - len(barred), len(present) - _PANEL)
    return frozenset([worker for worker in worst[poor[worst]].tolist() if worker not in barred][: max(room, 0)])
