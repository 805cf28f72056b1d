"""A crowd as arrays, for simulating many studies without a market. Its votes are made up, and say nothing of people.

Each output has a `quality`. A worker sees `skill * quality + leniency + taste`, plus logistic noise, and says yes
where that is above 0. Ratings and choices come from the same impression.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

CORRELATION = 0.25  # between the outputs that one system gave for one item


def good_or_bad(
    rng: np.random.Generator, rates: Sequence[float], items: int, outputs: int | Sequence[int]
) -> pd.DataFrame:
    """Draw outputs of quality 1 or -1, good at each system's rate, and alike within an item and system."""
    size = 1 / CORRELATION - 1
    table = _outputs(len(rates), items, outputs)
    chance = rng.beta(size * np.array(rates), size * (1 - np.array(rates)), (items, len(rates)))
    good = rng.random(len(table)) < chance[table["item"], table["system"].cat.codes]
    return table.assign(quality=np.where(good, 1.0, -1.0))


def graded(
    rng: np.random.Generator,
    levels: Sequence[float],
    items: int,
    outputs: int | Sequence[int] = 1,
    *,
    item_sd: float = 1.0,
    interaction_sd: float = 0.0,
    output_sd: float = 1.0,
) -> pd.DataFrame:
    """Draw outputs whose quality is normal about each system's level, with parts for the item and for both at once."""
    table = _outputs(len(levels), items, outputs)
    cells = levels + rng.normal(0, item_sd, (items, 1)) + rng.normal(0, interaction_sd, (items, len(levels)))
    return table.assign(quality=cells[table["item"], table["system"].cat.codes] + rng.normal(0, output_sd, len(table)))


@dataclass(frozen=True, eq=False)
class ResponseModel:
    """How each worker answers. A skill of 0 guesses, one below 0 is contrary, and a huge leniency always says yes."""

    skill: np.ndarray
    leniency: np.ndarray
    appetite: np.ndarray  # how likely each is to come first to an item, relative to the others
    taste: np.ndarray | None = None  # workers x systems

    @classmethod
    def with_accuracy(cls, if_good: ArrayLike, if_bad: ArrayLike | None = None) -> "ResponseModel":
        """Return workers who judge `good_or_bad` outputs rightly this often. `if_bad` defaults to `if_good`."""
        chances = np.clip([if_good, if_good if if_bad is None else if_bad], 1e-12, 1 - 1e-12)
        good, bad = np.log(chances / (1 - chances))
        return cls((good + bad) / 2, (good - bad) / 2, np.ones(len(good)))

    @classmethod
    def varied(
        cls, rng: np.random.Generator, workers: int, leniency: float = 0.5, uneven: float = 0
    ) -> "ResponseModel":
        """Return workers of skill 1, with these SDs of their leniency and of the log of their appetite."""
        return cls(np.ones(workers), rng.normal(0, leniency, workers), rng.lognormal(0, uneven, workers))

    def with_taste(self, rng: np.random.Generator, systems: int, sd: float) -> "ResponseModel":
        """Give each worker a liking of their own for each system."""
        return replace(self, taste=rng.normal(0, sd, (len(self.skill), systems)))

    def votes(self, rng: np.random.Generator, outputs: pd.DataFrame, each: int = 3) -> pd.DataFrame:
        """Have `each` workers judge all the outputs of an item, which is a row of `outputs` and so a `unit`.

        The columns are those of `outputs`, `unit`, `worker`, `nth` (from 1), `mean` (the impression without its
        noise), `seen` and `label` (1 or 0).
        """
        item = outputs["item"].to_numpy()
        arrivals = rng.exponential(size=(item.max() + 1, len(self.skill))) / self.appetite
        panel = arrivals.argsort(1)[:, :each]
        unit, seat = np.divmod(np.arange(len(outputs) * panel.shape[1]), panel.shape[1])
        worker = panel[item[unit], seat]
        votes = outputs.iloc[unit].reset_index(drop=True)
        mean = self.skill[worker] * votes["quality"].to_numpy() + self.leniency[worker]
        if self.taste is not None:
            mean += self.taste[worker, votes["system"].cat.codes]
        seen = mean + rng.logistic(size=len(unit))
        return votes.assign(unit=unit, worker=worker, nth=seat + 1, mean=mean, seen=seen, label=(seen > 0).astype(int))


def as_ratings(votes: pd.DataFrame) -> pd.DataFrame:
    """Return the same impressions as ratings from 1 to 5."""
    return votes.assign(label=(3 + votes["seen"] / 2).round().clip(1, 5))


def as_choices(rng: np.random.Generator, votes: pd.DataFrame, ties: float = 0.0) -> pd.DataFrame:
    """Return each worker's choice between every two systems' first outputs, of which a share are `ties`.

    The chance of choosing "a" is logistic in the gap between their qualities, as in the Bradley-Terry model.
    """
    first = votes[votes["output"] == 0]
    systems = votes["system"].cat.categories
    # A choice is one judgment, so it draws one noise and not two.
    sides = first[["item", "worker", "nth", "system", "mean"]]
    pairs = sides.merge(sides, on=["item", "worker", "nth"], suffixes=("_a", "_b"))
    a, b = (pairs[f"system_{side}"].cat.codes.to_numpy(int) for side in "ab")
    pairs = pairs[a < b].reset_index(drop=True)
    contest = (a * len(systems) + b)[a < b]
    gap = pairs.pop("mean_a") - pairs.pop("mean_b") + rng.logistic(size=len(pairs))
    label = np.where(rng.random(len(pairs)) < ties, "tie", np.where(gap > 0, "a", "b"))
    unit = np.unique(pairs["item"].to_numpy() * len(systems) ** 2 + contest, return_inverse=True)[1]
    return pairs.assign(unit=unit, label=label)


def _outputs(systems: int, items: int, outputs: int | Sequence[int]) -> pd.DataFrame:
    """Return `item`, `system` ("s0", "s1", ...) and `output`, where `outputs` is a count for all or for each."""
    counts = np.broadcast_to(outputs, systems)
    system = np.tile(np.repeat(np.arange(systems), counts), items)
    return pd.DataFrame(
        {
            "item": np.repeat(np.arange(items), counts.sum()),
            "system": pd.Categorical.from_codes(system, [f"s{number}" for number in range(systems)]),
            "output": np.tile(np.concatenate([np.arange(count) for count in counts]), items),
        }
    )
