"""The report: one or more evaluations as data and as finished tables."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial

import pandas as pd

from crowdjury.analysis.judges.validation import Validation
from crowdjury.analysis.record import Record
from crowdjury.analysis.report.evaluation import Evaluation, evaluation_of, named_notes, stacked
from crowdjury.analysis.report.sheet import Sheet, latex_text, markdown_text, wrapped
from crowdjury.analysis.report.tables import cost, judges, leaderboard, quality, scales, scores, texts
from crowdjury.analysis.results import Results
from crowdjury.analysis.results.leaderboard import head_to_head
from crowdjury.analysis.votes import Name
from crowdjury.errors import InputError
from crowdjury.files.writing import csv_text
from crowdjury.progress import Progress, silent

_MOST_PRINTED_PAIRS = 15
_TABLES_IN_SUMMARY = (
    *("systems", "comparisons", "elo", "head_to_head", "drift", "agreement", "position", "exclusions", "workers"),
    *("breakdown", "comments", "judges", "judge_questions", "judge_systems", "judge_biases", "tables"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Each table is computed when it is first used. Printing a report shows its main tables."""

    evaluations: tuple[Evaluation, ...]
    unused: pd.DataFrame | None = None  # rows of a file that no table counts: `file`, `line`, `reason`
    hints: tuple[str, ...] = ()  # how a file was understood: for whoever ran the analysis, not for a paper's readers

    def __post_init__(self) -> None:
        rehearsed = [evaluation for evaluation in self.evaluations if evaluation.stamp]
        real = [evaluation for evaluation in self.evaluations if not evaluation.stamp]
        if rehearsed and real:
            raise InputError(
                f"{rehearsed[0].title!r} has {rehearsed[0].origin} votes and {real[0].title!r} has real ones, "
                "which never share a table. Report them separately."
            )

    @property
    def stamp(self) -> str:
        """Empty for real votes; otherwise the words that mark every table, such as SIMULATED."""
        stamps = {evaluation.stamp for evaluation in self.evaluations}
        # "SIMULATED" says nothing more beside "SIMULATED, synthetic verdicts".
        shortened = {stamp.partition(",")[0] for stamp in stamps if "," in stamp}
        return "; ".join(sorted(stamps - shortened))

    @property
    def votes(self) -> int:
        """How many votes the tables count."""
        return sum(evaluation.votes for evaluation in self.evaluations)

    @cached_property
    def findings(self) -> tuple[str, ...]:
        """A sentence for each test set and question, which says who won or that nobody clearly did, and each judge."""
        found = [
            (name.get("test_set") or evaluation.name, name.get("criterion", ""), sentence)
            for evaluation in self.evaluations
            for results in evaluation.questions
            for name, sentence in results.findings
        ]
        several_test_sets = len({test_set for test_set, _, _ in found}) > 1
        sentences = []
        for test_set, criterion, sentence in found:
            names = [str(test_set)] if several_test_sets else []
            if criterion != "" and len(found) > 1:
                names.append(str(criterion))
            sentences.append(f"{', '.join(names)}: {sentence}" if names else sentence)
        for evaluation in self.evaluations:
            about = f"{evaluation.name}: " if len(self.evaluations) > 1 else ""
            sentences += [about + row["finding"] for row in evaluation.validation.judges]
        return tuple(f"[{self.stamp}] {sentence}" if self.stamp else sentence for sentence in sentences)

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
        by_evaluation = [(each.name, (*each.notes, *each.notes_on_votes)) for each in self.evaluations]
        return tuple(dict.fromkeys(named_notes(by_evaluation, [notes for _, notes in by_evaluation])))

    def text(self) -> str:
        """Return the findings, how a file was read, and the main tables, for a terminal."""
        findings, hints, small_print = (
            "\n".join(map(wrapped, lines)) for lines in (self.findings, self.hints, self._small_print)
        )
        return "\n\n".join(filter(None, [findings, hints, *(sheet.text() for sheet in self._main), small_print]))

    def markdown(self) -> str:
        """Return the findings and the main tables as Markdown."""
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

    def summary(self) -> dict[str, object]:
        """Return the results as `--json` prints them."""
        summary: dict[str, object] = {"findings": self.findings, "stamp": self.stamp, "votes": self.votes}
        summary |= {name: getattr(self, name) for name in _TABLES_IN_SUMMARY}
        if self.unused is not None:
            summary["unused"] = self.unused["reason"].value_counts().to_dict()
        missing = (why for each in self.evaluations for results in each.questions for why in results.missing_agreement)
        summary["notes"] = (*self.hints, *self.notes, *dict.fromkeys(missing))
        summary["evaluations"] = [_summary_of(evaluation) for evaluation in self.evaluations]
        return summary

    def __repr__(self) -> str:
        return self.text()

    def _repr_markdown_(self) -> str:
        return self.markdown()

    @cached_property
    def _main(self) -> list[Sheet]:
        """The tables that are printed, and that go into tables.md and tables.tex."""
        makers: list[Callable[[Evaluation], Iterator[Sheet]]] = [
            partial(scales.sheets, only_printed=True),
            leaderboard.ratings,
            partial(leaderboard.head_to_head, only_small=True),
            leaderboard.drift,
        ]
        if len(self.comparisons) <= _MOST_PRINTED_PAIRS:
            makers.append(scores.differences)
        makers += [quality.agreement, quality.exclusions, quality.metrics, judges.main]
        return [*self.scores, *self._sheets(*makers)]

    def _sheets(self, *makers: Callable[[Evaluation], Iterator[Sheet]]) -> tuple[Sheet, ...]:
        """Return the makers' sheets for every evaluation, with those that differ only in their rows joined."""
        joined: dict[tuple, Sheet] = {}
        for sheet in (sheet for make in makers for evaluation in self.evaluations for sheet in make(evaluation)):
            key = (sheet.title, *sheet.header, *sheet.notes)
            if key in joined:
                joined[key] = replace(sheet, rows=[*joined[key].rows, *sheet.rows], stamp=self.stamp)
            else:
                joined[key] = sheet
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
    return Report(tuple(evaluation_of(record, method, progress) for record in _told_apart(records)))


def _count_of_differences(comparisons: pd.DataFrame) -> str:
    tested, wider = int(comparisons["low"].notna().sum()), ""
    for claim in ("new_raters", "new_documents"):
        if f"{claim}_significant" in comparisons:
            wider = f" ({comparisons[f'{claim}_significant'].sum():,} for {claim.replace('_', ' ')})"
    untested = f", and {len(comparisons) - tested:,} more could not be tested" if tested < len(comparisons) else ""
    found = f"{comparisons['significant'].sum():,} of {tested:,} comparisons show a difference"
    return f"{found}{wider}{untested}; the full report lists them."


def _told_apart(records: Sequence[Record]) -> list[Record]:
    """Give each study a column of its own in Table 4, by adding its title or its number to a shared test set."""
    test_sets = Counter(record.test_set for record in records)
    titles = Counter((record.test_set, record.title) for record in records)
    renamed = []
    for number, record in enumerate(records, 1):
        if test_sets[record.test_set] == 1:
            renamed.append(record)
        else:
            which = record.title if titles[record.test_set, record.title] == 1 else number
            renamed.append(replace(record, test_set=f"{record.test_set} ({which})"))
    return renamed


def _summary_of(evaluation: Evaluation) -> dict[str, object]:
    return {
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
