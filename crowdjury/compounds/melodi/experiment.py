"""MELODI's Table 2 (Van de Cruys, Afantenos and Muller 2013), from the SemEval files and a corpus."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdjury.analysis.metric_scores import Scores, score_systems
from crowdjury.compounds.data.dataset import nouns, read_split
from crowdjury.compounds.melodi import word_space
from crowdjury.compounds.melodi.labels import (
    COMPOSITIONS,
    PUBLISHED,
    Choices,
    baselines,
    classify,
    induce_labels,
    paraphrase,
)
from crowdjury.compounds.provenance import check_destination, fingerprint, write_outputs
from crowdjury.errors import InputError
from crowdjury.metrics.names import ISOMORPHIC
from crowdjury.metrics.overlap.corpus import documents, listed_paths, shards
from crowdjury.models.cache import DEFAULT_FILE, Cache, open_cache
from crowdjury.progress import Progress, silent


@dataclass(frozen=True)
class Melodi:
    """The result of `melodi`."""

    table: pd.DataFrame  # system, then isomorphic and non_isomorphic (0 to 1), each with its published value
    outputs: pd.DataFrame  # item, system, output; best first
    labels: list[str]
    settings: dict[str, object]
    notes: tuple[str, ...]


def melodi(
    data: str | Path,
    corpus: Sequence[str | Path] = (),
    *,
    out: str | Path = "melodi.csv",
    field: str = "text",
    seed: int = 0,
    cache: str | Path | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Melodi:
    """Train on the original training set in `data`, write every system's paraphrases of the test set, and score them.

    Without a corpus only the baselines run. Each of the two passes over the corpus is kept in `cache` once it ends.
    """
    out = Path(out)
    check_destination(out)
    train, test = (read_split(Path(data), "original", split, encoding) for split in ("train", "test"))
    compounds, labels = list(test["item"].unique()), induce_labels(train)
    if not labels:
        raise InputError(f"No two training paraphrases in {data} share a pattern, so there is no label. Add more.")
    systems, notes = baselines(labels, compounds), []
    settings: dict[str, object] = {"generator": "melodi", "labels": len(labels), "seed": seed}
    settings["train_sha256"] = fingerprint(train)
    if corpus:
        needed = {noun for item in {*train["item"], *compounds} for noun in nouns(item)}
        with open_cache(Path(cache or out.parent / DEFAULT_FILE)) as kept:
            vectors, settings["space"] = _vectors(needed, listed_paths(corpus), field, kept, progress)
        if absent := [noun for noun, vector in vectors.items() if not vector.any()]:
            notes.append(
                f"The corpus gives no context for {len(absent)} of {len(needed)} nouns, such as {absent[0]!r}."
            )
        variances = {}
        for done, composition in enumerate(COMPOSITIONS):
            progress("Classifiers", done, len(COMPOSITIONS))
            choices, variances[composition] = classify(composition, vectors, train, labels, compounds, seed=seed)
            systems |= choices
        settings["prior_variance"] = variances
    else:
        notes.append("No corpus was named, so only the baselines ran.")

    outputs = _paraphrases(systems)
    write_outputs(out, outputs, settings)
    scores = score_systems(outputs.rename(columns={"output": "text"}), test, ["semeval"], progress=progress)
    return Melodi(_table(scores, list(systems)), outputs, labels, settings, (*notes, *scores.notes))


def _paraphrases(systems: dict[str, Choices]) -> pd.DataFrame:
    rows = []
    for system, choices in systems.items():
        for item, chosen in choices.items():
            rows += [(item, system, paraphrase(item, label)) for label in chosen]
    return pd.DataFrame(rows, columns=["item", "system", "output"])


def _table(scores: Scores, systems: list[str]) -> pd.DataFrame:
    """Put each system's two scores, from 0 to 1, beside the published ones."""
    found = scores.systems.set_index("system")[[ISOMORPHIC, "semeval"]].reindex(systems, fill_value=0) / 100
    rows = [(system, *found.loc[system], *PUBLISHED[system]) for system in systems]
    names = ["isomorphic", "non_isomorphic", "published_isomorphic", "published_non_isomorphic"]
    return pd.DataFrame(rows, columns=["system", *names])


def _vectors(
    needed: Collection[str], corpus: Sequence[str | Path], field: str, cache: Cache, progress: Progress
) -> tuple[dict[str, np.ndarray], dict[str, object]]:
    """Return the needed nouns' vectors, and a description of the space."""
    files = [(repr(shard), shard.path.stat().st_mtime_ns) for shard in shards(corpus, field=field)]

    def read(what: str) -> Iterator[str]:
        return documents(corpus, field=field, progress=lambda _, done, total: progress(f"{what}, MB", done, total))

    def choose() -> dict[str, Any]:
        return asdict(word_space.choose_vocabulary(word_space.count_words(read("Counting words")), needed))

    vocabulary = word_space.Vocabulary(**cache.remember(["vocabulary", files, sorted(needed)], choose))
    if not vocabulary.contexts:
        raise InputError(
            f"The corpus has only {vocabulary.words:,} words, too few for a word space. Name a larger one."
        )

    def weigh() -> list[list[float]]:
        counts = word_space.cooccurrences(read("Counting contexts"), vocabulary)
        return word_space.positive_pmi(counts)[: len(needed)].tolist()

    rows = np.array(cache.remember(["vectors", files, asdict(vocabulary)], weigh))
    space: dict[str, object] = {
        "corpus": list(map(str, corpus)),
        "words": vocabulary.words,
        "window": word_space.WINDOW,
    }
    space |= {"nouns": len(vocabulary.nouns), "contexts": len(vocabulary.contexts)}
    return dict(zip(vocabulary.nouns, rows, strict=False)), space
