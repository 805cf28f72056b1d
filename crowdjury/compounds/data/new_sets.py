"""New data sets by the methods of Coil and Shwartz 2023: a program narrows the choice, and people decide the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from crowdjury.compounds.data import augmentation, dataset, mining, revision, wording
from crowdjury.compounds.provenance import fingerprint, write_settings
from crowdjury.errors import InputError, StudyError
from crowdjury.files.outputs import read_items
from crowdjury.files.tables import Source, read_table, source_name
from crowdjury.files.writing import write_csv
from crowdjury.metrics.overlap.corpus import documents, listed_paths
from crowdjury.metrics.overlap.counting import count_phrases
from crowdjury.metrics.overlap.phrases import words
from crowdjury.progress import Progress

STUDY = "study"
_CANDIDATES, _NOVEL = "candidates.csv", "novel"
_RAREST = 500
_REHEARSALS = ("simulated", "sandbox")

CreateStudy = Callable[[Path, pd.DataFrame, Mapping[str, object]], object]
"""Called with a folder, the outputs to judge and the study's settings."""


class ParaphraseVerdicts(NamedTuple):
    origin: str  # "live", "sandbox", "simulated" or "file"
    accepted: dict[tuple[str, str], bool]  # by item and text


@dataclass(frozen=True)
class Revised:
    """The result of `revise`: what it changed, and what is left for people to judge."""

    changes: pd.DataFrame  # step, split, item, reference, becomes
    candidates: pd.DataFrame  # split, item, system ("original", "synonym" or "merge"), output
    study: Path


@dataclass(frozen=True)
class Mined:
    """The result of `mine`: each candidate's count, and whether it was kept or flagged."""

    compounds: pd.DataFrame  # item, occurrences, rare, flag, reason; rarest first
    words: int  # in the corpus
    study: Path


@dataclass(frozen=True)
class Finished:
    """The result of `finish`: how the candidates fared, and where the new set is."""

    tally: pd.DataFrame  # split, system, accepted, rejected, undecided
    origin: str  # of the verdicts: "live", "sandbox", "simulated" or "file"
    folder: Path


def revise(
    data: str | Path, folder: str | Path, create_study: CreateStudy, *, additions: int, seed: int, encoding: str | None
) -> Revised:
    """Write the mechanical revision of the SemEval files in `data`, and a study of the candidates to judge."""
    folder = _unused(folder)
    if additions < 0:
        raise InputError(f"--additions must be 0 or more, not {additions}.")
    train, test = (dataset.read_split(Path(data), "original", split, encoding) for split in ("train", "test"))
    kept, changes = revision.revise(train, test, seed=seed)
    found = [kept.assign(system="original")]
    if additions:
        found.append(augmentation.candidates(kept, most=additions))
    candidates = pd.concat(found).rename(columns={"reference": "output"})[["split", "item", "system", "output"]]
    candidates = candidates.sort_values(["split", "item"], kind="stable", ignore_index=True)
    write_csv(folder / "changes.csv", changes)
    dataset.write_revised(folder / "mechanical", kept)
    settings = {
        "generator": "revise",
        "train_sha256": fingerprint(train),
        "test_sha256": fingerprint(test),
        "additions": additions,
        "dev_share": revision.DEV_SHARE,
        "seed": seed,
    }
    write_settings(folder / "settings.json", settings)
    return Revised(changes, candidates, _write_study(folder, candidates, wording.REVISION, seed, create_study))


def mine(
    candidates: Source,
    folder: str | Path,
    corpus: Sequence[str | Path],
    create_study: CreateStudy,
    *,
    rarest: int | None,
    under: int | None,
    seed: int,
    field: str,
    jobs: int | None,
    scheduler: str | None,
    encoding: str | None,
    progress: Progress,
) -> Mined:
    """Count the candidates in the corpus, and write a study of those that are rare and unflagged."""
    folder, corpus = _unused(folder), listed_paths(corpus)
    if any(limit is not None and limit < 1 for limit in (rarest, under)):
        raise InputError("--rarest and --under must be 1 or more.")
    rarest = _RAREST if rarest is None and under is None else rarest
    items = _read_compounds(candidates, encoding)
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
    pages = [f"List {place // wording.PER_PAGE + 1}" for place in range(len(left))]
    asked = pd.DataFrame({"split": _NOVEL, "item": pages, "system": "mined", "output": left})
    settings = {"generator": "mine", "corpus": list(map(str, corpus)), "words": counts.words}
    settings |= {"rarest": rarest, "under": under, "seed": seed}
    write_settings(folder / "settings.json", settings)
    return Mined(table, counts.words, _write_study(folder, asked, wording.NOVELTY, seed, create_study))


def read_candidates(folder: Path) -> pd.DataFrame:
    """Return the `item`, `system`, `output` and `split` of what `revise` or `mine` left to judge."""
    if not (folder / _CANDIDATES).is_file():
        raise InputError(f"{folder} has no {_CANDIDATES}. Name the folder that `revise` or `mine` wrote.")
    return read_table(folder / _CANDIDATES, ["item", "system", "output", "split"]).frame


def finish(folder: Path, candidates: pd.DataFrame, verdicts: ParaphraseVerdicts, *, skip_undecided: bool) -> Finished:
    """Write the accepted candidates as a data set, in a folder named for where the verdicts come from."""
    origin, decided = verdicts
    names = {True: "accepted", False: "rejected", None: "undecided"}
    texts = zip(candidates["item"], candidates["output"], strict=True)
    candidates = candidates.assign(verdict=[names[decided.get(text)] for text in texts])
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


def _read_compounds(source: Source, encoding: str | None) -> list[str]:
    """Read the candidates. Spellings that the counter cannot tell apart are one candidate."""
    by_words = {tuple(words(item)): item for item in read_items(source, encoding=encoding)["item"]}
    if lone := [item for split, item in by_words.items() if len(split) < 2]:
        raise InputError(f"{lone[0]!r} in {source_name(source)} is not a compound. Give each a modifier and a head.")
    return list(by_words.values())


def _unused(folder: str | Path) -> Path:
    if Path(folder, STUDY, "study.toml").exists():
        raise InputError(f"{folder} already holds a study, and perhaps its votes. Name a new folder.")
    return Path(folder)


def _write_study(
    folder: Path, candidates: pd.DataFrame, settings: Mapping[str, object], seed: int, create_study: CreateStudy
) -> Path:
    write_csv(folder / _CANDIDATES, candidates)
    create_study(folder / STUDY, candidates[["item", "system", "output"]], {**settings, "seed": seed})
    return folder / STUDY


def read_verdicts(source: Source, encoding: str | None) -> ParaphraseVerdicts:
    """Read a file of verdicts. An empty label is no verdict."""
    table = read_table(source, ["item", "output", "label"], ["text", "origin"], encoding=encoding)
    table = replace(table, frame=table.frame[table.frame["label"] != ""])
    rows = table.frame.assign(label=table.yes_no("label"))
    text = "text" if "text" in rows else "output"  # beside `text`, as in an export, `output` is only a number
    rows = rows.drop_duplicates(["item", text, "label"])
    if (contrary := rows.duplicated(["item", text])).any():
        raise table.error(contrary.idxmax(), "an earlier row gives this text the opposite label. Keep one of them.")
    origin = next((origin for origin in _REHEARSALS if origin in set(rows.get("origin", ()))), "file")
    return ParaphraseVerdicts(origin, rows.set_index(["item", text])["label"].to_dict())
