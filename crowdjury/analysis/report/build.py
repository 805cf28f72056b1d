"""The report: one or more evaluations as data and as finished tables."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from crowdjury.analysis.inference.selection import results_for
from crowdjury.analysis.judges.validation import Validation
from crowdjury.analysis.record import Record
from crowdjury.analysis.report.evaluation import Evaluation, stacked
from crowdjury.analysis.report.sheet import Sheet, latex_text, markdown_text, wrapped
from crowdjury.analysis.report.tables import cost, judges, leaderboard, quality, scales, scores, texts
from crowdjury.analysis.results import Results
from crowdjury.analysis.results.leaderboard import head_to_head
from crowdjury.analysis.scorers import scorer_for
from crowdjury.analysis.votes import Name
from crowdjury.errors import InputError
from crowdjury.files.writing import csv_text
from crowdjury.progress import Progress, silent

_MOST_PRINTED_PAIRS = 15
_REHEARSALS = {
    "simulated": "SIMULATED: a simulated crowd cast these votes. They say nothing about real people.",
    "sandbox": "SANDBOX: these votes come from a rehearsal with play money.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Each table is computed when it is first used. Printing a report shows its main tables."""

    evaluations: tuple[Evaluation, ...]
    unused: pd.DataFrame | None = None  # rows of a file that no table counts: `file`, `line`, `reason`
    hints: tuple[str, ...] = ()  # how a file was understood: for whoever ran the analysis, not for a paper's readers

    def __post_init__(self) -> None:
        rehearsed = [evaluation for evaluation in self.evaluations if evaluation.stamp]
        if real := rehearsed and [evaluation for evaluation in self.evaluations if not evaluation.stamp]:
            raise InputError(
                f"{rehearsed[0].title!r} has {rehearsed[0].origin} votes and {real[0].title!r} has real ones, "
                "which never share a table. Report them separately."
            )

    @property
    def stamp(self) -> str:
        """Empty for real votes; otherwise the words that mark every table, such as SIMULATED."""
        stamps = {evaluation.stamp for evaluation in self.evaluations}
        return "; ".join(sorted(s for s in stamps if not any(other.startswith(s + ",") for other in stamps)))

    @property
    def votes(self) -> int:
        """How many votes the tables count."""
        return sum(evaluation.votes for evaluation in self.evaluations)

    @cached_property
    def findings(self) -> tuple[str, ...]:
        """A sentence for each test set and question, which says who won or that nobody clearly did, and each judge."""
        found = [
            (name.get("test_set") or evaluation.name, name.get("criterion"), sentence)
            for evaluation in self.evaluations
            for results in evaluation.questions
            for name, sentence in results.findings
        ]
        several, stamp = len({test_set for test_set, _, _ in found}) > 1, f"[{self.stamp}] " if self.stamp else ""
        sentences = []
        for test_set, criterion, sentence in found:
            names = (test_set if several else "", criterion if len(found) > 1 else "")
            about = ", ".join(str(name) for name in names if name not in ("", None))
            sentences.append(f"{stamp}{about}: {sentence}" if about else stamp + sentence)
        for evaluation in self.evaluations:
            about = f"{evaluation.name}: " if len(self.evaluations) > 1 else ""
            sentences += [stamp + about + row["finding"] for row in evaluation.validation.judges]
        return tuple(sentences)

    @cached_property
    def systems(self) -> pd.DataFrame:
        """`system`, `test_set`, `score`, `low`, `high`, `n`, `rank_low`, `rank_high` and more, in ranking order."""
        return self._gathered(lambda evaluation: evaluation.systems)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """The columns that name each output, and its `label`, which is missing where it is undecided."""
        return self._of_questions(lambda results: results.verdicts)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The `difference` between each pair of systems, corrected for the number of pairs."""
        return self._gathered(lambda evaluation: evaluation.comparisons)

    @cached_property
    def elo(self) -> pd.DataFrame:
        """For choices, each system's `elo` and, where the texts are known, its `controlled_elo` at equal length."""
        return self._gathered(lambda each: each.gathered(partial(leaderboard.rating_rows, each)))

    @cached_property
    def head_to_head(self) -> pd.DataFrame:
        """For choices, each `system`'s `wins`, `losses`, `ties` and `win_rate` against each `rival`."""
        return self._of_questions(head_to_head)

    @cached_property
    def drift(self) -> pd.DataFrame:
        """For each `addition` to a study, the `drift` in the score of earlier outputs that were judged again."""
        return self._of_questions(lambda results: results.drift)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """The `value` of each `statistic` that suits the scale: Fleiss' and Cohen's kappa, alpha, AC1 and the ICC."""
        return self._gathered(lambda each: stacked([results.agreement for results in each.questions]))

    @cached_property
    def workers(self) -> pd.DataFrame:
        """Each worker's agreement with the others, and for a study their time and pay."""
        return self._gathered(quality.roster)

    @cached_property
    def position(self) -> pd.DataFrame:
        """How far an output's place on the page sways its votes."""
        return self._of_questions(lambda results: results.position)

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        """How far each score would move if the excluded workers counted."""
        return self._of_questions(lambda results: results.exclusions)

    @cached_property
    def disputed(self) -> pd.DataFrame:
        """The outputs whose votes lie furthest apart."""
        return self._gathered(lambda each: each.gathered(partial(texts.disputed_rows, each)))

    @cached_property
    def breakdown(self) -> pd.DataFrame:
        """Each system's score within each `group` of items, for each item column named in `by`."""
        return self._of_questions(lambda results: results.breakdown)

    @cached_property
    def comments(self) -> pd.DataFrame:
        """Each written `answer`, with its question (`criterion`), what it is about, and its `worker`."""
        return self._gathered(texts.comment_rows)

    @cached_property
    def fields(self) -> pd.DataFrame:
        """The extra fields that a custom template posted."""
        return self._gathered(texts.field_rows)

    @cached_property
    def judges(self) -> pd.DataFrame:
        """Each automatic `judge`'s `winning_rate`, `advantage` and `verdict`, over all questions together."""
        return self._of_judges(lambda found: found.judges)

    @cached_property
    def judge_questions(self) -> pd.DataFrame:
        """The same for each question, with the judge's `kappa` beside `people_kappa`, and `kendall_tau` of systems."""
        return self._of_judges(lambda found: found.questions)

    @cached_property
    def judge_systems(self) -> pd.DataFrame:
        """Each system's `score` and `judge_score`, and how far the judge's `favour` goes."""
        return self._of_judges(lambda found: found.systems)

    @cached_property
    def judge_biases(self) -> pd.DataFrame:
        """The `effect` of position and length on each judge, beyond that on people."""
        return self._of_judges(lambda found: found.biases)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that only some scales have, by name, such as the errors by category of marked spans."""
        return self.scale_frames(only_shown=True)

    def scale_frames(self, *, only_shown: bool = False) -> dict[str, pd.DataFrame]:
        """Return `tables` together with those that are only written as data, such as a row for each span."""
        found: dict[str, list[pd.DataFrame]] = {}
        for evaluation in self.evaluations:
            for name, frame in scales.frames(evaluation, only_shown=only_shown).items():
                found.setdefault(name, []).append(frame.assign(**evaluation.provenance))
        return {name: stacked(frames) for name, frames in found.items()}

    @cached_property
    def scores(self) -> tuple[Sheet, ...]:
        """A table for each test set and question, Table 4 across several test sets, and any breakdowns."""
        each = [sheet for evaluation in self.evaluations for sheet in scores.scores(evaluation)]
        across = (replace(sheet, stamp=self.stamp) for sheet in scores.across(self.evaluations))
        return (*each, *across, *self._sheets(scores.breakdowns))

    @cached_property
    def details(self) -> tuple[Sheet, ...]:
        """Every other table: differences, agreement, metrics, position, exclusions, cost, workers and texts."""
        return self._sheets(
            scales.sheets,
            leaderboard.ratings,
            leaderboard.head_to_head,
            leaderboard.drift,
            scores.differences,
            quality.agreement,
            quality.metric_intervals,
            quality.metrics,
            judges.main,
            judges.details,
            quality.position,
            quality.exclusions,
            cost.cost,
            quality.workers,
            texts.disputed,
            texts.comments,
            texts.fields,
        )

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before trusting the tables."""
        said = [(*evaluation.notes, *_notes_on_votes(evaluation)) for evaluation in self.evaluations]
        notes = (
            note if all(note in other for other in said) else f"{evaluation.name}: {note}"
            for evaluation, own in zip(self.evaluations, said, strict=True)
            for note in own
        )
        return tuple(dict.fromkeys(notes))

    def text(self) -> str:
        """Return the findings, how a file was read, and the main tables, for a terminal."""
        findings, hints, small_print = (
            "\n".join(map(wrapped, lines)) for lines in (self.findings, self.hints, self._small_print)
        )
        return "\n\n".join(filter(None, [findings, hints, *(sheet.text() for sheet in self._main), small_print]))

    def markdown(self) -> str:
        tables = (sheet.markdown() for sheet in self._main)
        return "\n\n".join([*map(markdown_text, self.findings), *tables, *map(markdown_text, self._small_print)])

    def latex(self) -> str:
        """Return the main tables as floats, for a document that loads booktabs."""
        lines = ("Needs the booktabs package.", *self.findings, *self._small_print)
        comments = [f"% {latex_text(line)}" for line in lines]
        return "\n\n".join(["\n".join(comments), *(sheet.latex() for sheet in self._main)])

    def csv(self) -> str:
        """Return `systems` as CSV, rounded like the other formats."""
        rounded = self._gathered(
            lambda each: each.gathered(lambda one: each.with_metrics(one).round(one.scorer.digits))
        )
        return csv_text(rounded).replace("\r\n", "\n").removesuffix("\n")

    def summary(self) -> dict[str, Any]:
        """Return the results as `--json` prints them."""
        runs = [
            {
                "title": evaluation.title,
                "run": evaluation.record.run if evaluation.record else None,
                "origin": evaluation.origin,
                "synthetic": evaluation.synthetic,
                "scale": evaluation.results.scale,
                "method": evaluation.results.method,
                "votes": evaluation.votes,
                "items": evaluation.items,
                "adjudicated": sum(len(results.rules.adjudications) for results in evaluation.questions),
                "claim": asdict(evaluation.results.claim),
                "scope": evaluation.scope,
                "signature": evaluation.signature,
                "metric_agreement": evaluation.metric_agreement,
            }
            for evaluation in self.evaluations
        ]
        tables = {
            name: getattr(self, name)
            for name in (
                "systems",
                "comparisons",
                "elo",
                "head_to_head",
                "drift",
                "agreement",
                "position",
                "exclusions",
                "workers",
                "breakdown",
                "comments",
                "judges",
                "judge_questions",
                "judge_systems",
                "judge_biases",
            )
        }
        unused = {} if self.unused is None else {"unused": self.unused["reason"].value_counts().to_dict()}
        missing = (why for each in self.evaluations for results in each.scored for why in results.missing_agreement)
        notes = (*self.hints, *self.notes, *dict.fromkeys(missing))
        head = {"findings": self.findings, "stamp": self.stamp, "votes": self.votes}
        return {**head, **tables, "tables": self.tables, **unused, "notes": notes, "evaluations": runs}

    def __repr__(self) -> str:
        return self.text()

    def _repr_markdown_(self) -> str:
        return self.markdown()

    @cached_property
    def _main(self) -> list[Sheet]:
        pairs = [scores.differences] if len(self.comparisons) <= _MOST_PRINTED_PAIRS else []
        others = self._sheets(*pairs, quality.agreement, quality.exclusions, quality.metrics)
        small = partial(leaderboard.head_to_head, only_small=True)
        standings = self._sheets(leaderboard.ratings, small, leaderboard.drift)
        own = self._sheets(partial(scales.sheets, only_printed=True))
        return [*self.scores, *own, *standings, *others, *self._sheets(judges.main)]

    def _sheets(self, *makers: Callable[[Evaluation], Iterator[Sheet]]) -> tuple[Sheet, ...]:
        """Return the makers' sheets for every evaluation, with those that differ only in their rows joined."""
        joined: dict[tuple, Sheet] = {}
        for sheet in (sheet for make in makers for evaluation in self.evaluations for sheet in make(evaluation)):
            key = (sheet.title, *sheet.header, *sheet.notes)
            joined[key] = (
                replace(sheet, rows=[*joined[key].rows, *sheet.rows], stamp=self.stamp) if key in joined else sheet
            )
        return tuple(joined.values())

    @property
    def _small_print(self) -> list[str]:
        lines = list(self.notes)
        if len(self.comparisons) > _MOST_PRINTED_PAIRS:
            lines.append(_count_of_differences(self.comparisons))
        for evaluation in self.evaluations:
            run = f", {evaluation.record.run} run" if evaluation.record else ""
            lines.append(f"{evaluation.name}{run}: {evaluation.votes:,} votes. {evaluation.scope}")
        return [*lines, *dict.fromkeys(line for evaluation in self.evaluations for line in evaluation.signatures)]

    def _of_questions(self, table: Callable[[Results], pd.DataFrame]) -> pd.DataFrame:
        return self._gathered(lambda evaluation: evaluation.gathered(table))

    def _of_judges(self, rows: Callable[[Validation], list[Name]]) -> pd.DataFrame:
        return self._gathered(lambda each: pd.DataFrame(rows(each.validation)).assign(study=each.name))

    def _gathered(self, table: Callable[[Evaluation], pd.DataFrame]) -> pd.DataFrame:
        frame = stacked([table(evaluation).assign(**evaluation.provenance) for evaluation in self.evaluations])
        coded = frame.select_dtypes("category")
        return frame.astype({name: column.cat.categories.dtype for name, column in coded.items()})


def build_report(records: Sequence[Record], *, method: str | None = None, progress: Progress = silent) -> Report:
    """Report on runs of one or more studies. Without a `method`, each is decided as its votes were collected."""
    if not records:
        raise InputError("There is nothing to report on. Name at least one study.")
    return Report(tuple(_evaluation(record, method, progress) for record in _told_apart(records)))


def _notes_on_votes(evaluation: Evaluation) -> list[str]:
    """Return each question's notes, under its name unless they hold for all."""
    said = [(results.question.name, results.notes) for results in evaluation.questions]
    scored = [results.notes for results in evaluation.scored]
    return [
        note if not name or all(note in others for others in scored) else f"{name}: {note}"
        for name, notes in said
        for note in notes
    ]


def _count_of_differences(comparisons: pd.DataFrame) -> str:
    tested, wider = int(comparisons["low"].notna().sum()), ""
    for claim in ("new_raters", "new_documents"):
        if f"{claim}_significant" in comparisons:
            wider = f" ({comparisons[f'{claim}_significant'].sum():,} for {claim.replace('_', ' ')})"
    untested = f", and {len(comparisons) - tested:,} more could not be tested" if tested < len(comparisons) else ""
    found = f"{comparisons['significant'].sum():,} of {tested:,} comparisons show a difference"
    return f"{found}{wider}{untested}; the full report lists them."


def _told_apart(records: Sequence[Record]) -> list[Record]:
    """Give each study a column of its own in Table 4."""
    sets, both = Counter(r.test_set for r in records), Counter((r.test_set, r.title) for r in records)
    return [
        replace(r, test_set=f"{r.test_set} ({r.title if both[r.test_set, r.title] == 1 else number})")
        if sets[r.test_set] > 1
        else r
        for number, r in enumerate(records, 1)
    ]


def _evaluation(record: Record, method: str | None, progress: Progress) -> Evaluation:
    notes = [_REHEARSALS[record.origin]] if record.origin in _REHEARSALS else []
    if record.synthetic_truth:
        notes.append("The verdicts are synthetic: no true labels were given, so they say nothing about the systems.")
    if not record.finished:
        notes.append("The run is not finished, so these figures will change.")
    said = (*notes, *(f"Amended after publishing: {amendment}" for amendment in record.amendments))
    if method:
        _check_method(record, method)
    questions = [results_for(record, question, method) for question in record.questions]
    return Evaluation(
        record.title,
        record.origin,
        questions,
        record,
        record.synthetic_truth,
        (*said, *record.judge_notes),
        progress=progress,
        judges=record.judges,
        judge_answers=record.judge_answers,
    )


def _check_method(record: Record, method: str) -> None:
    if method != "majority" and not any(scorer_for(question.scale).takes_method() for question in record.questions):
        raise InputError(f"{record.title!r} has no question whose answers are decided by a vote. Leave --method out.")
    planned = "model" if record.way == "adaptive" else "majority"
    if method != planned and (record.until != "all" or "judge_score" in record.outputs):
        raise InputError(
            f"{record.title!r} stops early or uses an automatic judge, so its intervals hold only for the verdicts "
            "that it was planned with. Leave --method out."
        )
