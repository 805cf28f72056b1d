"""Score outputs against references with automatic metrics."""

from collections.abc import Iterable, Mapping, Sequence

from crowdjury.analysis.metrics.names import BERTSCORE_MODEL, LEXICAL, checked
from crowdjury.analysis.metrics.scoring import Scores, score_systems
from crowdjury.files.outputs import Columns, Sources, read_outputs, read_references
from crowdjury.files.tables import Source
from crowdjury.progress import Progress, silent


def score(
    outputs: Sources | Mapping[str, Source],
    references: Sources,
    metrics: Iterable[str] = (),
    *,
    system: Sequence[str] = (),
    model: str = BERTSCORE_MODEL,
    layer: int | None = None,
    device: str | None = None,
    columns: Columns = None,
    reference_columns: Columns = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Scores:
    """Rank systems by `metrics`: "meteor" and "rouge-l" unless others are named, such as "bertscore" or "semeval".

    `outputs` and `references` are each a file, a DataFrame or a list of them. `system` lists the columns that
    together name a system. `model`, `layer` and `device` are BERTScore's.
    """
    metrics = checked(metrics) or LEXICAL
    texts = read_outputs(outputs, system=system, columns=columns, encoding=encoding).rename(columns={"output": "text"})
    wanted = read_references(references, columns=reference_columns, encoding=encoding)
    return score_systems(texts, wanted, metrics, model=model, layer=layer, device=device, progress=progress)
