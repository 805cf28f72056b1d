"""Deciding how many votes to buy next. The decision depends only on its arguments, so a crash cannot change it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from crowdjury.orchestrator.policies.settings import Decision, Policy
from crowdjury.orchestrator.policies.thrifty import thrifty

__all__ = ["Decision", "Policy", "decide"]


def decide(
    policy: Policy,
    units: pd.DataFrame,
    credits: pd.DataFrame,
    votes: pd.DataFrame,
    barred: frozenset[int],
    authors: Mapping[int, frozenset[int]] | None = None,
) -> Decision:
    """Say how many valid votes each unit should have for now. It may be asked at any moment, and again.

    - `units` has a row for each unit, from 0: `item` (its item's place in the random publishing order, in which
      there may be gaps), `about` (its subject), `held` (valid assignments in hand), `ordered` (those, plus the ones
      bought and still outstanding) and `full`. Where `full` is true nobody is left to vote on the unit, and the
      adaptive way makes do with what it has. `document` names the item's document, in a study that has some.
    - `credits` has a row for each output, pair or set that a unit stands for: `unit`, and `system`, or `system_a` and
      `system_b`, or `systems` as in `Record.votes`. It is read only where the study may stop early.
    - `votes` has the valid votes in order of arrival: `unit`, `worker` (from 0), `criterion` (the question's name)
      and `label`, as in `Record.votes`. It is not read for fixed votes on every item.
    - `barred` holds the workers who get no more work.
    - `authors` has the workers who wrote for each item, by its place. They may not vote on it.
    """
    collect = policy.collect
    if units.empty:
        return Decision(np.zeros(0, int))
    if collect.way == "adaptive":
        from crowdjury.orchestrator.policies.adaptive import adaptive  # SciPy is slow to import

        return adaptive(policy, units, votes, barred, authors or {})
    wanted = thrifty(policy, units, votes) if collect.way == "thrifty" else np.full(len(units), collect.votes)
    if collect.until == "all":
        return Decision(wanted)
    from crowdjury.orchestrator.policies.stopping import in_waves

    return in_waves(policy, wanted, units, credits, votes)
