"""The questions that a table of votes answers: the scale of each, and which way it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crowdjury.analysis.importers import labels, sets
from crowdjury.analysis.importers.formats import known
from crowdjury.analysis.importers.layout import LOWER_IS_BETTER, AnswerTable
from crowdjury.analysis.importers.options import Options
from crowdjury.analysis.importers.unused import first_place
from crowdjury.analysis.record import ListenerScreen, Measure
from crowdjury.analysis.scorers.spans.scorer import weights_of
from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.hits.error_spans import MQM_WEIGHTS, Span, SpanError, read_spans, weight_key, weight_of

_USUAL_WEIGHTS = MQM_WEIGHTS | {"neutral": 0.0}


@dataclass(frozen=True)
class QuestionVotes:
    """The votes of the criteria that share a scale and a direction."""

    votes: pd.DataFrame
    measure: Measure


def split_by_scale(votes: pd.DataFrame, table: AnswerTable, options: Options, method: str) -> list[QuestionVotes]:
    """Return the votes for each kind of answer. Criteria that are all numbers stay together, whatever their values."""
    header = table.families[0].columns["label"]
    voted = method != "majority" or options.tie_label is not None
    groups: dict[tuple[str, bool], list[pd.DataFrame]] = {}
    if "criterion" in votes:
        for criterion, own in votes.groupby("criterion", sort=False, observed=True):
            numbers = labels.Labels.of(own["label"], options.relabel).are_numbers
            lower = options.lower_is_better is None and plain(str(criterion)) in LOWER_IS_BETTER
            shape = "numbers" if numbers else _scale(own, header, table, options, voted)
            groups.setdefault((shape, lower), []).append(own)
    titled = [(pd.concat(parts), str(parts[0]["criterion"].iloc[0])) for parts in groups.values()]
    if len(titled) < 2:
        titled = [(votes, header)]

    questions = []
    for own, title in titled:
        scale = _scale(own, title, table, options, voted)
        if scale == "spans":
            # Beside a rating, spans without weights are ESA's, whose score is that rating.
            measure = _span_measure(own, options, may_be_unscored=len(titled) > 1)
        else:
            measure = _measure(scale, title, table, options)
        questions.append(QuestionVotes(own, measure))
    _check_options_apply(questions, table, options)
    return questions


def spans_beside(votes: pd.DataFrame, table: AnswerTable, options: Options) -> QuestionVotes | None:
    """Return the error spans that a format gives with each rating, as votes of their own, if it gives any."""
    if table.imported.spans is None:
        return None
    spans = votes.assign(label=table.imported.rows[table.imported.spans].array.take(votes["row"].to_numpy()))
    if options.weights:
        spans = spans.assign(criterion="errors")
    return QuestionVotes(spans, _span_measure(spans, options, may_be_unscored=True))


def _scale(votes: pd.DataFrame, title: str, table: AnswerTable, options: Options, voted: bool) -> str:
    """Return the scale that the user chose, or the format has, or the labels show."""
    if scale := options.scale or (None if voted else table.imported.scale):
        return scale
    if scale := sets.scale_of(votes):
        return scale
    written = labels.Labels.of(votes["label"], options.relabel)
    if written.are_spans:
        return "spans"
    if table.imported.sets and written.texts.str.startswith('["').any():
        return "multiple"
    exported_criteria = table.format is known.EXPORT and "criterion" in votes and written.are_numbers and not voted
    # An export with the column `entry` names criteria only for ratings.
    if exported_criteria and ("entry" in votes or not written.texts.isin(["0", "1"]).all()):
        return "rating"
    rated = bool(options.rating_range or options.hidden_reference) or options.lower_is_better is not None
    scale = labels.guess_scale(written, votes, title, voted=voted, rated=rated)
    labels.check_guess(written, scale, title, table.name)
    if scale == "categorical" and not voted:
        labels.check_class_numbers(written, title, table.name)
    return scale


def _measure(scale: str, title: str, table: AnswerTable, options: Options) -> Measure:
    lower = plain(title) in LOWER_IS_BETTER if options.lower_is_better is None else options.lower_is_better
    if scale != "rating":
        return Measure(scale=scale, lower_is_better=lower or scale == "ranking")
    ends = options.clip or options.rating_range or table.imported.rating_range
    screen = ListenerScreen(reference=options.hidden_reference) if options.hidden_reference else None
    return Measure(scale=scale, rating_range=ends, lower_is_better=lower, screen=screen)


def _span_measure(votes: pd.DataFrame, options: Options, *, may_be_unscored: bool) -> Measure:
    """Weigh spans by the user's weights, or else by their own, or else by MQM's."""
    cells = labels.Labels.of(votes["label"], {})

    def refuse(answer: int, fault: str) -> InputError:
        return InputError(f"{first_place(votes, np.asarray(cells.codes == answer))}: {fault}")

    spans: list[list[Span]] = []
    for answer, text in enumerate(cells.texts.tolist()):
        try:
            spans.append(read_spans(text))
        except SpanError as error:
            raise refuse(answer, f"the list of spans {error}. Mend that cell.") from None
    weighed = [span.weight is not None for own in spans for span in own]
    if not options.weights and weighed and all(weighed):
        return Measure(scale="spans", lower_is_better=True)
    if not options.weights and may_be_unscored:
        return Measure(scale="unscored_spans", lower_is_better=True)

    weights = _merged_weights(_USUAL_WEIGHTS, options)
    first_with = {span.severity: answer for answer, own in reversed(list(enumerate(spans))) for span in own}
    for severity, answer in first_with.items():
        if weight_of(severity, "", weights) is None:
            remedy = f"Give it one, as in --weight {severity[:30]}=10." if severity else "Give every span a severity."
            raise refuse(answer, f"the severity {severity[:30]!r} has no weight. {remedy}")
    return Measure(scale="spans", lower_is_better=True, settings={"weights": {**weights}})


def reweighted(questions: Sequence[Measure], options: Options) -> tuple[Measure, ...]:
    """Return an exported study's questions, with the user's weights for the errors that were marked."""
    if not any("weights" in question.settings for question in questions):
        raise InputError("The study has no error spans, so --weight has nothing to weigh. Leave it out.")
    changed = []
    for question in questions:
        if "weights" in question.settings:
            weights = _merged_weights(weights_of(question) or _USUAL_WEIGHTS, options)
            question = replace(question, scale="spans", settings={**question.settings, "weights": {**weights}})
        changed.append(question)
    return tuple(changed)


def _merged_weights(usual: Mapping[str, float], options: Options) -> dict[str, float]:
    """Return the `usual` weights of errors, with the user's in place of those that have the same key."""
    replaced = {weight_key(name) for name in options.weights}
    return {name: weight for name, weight in usual.items() if weight_key(name) not in replaced} | dict(options.weights)


def _check_options_apply(questions: list[QuestionVotes], table: AnswerTable, options: Options) -> None:
    scales = {question.measure.scale for question in questions}
    if options.weights and "spans" not in scales and table.imported.spans is None:
        raise InputError(f"{table.name} has no error spans, so --weight has nothing to weigh. Leave it out.")
    if options.hidden_reference and "rating" not in scales:
        raise InputError("--hidden-reference is for ratings from 0 to 100. Leave it out, or pass --scale rating.")
