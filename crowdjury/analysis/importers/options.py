"""The options of `analyze` that say how votes are read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike

import pandas as pd

from crowdjury.analysis.record import ClaimSetting
from crowdjury.errors import InputError
from crowdjury.files.values import to_numbers, to_text

_REPEATS = ("first", "last", "all")


@dataclass(frozen=True)
class RowFilter:
    """Keeps the rows whose `column` holds one of `values` or, if `negated`, none of them."""

    column: str
    values: tuple[str, ...]
    negated: bool = False

    def __str__(self) -> str:
        return f"{self.column}{'!=' if self.negated else '='}{' or '.join(self.values)}"


def row_filters(where: Mapping[str, object] | Sequence[str]) -> tuple[RowFilter, ...]:
    """Read {"type": "TGT", "turn": [1, 2]}, or texts such as "type=TGT" and "type!=BAD"."""
    if isinstance(where, Mapping):
        listed = {column: v if isinstance(v, list | tuple | set) else [v] for column, v in where.items()}
        return tuple(RowFilter(column, tuple(map(to_text, values))) for column, values in listed.items())
    found: dict[tuple[str, bool], list[str]] = {}
    for text in [where] if isinstance(where, str) else where:
        column, sign, value = text.partition("=")
        if not sign or not column.removesuffix("!").strip():
            raise InputError(f"--where {text!r} needs the form COLUMN=VALUE or COLUMN!=VALUE.")
        found.setdefault((column.removesuffix("!").strip(), column.endswith("!")), []).append(value.strip())
    return tuple(RowFilter(column, tuple(values), negated) for (column, negated), values in found.items())


@dataclass(frozen=True)
class Options:
    """How to read votes. `crowdjury.analyze` describes each one."""

    columns: Mapping[str, str] = field(default_factory=dict)
    mapping: str | PathLike[str] | Mapping[str, object] | None = None
    system: Sequence[str] = ()
    criteria: Sequence[str] = ()
    ignore: Sequence[str] = ()
    where: Sequence[RowFilter] = ()
    scale: str | None = None
    rating_range: tuple[float, float] | None = None
    lower_is_better: bool | None = None
    missing: Sequence[str] = ()
    relabel: Mapping[str, str] = field(default_factory=dict)
    clip: tuple[float, float] | None = None
    tie_label: object = None
    quorum: int | None = None
    repeats: str | None = None
    drop_systems: Sequence[str] = ()
    trap: str | None = None
    hidden_reference: str | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    exclude_workers: Sequence[str] = ()
    encoding: str | None = None
    by: Sequence[str] = ()
    claim: ClaimSetting = "auto"

    def __post_init__(self) -> None:
        if self.repeats not in (None, *_REPEATS):
            raise InputError(f"repeats must be one of {', '.join(_REPEATS)}, not {self.repeats!r}.")
        for option, ends in (("--clip", self.clip), ("--range", self.rating_range)):
            if ends and not ends[0] < ends[1]:
                raise InputError(f"{option} takes the lowest label and then the highest, as in {option} -1 1.")

    @property
    def controls(self) -> list[str]:
        """The systems that are left out."""
        return [*self.drop_systems, self.trap] if self.trap else list(self.drop_systems)


def error_weights(given: Mapping[str, object]) -> dict[str, float]:
    """Return the penalty for each severity or category, which may be written as text."""
    numbers = to_numbers(pd.Series(list(map(to_text, given.values())), dtype="str"), small=True).tolist()
    for name, number in zip(given, numbers, strict=True):
        if not number >= 0:
            raise InputError(f"The weight of {name!r} must be a number of 0 or more, as in --weight major=10.")
    return dict(zip(given, numbers, strict=True))
