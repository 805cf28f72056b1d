"""The report: one or more evaluations as data and as finished tables."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from crowdjury.analysis.record import Record
from crowdjury.analysis.report import quality_tables, score_tables
from crowdjury.analysis.report.evaluation import Evaluation
from crowdjury.analysis.report.sheet import Sheet, latex_text, markdown_text, wrapped
from crowdjury.analysis.results import evaluate_run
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
        return sum(evaluation.results.votes for evaluation in self.evaluations)

    @cached_property
    def systems(self) -> pd.DataFrame:
        """`system`, `test_set`, `score`, `low`, `high` and `n`, with more columns for each kind of vote."""
        return self._gathered(lambda evaluation: evaluation.systems)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """The columns that name each output, and its `label`, which is missing where it is undecided."""
        return self._gathered(lambda evaluation: evaluation.results.verdicts)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The `difference` between each pair of systems, corrected for the number of pairs."""
        return self._gathered(lambda evaluation: evaluation.comparisons)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """Fleiss' kappa, Krippendorff's alpha and Gwet's AC1."""
        return self._gathered(lambda evaluation: evaluation.results.agreement)

    @cached_property
    def workers(self) -> pd.DataFrame:
        """Each worker's agreement with the others, and for a study their time and pay."""
        return self._gathered(quality_tables.roster)

    @cached_property
    def position(self) -> pd.DataFrame:
        """How far an output's place on the page sways its votes."""
        return self._gathered(lambda evaluation: evaluation.results.position)

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        """How far each score would move if the excluded workers counted."""
        return self._gathered(lambda evaluation: evaluation.results.exclusions)

    @cached_property
    def disputed(self) -> pd.DataFrame:
        """The outputs whose votes lie furthest apart."""
        return self._gathered(lambda evaluation: evaluation.results.disputed)

    @cached_property
    def scores(self) -> tuple[Sheet, ...]:
        """Table 3 for each test set and criterion, then Table 4 across them."""
        each = [sheet for evaluation in self.evaluations for sheet in score_tables.scores(evaluation)]
        return (*each, *(replace(sheet, stamp=self.stamp) for sheet in score_tables.across(self.evaluations)))

    @cached_property
    def details(self) -> tuple[Sheet, ...]:
        """Every other table: differences, agreement, metrics, position, exclusions, cost, workers and disputes."""
        return self._sheets(score_tables.differences, *quality_tables.MAKERS)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before trusting the tables."""
        said = [(*evaluation.notes, *evaluation.results.notes) for evaluation in self.evaluations]
        notes = (
            note if all(note in other for other in said) else f"{evaluation.name}: {note}"
            for evaluation, own in zip(self.evaluations, said, strict=True)
            for note in own
        )
        return tuple(dict.fromkeys(notes))

    def text(self) -> str:
        """Return the main tables for a terminal."""
        small_print = "\n".join(map(wrapped, [*self.hints, *self._small_print]))
        return "\n\n".join([*(sheet.text() for sheet in self._main), small_print])

    def markdown(self) -> str:
        return "\n\n".join([*(sheet.markdown() for sheet in self._main), *map(markdown_text, self._small_print)])

    def latex(self) -> str:
        """Return the main tables as floats, for a document that loads booktabs."""
        comments = [f"% {latex_text(line)}" for line in ("Needs the booktabs package.", *self._small_print)]
        return "\n\n".join(["\n".join(comments), *(sheet.latex() for sheet in self._main)])

    def csv(self) -> str:
        """Return `systems` as CSV, rounded like the other formats."""
        rounded = self._gathered(lambda evaluation: evaluation.systems.round(score_tables.digits(evaluation)))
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
                "votes": evaluation.results.votes,
                "items": evaluation.results.items,
                "scope": evaluation.scope,
                "signature": evaluation.signature,
                "metric_agreement": evaluation.metric_agreement,
            }
            for evaluation in self.evaluations
        ]
        tables = {
            name: getattr(self, name)
            for name in ("systems", "comparisons", "agreement", "position", "exclusions", "workers")
        }
        unused = {} if self.unused is None else {"unused": self.unused["reason"].value_counts().to_dict()}
        notes = (*self.hints, *self.notes)
        return {"stamp": self.stamp, "votes": self.votes, **tables, **unused, "notes": notes, "evaluations": runs}

    def __repr__(self) -> str:
        return self.text()

    def _repr_markdown_(self) -> str:
        return self.markdown()

    @cached_property
    def _main(self) -> list[Sheet]:
        pairs = [score_tables.differences] * (len(self.comparisons) <= _MOST_PRINTED_PAIRS)
        return [*self.scores, *self._sheets(*pairs, quality_tables.agreement, quality_tables.metrics)]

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
            found, pairs = self.comparisons["significant"].sum(), len(self.comparisons)
            lines.append(f"{found:,} of {pairs:,} comparisons show a difference; the full report lists them.")
        for evaluation in self.evaluations:
            run = f", {evaluation.record.run} run" if evaluation.record else ""
            lines.append(f"{evaluation.name}{run}: {evaluation.results.votes:,} votes. {evaluation.scope}")
        return [*lines, *dict.fromkeys(evaluation.signature for evaluation in self.evaluations)]

    def _gathered(self, table: Callable[[Evaluation], pd.DataFrame]) -> pd.DataFrame:
        frames = [table(evaluation).assign(**evaluation.provenance) for evaluation in self.evaluations]
        frame = pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
        coded = frame.select_dtypes("category")
        return frame.astype({name: column.cat.categories.dtype for name, column in coded.items()})


def build_report(records: Sequence[Record], *, method: str | None = None, progress: Progress = silent) -> Report:
    """Report on runs of one or more studies. Without a `method`, each is decided as its votes were collected."""
    if not records:
        raise InputError("There is nothing to report on. Name at least one study.")
    return Report(tuple(_evaluation(record, method, progress) for record in _told_apart(records)))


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
    results = evaluate_run(record, method=method)
    if method and (record.until != "all" or "judge_score" in record.outputs) and method != evaluate_run(record).method:
        raise InputError(
            f"{record.title!r} stops early or uses an automatic judge, so its intervals hold only for the verdicts "
            "that it was planned with. Leave --method out."
        )
    return Evaluation(record.title, record.origin, results, record, record.synthetic_truth, said, progress=progress)
