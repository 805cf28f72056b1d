"""Overlap from start to end: read the outputs, count their n-grams in a corpus, and write the results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from crowdjury import __version__
from crowdjury.errors import InputError
from crowdjury.files.outputs import Columns, Sources
from crowdjury.files.writing import write_csv
from crowdjury.metrics.overlap.corpus import listed_paths
from crowdjury.metrics.overlap.counting import count_phrases
from crowdjury.metrics.overlap.inputs import read_labelled
from crowdjury.metrics.overlap.ngrams import SIZES, Overlap, ngrams_of, tables
from crowdjury.progress import Progress, silent


def overlap(
    outputs: Sources,
    corpus: str | Path | Sequence[str | Path],
    *,
    verdicts: Sources | None = None,
    out: str | Path | None = None,
    system: Sequence[str] = (),
    field: str = "text",
    document: str = "line",
    jobs: int | None = None,
    scheduler: str | None = None,
    columns: Columns = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Overlap:
    """Count each 3-, 4- and 5-gram of `outputs` in the files, folders or wildcard patterns of `corpus`.

    Verdicts come from a `label` column of the outputs, or from `verdicts` as `export` and `analyze` write them.
    The folder `out` gets Figure 2, the tables, and the counts of finished shards, from which a stopped run goes on.
    The work uses `jobs` processes (default: one per core), or the cluster of the Dask `scheduler`.
    """
    sources = listed_paths(corpus)
    folder = None if out is None else Path(out)
    for source in sources:
        if folder and folder.resolve().is_relative_to(Path(source).resolve()):
            raise InputError(
                f"Results in {folder} would be counted as part of the corpus {source}. Pass another --out."
            )
    labelled = read_labelled(outputs, verdicts, system, columns, encoding)
    ngrams = ngrams_of(labelled.outputs)
    if ngrams.empty:
        raise InputError(f"No output has {SIZES[0]} words, so there is no n-gram to count. Check the output column.")
    counts = count_phrases(
        ngrams["ngram"].unique().tolist(),
        sources,
        field=field,
        document=document,
        jobs=jobs,
        scheduler=scheduler,
        resume=folder / ".shards" if folder else None,
        progress=progress,
    )

    notes = [labelled.warning, *labelled.notes]
    if counts.resumed:
        notes.append(f"Shards counted by an earlier run: {counts.resumed:,} of {counts.shards:,}.")
    if counts.unreadable:
        notes.append(f"Characters of the corpus that are not UTF-8 and were read as spaces: {counts.unreadable:,}.")
    sizes = ",".join(map(str, SIZES))
    signature = f"overlap|n:{sizes}|case:folded|punctuation:dropped|document:{document}|crowdjury:{__version__}"
    found = tables(ngrams, counts.occurrences)
    result = Overlap(*found, counts.documents, counts.words, signature, tuple(filter(None, notes)))
    return replace(result, files=_write(result, labelled.warning, folder)) if folder else result


def _write(result: Overlap, warning: str, folder: Path) -> tuple[Path, ...]:
    from crowdjury.metrics.overlap.figure import write_figure  # matplotlib is slow to import

    marked = {"note": warning} if warning else {}
    return (
        *write_figure(result.bands, warning, folder),
        write_csv(folder / "bands.csv", result.bands.assign(**marked)),
        write_csv(folder / "copied.csv", result.copied.assign(**marked)),
        write_csv(folder / "ngrams.csv", result.ngrams),
    )
