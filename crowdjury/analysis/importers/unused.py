"""Rows that no table counts, each with its place and the reason."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowdjury.wording import counted, listed

FILE = "\0file"  # no header can hold a NUL, so this column never hides one of the user's


@dataclass(frozen=True)
class Unused:
    """Collects what is dropped from frames that are indexed by line and name each row's file in the column FILE."""

    found: list[pd.DataFrame] = field(default_factory=list)

    def drop(self, rows: pd.DataFrame, unusable: pd.Series | np.ndarray, reason: str) -> pd.DataFrame:
        """Return `rows` without the `unusable` ones."""
        unusable = np.asarray(unusable, bool)
        if not unusable.any():
            return rows
        files = rows[FILE][unusable].astype(str).to_numpy()
        self.found.append(pd.DataFrame({"file": files, "line": rows.index[unusable], "reason": reason}))
        return rows[~unusable]

    def frame(self) -> pd.DataFrame:
        return (
            pd.concat(self.found, ignore_index=True) if self.found else pd.DataFrame(columns=["file", "line", "reason"])
        )

    def notes(self) -> list[str]:
        notes = []
        for (file, reason), rows in self.frame().groupby(["file", "reason"], sort=False):
            lines = sorted(set(rows["line"].tolist()))
            what = counted(len(rows), "row" if len(lines) == len(rows) else "answer")
            where = f"lines {listed(lines, 5)}" if len(lines) > 1 else f"line {lines[0]}"
            notes.append(f"Left out {what} of {file}: {reason} ({where}).")
        return notes


def first_place(rows: pd.DataFrame, marked: np.ndarray) -> str:
    """Return the file and line of the first marked row."""
    return f"{rows[FILE].iloc[marked.argmax()]}, line {rows.index[marked.argmax()]}"
