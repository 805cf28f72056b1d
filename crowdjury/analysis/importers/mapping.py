"""Which column holds what, so that a row with many answers becomes many votes."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike

import numpy as np
import pandas as pd

from crowdjury.analysis.importers.unused import FILE
from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.files.text import read_text

FIELDS = (
    *("label", "item", "worker", "system", "output", "text", "criterion", "test_set"),
    *("system_a", "system_b", "output_a", "output_b", "position", "excluded", "document", "turn", "input"),
)
SYSTEM_FIELDS = ("system", "system_a", "system_b")
_NAMEABLE = (*SYSTEM_FIELDS, "criterion", "test_set", "worker")
_SLOT = re.compile(r"\{([a-z][a-z_]*)\}")


@dataclass(frozen=True)
class Answers:
    """One family of answer columns. `columns` gives each field's header, in which `{n}` stands for a number.

    A slot that is named after a field, as in `Answer.{criterion}{n}`, stands for that field's value.
    """

    columns: Mapping[str, str]
    only: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the values of a slot that belong here
    names: Mapping[str, str] = field(default_factory=dict)  # fields that are the same for all these answers


def read_mapping(
    mapping: str | PathLike[str] | Mapping[str, object] | None, columns: Mapping[str, str]
) -> list[Answers]:
    """Return the families in a TOML file or dictionary. Its top level, and `columns`, hold for all of them."""
    where = str(mapping) if isinstance(mapping, str | PathLike) else "--column"
    try:
        given = tomllib.loads(read_text(mapping)) if isinstance(mapping, str | PathLike) else dict(mapping or {})
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{where} is not valid TOML: {error}") from None
    blocks = given.pop("answers", None) or [{}]
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        raise InputError(f"{where}: begin each family of answers with [[answers]], in double brackets.")
    return [_family({**given, **columns, **block}, where) for block in blocks]


def spread(
    rows: pd.DataFrame, families: Sequence[Answers], name: str, not_votes: Sequence[str]
) -> tuple[pd.DataFrame, set[str]]:
    """Return a row for each answer, under our field names, and the headers that were read.

    `row` is the answer's place in `rows`, and `slot` its column.
    """
    parts, seen, used = [], set(), set()
    for family in families:
        for header, values in _matches(rows, family, name, not_votes):
            if header in seen:
                raise InputError(
                    f"The mapping takes {header!r} twice. Give each family its own values, as in n = [1, 2]."
                )
            seen.add(header)
            fixed = {**family.names, **{key: value for key, value in values.items() if key in FIELDS}}
            columns = {"label": rows[header], FILE: rows[FILE], "row": np.arange(len(rows))}
            for key, template in family.columns.items():
                if key == "label" or key in fixed:
                    continue
                filled = template if template in rows else _filled(template, values)
                if _SLOT.fullmatch(template) and filled != template:
                    fixed[key] = filled
                else:
                    used.add(own := header_for(rows, filled, key, name))
                    columns[key] = rows[own]
            fixed["slot"] = ".".join(value for key, value in values.items() if key not in FIELDS)
            same = {key: constant(value, len(rows)) for key, value in fixed.items()}
            parts.append(pd.DataFrame(columns | same, index=rows.index, copy=False))
    if len(parts) == 1:
        return parts[0], used | seen
    if lacking := {column for part in parts for column in part} - set.intersection(*map(set, parts)):
        raise InputError(f"The mapping gives {min(lacking)} for some answers only. Give it for all or none.")
    return pd.concat(parts).sort_values("row", kind="stable"), used | seen


def slots(template: str) -> list[str]:
    """Return the names in braces."""
    return _SLOT.findall(template)


def constant(value: str, length: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.zeros(length, np.int8), [value], validate=False)


def _family(given: Mapping[str, object], where: str) -> Answers:
    own = slots(str(given.get("label", "")))
    allowed = [*FIELDS, *(f"{name}_name" for name in _NAMEABLE), *own]
    columns, only, names = {}, {}, {}
    for key, value in given.items():
        if key not in allowed:
            close = difflib.get_close_matches(key, [*allowed, "answers"], n=1)
            hint = f"Did you mean {close[0]}?" if close else f"The fields are {', '.join(FIELDS)}."
            raise InputError(f"{where}: there is no field {key!r}. {hint}")
        if key in own:
            only[key] = [str(entry) for entry in (value if isinstance(value, list | tuple | range) else [value])]
        elif not isinstance(value, str):
            raise InputError(f"{where}: {key} must be text in quotes, not {value!r}.")
        elif key in FIELDS:
            columns[key] = value
        else:
            names[key.removesuffix("_name")] = value
    if len(own) > 3 or len(set(own)) < len(own):
        raise InputError(f"{where}: a label takes at most three slots, each with its own name.")
    return Answers(columns, only, names)


def _matches(
    rows: pd.DataFrame, family: Answers, name: str, not_votes: Sequence[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    template = family.columns["label"]
    if template in rows or not _SLOT.search(template):
        yield header_for(rows, template, "label", name), {}
        return
    pieces = _SLOT.split(template)
    pattern = "".join(
        f"(?P<{piece}>{'.{1,300}?' if piece in FIELDS else '[0-9]{1,9}?'})" if n % 2 else re.escape(piece)
        for n, piece in enumerate(pieces)
    )
    # A pattern such as `{worker}` fits any header, but not those of the other fields.
    taken = {plain(header) for header in family.columns.values() if header in rows or not slots(header)}
    found = [
        (header, m.groupdict())
        for header in rows.columns.drop([FILE, *not_votes])
        if plain(header) not in taken and (m := re.fullmatch(pattern, header, re.IGNORECASE | re.DOTALL))
    ]
    found = [match for match in found if all(match[1][slot] in values for slot, values in family.only.items())]
    absent = [f"{k} = {v}" for k, values in family.only.items() for v in values if all(s[k] != v for _, s in found)]
    if absent or not found:
        what = f"{template!r} with {absent[0]}" if absent else repr(template)
        raise InputError(f"No column of {name} fits {what}. `crowdjury inspect` lists its columns.")
    yield from found


def _filled(template: str, values: Mapping[str, str]) -> str:
    return _SLOT.sub(lambda slot: values.get(slot[1], slot[0]), template)


def header_for(rows: pd.DataFrame, wanted: str, key: str, name: str) -> str:
    """Return the header that the user means by `wanted`, whatever its case and punctuation."""
    if wanted in rows:
        return wanted
    alike = [header for header in rows.columns.drop(FILE) if plain(header) == plain(wanted)]
    if len(alike) == 1:
        return alike[0]
    close = difflib.get_close_matches(wanted, list(rows.columns.drop(FILE)), n=1)
    hint = f"Did you mean {close[0]!r}?" if close else "`crowdjury inspect` lists its columns."
    raise InputError(f"{name} has no column {wanted!r} for {key}. {hint}")
