"""Which votes count: excluded workers, control systems, and a worker's repeated votes."""

import numpy as np
import pandas as pd

from crowdjury.analysis.importers import sets
from crowdjury.analysis.importers.fields import is_bookkeeping, option
from crowdjury.analysis.importers.layout import FILE_NAME, AnswerTable
from crowdjury.analysis.importers.mapping import SYSTEM_FIELDS
from crowdjury.analysis.importers.options import Options
from crowdjury.analysis.importers.unused import FILE, Unused, first_place
from crowdjury.analysis.votes import Votes
from crowdjury.errors import InputError
from crowdjury.files.oddities import remark_on_doubled_rows
from crowdjury.files.values import to_yes_no
from crowdjury.wording import counted, listed


def check_names(votes: pd.DataFrame, options: Options) -> None:
    """Refuse an option that names a system or worker who is not there."""
    sides = [column for column in SYSTEM_FIELDS if column in votes]
    for kind, columns, names in (
        ("system", sides, [*options.controls, *filter(None, [options.hidden_reference])]),
        ("worker", ["worker"], options.exclude_workers),
    ):
        present = {str(name) for column in columns for name in votes[column].unique()} if names else set()
        if kind == "system" and names:
            present |= sets.systems_in(votes)
        if absent := [name for name in names if name not in present]:
            likeliest = sorted(present, key=lambda name: (absent[0].casefold() not in name.casefold(), name))
            raise InputError(f"There is no {kind} {absent[0]!r} in the votes. They have {listed(likeliest)}.")


def screened(votes: pd.DataFrame, scale: str, options: Options, unused: Unused) -> pd.DataFrame:
    """Mark the excluded workers, whose votes stay for comparison, and drop the systems that are only controls."""
    if options.hidden_reference in options.controls:
        raise InputError("The listener screen needs the hidden reference's ratings, so it cannot be dropped.")
    if options.trap and scale != "choice":
        raise InputError("--trap is for pairwise choices. To leave workers out here, use --exclude-worker.")
    barred = list(options.exclude_workers)
    if options.trap:
        chosen = votes["system_a"].astype(str).where(votes["label"] == "a", votes["system_b"].astype(str))
        barred += votes["worker"][(chosen == options.trap) & (votes["label"] != "tie")].astype(str).tolist()
    if "excluded" in votes:
        marks = votes["excluded"].astype("str")
        excluded = to_yes_no(marks)
        if (unread := (excluded.isna() & ~marks.isin(["", "NA"])).to_numpy()).any():
            raise InputError(
                f"{first_place(votes, unread)}: {marks[unread].iloc[0][:30]!r} does not say whether the vote is "
                "excluded. Write yes or no there, or rename that column."
            )
        votes = votes.assign(excluded=excluded == 1)
    if barred:
        votes = votes.assign(excluded=votes["worker"].astype(str).isin(barred) | votes.get("excluded", False))
    if options.controls and scale in sets.SET_SCALES:
        votes = sets.without_systems(votes, options.controls, unused)
    elif controls := options.controls:
        dropped = np.logical_or.reduce(
            [votes[side].astype(str).isin(controls) for side in SYSTEM_FIELDS if side in votes]
        )
        votes = unused.drop(votes, dropped, "a dropped system")
    if scale == "choice":
        sides = [votes[side].astype("category").array for side in ("system_a", "system_b")]
        b_as_a = sides[0].categories.astype(str).get_indexer(sides[1].categories.astype(str))
        votes = unused.drop(votes, b_as_a[sides[1].codes] == sides[0].codes, "a system is compared with itself")
    return votes


def find_repeats(
    coded: Votes, votes: pd.DataFrame, table: AnswerTable, keep: str | None
) -> tuple[np.ndarray, list[str]]:
    """Mark the votes to drop so as to `keep` a worker's "first", "last" or "all" on one output, with a note if any.

    Where no one has said which, the first counts, unless the file shows that the votes may be on different things.
    """
    pairs = coded.unit.astype(np.int64) * len(coded.workers) + coded.worker
    ordered = np.sort(pairs)  # far quicker than hashing, and most tables have no repeats
    repeats, dropped = ordered[1:][ordered[1:] == ordered[:-1]], np.zeros(len(pairs), bool)
    if not len(repeats):
        return dropped, []
    if 2 * len(repeats) >= len(pairs):
        remark_on_doubled_rows(table.name, table.imported.rows.drop(columns=FILE))
    found = f"A worker voted again on the same output {counted(len(repeats), 'time')}."
    if keep == "all":
        return dropped, [f"{found} Every vote counts."]
    involved = np.isin(pairs, repeats)
    if keep is None:
        _check_true_repeats(votes[involved], pairs[involved], table)
    dropped[involved] = pd.Index(pairs[involved]).duplicated("last" if keep == "last" else "first")
    return dropped, [f"{found} The {keep or 'first'} vote counts."]


def _check_true_repeats(votes: pd.DataFrame, pairs: np.ndarray, table: AnswerTable) -> None:
    def differing(cells: pd.Series) -> np.ndarray:
        return cells.groupby(pairs).transform("nunique").to_numpy() > 1

    settle = "If they are true repeats, say which count: --repeats first, last or all."
    rows = table.imported.rows.iloc[votes["row"].to_numpy()]
    spare = [header for header in table.spare if not is_bookkeeping(header)]
    for header in sorted(spare, key=lambda header: rows[header].nunique()):
        if (differs := differing(rows[header])).any():
            values = rows[header][pairs == pairs[differs.argmax()]].astype("str").unique()
            raise InputError(
                f"{first_place(votes, differs)}: a worker voted more than once on what looks like one output, but the "
                f"rows differ in {header!r} ({values[0][:30]!r} and {values[1][:30]!r}). If that tells outputs apart, "
                f"pass --column {option(f'output={header}')}; if it names the system or criterion, say so likewise. "
                f"To count one kind of row, pass --where {option(f'{header}={values[0][:60]}')}. {settle}"
            )
    if (differs := differing(votes[FILE]) & differing(votes["label"])).any():
        raise InputError(
            f"{first_place(votes, differs)}: a worker voted differently on what looks like the same output in another "
            f"file. If each file is one system, pass --column 'system={FILE_NAME}'; likewise for the worker, "
            f"criterion or test_set. {settle}"
        )
