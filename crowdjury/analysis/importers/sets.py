"""Gathering a row for each system into one vote for each ranking or best-worst answer, as the scorers take them."""

import json
from collections.abc import Collection

import numpy as np
import pandas as pd

from crowdjury.analysis.importers.formats.rankings import ANSWER, SET_COLUMNS
from crowdjury.analysis.importers.layout import AnswerTable
from crowdjury.analysis.importers.options import Options
from crowdjury.analysis.importers.unused import Unused, first_place
from crowdjury.analysis.scorers.sets.answers import LARGEST_SET, parsed_list
from crowdjury.analysis.votes import number_rows
from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.files.values import to_numbers

SET_SCALES = ("ranking", "best_worst")
_RANK_HEADERS = ("rank", "ranks", "ranking")
_SET_HEADERS = ("set", "setid", "tuple", "tupleid", "rankingid", "unit", "block", "trial", "screen")
_ONE_ANSWER = ("test_set", "criterion", "document", "item", "turn", "worker", "judge", "set")
_MOSTLY = 0.9  # of a file's answers must look like rankings for it to be read as such unasked


def gathered(votes: pd.DataFrame, table: AnswerTable, options: Options, unused: Unused) -> pd.DataFrame:
    """Return one vote for each answer about a set, if that is what the votes are, and else the votes as they came."""
    if "systems" in votes or "system_a" in votes or votes.empty:
        return votes
    scale = options.scale or table.imported.scale
    if scale not in (None, *SET_SCALES) or (options.criteria and "system" not in votes):
        return votes
    rows = _by_system(votes, table, unasked=scale is None, higher_is_better=options.lower_is_better is False)
    if rows is None:
        if scale is None:
            return votes
        raise InputError(
            f"{table.name} does not say which system each rank is for. Pass --column system=HEADER, or with a "
            "column for each system, --column 'label={system}'."
        )
    if scale is None and not _look_like_rankings(rows, strict="system" not in votes):
        return votes
    rows = unused.drop(rows, rows["number"].isna(), "the label is not a number")
    if scale != "best_worst":
        numbers = -rows["number"] if options.lower_is_better is False else rows["number"]
        rows = rows.assign(number=numbers - min(numbers.min() - 1, 0))
    return _one_row_each(rows, unused)


def scale_of(votes: pd.DataFrame) -> str | None:
    """Return the scale of votes on sets, or None for any others. Only a best-worst answer has a 0 or a -1."""
    if "systems" not in votes or not str(votes["systems"].iloc[0]).startswith("["):
        return None
    numbers = parsed_list(votes["label"].iloc[0])
    if not numbers or not all(isinstance(number, int | float) for number in numbers):
        return None
    return "best_worst" if min(numbers) < 1 else "ranking"


def systems_in(votes: pd.DataFrame) -> set[str]:
    """Return the systems that the sets hold."""
    cells = votes["systems"].unique() if "systems" in votes else ()
    return {str(system) for systems in cells for system in parsed_list(systems)}


def without_systems(votes: pd.DataFrame, dropped: Collection[str], unused: Unused) -> pd.DataFrame:
    """Take some systems out of every set. The order in which the rest were shown is then not kept."""
    kept = [[n for n, name in enumerate(parsed_list(cell)) if name not in dropped] for cell in votes["systems"]]
    votes = votes.drop(columns="shown", errors="ignore")
    for column in votes.columns.intersection([*SET_COLUMNS, "label"]):
        lists = zip(map(parsed_list, votes[column]), kept, strict=True)
        cells = [_json([entry for place, entry in enumerate(entries) if place in own]) for entries, own in lists]
        votes = votes.assign(**{column: cells})
    return unused.drop(votes, np.array([len(own) < 2 for own in kept]), "a dropped system")


def _by_system(
    votes: pd.DataFrame, table: AnswerTable, *, unasked: bool, higher_is_better: bool
) -> pd.DataFrame | None:
    """Return the votes with a `system`, a `number` and the `answer` that each is part of, or None if they have none."""
    if "system" in votes:
        if unasked and (higher_is_better or not _names_a_rank(table.families[0].columns["label"])):
            return None
    elif len(table.families) > 2 and "criterion" in votes:  # the columns of numbers were taken for criteria
        votes = votes.rename(columns={"criterion": "system"})
    else:
        return None
    source = table.imported.rows
    if naming := [ANSWER] if ANSWER in source else [header for header in source if plain(header) in _SET_HEADERS]:
        votes = votes.assign(set=source[naming[0]].array.take(votes["row"].to_numpy()))
    elif votes.duplicated(votes.columns.intersection(["row", "criterion", "worker", "judge"]).tolist()).any():
        votes = votes.assign(set=votes["row"])
    codes, texts = pd.factorize(votes["label"])
    numbers = to_numbers(pd.Series(texts, dtype="str"), small=True).to_numpy()[codes]
    return votes.assign(number=numbers, answer=number_rows(votes, _ONE_ANSWER)[0])


def _names_a_rank(header: str) -> bool:
    """Say whether a header such as `rank`, `Answer.rank{n}` or `rank_{system}` names one."""
    return plain(header.removeprefix("Answer.").replace("{n}", "").replace("{system}", "")) in _RANK_HEADERS


def _look_like_rankings(rows: pd.DataFrame, *, strict: bool) -> bool:
    """Say whether nearly every answer ranks three or more systems from 1. If `strict`, half must also have no ties."""
    by_answer = rows.groupby("answer")["number"]
    size = by_answer.size()
    valid = (by_answer.min() == 1) & (by_answer.max() <= size) & size.between(3, LARGEST_SET)
    untied = (by_answer.nunique() == size).mean() >= 0.5
    return bool(valid.mean() >= _MOSTLY and (untied or not strict) and not rows.duplicated(["answer", "system"]).any())


def _one_row_each(rows: pd.DataFrame, unused: Unused) -> pd.DataFrame:
    if (twice := rows.duplicated(["answer", "system"]).to_numpy()).any():
        raise InputError(
            f"{first_place(rows, twice)}: this worker has already placed {str(rows['system'][twice].iloc[0])[:40]!r} "
            "on this item. If the item has several sets, add a column 'set' that tells them apart."
        )
    size = np.bincount(rows["answer"])[rows["answer"]]
    if size.max(initial=0) > LARGEST_SET:
        raise InputError(f"{first_place(rows, size > LARGEST_SET)}: a set can hold at most {LARGEST_SET} systems.")
    rows = unused.drop(rows, size < 2, "it is compared with no other system").sort_values("answer", kind="stable")
    starts = np.flatnonzero(np.diff(rows["answer"], prepend=-1))
    whole = bool((rows["number"] % 1 == 0).all())
    sources = {"systems": rows["system"].astype(str), "label": rows["number"].astype(int if whole else float)}
    if "output" in rows and rows.groupby(["item", "system"], observed=True)["output"].nunique().max() > 1:
        sources["outputs"] = rows["output"].astype(str)
    bounds, columns = list(zip(starts, [*starts[1:], len(rows)], strict=False)), {}
    for column, cells in sources.items():
        entries = cells.tolist()
        columns[column] = [_json(entries[start:end]) for start, end in bounds]
    of_outputs = ["system", "output", "text", "position", "number", "answer", "set"]
    return rows.iloc[starts].drop(columns=of_outputs, errors="ignore").assign(**columns)


def _json(entries: list[object]) -> str:
    return json.dumps(entries, ensure_ascii=False)
