"""All of a study's automatic judges: the models that it ran, and the files of answers from elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from crowdjury.analysis.importers import layout
from crowdjury.analysis.importers.fields import usual
from crowdjury.analysis.importers.judges import JudgeAnswers, joined, read_judges
from crowdjury.analysis.record import Measure, Record
from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.files.tables import Source
from crowdjury.hits.study import Study, judge_scores
from crowdjury.judging import store
from crowdjury.judging.answers import answers_of
from crowdjury.judging.requests import RunContents, items_of, requests_of


def record_with_judges(
    record: Record,
    study: Study,
    files: Sequence[Source] = (),
    comparisons: Mapping[str, Sequence[tuple[str, ...]]] | None = None,
) -> Record:
    """Add the answers of the models that the study ran, of its `collect.judge_scores`, and of `files`.

    `comparisons` are the run's, as in `RunContents`.
    """
    written, named = written_texts(record), named_judge(study, record.questions)
    parts = _models(study, RunContents(written, comparisons or {}))
    parts += [_from_file(file, study, record.questions, written) for file in files]
    if isinstance(named, JudgeAnswers):
        parts.append(named)
    elif named is not None:
        record = replace(record, outputs=named)
    if study.unseen and record.items is not None and "document" in record.items:
        record = replace(record, items=_with_unseen(record.items, study))
    found = joined(parts)
    return replace(
        record,
        judges=found.judges,
        judge_answers=found.answers if found.judges else None,
        judge_notes=found.notes,
        random_sample=bool(study.unseen),
    )


def written_texts(record: Record) -> pd.DataFrame | None:
    """Return the outputs that people wrote in the run's first stage."""
    return record.outputs[record.outputs["system"] == record.human_system] if record.human_system else None


def named_judge(study: Study, questions: Sequence[Measure]) -> JudgeAnswers | pd.DataFrame | None:
    """Read `collect.judge_scores`: either answers to the form, or the outputs with a `judge_score` on any scale."""
    if not (name := study.settings.collect.judge_scores):
        return None
    if _holds_scores(study.folder / name):
        return judge_scores(study)
    found = _from_file(study.folder / name, study, questions, None)
    if not found.answers["item"].isin([item.name for item in study.unseen]).any() and study.unseen:
        raise InputError(f"{study.folder / name} has no answer on an item outside people's sample. Judge every item.")
    return found


def _with_unseen(items: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Add the items outside people's sample, whose documents the intervals need."""
    known = set(items["item"])
    unseen = (item for item in study.unseen if item.name not in known)
    rows = [{"item": item.name, "input": item.input.text, **item.columns} for item in unseen]
    return pd.concat([items, pd.DataFrame(rows, dtype=str)], ignore_index=True).fillna("")


def _from_file(file: Source, study: Study, questions: Sequence[Measure], written: pd.DataFrame | None) -> JudgeAnswers:
    asked = {question.name: question for question in questions if question.about != "page"}
    return _on_own_outputs(read_judges([file], asked), study, written)


def _models(study: Study, run: RunContents) -> list[JudgeAnswers]:
    found, stage = [], study.design.judging
    setups = store.setups(study.folder)
    requests = requests_of(study, run) if setups else []
    for setup in setups:
        if setup.wording != store.wording_of(stage):
            note = f"{setup.name} judged under other wording, so it is left out. Run `crowdjury judge` again."
            found.append(JudgeAnswers(notes=(note,)))
            continue
        with store.open_replies(study.folder, setup) as replies:
            answered = answers_of(setup, replies, requests, stage.form)
        found.append(JudgeAnswers((answered.judge,), answered.answers))
    return found


def _on_own_outputs(read: JudgeAnswers, study: Study, written: pd.DataFrame | None) -> JudgeAnswers:
    """Name each output by its number, whether a file gives that or its text, and drop those that the study lacks."""
    items = list(items_of(study, written))
    outputs = pd.DataFrame(
        [
            (item.name, each.system, str(each.number), each.content.cell.strip())
            for item in items
            for each in item.outputs
        ],
        columns=["item", "system", "number", "text"],
    )
    answers, source = read.answers.drop(columns=["test_set", "document"], errors="ignore"), read.judges[0].source
    answers = answers[answers["item"].isin([item.name for item in items])].reset_index(drop=True)
    kept = []
    for _, own in answers.groupby("criterion", sort=False):
        for side in ("", "_a", "_b"):
            if f"system{side}" in own and own[f"system{side}"].notna().all() and own[f"system{side}"].ne("").all():
                own = _numbered(own, outputs, side, source)
        kept.append(own)
    if not sum(map(len, kept)):
        example = ", ".join(repr(name[:40]) for name in outputs.iloc[0][["item", "system"]]) if len(outputs) else ""
        raise InputError(f"{source} has no answer on this study. Name items and systems as the study does: {example}.")
    return replace(read, answers=pd.concat(kept, ignore_index=True))


def _numbered(answers: pd.DataFrame, outputs: pd.DataFrame, side: str, source: str) -> pd.DataFrame:
    system, output = f"system{side}", f"output{side}"
    outputs = outputs.rename(columns={"system": system})
    if output not in answers:
        if outputs.duplicated(["item", system]).any():
            raise InputError(
                f"{source} does not say which of a system's outputs each answer is on. Add a column {output!r}, with "
                "its text or its number."
            )
        matched = answers.merge(outputs, on=["item", system])
    else:
        answers = answers.assign(**{output: answers[output].astype(str).str.strip()})
        by_text, by_number = (
            answers.merge(outputs, left_on=["item", system, output], right_on=["item", system, key])
            for key in ("text", "number")
        )
        matched = by_text if len(by_text) > len(by_number) else by_number
    return matched.assign(**{output: matched["number"]}).drop(columns=["number", "text"])


def _holds_scores(path: Path) -> bool:
    """Say whether the file of `collect.judge_scores` gives outputs numbers on any scale, or else answers the form."""
    headers = [str(header) for header in layout.read(path, ["judge"], None).frame]
    if usual(headers, "system_a") or any(plain(header) in ("rank", "ranking", "best", "shown") for header in headers):
        return False
    return any(plain(header) in ("score", "judgescore", "value") for header in headers) or not usual(headers, "label")
