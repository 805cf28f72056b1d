"""How many votes to buy next. No database, no network, no memory: the same votes give the same decision."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Policy:
    """A way to collect votes: study.toml's [collect] table."""

    way: Literal["fixed", "thrifty", "adaptive"] = "fixed"
    votes: int = 3
    until: Literal["all", "decided", "width"] = "all"
    width: float | None = None
    scale: Literal["binary", "rating", "choice", "text"] = "binary"
    rating_range: tuple[float, float] | None = None
    budget: float = 2.0
    max_votes: int = 7
    wave: int | None = None


@dataclass(frozen=True)
class Decision:
    wanted: np.ndarray
    bar: frozenset[int] = frozenset()
    stopped: str | None = None


def decide(
    policy: Policy, entries: pd.DataFrame, credits: pd.DataFrame, votes: pd.DataFrame, barred: frozenset[int]
) -> Decision:
    wanted = np.full(len(entries), policy.votes)
    if policy.way == "thrifty":
        entry = votes["entry"].to_numpy(int)
        codes, labels = pd.factorize(votes["label"])
        kinds = max(len(labels), 1)
        counts = np.bincount(entry * kinds + codes, minlength=len(entries) * kinds).reshape(-1, kinds)
        wanted = np.minimum(wanted, counts.sum(1) + np.maximum(policy.votes // 2 + 1 - counts.max(1), 0))
    return Decision(wanted)
