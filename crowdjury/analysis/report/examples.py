"""Examples for the report's page: outputs with the spans that workers marked, and clips and pictures."""

import base64
import mimetypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from crowdjury.analysis.contributions import Mark
from crowdjury.analysis.record import Record
from crowdjury.analysis.report.evaluation import Evaluation
from crowdjury.analysis.report.tables.texts import with_texts
from crowdjury.analysis.results import Results

_MEDIA_FORMATS = ("audio", "image", "video")
_MOST_SYSTEMS, _MOST_WORKERS, _MOST_MEDIA_ITEMS = 4, 5, 2
_MOST_EMBEDDED_BYTES = 10_000_000


@dataclass(frozen=True)
class Piece:
    """A stretch of text that lies under the same marks. `ends` numbers the marks that end with it, from 1."""

    text: str
    marks: tuple[Mark, ...] = ()
    ends: tuple[int, ...] = ()

    @property
    def severe(self) -> bool:
        return any(mark.severe for mark in self.marks)


@dataclass(frozen=True)
class MarkedAnswer:
    """One worker's marks on an output. `input` is empty unless a mark lies there."""

    worker: str
    summary: str
    marks: Sequence[Mark]
    input: Sequence[Piece]
    output: Sequence[Piece]


@dataclass(frozen=True)
class MarkedExample:
    title: str
    item: str
    input: str
    answers: Sequence[MarkedAnswer]


@dataclass(frozen=True)
class MediaFile:
    """A clip or picture. `address` is a data URL, or empty where the file is gone or too large to embed."""

    format: str
    name: str
    address: str


@dataclass(frozen=True)
class MediaExample:
    """An item with each system's output. An input or output that is no file is its text."""

    item: str
    input: MediaFile | str
    outputs: Sequence[tuple[str, MediaFile | str]]


def marked_examples(evaluation: Evaluation) -> Iterator[MarkedExample]:
    """Yield a typical marked output and the most heavily marked one, for a few systems from the best to the worst."""
    questions = [results for results in evaluation.questions if results.scorer.shows_examples and results.votes]
    for results in questions:
        votes = results.scorer.votes
        weights = np.array([sum(mark.weight for mark in results.scorer.marks(each)) for each in votes.answers])
        weight = pd.Series(votes.per_unit(weights[votes.answer]) / np.maximum(votes.per_unit(), 1))
        systems = votes.units.get("system", pd.Series("all", votes.units.index))
        ranked = results if results.scorer.scored else evaluation.results
        for system in _spread(ranked.systems["system"].unique().tolist() or systems.unique().tolist(), _MOST_SYSTEMS):
            marked = weight[(weight > 0) & (systems == system)].sort_values(kind="stable").index
            if marked.empty:
                continue
            chosen = {marked[(len(marked) - 1) // 2]: "a typical marked output"}
            if len(marked) > 1:
                chosen[marked[-1]] = "the most heavily marked output"
            whose = f"{system}, {results.question.name}" if len(questions) > 1 else system
            for unit, why in chosen.items():
                if example := _marked_example(evaluation, results, unit, f"{whose}: {why}"):
                    yield example


def pieces(text: str, marks: Sequence[tuple[int, Mark]]) -> list[Piece]:
    """Cut `text` wherever one of the numbered `marks` starts or ends. An empty mark gets an empty piece."""
    marks = [(n, replace(mark, start=min(mark.start, len(text)), end=min(mark.end, len(text)))) for n, mark in marks]
    cuts = sorted({0, len(text), *(end for _, mark in marks for end in (mark.start, mark.end))})
    found = []
    for start, end in pairwise([*cuts, cuts[-1]]):
        found += [Piece("", (mark,), (number,)) for number, mark in marks if mark.start == mark.end == start]
        if start < end:
            over = [(number, mark) for number, mark in marks if mark.start <= start and end <= mark.end]
            ends = tuple(number for number, mark in over if mark.end == end)
            found.append(Piece(text[start:end], tuple(mark for _, mark in over), ends))
    return found


def media_examples(evaluation: Evaluation) -> list[MediaExample]:
    """Return the first items that were judged, which are a random draw, in a study whose content is in files."""
    record = evaluation.record
    if record is None or not record.media or record.votes.empty:
        return []
    judged = record.outputs[record.outputs["item"].isin(record.votes["item"].unique())].sort_values("rank")
    ranks = {system: rank for rank, system in enumerate(evaluation.system_names)}
    embedder, examples = _Embedder(record), []
    for item in judged["item"].unique()[:_MOST_MEDIA_ITEMS]:
        given = {} if record.items is None else record.items[record.items["item"] == item].iloc[0].to_dict()
        shown_input = embedder.content(given.get("input", ""), given.get("input_format"))
        rows = judged[judged["item"] == item].sort_values("system", key=lambda names: names.map(ranks))
        outputs = [(row["system"], embedder.content(row["text"], row.get("format"))) for row in rows.to_dict("records")]
        examples.append(MediaExample(item, "" if shown_input == item else shown_input, outputs))
    return examples


class _Embedder:
    """Turns a study's files into data URLs, until the page has no room left for one."""

    def __init__(self, record: Record) -> None:
        self._files, self._room = record.media, _MOST_EMBEDDED_BYTES

    def content(self, cell: str, format: str | None) -> MediaFile | str:
        if format not in _MEDIA_FORMATS:
            return cell
        return MediaFile(format, cell, self._address(self._files.get(cell)))

    def _address(self, path: Path | None) -> str:
        if path is None or not path.is_file() or path.stat().st_size > self._room:
            return ""
        data = path.read_bytes()
        self._room -= len(data)
        return f"data:{mimetypes.guess_type(path)[0] or ''};base64,{base64.b64encode(data).decode()}"


def _spread(names: Sequence[str], most: int) -> list[str]:
    """Return at most `most` of the names, evenly spaced from the first to the last."""
    return [names[place] for place in np.linspace(0, len(names) - 1, min(most, len(names))).round().astype(int)]


def _marked_example(evaluation: Evaluation, results: Results, unit: int, title: str) -> MarkedExample | None:
    """Return a unit with each worker's marks, or None where its text is not known."""
    scorer, votes = results.scorer, results.scorer.votes
    row = pd.concat([votes.units.iloc[[unit]], votes.details.filter(["input"]).iloc[[unit]]], axis=1)
    texts = with_texts(evaluation, row).iloc[0].dropna()
    if "text" not in texts:
        return None
    output, given = str(texts["text"]), str(texts.get("input", ""))
    own = np.flatnonzero(votes.unit == unit)[:_MOST_WORKERS]
    workers = evaluation.with_pseudonyms(pd.DataFrame({"worker": votes.workers[votes.worker[own]]}))["worker"]
    answers = []
    for worker, vote in zip(workers, own, strict=True):
        marks = sorted(scorer.marks(votes.answers[votes.answer[vote]]), key=lambda m: (not m.in_input, m.start, m.end))
        in_input = [(number, mark) for number, mark in enumerate(marks, 1) if mark.in_input]
        in_output = [(number, mark) for number, mark in enumerate(marks, 1) if not mark.in_input]
        summary = scorer.label_text(votes.labels[votes.label[vote]])
        if scorer.scored:
            summary = f"{scorer.heading.lower()} {summary}"
        marked_input = pieces(given, in_input) if in_input and given else []
        answers.append(MarkedAnswer(worker, summary, marks, marked_input, pieces(output, in_output)))
    return MarkedExample(title, str(texts["item"]), "" if given == str(texts["item"]) else given, answers)
