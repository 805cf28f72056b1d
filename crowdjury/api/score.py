"""Score outputs against references with automatic metrics."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from crowdjury.analysis.metric_scores import Scores, score_systems
from crowdjury.errors import InputError
from crowdjury.files.outputs import Columns, Sources, check_aligned, listed_sources, read_outputs, read_references
from crowdjury.files.tables import Source
from crowdjury.files.writing import spare_inputs, write_table
from crowdjury.metrics.interface import ModelChoice
from crowdjury.metrics.names import LEXICAL, metric_names
from crowdjury.metrics.texts import require_text
from crowdjury.progress import Progress, silent


def score(
    outputs: Sources | Mapping[str, Source],
    references: Sources,
    metrics: Iterable[str] = (),
    *,
    system: Sequence[str] = (),
    model: str | None = None,
    layer: int | None = None,
    device: str | None = None,
    per_output: str | Path | None = None,
    columns: Columns = None,
    reference_columns: Columns = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Scores:
    """Rank systems by `metrics`: "meteor" and "rouge-l" unless others are named, such as "bertscore" or "semeval".

    `outputs` and `references` are each a file, a DataFrame or a list of them. `system` lists the columns that
    together name a system. `model`, `layer` and `device` are BERTScore's. `per_output` names a table to write.
    """
    metrics = metric_names(metrics) or LEXICAL
    sources = list(outputs.values()) if isinstance(outputs, Mapping) else listed_sources(outputs)
    spare_inputs(per_output, [*sources, *listed_sources(references)])
    texts = read_outputs(outputs, system=system, optional=["test_set"], columns=columns, encoding=encoding)
    try:
        wanted = read_references(references, optional=["test_set"], columns=reference_columns, encoding=encoding)
    except InputError as error:  # the reader suggests the option that here belongs to the outputs
        raise InputError(str(error).replace("pass --column ", "pass --reference-column ")) from None
    require_text(texts["output"], "outputs")
    require_text(wanted["reference"], "references")
    if not columns and not reference_columns and texts["item"].nunique() != wanted["item"].nunique():
        check_aligned(sources, listed_sources(references), encoding)
    texts, wanted = _name_items_by_test_set(texts.rename(columns={"output": "text"}), wanted)
    scores = score_systems(texts, wanted, metrics, model=ModelChoice(model, layer, device), progress=progress)
    if per_output:
        write_table(per_output, scores.outputs)
    return scores


def _name_items_by_test_set(outputs: pd.DataFrame, references: pd.DataFrame) -> list[pd.DataFrame]:
    """Where test sets reuse ids, name each item by its set too, so that no output meets another set's references."""
    both = [outputs, references]
    if all("test_set" in side for side in both) and references.groupby("item")["test_set"].nunique().max() > 1:
        return [side.assign(item=side["test_set"] + ": " + side["item"]) for side in both]
    return both
