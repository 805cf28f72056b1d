"""The results of one question: its scores, comparisons, findings and measures of quality."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from crowdjury import __version__
from crowdjury.analysis.adjudication import adjudication_sentence
from crowdjury.analysis.contributions import ScorerTable
from crowdjury.analysis.inference.claims import Claim, Sizes
from crowdjury.analysis.inference.fixed import Fixed
from crowdjury.analysis.inference.interface import Inference
from crowdjury.analysis.inference.quantities import Family
from crowdjury.analysis.quality import agreement, workers
from crowdjury.analysis.quality.listener_screen import Screening
from crowdjury.analysis.record import Measure
from crowdjury.analysis.results.drift import corrected, drift_rows
from crowdjury.analysis.results.findings import findings_of
from crowdjury.analysis.results.notes import on_agreement, on_comparisons, on_missing_coefficients, on_scores
from crowdjury.analysis.results.ranks import Ranking, rank
from crowdjury.analysis.results.rows import RowMaker, by_system, exclusion_rows, table
from crowdjury.analysis.scorers import Rules, Scorer, scorer_for
from crowdjury.analysis.votes import Name, Votes, distinct


@dataclass(frozen=True, eq=False)
class Results:
    """Every table of one question, each computed when it is first used. NaN marks what the votes cannot tell.

    Rows are per `test_set`, per `criterion` where the votes name one, and per `label` where each has a score.
    """

    coded: Votes
    rules: Rules
    claim: Claim
    inference: Inference
    by: tuple[str, ...] = ()
    study_raters: int | None = None  # of all the study's questions, so that each makes the same claim
    anchored: "Results | None" = None  # in a study that has grown: the results with the anchors that measure drift
    screening: Screening | None = None  # the votes of those it removed are `excluded` in `coded`

    @property
    def question(self) -> Measure:
        return self.rules.question

    @property
    def scale(self) -> str:
        return self.question.scale

    @property
    def method(self) -> str:
        return self.rules.method

    @property
    def criteria(self) -> list[str]:
        """The question's name, or those of the criteria that a file's votes name."""
        if self.question.name:
            return [self.question.name]
        return self.coded.units["criterion"].unique().tolist() if "criterion" in self.coded.units else []

    @cached_property
    def scorer(self) -> Scorer:
        """The scale's scorer, which holds the votes that count."""
        return scorer_for(self.scale)(self.coded.where(~self.coded.excluded), self.rules)

    @cached_property
    def sizes(self) -> Sizes:
        return sizes_of(self.scorer.votes)

    @property
    def votes(self) -> int:
        """How many votes count. One on a text that several outputs share is one vote."""
        return self.sizes.votes

    @property
    def items(self) -> int:
        return self.sizes.items

    @property
    def verdicts(self) -> pd.DataFrame:
        """A row for each output: `label` (missing if undecided; a rating's mean), `status` and `votes`.

        Where the researcher settled some, `adjudicated` marks them, and `status` still says what the votes decided.
        """
        found = self.scorer.verdicts
        if self.rules.adjudications:
            return found.assign(adjudicated=np.isin(np.arange(len(found)), list(self.rules.adjudications)))
        return found

    @cached_property
    def adjudication_note(self) -> str:
        """A sentence on how many verdicts the researcher settled, or "" if none."""
        if not self.rules.adjudications:
            return ""
        by_votes = type(self.scorer)(self.scorer.votes, replace(self.rules, adjudications={}))
        return adjudication_sentence(self.scorer, by_votes)

    @property
    def settled(self) -> np.ndarray:
        """For each row of `verdicts`, whether no vote that is still due could change a score."""
        return self.scorer.settled()

    @cached_property
    def families(self) -> list[Family]:
        if self.anchored is None:
            return list(self.scorer.families())
        return list(corrected(self.scorer.families(), self.anchored.families))

    @cached_property
    def drift(self) -> pd.DataFrame:
        """For each `addition`, the `drift` from `before` to `after` in the score of `n` outputs judged again."""
        rows = () if self.anchored is None else drift_rows(self.anchored.families, self.claim)
        return table(rows, "addition test_set before after drift low high n corrects")

    @cached_property
    def rankings(self) -> list[Ranking]:
        return [rank(family, self.inference) for family in self.families]

    @cached_property
    def beside(self) -> tuple[str, Claim] | None:
        """The name and claim of the intervals that stand beside the main ones, where few raters leave a choice."""
        return self._other_claim if self.inference.fixed_sample else None

    @cached_property
    def systems(self) -> pd.DataFrame:
        """Each system's `score` from `low` to `high`, best first, and its ranks from `rank_low` to `rank_high`."""
        rows = [row for ranking in self.rankings for row in self._rows.systems(ranking)]
        if self.scorer.per_label:
            rows = by_system(rows)
        systems = table(rows, "system test_set score low high n items workers rank_low rank_high")
        return systems.astype({"rank_low": "Int64", "rank_high": "Int64"})

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each pair's `difference`, and its `basis`. The interval and `p_adjusted` allow for the number of pairs."""
        rows = (row for ranking in self.rankings for row in self._rows.comparisons(ranking))
        return table(rows, "system_a system_b test_set difference low high p p_adjusted significant items basis")

    @cached_property
    def findings(self) -> list[tuple[Name, str]]:
        """The name of each test set and criterion, and a sentence that says who won there."""
        return findings_of(self.scorer, self.rankings, self.claim.given(self.sizes), cast=len(self.coded))

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        """Each system's score within each `group`, which is one value of the item column that `by` names."""
        rows: list[Name] = []
        fixed = Fixed(self.claim)
        maker = RowMaker(fixed, self.claim, self._other_claim)
        for column in self.by:
            for family in self._families_of(partial(_in_groups, column=column)):
                rows += [{"by": column} | row for row in maker.scores(family, fixed.scores(family))]
        return table(rows, "by group system test_set score low high n items workers")

    @cached_property
    def agreement(self) -> pd.DataFrame:
        rows = [row for row in self._agreement if "value" in row]
        rows = [{key: value for key, value in row.items() if key != "missing"} for row in rows]
        return table(rows, "test_set statistic distance value low high observed units votes")

    @cached_property
    def missing_agreement(self) -> tuple[str, ...]:
        """Why each coefficient that a reader might look for is not given."""
        return tuple(on_missing_coefficients(self._agreement))

    @cached_property
    def workers(self) -> pd.DataFrame:
        """Each worker's `agreement` with the others and `leniency`; under the model, `accuracy` and `information`."""
        cast = self.coded.once
        frame = pd.DataFrame({"worker": cast.workers, "votes": np.bincount(cast.worker, minlength=len(cast.workers))})
        figures = self.scorer.worker_columns(cast, self.scorer.unselected(cast.without_repeats))
        return frame.assign(excluded=workers.mean(cast, cast.excluded) > 0, **figures)

    @cached_property
    def position(self) -> pd.DataFrame:
        rows = self.scorer.position_bias(self.scorer.unselected(self.scorer.votes.once), self.claim)
        return table(rows, "test_set measure effect low high p votes")

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        """How far each score would `shift` if the excluded workers' votes counted too. Empty if there are none."""
        rows = []
        if self.coded.excluded.any():
            everyone = self._families_of(replace)  # a copy, so that its caches go with it
            rows = exclusion_rows(self.systems, self.families, everyone, self.claim)
        return table(rows, "system test_set score low high score_all low_all high_all shift")

    @cached_property
    def disputed(self) -> pd.DataFrame:
        """The verdicts whose votes lie furthest apart, with their details and a `tally` of those votes."""
        found = agreement.disputed(self._independent, self.scorer.distances, self.scorer.label_text)
        parts = [
            self.verdicts.iloc[found.index],
            self.coded.details.filter(["input", "text_a", "text_b"]).iloc[found.index],
            found,
        ]
        return pd.concat(parts, axis=1).reset_index(drop=True)

    @cached_property
    def tables(self) -> list[ScorerTable]:
        """The tables that only this question's scale, or its screen, has."""
        own = list(self.scorer.tables(self.claim)) if self.votes else []
        if self.screening and len(self.screening.listeners):
            own.append(self.screening.table)
        return own

    @property
    def scope(self) -> str:
        """What the intervals generalise over."""
        return self.inference.scope(self.sizes)

    @property
    def signature(self) -> str:
        """The version and the settings that the figures depend on, to be quoted with them."""
        rules = self.rules
        parts = {
            "crowdjury": __version__,
            "scale": self.scale,
            "method": self.scorer.method_name,
            "quorum": rules.quorum or "none",
            "ties": "undecided" if rules.tie_label is None else rules.tie_label,
            "way": rules.way,
        }
        if rules.adjudications:
            parts["adjudicated"] = len(rules.adjudications)
        if screen := self.question.screen:
            parts["screen"] = f"{screen.least:g},{screen.share:g}"
        if self.question.lower_is_better:
            parts["better"] = "lower"
        return "|".join([*(f"{key}:{value}" for key, value in parts.items()), self.inference.signature])

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader needs to know about these particular votes."""
        if not self.scorer.scored:
            return (self.adjudication_note,) if self.adjudication_note else ()
        notes = (
            *self.scorer.notes(self.systems),
            *on_agreement(self.scorer, self._independent, self.votes),
            self.screening.sentence if self.screening else "",
            self.adjudication_note,
            *on_scores(self.systems, self.rankings, self.claim, self.sizes),
            *on_comparisons(self.rankings, required=self.question.required),
        )
        return tuple(note for note in notes if note)

    def _families_of(self, chosen: Callable[[Votes], Votes]) -> Iterable[Family]:
        """Score the votes that `chosen` makes of all those cast."""
        families = type(self.scorer)(chosen(self.coded), self.rules).families()
        if self.anchored is None:
            return families
        return corrected(families, self.anchored._families_of(chosen))

    @cached_property
    def _independent(self) -> Votes:
        """The votes that can agree or disagree: one for each worker and text."""
        return self.scorer.votes.once.without_repeats

    @cached_property
    def _agreement(self) -> list[Name]:
        return list(self.scorer.agreement(self.scorer.unselected(self._independent), self.claim))

    @property
    def _other_claim(self) -> tuple[str, Claim] | None:
        return self.claim.beside(replace(self.sizes, raters=self.study_raters or self.sizes.raters))

    @property
    def _rows(self) -> RowMaker:
        return RowMaker(self.inference, self.claim, self.beside)


def sizes_of(votes: Votes) -> Sizes:
    """Count the votes as they were cast, and their items, raters and documents."""
    items = distinct(votes.item)
    documents = items if votes.document is votes.item else distinct(votes.document)
    cast = int((votes.unit == votes.shown).sum())
    return Sizes(cast, items, distinct(votes.worker), documents if documents < items else 0)


def _in_groups(coded: Votes, column: str) -> Votes:
    """Return the votes that count, with each unit's `group` by an item column."""
    groups = coded.details[column].astype(object).fillna("").astype(str).replace("", "(none)")
    return replace(coded.where(~coded.excluded), units=coded.units.assign(group=groups))
