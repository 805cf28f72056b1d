"""From a table of votes to every statistic. docs/methods.md explains the methods."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import isnan, nan

import numpy as np
import pandas as pd

from crowdjury import __version__
from crowdjury.analysis import agreement, drift, ranking, workers
from crowdjury.analysis.adjudication import adjudication_sentence, labels_by_unit
from crowdjury.analysis.coding import code
from crowdjury.analysis.contributions import Table
from crowdjury.analysis.formatting import listed
from crowdjury.analysis.inference.claims import Claim, Sizes
from crowdjury.analysis.inference.fixed import Fixed
from crowdjury.analysis.inference.interface import Estimate, Inference
from crowdjury.analysis.inference.quantities import Family
from crowdjury.analysis.listener_screen import Screening
from crowdjury.analysis.ranking import Ranking
from crowdjury.analysis.record import ClaimSetting, Measure, Record
from crowdjury.analysis.scorers import Rules, Scorer, scorer_for
from crowdjury.analysis.votes import PANEL, Name, Votes, distinct
from crowdjury.errors import InputError

METHODS = ("majority", "plurality", "model")
MOST_GROUPS = 200
_ROW = (*PANEL, "label", "system")
_COLUMNS_ABOUT = {
    "output": ["system", "output"],
    "pair": ["system_a", "system_b", "output_a", "output_b", "left"],
    "set": ["systems", "outputs", "shown"],
    "item": [],
    "page": [],
}


def evaluate(
    votes: pd.DataFrame,
    scale: str,
    *,
    method: str = "majority",
    quorum: int | None = None,
    tie_label: Hashable | None = None,
    way: str = "fixed",
    outputs: pd.DataFrame | None = None,
    rating_range: tuple[float, float] | None = None,
    lower_is_better: bool = False,
    claim: ClaimSetting = "auto",
    items: pd.DataFrame | None = None,
    by: Sequence[str] = (),
    question: Measure | None = None,
) -> "Results":
    """Analyse `votes`, whose columns are those of `Record.votes`; `item`, `worker` and `label` are enough.

    Every row counts, repeated or not. `quorum` is the number of votes that each output should have, where that is
    known, and `way` is how they were collected. `outputs` lists what should have been judged, so that outputs
    with no vote are counted. `tie_label` is given to outputs whose votes are all in and decide nothing.
    `document` and the columns to show scores `by` may be in `votes` or in `items`. A `question` takes the place of
    `rating_range` and `lower_is_better`.
    """
    if question is None:
        question = Measure(scale=scale, rating_range=rating_range, lower_is_better=lower_is_better)
    return _evaluate(votes, Rules(question, method, quorum, tie_label, way), outputs, items, by, claim)


def evaluate_question(record: Record, question: Measure, method: str | None = None) -> "Results":
    """Analyse one question of a run by the rules under which its votes were collected, as a fixed-size study."""
    votes, adaptive = record.votes, record.way == "adaptive"
    raters = votes["worker"][~votes["excluded"]].nunique() if "excluded" in votes else votes["worker"].nunique()
    votes = votes_on(record, question)
    unrelated = {name for names in _COLUMNS_ABOUT.values() for name in names} - set(_COLUMNS_ABOUT[question.about])
    names = {"test_set": record.test_set, **({"criterion": question.name} if question.name else {})}
    votes = _named(votes.drop(columns=[*unrelated, "criterion"], errors="ignore"), names)
    if question.about == "page" and "unit" in votes:  # an item may fill several pages
        votes = votes.assign(output=votes["unit"])
    if question.about == "pair" and votes.empty:
        votes = votes.assign(system_a="", system_b="")

    outputs = None
    if question.required and question.about == "output":
        outputs = _named(record.outputs, names)
        if record.stopped_early or "judge_score" in outputs:  # items never meant for people are not missing
            outputs = outputs[outputs["item"].isin(record.votes["item"])]
        if record.until == "best":  # nor are those of a system that had been dropped
            judged = pd.MultiIndex.from_frame(votes[["item", "system"]].drop_duplicates())
            outputs = outputs[pd.MultiIndex.from_frame(outputs[["item", "system"]]).isin(judged)]
    if not scorer_for(question.scale).takes_method():
        method = "majority"
    quorum = record.votes_per_output if question.required and not adaptive else None
    rules = Rules(question, method or ("model" if adaptive else "majority"), quorum, None, record.way, in_study=True)

    def evaluated(votes: pd.DataFrame) -> Results:
        results = _evaluate(votes, rules, outputs, record.items, record.by, record.claim, raters)
        if record.adjudications is None:
            return results
        settled = labels_by_unit(record.adjudications, question, votes["unit"], results.coded)
        return replace(results, rules=replace(results.rules, adjudications=settled))

    results, again = evaluated(votes), record.rejudged
    if again is None or question.about != "output" or votes.empty or not results.scorer.scored:
        return results
    again = again[again["criterion"] == question.name] if "criterion" in again else again
    return replace(results, anchored=evaluated(drift.with_anchors(votes, _named(again, names))))


def votes_on(record: Record, question: Measure) -> pd.DataFrame:
    """Return a run's votes on one question, in the order in which `Results.coded` has them."""
    if "criterion" in record.votes and len(record.questions) > 1:
        return record.votes[record.votes["criterion"] == question.name]
    return record.votes


def evaluate_run(record: Record, *, method: str | None = None) -> "Results":
    """Analyse a run's first question that is scored."""
    scored = (question for question in record.questions if scorer_for(question.scale).scored)
    return evaluate_question(record, next(scored, record.questions[0]), method)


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
    anchored: "Results | None" = None  # in a study that has grown, of the votes with those that measure the drift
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
        return _sizes(self.scorer.votes)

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
        return list(drift.corrected(self.scorer.families(), self.anchored.families))

    @cached_property
    def drift(self) -> pd.DataFrame:
        """For each `addition`, the `drift` from `before` to `after` in the score of `n` outputs judged again."""
        rows = () if self.anchored is None else drift.drift_rows(self.anchored.families, self.claim)
        return _table(rows, "addition test_set before after drift low high n corrects")

    @cached_property
    def rankings(self) -> list[Ranking]:
        return [ranking.rank(family, self.inference) for family in self.families]

    @cached_property
    def beside(self) -> tuple[str, Claim] | None:
        """The name and claim of the intervals that stand beside the main ones, where few raters leave a choice."""
        if not self.inference.fixed_sample:
            return None
        return self.claim.beside(replace(self.sizes, raters=self.study_raters or self.sizes.raters))

    @cached_property
    def systems(self) -> pd.DataFrame:
        """Each system's `score` from `low` to `high`, best first, and its ranks from `rank_low` to `rank_high`."""
        rows: list[Name] = []
        for found in self.rankings:
            ranks, scored = found.possible_ranks(), self._score_rows(found.family, found.scores)
            ranked_by = (self.inference.uses_models and found.family.rank_by) or "score"
            for position in found.order:
                rank_low, rank_high = ranks.get(position, (nan, nan))
                rows.append(scored[position] | {"rank_low": rank_low, "rank_high": rank_high, "ranked_by": ranked_by})
        if self.scorer.per_label:
            rows = _grouped(rows, *PANEL, "system")
        table = _table(rows, "system test_set score low high n items workers rank_low rank_high")
        return table.astype({"rank_low": "Int64", "rank_high": "Int64"})

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each pair's `difference`, and its `basis`. The interval and `p_adjusted` allow for the number of pairs."""
        rows: list[Name] = []
        for found in self.rankings:
            if not found.comparisons:
                continue
            family, quantities = found.family, [each.quantity for each in found.comparisons]
            own = [
                dict(zip(("system_a", "system_b"), each.quantity.systems, strict=True))
                | family.name
                | _test(each.estimate)
                | each.quantity.facts
                | dict(each.estimate.extra)
                for each in found.comparisons
            ]
            if self.beside:
                for row, other in zip(own, Fixed(self.beside[1]).contrasts(family, quantities), strict=True):
                    row |= _test(other, f"{self.beside[0]}_", value=False)
            for name, companion in family.also_compared.items() if self.inference.fixed_sample else ():
                pairs = [quantity for each in found.comparisons if (quantity := companion.contrast(each.a, each.b))]
                for row, other in zip(own, self.inference.contrasts(companion, pairs), strict=True):
                    row |= _test(other, f"{name}_")
            rows += own
        return _table(rows, "system_a system_b test_set difference low high p p_adjusted significant items basis")

    @cached_property
    def findings(self) -> list[tuple[Name, str]]:
        """The name of each test set and criterion, and a sentence that says who won there."""
        if (listing := self.scorer.listing()) is not None and not self.scorer.scored:
            return [({"criterion": self.question.name}, f"{ranking.listed_only(len(listing))}.")]
        if not self.votes:
            return [({"criterion": self.question.name}, "There are no votes yet.")]
        limits = []
        if given := self.claim.given(self.sizes):
            limits.append(f"for {given}")
        if self.question.condition:
            limits.append(f"asked only when {self.question.condition}")
        elif self.question.optional:
            limits.append("among the answers given")
        ending = f" ({'; '.join(limits)})." if limits else "."
        findings = []
        for found in _panels(self.rankings):
            name = {key: value for key, value in found[0].family.name.items() if key != "label"}
            if self.scorer.per_label:
                findings.append((name, ranking.commonest_labels(found) + ending))
            else:
                findings.append((name, ranking.winner(found[0], self.scorer.score_name, self.scorer.digits) + ending))
        return findings

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        """Each system's score within each `group`, which is one value of the item column that `by` names."""
        rows: list[Name] = []
        for column in self.by:
            for family in self._families_of(partial(_in_groups, column=column)):
                fixed = replace(self, inference=Fixed(self.claim))
                rows += [{"by": column} | row for row in fixed._score_rows(family, fixed.inference.scores(family))]
        return _table(rows, "by group system test_set score low high n items workers")

    @cached_property
    def agreement(self) -> pd.DataFrame:
        rows = [row for row in self._agreement if "value" in row]
        rows = [{key: value for key, value in row.items() if key != "missing"} for row in rows]
        return _table(rows, "test_set statistic distance value low high observed units votes")

    @cached_property
    def missing_agreement(self) -> tuple[str, ...]:
        """Why each coefficient that a reader might look for is not given."""
        reasons: dict[str, dict[str, None]] = {}
        for row in self._agreement:
            if "missing" in row:
                reasons.setdefault(row["missing"], {})[row["statistic"]] = None
        return tuple(
            f"{listed(list(names))} {'is' if len(names) == 1 else 'are'} not given: {reason}."
            for reason, names in reasons.items()
        )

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
        return _table(rows, "test_set measure effect low high p votes")

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        """How far each score would `shift` if the excluded workers' votes counted too. Empty if there are none."""
        rows = []
        if self.coded.excluded.any():
            everyone = self._families_of(replace)  # a copy, so that its caches go with it
            restored, kept = _scores_by_key(everyone, self.claim), _scores_by_key(self.families, self.claim)
            for row in self.systems.to_dict("records"):
                other = restored[_key(row)]
                names = {key: row[key] for key in ("system", *_ROW, "score", "low", "high") if key in row}
                figures = {"score_all": other.value, "low_all": other.low, "high_all": other.high}
                rows.append(names | figures | {"shift": other.value - kept[_key(row)].value})
        return _table(rows, "system test_set score low high score_all low_all high_all shift")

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
    def tables(self) -> list[Table]:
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
        rules = self.rules
        parts = {
            "crowdjury": __version__,
            "scale": self.scale,
            "method": self.scorer.method_name,
            "quorum": rules.quorum or "none",
            "ties": "undecided" if rules.tie_label is None else rules.tie_label,
            "way": rules.way,
            **({"adjudicated": len(rules.adjudications)} if rules.adjudications else {}),
            **({"screen": f"{screen.least:g},{screen.share:g}"} if (screen := self.question.screen) else {}),
            **({"better": "lower"} if self.question.lower_is_better else {}),
        }
        return "|".join([*(f"{key}:{value}" for key, value in parts.items()), self.inference.signature])

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader needs to know about these particular votes."""
        if not self.scorer.scored:
            return ()
        notes = [*self.scorer.notes(self.systems), *self._agreement_notes()]
        if self.screening:
            notes.append(self.screening.sentence)
        if self.adjudication_note:
            notes.append(self.adjudication_note)
        if "raw_score" in self.systems and (late := self.systems.dropna(subset="raw_score")["system"].unique()).size:
            notes.append(
                f"{listed(list(late))} joined later, and the drift in the crowd's standard is taken out of "
                f"{'its score' if len(late) == 1 else 'their scores'} wherever it could be measured. Raw is the score "
                "with it left in."
            )
        if self.claim.new_raters and (self.systems["workers"] == 1).any():
            notes.append("A score from a single worker has an interval that holds for that worker only.")
        if any(score.variance(self.claim).items == 1 for family in self.families for score in family.scores):
            notes.append(
                f"A score from a single {'item or document' if self.sizes.documents else 'item'} has no interval."
            )
        if any(len(family.scores) > ranking.MOST_SYSTEMS for family in self.families):
            notes.append(f"More than {ranking.MOST_SYSTEMS} systems are not compared in pairs.")
        compared = [each for found in self.rankings for each in found.comparisons if not isnan(each.estimate.value)]
        if self.question.required and any("unpaired" in each.quantity.facts.get("basis", "") for each in compared):
            notes.append(
                "Systems that share few or no items are compared unpaired, which assumes that their items are "
                "equally hard."
            )
        if any(isnan(each.estimate.low) for each in compared):
            notes.append(
                "A pair is not tested if it rests on one item, or if a system's only rater saw nothing of the other."
            )
        return tuple(notes)

    def _families_of(self, chosen: Callable[[Votes], Votes]) -> Iterable[Family]:
        """Score the votes that `chosen` makes of all those cast."""
        families = type(self.scorer)(chosen(self.coded), self.rules).families()
        if self.anchored is None:
            return families
        return drift.corrected(families, self.anchored._families_of(chosen))

    @cached_property
    def _independent(self) -> Votes:
        """The votes that can agree or disagree: one for each worker and text."""
        return self.scorer.votes.once.without_repeats

    @cached_property
    def _agreement(self) -> list[Name]:
        return list(self.scorer.agreement(self.scorer.unselected(self._independent), self.claim))

    def _agreement_notes(self) -> list[str]:
        if self.rules.way == "adaptive":
            return ["Agreement is not given, since second votes were bought where the first left doubt."]
        repeats = len(self._independent) < self.votes
        if self._independent.per_unit().max(initial=0) < 2:
            return [
                f"Agreement is not given, since no {self.scorer.noun} has {'two workers' if repeats else 'two votes'}."
            ]
        notes = []
        if self.rules.way == "thrifty":
            notes.append(
                "Agreement uses only each output's first votes, since the rest were bought where those differed."
            )
        if repeats:
            notes.append(
                "Agreement uses only a worker's first vote on an output, since a repeat is not a second opinion."
            )
        return notes

    def _score_rows(self, family: Family, estimates: Sequence[Estimate]) -> list[Name]:
        """Return a row for each of the family's systems, in the family's own order."""
        rows = []
        for position, (score, found) in enumerate(zip(family.scores, estimates, strict=True)):
            row = {
                "system": score.systems[0],
                **family.name,
                "score": found.value,
                "low": found.low,
                "high": found.high,
            }
            row |= score.facts
            if self.beside:
                row |= _limits(self.beside[0], score.interval(self.beside[1]))
            for name, companions in family.companions.items():
                row[name] = companions[position].value
                if self.inference.fixed_sample:
                    row |= _limits(name, companions[position].interval(self.claim))
                if self.beside and name == family.rank_by:
                    row |= _limits(f"{name}_{self.beside[0]}", companions[position].interval(self.beside[1]))
            rows.append(row | dict(found.extra))
        return rows


def _evaluate(
    votes: pd.DataFrame,
    rules: Rules,
    outputs: pd.DataFrame | None,
    items: pd.DataFrame | None,
    by: Sequence[str],
    setting: ClaimSetting,
    raters: int | None = None,
) -> Results:
    """Code the votes and choose the claim. A study's `raters` are counted over all its questions."""
    scorer = scorer_for(rules.question.scale)
    if rules.method not in METHODS:
        raise InputError(f"There is no method {rules.method!r}. Choose one of {', '.join(METHODS)}.")
    if rules.quorum is not None and rules.quorum < 1:
        raise InputError(
            f"A quorum of {rules.quorum} is not possible. Give the number of votes that each output should get."
        )
    scorer.check(rules)
    if about := "pair" if scorer.pairwise else scorer.about:
        rules = replace(rules, question=replace(rules.question, about=about))
    coded = code(
        scorer.prepared(votes),
        lambda found: scorer.read_labels(found, rules),
        allowed=f"a {scorer.scale} label is {scorer.allowed}",
        pairs=rules.question.about == "pair",
        mirror=scorer.mirror,
        outputs=outputs,
        items=items,
        by=by,
    )
    _check_groups(coded, by, votes if items is None else items)
    screening = None
    if rules.question.screen and len(coded):
        screening = Screening.of(coded, rules.question.screen)
        coded = replace(coded, excluded=coded.excluded | coded.workers.isin(screening.removed)[coded.worker])
        raters = raters and raters - len(screening.removed)
    sizes = _sizes(coded.where(~coded.excluded))
    claim = Claim.choose(setting, replace(sizes, raters=raters or sizes.raters))
    inference = Fixed(claim, claim.signature(sizes))
    return Results(coded, rules, claim, inference, tuple(dict.fromkeys(by)), raters, screening=screening)


def _check_groups(coded: Votes, by: Sequence[str], source: pd.DataFrame) -> None:
    for column in by:
        if column not in coded.details:
            raise InputError(
                f"There is no item column {column!r} to show scores by. There are {listed(list(source), 20)}."
            )
        if (values := coded.details[column].nunique()) > MOST_GROUPS:
            raise InputError(
                f"{column!r} has {values:,} values, and scores can be shown by at most {MOST_GROUPS}. "
                "Choose a column that puts the items into groups."
            )


def _in_groups(coded: Votes, column: str) -> Votes:
    """Return the votes that count, with each unit's `group` by an item column."""
    groups = coded.details[column].astype(object).fillna("").astype(str).replace("", "(none)")
    return replace(coded.where(~coded.excluded), units=coded.units.assign(group=groups))


def _sizes(votes: Votes) -> Sizes:
    items = distinct(votes.item)
    documents = items if votes.document is votes.item else distinct(votes.document)
    answers = int((votes.unit == votes.shown).sum())
    return Sizes(answers, items, distinct(votes.worker), documents if documents < items else 0)


def _named(frame: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """Add constant columns, at a byte a row."""
    zeros = np.zeros(len(frame), np.int8)
    return frame.assign(
        **{column: pd.Categorical.from_codes(zeros, pd.Index([name])) for column, name in names.items()}
    )


def _panels(rankings: Sequence[Ranking]) -> list[list[Ranking]]:
    """Gather the rankings of each test set and criterion, of which there is one for each label."""
    panels: dict[tuple, list[Ranking]] = {}
    for found in rankings:
        panels.setdefault(_key(found.family.name, PANEL), []).append(found)
    return list(panels.values())


def _grouped(rows: list[Name], *columns: str) -> list[Name]:
    """Bring the rows together that agree on `columns`, in order of first appearance."""
    groups: dict[tuple, list[Name]] = {}
    for row in rows:
        groups.setdefault(_key(row, columns), []).append(row)
    return [row for group in groups.values() for row in group]


def _scores_by_key(families: Iterable[Family], claim: Claim) -> dict[tuple, Estimate]:
    return {
        _key(family.name | {"system": score.systems[0]}): found
        for family in families
        for score, found in zip(family.scores, Fixed(claim).scores(family), strict=True)
    }


def _test(found: Estimate, prefix: str = "", *, value: bool = True) -> Name:
    row = {"difference": found.value} if value else {}
    row |= {"low": found.low, "high": found.high, "p": found.p, "p_adjusted": found.p_adjusted}
    return {prefix + key: figure for key, figure in (row | {"significant": found.significant}).items()}


def _limits(name: str, interval: tuple[float, float]) -> Name:
    return {f"{name}_low": interval[0], f"{name}_high": interval[1]}


def _key(row: Mapping[str, object], columns: Sequence[str] = _ROW) -> tuple:
    return tuple(row[column] for column in columns if column in row)


def _table(rows: Iterable[Name], columns: str) -> pd.DataFrame:
    """Return the rows as a table, which has at least `columns` even when there are none."""
    listed_rows = list(rows)
    return pd.DataFrame(listed_rows, columns=None if listed_rows else columns.split())
