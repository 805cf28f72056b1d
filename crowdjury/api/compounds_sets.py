"""New noun-compound data sets, whose candidates are judged in a study."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from crowdjury.analysis.results import evaluate_run
from crowdjury.api.study.create import init
from crowdjury.api.study.results import record
from crowdjury.compounds.data import new_sets
from crowdjury.compounds.data.new_sets import Finished, Mined, Revised
from crowdjury.files.tables import Source
from crowdjury.progress import Progress, silent


def revise(
    data: str | Path, folder: str | Path, *, additions: int = 10, seed: int = 0, encoding: str | None = None
) -> Revised:
    """Do the mechanical part of revising the SemEval files in `data`, and set up a study of what is left to judge.

    Each compound gets up to `additions` new candidates from synonyms, and as many from merging.
    """
    return new_sets.revise(data, folder, _create_study, additions=additions, seed=seed, encoding=encoding)


def mine(
    candidates: Source,
    folder: str | Path,
    corpus: Sequence[str | Path],
    *,
    rarest: int | None = None,
    under: int | None = None,
    seed: int = 0,
    field: str = "text",
    jobs: int | None = None,
    scheduler: str | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Mined:
    """Keep the `rarest` candidates, or those `under` so many occurrences (default: the 500 rarest).

    Likely names, misspellings and parts of longer expressions are flagged; the rest become a study.
    """
    return new_sets.mine(
        candidates,
        folder,
        corpus,
        _create_study,
        rarest=rarest,
        under=under,
        seed=seed,
        field=field,
        jobs=jobs,
        scheduler=scheduler,
        encoding=encoding,
        progress=progress,
    )


def finish(
    folder: str | Path, *, verdicts: Source | None = None, skip_undecided: bool = False, encoding: str | None = None
) -> Finished:
    """Write the set that `revise` or `mine` began, from the accepted candidates.

    Verdicts come from the folder's study, or from a table of `item`, `output` and `label`. A set made from a
    rehearsal goes to a folder named "simulated" or "sandbox"; only one judged in earnest goes to "finished".
    """
    folder = Path(folder)
    candidates = new_sets.read_candidates(folder)
    decided = _study_verdicts(folder) if verdicts is None else new_sets.read_verdicts(verdicts, encoding)
    return new_sets.finish(folder, candidates, decided, skip_undecided=skip_undecided)


def _create_study(folder: Path, outputs: pd.DataFrame, settings: Mapping[str, object]) -> None:
    init(folder, outputs, per_system="all", settings=settings)


def _study_verdicts(folder: Path) -> new_sets.ParaphraseVerdicts:
    run = record(folder / new_sets.STUDY)
    judged = evaluate_run(run).verdicts.dropna(subset="label")
    return new_sets.ParaphraseVerdicts(run.origin, judged.set_index(["item", "text"])["label"].eq(1).to_dict())
