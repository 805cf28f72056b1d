"""Which column of a table is which field, by its plain name. Where names leave doubt, the user is asked."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from crowdjury.analysis.importers.mapping import FIELDS, SYSTEM_FIELDS
from crowdjury.errors import InputError
from crowdjury.files.names import Wanted, plain

_VAGUE_ITEMS = ("id", "task", "question", "example", "sample", "instance")
_PLAIN_OUTPUTS = ("output", "outputid")
_BOOKKEEPING = re.compile(
    r"time|tstamp|date|seconds|duration|elapsed|(created|updated|submitted|started|finished)(at)?$|^(start|end)$"
    r"|^(row|index|id|battle)$|(assignment|annotation|hit|response|vote|rating|submission|session)id$|comment|^notes?$"
)
_FEW = 11  # values, as a rating scale has


def option(text: str) -> str:
    """Return the value of an option as a shell takes it."""
    return shlex.quote(text)


def is_bookkeeping(header: str) -> bool:
    """Whether a column's name says that it holds a time, a comment or a row's number."""
    return _BOOKKEEPING.search(plain(header).replace("sentiment", "").replace("candidate", "")) is not None


def usual(headers: Sequence[str], key: str) -> list[str]:
    """Return the headers with the best claim to be `key`."""
    return [headers[place] for place in Wanted([key]).candidates(headers).get(key, [])]


def find_fields(
    rows: pd.DataFrame, free: Sequence[str], known: Mapping[str, str], placed: Collection[str], name: str
) -> dict[str, str]:
    """Return the header of each field that is not `placed` yet, among the `free` headers.

    `known` gives the headers of placed fields.
    """
    sought = [key for key in (*FIELDS, "shots", "status") if key not in placed]
    claims = {key: [free[n] for n in places] for key, places in Wanted(sought).candidates(free).items()}
    for key, rivals in claims.items():
        if (twin := f"{rivals[0]} #2") in free:  # a second column of the same name
            rivals.append(twin)
        if len(rivals) > 1 and key != "input":
            raise _either(name, key, rivals[0], rivals[1])
    found = {key: rivals[0] for key, rivals in claims.items() if len(rivals) == 1}
    if "item" not in placed:
        systems = [header for key, header in {**found, **known}.items() if key in SYSTEM_FIELDS and header in rows]
        spare = [header for header in free if header not in found.values()]
        rivals = [*usual(spare, "item"), *claims.get("input", [])]
        item = _item(rows, found.pop("item", None), rivals, systems, name)
        found = {key: header for key, header in found.items() if header != item} | ({"item": item} if item else {})
    for key in ("output", "text"):
        if key in found and plain(found[key]) not in _PLAIN_OUTPUTS:
            _check_output(rows, found[key], {**found, **known}, name)
    return found


def _either(name: str, key: str, first: str, second: str) -> InputError:
    return InputError(
        f"{name}: {first!r} and {second!r} could each be the {key} column. "
        f"Pass --column {option(f'{key}={first}')} or --column {option(f'{key}={second}')}."
    )


def distinct_rows(rows: pd.DataFrame, columns: Sequence[str]) -> int:
    """Count the distinct rows that `columns` form."""
    number = np.zeros(len(rows), np.int64)
    for column in columns:
        codes, values = pd.factorize(rows[column])
        number, _ = pd.factorize(number * len(values) + codes)
    return int(number.max(initial=-1)) + 1


def _item(rows: pd.DataFrame, named: str | None, rivals: list[str], systems: list[str], name: str) -> str | None:
    """Choose between the column that is `named` like an item and its `rivals`: vaguer names, and the inputs."""
    if named and plain(named) == "id" and distinct_rows(rows, [named]) == len(rows):
        named = None  # it numbers the rows
    if named is None:
        if len(rivals) > 1 and distinct_rows(rows, rivals[:2]) > min(distinct_rows(rows, [r]) for r in rivals[:2]):
            raise _either(name, "item", rivals[0], rivals[1])
        return rivals[0] if rivals else None
    if plain(named) not in _VAGUE_ITEMS:
        return named
    for rival in rivals:
        if _is_truer_item(rows, named, rival, systems, name):
            return rival
    return named


def _is_truer_item(rows: pd.DataFrame, named: str, rival: str, systems: list[str], name: str) -> bool:
    """Whether `rival` is the item, and the vaguely `named` column only numbers its outputs. Refuse if either may be."""
    own, other, both = (distinct_rows(rows, columns) for columns in ([named], [rival], [named, rival]))
    numbers_rows = plain(rival) == "id" and other == len(rows) and own > 1
    if own == other == both or numbers_rows:
        return False
    within_rival = both == own  # each of its values goes with one of the rival's
    spans_systems = bool(systems) and distinct_rows(rows, [named, *systems]) > own
    if within_rival and other > 1 and systems and not spans_systems:
        outputs = distinct_rows(rows, [rival, *systems])
        if outputs == own:
            return True
        in_doubt = outputs > other
    elif within_rival:
        in_doubt = not spans_systems and 1 < other <= own / 2
    else:
        in_doubt = other < len(rows) or own == 1
    if in_doubt:
        raise _either(name, "item", named, rival)
    return False


def _check_output(rows: pd.DataFrame, header: str, fields: Mapping[str, str], name: str) -> None:
    """Refuse to part an item's votes by a column that may be the workers' own answer, such as the vote as a number."""
    if any(fields.get(key) not in rows for key in ("item", "worker")):
        return
    group = [
        fields[key] for key in ("item", "criterion", "test_set", "turn", *SYSTEM_FIELDS) if fields.get(key) in rows
    ]
    outputs = distinct_rows(rows, [*group, header])
    votes = distinct_rows(rows, [*group, fields["worker"]])
    if outputs == distinct_rows(rows, group) or distinct_rows(rows, [*group, fields["worker"], header]) > votes:
        return  # it parts nothing, or some worker judged several
    if distinct_rows(rows, [header]) <= _FEW or outputs == votes or _recodes(rows, header, fields.get("label")):
        raise InputError(
            f"{name}: {header!r} could be the output that was judged, or part of the workers' answers. "
            f"If it tells outputs apart, pass --column {option(f'output={header}')}; if not, --ignore {option(header)}."
        )


def _recodes(rows: pd.DataFrame, header: str, label: str | None) -> bool:
    if label is None or label not in rows:
        return False
    return distinct_rows(rows, [header, label]) == distinct_rows(rows, [header]) == distinct_rows(rows, [label])
