"""One body of votes, from a study or a file, with everything that a report says about it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from crowdjury.analysis.inference.selection import results_for
from crowdjury.analysis.judges.judge import EPSILON, Judge
from crowdjury.analysis.judges.validation import Validation, validate
from crowdjury.analysis.record import Record, Subject
from crowdjury.analysis.results import Results, evaluate_question
from crowdjury.analysis.scorers import scorer_for
from crowdjury.errors import InputError
from crowdjury.progress import Progress, silent

if TYPE_CHECKING:
    from crowdjury.analysis.metric_scores import Scores

_STAMPS = {"sandbox": "SANDBOX", "simulated": "SIMULATED"}
_REHEARSALS = {
    "simulated": "SIMULATED: a simulated crowd cast these votes. They say nothing about real people.",
    "sandbox": "SANDBOX: these votes come from a rehearsal with play money.",
}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The analysed votes of one study's run, which has a `record`, or of one file.

    For a file, `notes` says how it was read and `facts` what it cost.
    """

    title: str
    origin: str  # live, sandbox, simulated, or "file" where the votes do not say
    answers: Results | Sequence[Results]  # to the only question, or to each
    record: Record | None = None
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    hide_workers: bool = False  # the votes name workers by their real ids, which no file may show
    progress: Progress = silent
    judges: tuple[Judge, ...] = ()
    judge_answers: pd.DataFrame | None = None  # as in `Record`
    epsilon: float = EPSILON
    other_answers: pd.DataFrame | None = None  # in a file, people's words in place of yes or no

    @property
    def questions(self) -> tuple[Results, ...]:
        """The results of each question, in the form's order."""
        return (self.answers,) if isinstance(self.answers, Results) else tuple(self.answers)

    @property
    def scored(self) -> tuple[Results, ...]:
        return tuple(results for results in self.questions if results.scorer.scored)

    @property
    def results(self) -> Results:
        """The results of the first question that is scored."""
        return (self.scored or self.questions)[0]

    @property
    def name(self) -> str:
        """What tells it from the others in a report: a study's test set, or a file's name."""
        return self.record.test_set if self.record else self.title

    @property
    def stamp(self) -> str:
        """What marks every table of votes that are not live ones."""
        return _STAMPS.get(self.origin, "") + (", synthetic verdicts" if self.synthetic else "")

    @property
    def provenance(self) -> dict[str, object]:
        """The columns that say the same in a data file."""
        columns: dict[str, object] = {}
        if self.origin != "file":
            columns["origin"] = self.origin
        if self.synthetic:
            columns["synthetic"] = True
        return columns

    @cached_property
    def collected(self) -> tuple[Results, ...]:
        """Each question's results on all its votes, of which a study that may stop early scores only the first."""
        if self.record is None or self.record.until == "all":
            return self.questions
        return tuple(evaluate_question(self.record, question) for question in self.record.questions)

    @property
    def votes(self) -> int:
        """How many votes were cast and not excluded: a vote is one answer to one scored question, for one output."""
        return sum(len(results.scorer.votes) for results in self.collected if results.scorer.scored)

    @property
    def items(self) -> int:
        return max(results.items for results in self.questions)

    @property
    def system_names(self) -> list[str]:
        """The systems that were judged. Answers about no system stand under "all", which is not one beside others."""
        names = self.systems["system"].unique().tolist()
        return [name for name in names if name != "all"] or names

    @property
    def scope(self) -> str:
        """What the intervals generalise over."""
        return self.results.scope

    @property
    def signatures(self) -> list[str]:
        seed = f"|seed:{self.record.seed}" if self.record else ""
        return list(dict.fromkeys(results.signature + seed for results in self.scored or self.questions))

    @property
    def signature(self) -> str:
        return " ".join(self.signatures)

    @property
    def notes_on_votes(self) -> list[str]:
        """Each question's notes, under its name unless they hold for all."""
        by_question = [(results.question.name, results.notes) for results in self.questions]
        return named_notes(by_question, [results.notes for results in self.scored])

    @cached_property
    def systems(self) -> pd.DataFrame:
        return self.gathered(self.with_metrics)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return self.gathered(lambda results: results.comparisons)

    @cached_property
    def workers(self) -> pd.DataFrame:
        """Each worker's figures, averaged over the questions on the first scale. Other scales' bear their name."""
        questions = self.scored or self.questions
        if len(questions) == 1:
            return questions[0].workers
        parts = []
        for results in questions:
            own = results.workers.set_index(["worker", "votes", "excluded"])
            if results.scale != self.results.scale:
                own = own.add_suffix(f"_{results.scale}")
            parts.append(own.reset_index())
        rows = pd.concat(parts, ignore_index=True)
        figures, workers = rows.drop(columns=["worker", "votes", "excluded"]), rows["worker"]
        weights = figures.notna().mul(rows["votes"], axis=0)
        means = (figures * weights).groupby(workers, sort=False).sum() / weights.groupby(workers, sort=False).sum()
        return rows.groupby("worker", sort=False).agg({"votes": "sum", "excluded": "any"}).join(means).reset_index()

    @cached_property
    def comments(self) -> pd.DataFrame:
        """The written answers: `criterion`, what each is about, `worker` and `answer`."""
        found = [listing for results in self.collected if (listing := results.scorer.listing()) is not None]
        return stacked(found) if found else pd.DataFrame(columns=["criterion", "item", "worker", "answer"])

    @cached_property
    def validation(self) -> Validation:
        """The checks of the automatic judges against people."""
        if self.judge_answers is None:
            return Validation()
        outputs = self.record.outputs if self.record else None
        return validate(self.scored, self.judges, self.judge_answers, self.epsilon, outputs, self.other_answers)

    @cached_property
    def metrics(self) -> "Scores | None":
        if self.record is None or self.record.references is None:
            return None
        from crowdjury.analysis.metric_agreement import automatic

        return automatic(self.record, progress=self.progress)

    @cached_property
    def metric_agreement(self) -> pd.DataFrame:
        """How well each metric agrees with people, on each question that gives an output a number."""
        usable = [r for r in self.scored if r.scorer.numeric and r.question.about == "output" and r.question.required]
        if self.metrics is None or not any(results.votes for results in usable):
            return pd.DataFrame()
        from crowdjury.analysis.metric_agreement import agreement

        found = []
        for results in usable:
            verdicts = results.verdicts
            if results.question.lower_is_better:  # so that agreeing is always a positive correlation
                verdicts = verdicts.assign(label=1 - verdicts["label"])
            found += [agreement(self.metrics, own).assign(panel=name) for name, own in panels(verdicts)]
        return pd.concat(found, ignore_index=True)

    @cached_property
    def pseudonyms(self) -> dict[str, str]:
        """The name under which each worker's id is hidden. Empty where the votes carry no real ids."""
        if self.record or not self.hide_workers:
            return {}
        return {worker: f"W{number}" for number, worker in enumerate(self.workers["worker"], 1)}

    @cached_property
    def screened_out(self) -> set[str]:
        """The workers whom a listener screen removed, but for those that a study had excluded while it ran."""
        removed = {worker for results in self.scored if results.screening for worker in results.screening.removed}
        if self.record:
            return removed - set(self.record.workers.loc[self.record.workers["excluded"], "worker"])
        return removed

    def judged_units(self, about: Subject) -> pd.DataFrame:
        """Return the distinct outputs, pairs, sets, items or pages that have a valid answer to any question."""
        found = []
        for results in self.collected:
            if results.question.about == about and results.votes:
                units = results.coded.units.drop(columns=["criterion", "text"], errors="ignore")
                found.append(units[results.scorer.votes.per_unit() > 0])
        if not found:
            return pd.DataFrame()
        if len(found) == 1 and sum(len(results.criteria) for results in self.collected) < 2:
            return found[0]  # one criterion's units are distinct already, and there may be millions
        return pd.concat(found).drop_duplicates()

    def with_pseudonyms(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return a table whose `worker` column, if it has one, is fit to publish."""
        if self.record or not self.hide_workers or "worker" not in frame:
            return frame
        return frame.assign(worker=frame["worker"].astype(object).map(self.pseudonyms).fillna(""))

    def with_metrics(self, results: Results) -> pd.DataFrame:
        """Return a question's scores, with each automatic metric where the study has references."""
        if self.metrics is None or results.systems.empty:
            return results.systems
        return results.systems.merge(self.metrics.systems.drop(columns=["items", "outputs"]), on="system", how="left")

    def gathered(self, table: Callable[[Results], pd.DataFrame]) -> pd.DataFrame:
        """Return one kind of table for all the scored questions together."""
        return stacked([table(results) for results in self.scored or self.questions])


def evaluation_of(record: Record, method: str | None, progress: Progress) -> Evaluation:
    """Analyse every question of a run."""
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


def named_notes(notes_by_name: Sequence[tuple[str, Sequence[str]]], everyone: Sequence[Sequence[str]]) -> list[str]:
    """Put each note under its name, unless it is among the notes of `everyone`."""
    return [
        note if not name or all(note in others for others in everyone) else f"{name}: {note}"
        for name, notes in notes_by_name
        for note in notes
    ]


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Put tables one below the other. Whole numbers stay whole in a column that some of them lack."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    if len(frames) == 1:
        return frames[0]
    everywhere = set.intersection(*(set(frame) for frame in frames))
    mixed_labels = len({str(frame["label"].dtype) if "label" in frame else "" for frame in frames}) > 1
    widened = []
    for frame in frames:
        types = {name: "Int64" for name in frame.select_dtypes("integer") if name not in everywhere}
        if mixed_labels and "label" in frame:
            types["label"] = "object"
        widened.append(frame.astype(types))
    return pd.concat(widened, ignore_index=True)


def panel_names(frame: pd.DataFrame) -> pd.Series:
    """Name each row's test set and criterion together: "NCI", "fluency", "NCI, fluency" or ""."""
    columns = [frame[column].astype(str).fillna("").tolist() for column in ("test_set", "criterion") if column in frame]
    names = [", ".join(filter(None, parts)) for parts in zip(*columns, strict=True)] if columns else ""
    return pd.Series(names, index=frame.index, dtype="str")


def panels(frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the rows of each test set and criterion under its name."""
    names = panel_names(frame)
    if names.nunique() == 1:
        yield names.iloc[0], frame
    else:
        yield from frame.groupby(names, sort=False)
