"""Error spans: each system's mean penalty, its errors by severity and category, and agreement on the spans."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import nan
from typing import ClassVar

import numpy as np
import pandas as pd

from crowdjury.analysis.contributions import Mark, ScorerTable
from crowdjury.analysis.formatting import Column
from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.quantities import Bounds, Family
from crowdjury.analysis.quality import agreement
from crowdjury.analysis.record import Measure
from crowdjury.analysis.scorers.base import Rules
from crowdjury.analysis.scorers.rating import RatingScorer
from crowdjury.analysis.scorers.spans import agreement as span_agreement
from crowdjury.analysis.scorers.spans import tables as span_tables
from crowdjury.analysis.votes import Name, Votes
from crowdjury.hits.error_spans import Span, SpanError, read_spans, weight_of
from crowdjury.wording import counted, listed

_USUAL_SEVERITIES = ("neutral", "minor", "major", "critical")


class SpansScorer(RatingScorer):
    """A vote is a JSON list of spans, and stands for the sum of their weights (Freitag et al. 2021).

    The weights are the question's `settings["weights"]`, or else each span's own.
    """

    scale = "spans"
    allowed = "a JSON list of spans, each with a severity that has a weight"
    adjudicable = True
    shows_examples = True
    heading = "Penalty"
    agreement_heading = "Penalty correlation"
    reported_coefficients: ClassVar[tuple[str, ...]] = (span_agreement.F1, "Krippendorff's alpha")

    @classmethod
    def read_labels(cls, found: pd.Index, rules: Rules) -> tuple[np.ndarray, pd.Index]:
        numbers = pd.Index([cls._number_of(label, rules.question) for label in found.tolist()], dtype=float)
        return RatingScorer.read_labels(numbers, rules)

    @classmethod
    def bounds(cls, question: Measure) -> Bounds | None:
        """Return the range that a plan assumes for mean penalties: up to two errors of the gravest severity.

        A penalty has no useful upper limit, so no score or interval is held to this.
        """
        weights, severities = weights_of(question), question.settings.get("severities")
        if not weights or not isinstance(severities, list):
            return None
        gravest = max(weight_of(str(severity), "", weights) or 0 for severity in severities)
        return (0, 2 * gravest) if gravest else None

    @classmethod
    def _number_of(cls, label: object, question: Measure) -> float:
        try:
            spans = _weighed_spans(label, question)
        except SpanError:
            return nan
        if not cls.scored:
            return len(spans)
        return round(sum(nan if span.weight is None else span.weight for span in spans), 9)

    # Figures

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return self._penalties.verdicts

    def families(self) -> Iterator[Family]:
        return self._penalties.families()

    def agreement(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        def coefficients(own: Votes, claim: Claim) -> Iterator[Name]:
            yield from span_agreement.coefficients(own, claim, self._spans)
            if self.scored:
                yield next(row for row in agreement.numeric(own, claim) if row["statistic"] == "Krippendorff's alpha")

        return agreement.by_panel(votes, claim, coefficients)

    def marks(self, answer: object) -> Sequence[Mark]:
        marks = []
        for span in _weighed_spans(answer, self.question):
            start, end = (sys.maxsize, sys.maxsize) if span.missing else (span.start, span.end)
            weight = 1.0 if span.weight is None else span.weight
            severe = span.severity in (self._severities[-1], "major")
            marks.append(Mark(start, end, span.kind, weight, severe, span.in_input))
        return marks

    # Tables

    def tables(self, claim: Claim) -> Iterator[ScorerTable]:
        yield from span_tables.error_tables(self._settled, self._spans, self._severities, scored=self.scored)
        yield span_tables.span_rows(self.votes, self._spans)

    @property
    def score_name(self) -> str:
        return "mean penalty"

    def further_columns(self, rows: pd.DataFrame) -> dict[str, Column]:
        columns = super().further_columns(rows)
        return {heading: column for heading, column in columns.items() if not heading.startswith("z")}

    def difference_columns(self, rows: pd.DataFrame) -> dict[str, Column]:
        return {}

    def score_notes(self, rows: pd.DataFrame) -> list[str]:
        return [self.aggregation_sentence, *super().score_notes(rows)[1:]]

    def notes(self, systems: pd.DataFrame) -> list[str]:
        return [self._prefill_sentence] if self._prefill_sentence else []

    # Sentences

    @property
    def task_phrase(self) -> str:
        return "by marking their errors"

    @property
    def procedure_sentence(self) -> str:
        categories = f" and one of {len(self.question.labels)} categories" if self._has_categories else ""
        named = f"a severity ({', '.join(self._severities)}){categories if self.rules.in_study else ''}"
        missing = {
            "token": ", and missing text was marked on a token after the output",
            "input": ", and omissions were marked in the input",
        }.get(str(self.question.settings.get("missing")), "")
        return " ".join(filter(None, [f"Each marked span got {named}{missing}.", self._prefill_sentence]))

    @property
    def aggregation_sentence(self) -> str:
        weights = ", ".join(f"{name} {weight:g}" for name, weight in weights_of(self.question).items())
        return (
            f"A worker's penalty for an output is the sum of its errors' weights{f' ({weights})' if weights else ''}. "
            "Penalties were averaged for each output and then each system."
        )

    @property
    def offered(self) -> tuple[str, int | None]:
        return f"any spans of the text, each {listed(self._severities)}".replace(" and ", " or "), None

    @property
    def answer_form(self) -> str:
        return "Other: spans marked in the text"

    @property
    def elicitation(self) -> str:
        return "Count occurrences in text"

    @cached_property
    def _spans(self) -> list[list[Span]]:
        """The spans of each of the votes' `answers`, and then of each adjudication."""
        answers = [*self.votes.answers.tolist(), *self.rules.adjudications.values()]
        return [_weighed_spans(answer, self.question) for answer in answers]

    @cached_property
    def _settled(self) -> Votes:
        """The votes, with the researcher's spans in place of those on the units that they settled."""
        votes, settled = self.votes, self.rules.adjudications
        if not settled:
            return votes
        place = pd.Index(list(settled)).get_indexer(votes.unit)
        penalties = np.array([self._number_of(label, self.question) for label in settled.values()])
        answer = np.where(place < 0, votes.answer, len(votes.answers) + place)
        return replace(votes.with_values(np.where(place < 0, votes.value, penalties[place])), answer=answer)

    @cached_property
    def _penalties(self) -> RatingScorer:
        return RatingScorer(self._settled, replace(self.rules, adjudications={}))

    @cached_property
    def _severities(self) -> list[str]:
        """From the mildest."""
        if isinstance(offered := self.question.settings.get("severities"), list):
            return [str(name) for name in offered]
        found = {span.severity for spans in self._spans for span in spans} or {"minor", "major"}
        return sorted(found - set(_USUAL_SEVERITIES)) + [name for name in _USUAL_SEVERITIES if name in found]

    @cached_property
    def _has_categories(self) -> bool:
        return bool(self.question.labels) and list(self.question.labels) != self._severities

    @cached_property
    def _prefill_sentence(self) -> str:
        times = np.bincount(self.votes.once.answer, minlength=len(self._spans))
        if not (kept := int(times @ [sum(span.prefilled for span in spans) for spans in self._spans])):
            return ""
        given = counted(int(times @ list(map(len, self._spans))), "span")
        return f"Outputs came with suggested spans: of {given}, {kept:,} were kept as suggested."


class UnscoredSpansScorer(SpansScorer):
    """Spans that are counted and compared but give no score, as in ESA. A vote stands for its number of spans."""

    scale = "unscored_spans"
    allowed = "a JSON list of spans"
    scored = False
    numeric = False
    reported_coefficients = (span_agreement.F1,)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return self._penalties.verdicts.iloc[:0]

    def families(self) -> Iterator[Family]:
        return iter(())

    def settled(self) -> np.ndarray:
        return np.zeros(0, bool)

    def label_text(self, label: object) -> str:
        return counted(int(float(str(label))), "error")

    @property
    def score_name(self) -> str:
        return "errors"

    @property
    def aggregation_sentence(self) -> str:
        return ""


def weights_of(question: Measure) -> Mapping[str, float]:
    """Return the weights that a question gives to errors. Without any, each span's own weight holds."""
    weights = question.settings.get("weights")
    return weights if isinstance(weights, Mapping) else {}


def _weighed_spans(label: object, question: Measure) -> list[Span]:
    spans = read_spans(label)
    if weights := weights_of(question):
        return [replace(span, weight=weight_of(span.severity, span.category, weights)) for span in spans]
    return spans
