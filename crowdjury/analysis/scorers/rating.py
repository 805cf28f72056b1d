"""Ratings: each system's mean, raw, standardised within workers, and with raters' leniency taken out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from math import isfinite, nan

import numpy as np
import pandas as pd

from crowdjury.analysis.formatting import Column, figure, interval, number, p_text
from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.quantities import UNBOUNDED, Bounds, Family, Quantity, Sample
from crowdjury.analysis.quality import agreement, position, workers
from crowdjury.analysis.record import Measure
from crowdjury.analysis.scorers import leniency, z_scores
from crowdjury.analysis.scorers.base import Headline, Rules, Scorer, sizes
from crowdjury.analysis.verdicts import DECIDED, INCOMPLETE, UNJUDGED, status_column
from crowdjury.analysis.votes import PANEL, Name, Votes, distinct
from crowdjury.errors import InputError

_CUSTOMARY_RANGES = ((0, 1), (1, 5), (0, 5), (1, 7), (-2, 2), (-3, 3), (1, 10), (0, 10), (0, 100))
_ENOUGH_TO_SHOW_RANGE = 20
_MOST_BUTTONS = 11


class RatingScorer(Scorer):
    """Scores any answer that stands for a number. A subclass can override `number` to say which."""

    scale = "rating"
    allowed = "a number"
    numeric = True
    digits = 3
    heading = "Mean"
    agreement_heading = "Correlation"

    @classmethod
    def number(cls, label: object) -> float:
        """Return the number that an answer stands for, or NaN if it is not a valid answer."""
        try:
            return float(label)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            return nan

    @classmethod
    def read_labels(cls, found: pd.Index, rules: Rules) -> tuple[np.ndarray, pd.Index]:
        numbers = np.array([cls.number(label) for label in found.tolist()], float)
        labels = pd.Index(np.unique(numbers[np.isfinite(numbers)]))
        return labels.get_indexer(numbers), labels

    @classmethod
    def check(cls, rules: Rules) -> None:
        if rules.method != "majority" or rules.tie_label is not None:
            raise InputError("Ratings are averaged, so they take no method or tie label. Or treat them as categories.")

    @classmethod
    def bounds(cls, question: Measure) -> Bounds | None:
        return question.rating_range

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        votes, cast = self.votes, self.votes.per_unit()
        status = np.select([cast == 0, cast < (self.rules.quorum or 0)], [UNJUDGED, INCOMPLETE], DECIDED)
        size = np.where(cast > 0, cast, nan)
        label, z = votes.per_unit(votes.value) / size, votes.per_unit(self._z) / size
        return votes.units.assign(label=label, z=z, status=status_column(status), votes=cast)

    def families(self) -> Iterator[Family]:
        if not self._z_compares:
            yield from map(leniency.with_leniency_removed, self._means(self.votes))
            return
        standardised = self._means(self.votes.with_values(self._z), standardised=True)
        criteria = {
            name.get("criterion"): z_scores.Standardisation(own) for name, _, own in self.votes.split("criterion")
        }
        for raw, z in zip(self._means(self.votes), standardised, strict=True):
            standardisation = criteria[raw.name.get("criterion")]
            mean_z = [standardisation.mean_z_score(score, raw.bounds) for score in z.scores]
            scores = [
                replace(a, facts=a.facts | {"z_sd": b.facts["sd"]}) for a, b in zip(raw.scores, z.scores, strict=True)
            ]
            family = replace(raw, scores=scores, companions={"z": mean_z}, also_compared={"z": z})
            yield leniency.with_leniency_removed(family)

    def agreement(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        return agreement.numeric(votes, claim)

    def distances(self, votes: Votes) -> np.ndarray:
        return agreement.squared_distances(votes)

    def worker_columns(self, cast: Votes, usable: Votes) -> Mapping[str, np.ndarray]:
        return {
            "agreement": workers.correlation(usable),
            "mean": workers.mean(cast, cast.value),
            "leniency": workers.leniency(usable),
        }

    def position_bias(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        values = votes.labels.to_numpy(float)
        return position.down_the_page(votes, claim, [({}, values)], "rating", np.ptp(values) if len(values) else 0)

    @property
    def score_name(self) -> str:
        return "mean rating"

    @property
    def method_name(self) -> str:
        return "mean"

    def headline(self, rows: pd.DataFrame) -> Headline:
        return leniency.headline(rows, super().headline(rows))

    def tested_figure(self, rows: pd.DataFrame) -> Headline:
        return leniency.tested_figure(rows, super().headline(rows))

    def further_columns(self, rows: pd.DataFrame) -> dict[str, Column]:
        columns = leniency.columns(rows, super().headline(rows), self.digits)
        columns["SD"] = number("sd", 3)
        if "z" in rows:
            columns["z"] = number("z", 3)
        if "z_low" in rows:
            columns["z: 95% CI"] = interval("z_low", "z_high", 3)
        columns |= super().further_columns(rows)
        if rows["undecided"].any():
            columns["Unrated"] = number("undecided", 0)
        return columns

    def difference_columns(self, rows: pd.DataFrame) -> dict[str, Column]:
        if "z_difference" not in rows:
            return {}
        return {"z: A - B": number("z_difference", 3), "z: adjusted p": lambda row: p_text(row["z_p_adjusted"])}

    def score_notes(self, rows: pd.DataFrame) -> list[str]:
        which = f"{self.noun}s" if self.question.required else f"{self.noun}s that have an answer"
        z = "z is standardised within each worker" if "z" in rows else "there is no z, as most raters saw one system"
        return [f"Ratings are averaged per {self.noun}, then over the n {which}; {z}.", *leniency.notes(rows)]

    def label_text(self, label: object) -> str:
        return figure(float(label)).rstrip("0").removesuffix(".")  # type: ignore[arg-type]

    @property
    def task_phrase(self) -> str:
        limits = self.question.rating_range
        return "on a scale from {:g} to {:g}".format(*limits) if limits else "by rating"

    @property
    def aggregation_sentence(self) -> str:
        both = ", both raw and as z-scores within each worker" if self._z_compares else ""
        return f"Ratings were averaged for each {self.noun} and then each system{both}."

    @property
    def offered(self) -> tuple[str, int | None]:
        limits, labels = self.question.rating_range, self.votes.labels
        if limits and self.rules.in_study and isfinite(limits[1] - limits[0]):
            return "{:g} to {:g}".format(*limits), int(limits[1] - limits[0] + 1)
        return f"{labels.min():g} to {labels.max():g}" if len(labels) else "", None

    @property
    def answer_form(self) -> str:
        return "Slider" if (self.offered[1] or 0) > _MOST_BUTTONS else super().answer_form

    @cached_property
    def _z_compares(self) -> bool:
        """Whether z-scores can tell systems apart. Those of a worker who saw only one system average 0 for it."""
        votes = self.votes
        if "system" not in votes.units or votes.units["system"].nunique() < 2:
            return True
        system, systems = pd.factorize(votes.units["system"])
        seen = pd.unique(votes.worker.astype(np.int64) * len(systems) + system[votes.unit]) // len(systems)
        saw_one = np.bincount(seen, minlength=len(votes.workers)) == 1
        return 2 * saw_one[votes.worker].sum() <= len(votes)

    @cached_property
    def _z(self) -> np.ndarray:
        return z_scores.standardised(self.votes)

    def _means(self, votes: Votes, *, standardised: bool = False) -> Iterator[Family]:
        """Yield each system's mean and sample SD over outputs, after averaging the ratings of each output."""
        panels: dict[tuple, list[Quantity]] = {}
        ranges = {name.get("criterion"): apparent_range(own.value) for name, _, own in votes.split("criterion")}
        for name, units, own in votes.split("system", *PANEL):
            system, sample, n = name.pop("system"), Sample.of(own, own.value, 1 / own.cast), distinct(own.unit)
            squares = sample.weight @ (own.unit_mean(own.value) - sample.mean) ** 2
            sd = np.sqrt(squares / (n - 1)) if n > 1 else nan
            facts = {"n": n, **sizes(own), "undecided": len(units) - n, "sd": sd}
            bounds = UNBOUNDED if standardised else self.bounds(self.question) or ranges[name.get("criterion")]
            panels.setdefault(tuple(name.items()), []).append(Quantity((system,), (sample,), bounds, facts=facts))
        for panel, scores in panels.items():
            lower, paired = self.question.lower_is_better, self.question.required
            yield Family(dict(panel), scores, scores[0].bounds, lower, paired=paired)


def apparent_range(values: np.ndarray) -> Bounds:
    """Return the ends of a scale that nobody stated: the lowest and highest rating given.

    A few ratings, or identical ones, do not show the scale, so they get the narrowest customary one that holds them.
    """
    if not len(values):
        return UNBOUNDED
    low, high = float(values.min()), float(values.max())
    if len(values) >= _ENOUGH_TO_SHOW_RANGE and low < high:
        return low, high
    for bottom, top in _CUSTOMARY_RANGES:
        if bottom <= low and high <= top:
            return float(bottom), float(top)
    if low < high:
        return UNBOUNDED
    return min(0, 2 * low), max(0, 2 * high)  # with the one rating in the middle
