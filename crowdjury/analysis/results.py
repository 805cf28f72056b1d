"""From a table of votes to every statistic. docs/methods.md explains the methods."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan

import numpy as np
import pandas as pd

from crowdjury import __version__
from crowdjury.analysis import agreement, comparisons, position, preference, scores, verdicts, workers
from crowdjury.analysis.coding import code
from crowdjury.analysis.record import Record
from crowdjury.analysis.scores import Sample, Scored
from crowdjury.analysis.verdicts import Verdicts
from crowdjury.analysis.votes import Name, Scale, Votes, distinct
from crowdjury.errors import InputError

METHODS = ("majority", "plurality", "model")
_GROUP = ("test_set", "criterion", "label")


def evaluate(
    votes: pd.DataFrame,
    scale: Scale,
    *,
    method: str = "majority",
    quorum: int | None = None,
    tie_label: Hashable | None = None,
    way: str = "fixed",
    outputs: pd.DataFrame | None = None,
    rating_range: tuple[float, float] | None = None,
) -> "Results":
    """Analyse `votes`, whose columns are those of `Record.votes`; `item`, `worker` and `label` are enough.

    Every row counts, repeated or not. `quorum` is the number of votes that each output should have, where that is
    known, and `way` is how they were collected. `outputs` lists what should have been judged, so that outputs
    with no vote are counted. `tie_label` is given to outputs whose votes are all in and decide nothing.
    """
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Choose one of {', '.join(METHODS)}.")
    if scale == "rating" and (method != "majority" or tie_label is not None):
        raise InputError("Ratings are averaged, so they take no method or tie label. Or treat them as categories.")
    if quorum is not None and quorum < 1:
        raise InputError(f"A quorum of {quorum} is not possible. Give the number of votes that each output should get.")
    return Results(code(votes, scale, outputs, tie_label), method, quorum, tie_label, way, rating_range)


def evaluate_run(record: Record, *, method: str | None = None) -> "Results":
    """Analyse a run by the rules under which its votes were collected."""
    adaptive = record.way == "adaptive"
    outputs = record.outputs
    if record.stopped_early or "judge_score" in outputs:  # items that were never meant for people are not missing
        outputs = outputs[outputs["item"].isin(record.votes["item"])]
    return evaluate(
        record.votes.assign(test_set=record.test_set),
        record.scale,
        method=method or ("model" if adaptive else "majority"),
        quorum=None if adaptive else record.votes_per_output,
        way=record.way,
        outputs=outputs.assign(test_set=record.test_set),
        rating_range=record.rating_range,
    )


@dataclass(frozen=True, eq=False)
class Results:
    """Every table, each computed when it is first used. NaN marks what the votes cannot tell.

    Rows are per `test_set`, per `criterion` where the votes name one, and per `label` on the categorical scale.
    """

    coded: Votes
    method: str
    quorum: int | None
    tie_label: Hashable | None
    way: str
    rating_range: tuple[float, float] | None

    @property
    def scale(self) -> Scale:
        return self.coded.scale

    @property
    def votes(self) -> int:
        """How many votes count. One on a text that several outputs share is one vote."""
        return len(self._counted.once)

    @property
    def items(self) -> int:
        return distinct(self._counted.item)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """A row for each output: `label` (missing if undecided; a rating's mean), `status` and `votes`."""
        if self.scale == "rating":
            return scores.mean_ratings(self._counted, self.quorum)
        return verdicts.table(self._counted, self._verdicts)

    @cached_property
    def systems(self) -> pd.DataFrame:
        """Each system's `score` from `low` to `high`, best first: a percent, a mean rating or a best-worst score."""
        rows = [row for row, _ in self._scored]
        if self.scale == "rating":
            names = {"score": "z", "low": "z_low", "high": "z_high", "sd": "z_sd"}
            rows = [row | {names[key]: z[key] for key in names} for row, (z, _) in zip(rows, self._z, strict=True)]
        return _table(rows, "system test_set score low high n items workers")

    @cached_property
    def samples(self) -> dict[tuple, Sample]:
        """The votes behind each score, by test set, criterion and label (where there are any) and system."""
        return {_key(row, *_GROUP, "system"): sample for row, sample in self._scored}

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each pair's `difference` on shared items. Its interval and `p_adjusted` allow for the number of pairs."""
        rows: Iterable[Name]
        if self._too_many_systems:
            rows = []
        elif self.scale == "choice":
            rows = preference.head_to_head(self._counted, [row for row, _ in self._scored])
        elif self.scale == "rating":
            raw = comparisons.paired(self._scored, span=scores.span(self.rating_range or self._counted.value))
            standardised = comparisons.paired(self._z, span=scores.span(scores.z_scores(self._counted)))
            keys = ("difference", "low", "high", "p", "p_adjusted", "significant")
            rows = (row | {f"z_{key}": z[key] for key in keys} for row, z in zip(raw, standardised, strict=True))
        else:
            rows = comparisons.paired(self._scored, span=1, unit=100)
        return _table(rows, "system_a system_b test_set difference low high p p_adjusted significant items")

    @cached_property
    def agreement(self) -> pd.DataFrame:
        rows = agreement.coefficients(self._unselected(self._counted.once))
        return _table(rows, "test_set statistic value low high observed units votes")

    @cached_property
    def workers(self) -> pd.DataFrame:
        """Each worker's `agreement` with the others and `leniency`; under the model, `accuracy` and `information`."""
        frame = workers.quality(self.coded.once, self._unselected(self.coded.once))
        if self.method != "model":
            return frame
        return frame.join(self._model[1]) if self._overlap else frame.assign(accuracy=nan, information=nan)

    @cached_property
    def position(self) -> pd.DataFrame:
        return _table(position.bias(self._unselected(self._counted.once)), "test_set measure effect low high p votes")

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        """How far each score would `shift` if the excluded workers' votes counted too. Empty if there are none."""
        rows = []
        if self.coded.excluded.any():
            everyone = replace(self, coded=replace(self.coded, excluded=np.zeros(len(self.coded), bool)))
            others = {_key(row, *_GROUP, "system"): row for row, _ in everyone._scored}
            for row, _ in self._scored:
                other = others[_key(row, *_GROUP, "system")]
                kept = {key: row[key] for key in ("system", *_GROUP, "score") if key in row}
                restored = {f"{key}_all": other[key] for key in ("score", "low", "high")}
                rows.append(kept | restored | {"shift": other["score"] - row["score"]})
        return _table(rows, "system test_set score score_all low_all high_all shift")

    @cached_property
    def disputed(self) -> pd.DataFrame:
        return agreement.disputed(self._counted.once, self.verdicts)

    @property
    def scope(self) -> str:
        """What the intervals generalise over."""
        if not self.votes:
            return "There are no votes yet, so there are no intervals."
        people = distinct(self._counted.worker)
        judges = f"new workers drawn like these {people:,}" if people > 1 else "this same worker"
        return (
            f"Each 95% interval is for the score that the same procedure would give on average, over new items drawn "
            f"like these {self.items:,} and judged by {judges}. It does not cover mistakes that all such workers "
            "share, or other training runs or prompts."
        )

    @property
    def signature(self) -> str:
        parts = {
            "crowdjury": __version__,
            "scale": self.scale,
            "method": "mean" if self.scale == "rating" else self.method,
            "quorum": self.quorum or "none",
            "ties": "undecided" if self.tie_label is None else self.tie_label,
            "way": self.way,
            "interval": "95%,item+worker",
            "pairs": "holm",
        }
        return "|".join(f"{key}:{value}" for key, value in parts.items())

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader needs to know about these particular votes."""
        lonely = any(row["workers"] == 1 for row, _ in self._scored)
        few = any(row["items"] == 1 for row, _ in self._scored)
        unlinked = self.scale == "choice" and self.votes and self.systems["strength"].isna().any()
        modelled, thrifty, adaptive = self.method == "model", self.way == "thrifty", self.way == "adaptive"
        notes = {
            "Verdicts are the worker model's, not a majority's.": modelled and self._overlap,
            "No output has two votes, so they are counted without the worker model.": modelled and not self._overlap,
            "Agreement uses only each output's first votes, since the rest were bought where those differed.": thrifty,
            "Agreement is not given, since second votes were bought where the first left doubt.": adaptive,
            "Agreement is not given, since no output has two votes.": not self._overlap and not adaptive,
            "A score from a single worker has an interval that holds for that worker only.": lonely,
            "A score from a single item has no interval.": few,
            "Bradley-Terry strengths need a chain of comparisons that links all the systems.": unlinked,
            f"More than {comparisons.MOST_SYSTEMS} systems are not compared in pairs.": self._too_many_systems,
        }
        return tuple(note for note, applies in notes.items() if applies)

    @cached_property
    def _counted(self) -> Votes:
        return self.coded.where(~self.coded.excluded)

    @property
    def _overlap(self) -> bool:
        return bool(self._counted.cast.max(initial=0) > 1)

    def _unselected(self, votes: Votes) -> Votes:
        """Return the votes that would have been bought whatever the earlier ones said."""
        sure = {"thrifty": (self.quorum or 3) // 2 + 1, "adaptive": 1}.get(self.way, inf)
        return votes.where(votes.nth <= sure)

    @cached_property
    def _model(self) -> tuple[np.ndarray, pd.DataFrame]:
        return workers.modelled(self._counted.once)

    @cached_property
    def _verdicts(self) -> Verdicts:
        if self.method == "model" and self._overlap:
            found = verdicts.believe(self._counted, self._model[0])
        else:
            found = verdicts.count(self._counted, self.quorum, plurality=self.method == "plurality")
        return verdicts.label_ties(found, self._counted, self.tie_label)

    @cached_property
    def _scored(self) -> list[Scored]:
        if self.scale == "rating":
            scored = list(scores.means(self._counted, self._counted.value, self.rating_range))
        elif self.scale == "choice":
            scored = list(preference.standings(self._counted))
        else:
            scored = list(scores.shares(self._counted, self._verdicts, thrifty=self.way == "thrifty"))
        if self.scale == "categorical":  # no label is known to be the good one
            return scored
        groups = list(dict.fromkeys(_key(row, *_GROUP) for row, _ in scored))
        return sorted(scored, key=lambda s: (groups.index(_key(s[0], *_GROUP)), np.nan_to_num(-s[0]["score"], nan=inf)))

    @cached_property
    def _z(self) -> list[Scored]:
        """The scores on standardised ratings, in the order of the raw ones."""
        found = {_key(s[0], *_GROUP, "system"): s for s in scores.means(self._counted, scores.z_scores(self._counted))}
        return [found[key] for key in self.samples]

    @property
    def _too_many_systems(self) -> bool:
        return len({row["system"] for row, _ in self._scored}) > comparisons.MOST_SYSTEMS


def _key(row: Name, *columns: str) -> tuple:
    return tuple(row[column] for column in columns if column in row)


def _table(rows: Iterable[Name], columns: str) -> pd.DataFrame:
    """Return the rows as a table, which has at least `columns` even when there are none."""
    listed = list(rows)
    return pd.DataFrame(listed, columns=None if listed else columns.split())
