"""Analysing a table of votes, or one question of a study's run."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdjury.analysis.adjudication import labels_by_unit
from crowdjury.analysis.coding import code
from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.fixed import Fixed
from crowdjury.analysis.quality.listener_screen import Screening
from crowdjury.analysis.record import ClaimSetting, Measure, Record
from crowdjury.analysis.results.drift import with_anchors
from crowdjury.analysis.results.question import Results, sizes_of
from crowdjury.analysis.scorers import Rules, scorer_for
from crowdjury.analysis.votes import Votes
from crowdjury.errors import InputError
from crowdjury.wording import listed

METHODS = ("majority", "plurality", "model")
MOST_GROUPS = 200
# The columns of `Record.votes` that only questions about one subject fill in.
_COLUMNS_ABOUT = {
    "output": ("system", "output"),
    "pair": ("system_a", "system_b", "output_a", "output_b", "left"),
    "set": ("systems", "outputs", "shown"),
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
) -> Results:
    """Analyse `votes`, whose columns are those of `Record.votes`; `item`, `worker` and `label` are enough.

    Every row counts, repeated or not. `quorum` is the number of votes that each output should have, where that is
    known, and `way` is how they were collected. `outputs` lists what should have been judged, so that outputs
    with no vote are counted. `tie_label` is given to outputs whose votes are all in and decide nothing.
    `document` and the columns to show scores `by` may be in `votes` or in `items`. A `question` takes the place of
    `rating_range` and `lower_is_better`.
    """
    if question is None:
        question = Measure(scale=scale, rating_range=rating_range, lower_is_better=lower_is_better)
    screening = None
    if question.screen and len(votes):
        screening = Screening.of(question.screen, votes)
        votes = screening.applied(votes)
    results = _evaluate(votes, Rules(question, method, quorum, tie_label, way), outputs, items, by, claim)
    return replace(results, screening=screening)


def evaluate_run(record: Record, *, method: str | None = None) -> Results:
    """Analyse a run's first question that is scored."""
    scored = (question for question in record.questions if scorer_for(question.scale).scored)
    return evaluate_question(record, next(scored, record.questions[0]), method)


def evaluate_question(record: Record, question: Measure, method: str | None = None) -> Results:
    """Analyse one question of a run by the rules under which its votes were collected, as a fixed-size study."""
    names = {"test_set": record.test_set}
    if question.name:
        names["criterion"] = question.name
    votes = _with_constants(_own_columns(votes_on(record, question), question), names)
    outputs = None
    if question.required and question.about == "output":
        outputs = _with_constants(_outputs_due(record, votes), names)
    rules, raters = _study_rules(record, question, method), _raters(record.votes)
    rejudged, screening = _rejudged_on(record, question), None
    if question.screen and len(votes):
        kept = record.workers.loc[record.workers["overruled"] & ~record.workers["excluded"], "worker"]
        screening = Screening.of(question.screen, votes, rejudged, kept.tolist())
        votes, raters = screening.applied(votes), _raters(screening.applied(record.votes))
        rejudged = None if rejudged is None else screening.applied(rejudged)

    def evaluated(votes: pd.DataFrame) -> Results:
        results = _evaluate(votes, rules, outputs, record.items, record.by, record.claim, raters)
        if record.adjudications is None:
            return results
        answers = _as_coded(record.adjudications, question, votes)
        settled = labels_by_unit(answers, question, votes["unit"], results.coded)
        return replace(results, rules=replace(results.rules, adjudications=settled))

    results = replace(evaluated(votes), screening=screening)
    if rejudged is None or votes.empty or not results.scorer.scored:
        return results
    return replace(results, anchored=evaluated(with_anchors(votes, _with_constants(rejudged, names))))


def _as_coded(adjudications: pd.DataFrame, question: Measure, votes: pd.DataFrame) -> pd.DataFrame:
    """Return the researcher's answers with a set's outputs in the order that its scorer gives them."""
    if question.about != "set" or votes.empty:
        return adjudications
    own = adjudications[adjudications["criterion"] == question.name]
    return scorer_for(question.scale).prepared(own.merge(votes[["unit", "systems"]].drop_duplicates(), on="unit"))


def votes_on(record: Record, question: Measure) -> pd.DataFrame:
    """Return a run's votes on one question, in the order in which `Results.coded` has them."""
    if "criterion" in record.votes and len(record.questions) > 1:
        return record.votes[record.votes["criterion"] == question.name]
    return record.votes


def _rejudged_on(record: Record, question: Measure) -> pd.DataFrame | None:
    rejudged = record.rejudged
    if rejudged is None or question.about != "output":
        return None
    return rejudged[rejudged["criterion"] == question.name] if "criterion" in rejudged else rejudged


def _own_columns(votes: pd.DataFrame, question: Measure) -> pd.DataFrame:
    """Keep the columns that name what the question is about, and drop those of a form's other questions."""
    unrelated = [name for about, names in _COLUMNS_ABOUT.items() if about != question.about for name in names]
    votes = votes.drop(columns=[*unrelated, "criterion"], errors="ignore")
    if question.about == "page" and "unit" in votes:  # an item may fill several pages
        return votes.assign(output=votes["unit"])
    if question.about == "pair" and votes.empty:
        return votes.assign(system_a="", system_b="")
    return votes


def _outputs_due(record: Record, votes: pd.DataFrame) -> pd.DataFrame:
    """Return the outputs that should have votes, so that one without any counts as unjudged."""
    outputs = record.outputs
    if record.stopped_early or "judge_score" in outputs:  # items never meant for people are not missing
        outputs = outputs[outputs["item"].isin(record.votes["item"].unique())]
    if record.until == "best":  # nor are those of a system that had been dropped
        judged = pd.MultiIndex.from_frame(votes[["item", "system"]].drop_duplicates())
        outputs = outputs[pd.MultiIndex.from_frame(outputs[["item", "system"]]).isin(judged)]
    return outputs


def _study_rules(record: Record, question: Measure, method: str | None) -> Rules:
    adaptive = record.way == "adaptive"
    if not scorer_for(question.scale).takes_method():
        method = "majority"
    elif not method:
        method = "model" if adaptive else "majority"
    quorum = record.votes_per_output if question.required and not adaptive else None
    return Rules(question, method, quorum, way=record.way, in_study=True)


def _raters(votes: pd.DataFrame) -> int:
    """Count the workers whose votes count, on any question."""
    return (votes["worker"][~votes["excluded"]] if "excluded" in votes else votes["worker"]).nunique()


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
    _check_rules(rules)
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
    sizes = sizes_of(coded.where(~coded.excluded))
    claim = Claim.choose(setting, replace(sizes, raters=raters or sizes.raters))
    inference = Fixed(claim, claim.signature(sizes))
    return Results(coded, rules, claim, inference, tuple(dict.fromkeys(by)), raters)


def _check_rules(rules: Rules) -> None:
    if rules.method not in METHODS:
        raise InputError(f"There is no method {rules.method!r}. Choose one of {', '.join(METHODS)}.")
    if rules.quorum is not None and rules.quorum < 1:
        raise InputError(
            f"A quorum of {rules.quorum} is not possible. Give the number of votes that each output should get."
        )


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


def _with_constants(frame: pd.DataFrame, values: Mapping[str, str]) -> pd.DataFrame:
    """Add columns that hold one value each, at a byte a row."""
    zeros = np.zeros(len(frame), np.int8)
    columns = {column: pd.Categorical.from_codes(zeros, pd.Index([value])) for column, value in values.items()}
    return frame.assign(**columns)
