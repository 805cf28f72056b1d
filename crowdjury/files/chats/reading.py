"""Recognising the files of MT-Bench, AlpacaEval, lm-evaluation-harness, Inspect and OpenAI-style chats."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files.chats import alpaca_eval, inspect_logs, lm_eval, mt_bench, openai_chat
from crowdjury.files.chats.messages import Exchange
from crowdjury.files.chats.outputs_table import item_id, outputs_table
from crowdjury.files.chats.records import Record, parse_records
from crowdjury.files.outputs import source_names
from crowdjury.files.tables import Source, source_name
from crowdjury.files.text import read_bytes, read_text

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".eval")
_ANSWERS, _QUESTIONS, _SAMPLES, _RESULTS, _LOG = "answers", "questions", "samples", "results", "log"
_INSTRUCTIONS, _MESSAGES = "instructions", "messages"
_RECOGNISERS: Mapping[str, Callable[[Record], bool]] = {
    _ANSWERS: mt_bench.is_answer,
    _QUESTIONS: mt_bench.is_question,
    _SAMPLES: lm_eval.is_sample,
    _RESULTS: lm_eval.is_results,
    _LOG: inspect_logs.is_log,
    _MESSAGES: openai_chat.has_messages,
    _INSTRUCTIONS: alpaca_eval.is_output,
}


@dataclass(frozen=True)
class _ChatFile:
    source: Source
    name: str
    kind: str  # a key of _RECOGNISERS
    records: list[Record]


def read_chats(
    sources: Sequence[Source],
    *,
    inputs: Source | None = None,
    reasoning: bool = False,
    encoding: str | None = None,
    notify: Callable[[str], None] = lambda _note: None,
) -> pd.DataFrame | None:
    """Return the outputs in `sources`, which may be folders, or None if none of them is in a chat format.

    The columns are `item`, `system`, `input`, `output`, `input_format` and `output_format`, then `reference` and item
    columns such as `category` where the files have them. A format is "markdown" or "conversation", a JSON list of
    OpenAI-style messages; in an output, the last message is the one to judge. `inputs` is MT-Bench's questions.
    Hidden reasoning is kept only with `reasoning`. `notify` is told, in a sentence, of anything that is left out.
    """
    files, others = _recognise(sources, encoding)
    if not files:
        return None
    if others:
        raise InputError(f"{files[0].name} is in a chat format, but {others[0]} is not. Give files of one kind.")
    questions = _questions(files, inputs, encoding)
    runs = [file for file in files if file.kind not in (_QUESTIONS, _RESULTS)]
    if not runs:
        wanted = "model_answer/*.jsonl" if questions else "samples_*.jsonl, which --log_samples writes"
        raise InputError(f"{files[0].name} holds no outputs. Name the files {wanted}.")
    read = [list(_exchanges(file, questions)) for file in runs]
    for file, exchanges in zip(runs, read, strict=True):
        if not exchanges:
            raise InputError(f"{file.name} holds no finished reply. Leave it out, or run the model again.")
        if file.kind == _LOG and (failed := len(file.records[0]["samples"]) - len(exchanges)):
            notify(f"{file.name}: samples with an error or no reply are left out ({failed:,}).")
    named = _name_systems(read, source_names([file.source for file in runs]))
    return outputs_table(named, reasoning=reasoning, notify=notify)


def _recognise(sources: Sequence[Source], encoding: str | None) -> tuple[list[_ChatFile], list[str]]:
    """Return the chat files, and the names of the other sources. A folder's other files are passed over."""
    files, others = [], []
    for source in sources:
        is_folder = not isinstance(source, pd.DataFrame) and Path(source).is_dir()
        inside = sorted(path for path in Path(str(source)).rglob("*") if path.is_file()) if is_folder else [source]
        found = [file for entry in inside if (file := _open(entry, encoding))]
        files += found
        if not found:
            others.append(source_name(source))
    return files, others


def _open(source: Source, encoding: str | None) -> _ChatFile | None:
    name = source_name(source)
    records: Iterator[Record]
    if isinstance(source, pd.DataFrame):
        records = (dict(zip(source.columns, row, strict=True)) for row in source.itertuples(index=False, name=None))
    elif Path(source).suffix.lower() == ".eval":
        records = iter([inspect_logs.unzip(read_bytes(source), name)])
    elif Path(source).suffix.lower() in _SUFFIXES:
        records = parse_records(read_text(source, encoding), name)
    else:
        return None
    try:
        first = next(records, {})
    except InputError:
        return None  # the reader of tables knows more shapes of JSON, and reports what is broken
    kind = next((kind for kind, recognises in _RECOGNISERS.items() if recognises(first)), None)
    return _ChatFile(source, name, kind, [first, *records]) if kind else None


def _questions(files: Sequence[_ChatFile], inputs: Source | None, encoding: str | None) -> dict[str, Record]:
    """Return MT-Bench's questions by id, from `inputs` or from among the sources."""
    answers = next((file for file in files if file.kind == _ANSWERS), None)
    given = [file for file in files if file.kind == _QUESTIONS]
    if inputs is not None:
        if answers is None:
            raise InputError(f"{files[0].name} holds its own prompts. Leave out --inputs.")
        if (file := _open(inputs, encoding)) is None or file.kind != _QUESTIONS:
            raise InputError(f"{source_name(inputs)} has no question_id and turns. Give MT-Bench's question.jsonl.")
        given = [file]
    if answers and not given:
        usual = Path(answers.name).parent.parent / "question.jsonl"
        raise InputError(
            f"{answers.name} holds only the ids of its questions, so workers would see "
            f'"{answers.records[0]["question_id"]}" as the input. '
            f"Name the file with their text: --inputs {usual if usual.is_file() else usual.name}"
        )
    return {str(record.get("question_id")): record for file in given for record in file.records}


def _exchanges(file: _ChatFile, questions: Mapping[str, Record]) -> Iterator[Exchange]:
    records: Iterable[Record] = file.records
    read: Callable[[Record], Iterator[Exchange]]
    if file.kind == _ANSWERS:
        # FastChat appends to the file on a second run, and keeps the last answer to each question.
        records = {(str(r.get("model_id")), str(r.get("question_id"))): r for r in file.records}.values()
        read = partial(mt_bench.exchanges, questions=questions)
    elif file.kind == _SAMPLES:
        # The harness logs a document once for each filter, with the same reply.
        records = {str(record.get("doc_id")): record for record in file.records}.values()
        task, model = lm_eval.task_and_model(Path(file.name))
        read = partial(lm_eval.exchanges, task=task, model=model)
    elif file.kind == _LOG:
        records, read = file.records[0].get("samples") or [], partial(inspect_logs.exchanges, log=file.records[0])
    else:
        read = openai_chat.exchanges if file.kind == _MESSAGES else alpaca_eval.exchanges
    for number, record in enumerate(records, 1):
        try:
            yield from read(record)
        except InputError as error:
            raise InputError(f"{file.name}, record {number}: {error}") from error
        except (KeyError, IndexError, TypeError, AttributeError, ValueError, RecursionError) as error:
            fault = f"it has no {error}" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{file.name}, record {number} is not in the file's format: {fault}. Mend it.") from error


def _name_systems(read: Sequence[list[Exchange]], file_names: Sequence[str]) -> list[Exchange]:
    """Name a system after its file where it has no name, and add the file's where two runs of a model overlap."""
    answered = [{(exchange.system, item_id(exchange)) for exchange in exchanges} for exchanges in read]
    twice = {system for (system, _), count in Counter(chain(*answered)).items() if count > 1}
    named = []
    for exchanges, file_name in zip(read, file_names, strict=True):
        for exchange in exchanges:
            system = exchange.system or file_name
            if exchange.system and exchange.system in twice:
                system = f"{exchange.system} ({file_name})"
            named.append(replace(exchange, system=system))
    return named
