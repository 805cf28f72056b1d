"""New data sets by the methods of Coil and Shwartz 2023: a program narrows the choice, and people decide the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from crowdjury.analysis.results import evaluate_run
from crowdjury.api.create import init
from crowdjury.api.results import record
from crowdjury.compounds import augmentation, dataset, mining, revision, wording
from crowdjury.compounds.corpus import documents
from crowdjury.compounds.corpus_count import count_phrases
from crowdjury.compounds.corpus_phrases import words
from crowdjury.compounds.provenance import fingerprint, write_settings
from crowdjury.errors import InputError, StudyError
from crowdjury.files.outputs import read_items
from crowdjury.files.tables import Source, read_table
from crowdjury.files.writing import write_csv
from crowdjury.progress import Progress, silent

_CANDIDATES, _STUDY, _NOVEL = "candidates.csv", "study", "novel"
_PER_PAGE = 10  # as on the paper's pages, so that its reward gives the same wage
_RAREST = 500
_REHEARSALS = ("simulated", "sandbox")


@dataclass(frozen=True)
class Revised:
    changes: pd.DataFrame  # step, split, item, reference, becomes
    candidates: pd.DataFrame  # split, item, system ("original", "synonym" or "merge"), output
    study: Path


@dataclass(frozen=True)
class Mined:
    compounds: pd.DataFrame  # item, occurrences, rare, flag, reason; rarest first
    words: int  # in the corpus
    study: Path


@dataclass(frozen=True)
class Finished:
    tally: pd.DataFrame  # split, system, accepted, rejected, undecided
    origin: str  # of the verdicts: "live", "sandbox", "simulated" or "file"
    folder: Path


def revise(
    data: str | Path, folder: str | Path, *, additions: int = 10, seed: int = 0, encoding: str | None = None
) -> Revised:
    """Do the mechanical part of revising the SemEval files in `data`, and set up a study of what is left to judge.

    Each compound gets up to `additions` new candidates from synonyms, and as many from merging.
    """
    folder = _unused(folder)
    if additions < 0:
        raise InputError(f"--additions must be 0 or more, not {additions}.")
    train, test = (dataset.read_split(Path(data), "original", split, encoding) for split in ("train", "test"))
    kept, changes = revision.revise(train, test, seed=seed)
    found = [kept.assign(system="original"), *([augmentation.candidates(kept, most=additions)] if additions else [])]
    candidates = pd.concat(found).rename(columns={"reference": "output"})[["split", "item", "system", "output"]]
    candidates = candidates.sort_values(["split", "item"], kind="stable", ignore_index=True)
    write_csv(folder / "changes.csv", changes)
    dataset.write_revised(folder / "mechanical", kept)
    settings: dict[str, Any] = {
        "generator": "revise",
        "train_sha256": fingerprint(train),
        "test_sha256": fingerprint(test),
    }
    settings |= {"additions": additions, "dev_share": revision.DEV_SHARE, "seed": seed}
    return Revised(changes, candidates, _hand_over(folder, candidates, wording.REVISION, settings))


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
    folder, corpus = _unused(folder), [corpus] if isinstance(corpus, str | Path) else corpus
    if any(limit is not None and limit < 1 for limit in (rarest, under)):
        raise InputError("--rarest and --under must be 1 or more.")
    rarest = _RAREST if rarest is None and under is None else rarest
    # Spellings that the counter cannot tell apart are one candidate.
    items = list({" ".join(words(item)): item for item in read_items(candidates, encoding=encoding)["item"]}.values())
    if lone := [item for item in items if len(words(item)) < 2]:
        place = "The table" if isinstance(candidates, pd.DataFrame) else candidates
        raise InputError(f"{place} lists {lone[0]!r}, which is not a compound. Give each a modifier and a head.")
    spellings = mining.respellings(items)
    phrases = [*items, *spellings, *(other for others in spellings.values() for other in others)]
    counts = count_phrases(
        phrases, corpus, field=field, jobs=jobs, scheduler=scheduler, resume=folder / ".counts", progress=progress
    )
    occurrences = {item: counts.occurrences[item] for item in items}
    rare = mining.rarest(occurrences, most=rarest, under=under, seed=seed)
    attested = [item for item in rare if occurrences[item] >= mining.LEAST_EVIDENCE]
    text = documents(corpus, field=field, progress=lambda _, done, total: progress("Contexts, MB", done, total))
    flags = mining.flags(rare, mining.usages(attested, text), spellings, counts.occurrences)

    table = pd.DataFrame({"item": mining.rarest(occurrences, most=None, under=None, seed=seed)})
    table = table.assign(occurrences=table["item"].map(occurrences), rare=table["item"].isin(rare))
    table = table.merge(flags, how="left").fillna("")
    write_csv(folder / "counts.csv", table)
    left = flags.loc[flags["flag"] == "", "item"]
    if left.empty:
        raise InputError(f"No candidate is both rare and unflagged; see {folder / 'counts.csv'}. Raise the limit.")
    pages = [f"List {place // _PER_PAGE + 1}" for place in range(len(left))]
    asked = pd.DataFrame({"split": _NOVEL, "item": pages, "system": "mined", "output": left})
    settings = {"generator": "mine", "corpus": list(map(str, corpus)), "words": counts.words}
    settings |= {"rarest": rarest, "under": under, "seed": seed}
    return Mined(table, counts.words, _hand_over(folder, asked, wording.NOVELTY, settings))


def finish(
    folder: str | Path, *, verdicts: Source | None = None, skip_undecided: bool = False, encoding: str | None = None
) -> Finished:
    """Write the set that `revise` or `mine` began, from the accepted candidates.

    Verdicts come from the folder's study, or from a table of `item`, `output` and `label`. A set made from a
    rehearsal goes to a folder named "simulated" or "sandbox"; only one judged in earnest goes to "finished".
    """
    folder = Path(folder)
    if not (folder / _CANDIDATES).is_file():
        raise InputError(f"{folder} has no {_CANDIDATES}. Name the folder that `revise` or `mine` wrote.")
    candidates = read_table(folder / _CANDIDATES, ["item", "system", "output", "split"]).frame
    if verdicts is None:
        run = record(folder / _STUDY)
        origin, judged = str(run.origin), evaluate_run(run).verdicts.dropna(subset="label")
        decided = dict(zip(zip(judged["item"], judged["text"], strict=True), judged["label"] == 1, strict=True))
    else:
        origin, decided = _read_verdicts(verdicts, encoding)
    names = {True: "accepted", False: "rejected", None: "undecided"}
    candidates["verdict"] = [
        names[decided.get(key)] for key in zip(candidates["item"], candidates["output"], strict=True)
    ]
    if (waiting := candidates["verdict"].eq("undecided").sum()) and not skip_undecided:
        raise StudyError(
            f"{waiting:,} of {len(candidates):,} candidates in {folder} have no verdict yet. "
            "Finish judging them, or leave them out with --skip-undecided."
        )

    target = folder / (origin if origin in _REHEARSALS else "finished")
    accepted = candidates[candidates["verdict"] == "accepted"]
    if candidates["split"].eq(_NOVEL).all():
        write_csv(target / dataset.NOVEL, pd.DataFrame({"nc": sorted(accepted["output"])}))
    else:
        dataset.write_revised(target, accepted.rename(columns={"output": "reference"}))
    tally = pd.crosstab([candidates["split"], candidates["system"]], candidates["verdict"])
    tally = tally.reindex(columns=list(names.values()), fill_value=0).rename_axis(columns=None).reset_index()
    write_settings(target / "settings.json", {"verdicts": origin, "tally": tally.to_dict("records")})
    return Finished(tally, origin, target)


def _unused(folder: str | Path) -> Path:
    if Path(folder, _STUDY, "study.toml").exists():
        raise InputError(f"{folder} already holds a study, and perhaps its votes. Name a new folder.")
    return Path(folder)


def _hand_over(folder: Path, candidates: pd.DataFrame, study: Mapping[str, Any], settings: Mapping[str, Any]) -> Path:
    write_settings(folder / "settings.json", settings)
    write_csv(folder / _CANDIDATES, candidates)
    design = {**study, "seed": settings["seed"], "page": {**study["page"], "max_outputs": _PER_PAGE}}
    init(folder / _STUDY, candidates[["item", "system", "output"]], per_system="all", settings=design)
    return folder / _STUDY


def _read_verdicts(source: Source, encoding: str | None) -> tuple[str, dict[tuple[str, str], bool]]:
    """Return where a file's verdicts come from, and each by its item and text. An empty label is no verdict."""
    table = read_table(source, ["item", "output", "label"], ["text", "origin"], encoding=encoding)
    table = replace(table, frame=table.frame[table.frame["label"] != ""])
    rows = table.frame.assign(label=table.yes_no("label"))
    text = "text" if "text" in rows else "output"  # beside `text`, as in an export, `output` is only a number
    rows = rows.drop_duplicates(["item", text, "label"])
    if (contrary := rows.duplicated(["item", text])).any():
        raise table.error(contrary.idxmax(), "an earlier row gives this text the opposite label. Keep one of them.")
    origin = next((origin for origin in _REHEARSALS if origin in set(rows.get("origin", ()))), "file")
    return origin, dict(zip(zip(rows["item"], rows[text], strict=True), rows["label"], strict=True))
