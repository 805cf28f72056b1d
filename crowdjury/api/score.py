"""Score outputs against references with automatic metrics."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from crowdjury.analysis.metrics.names import LEXICAL, checked
from crowdjury.analysis.metrics.scoring import Scores, score_systems
from crowdjury.files.outputs import Columns, Sources, read_outputs, read_references
from crowdjury.files.tables import Source
from crowdjury.files.writing import write_csv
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
    together name a system. `model`, `layer` and `device` are BERTScore's. `per_output` names a CSV file to write.
    """
    metrics = checked(metrics) or LEXICAL
    texts = read_outputs(outputs, system=system, columns=columns, encoding=encoding).rename(columns={"output": "text"})
    wanted = read_references(references, columns=reference_columns, encoding=encoding)
    scores = score_systems(texts, wanted, metrics, model=model, layer=layer, device=device, progress=progress)
    if per_output:
        write_csv(per_output, scores.outputs)
    return scores
