"""Systems' outputs, references and lists of items, from tables or from aligned text files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.files.tables import HeaderError, Source, Table, read_table
from crowdjury.files.text import read_lines
from crowdjury.files.values import one_spelling

Sources: TypeAlias = Source | Sequence[Source]
Columns = Mapping[str, str] | None

_TABLE_SUFFIX = re.compile(r"\.(csv|tsv|jsonl?|ndjson|xls[xm]?(#.+)?)$", re.IGNORECASE)
_INPUT_STEMS = ("source", "sources", "src", "input", "inputs", "items")
_ITEM_COLUMNS = ("item", "input", "modifier", "head")
_SEMEVAL_GOLD = ("modifier", "head", "reference", "count")
_NUMBERED_REFERENCES = {f"further {n}": (f"ref_{n}", f"reference_{n}") for n in range(51)}


def read_outputs(
    sources: Sources | Mapping[str, Source],
    *,
    system: Sequence[str] = (),
    inputs: Source | None = None,
    optional: Sequence[str] = (),
    columns: Columns = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Return `item`, `system` and `output` (the text), with `input` and the `optional` columns where there are any.

    `system` lists the columns that together name a system. A file without such a column is one system, named after
    the file or by its key in `sources`. In a text file without a header, line N is the output for item "N", whose
    input is line N of `inputs`. Repeated and empty outputs are kept. With a column for each system, choose them
    all in `columns`, as in {"output": "t5,gpt"}.
    """
    if columns and len(headers := split_headers(columns.get("output", ""))) > 1:
        read = partial(read_outputs, sources, inputs=inputs, optional=optional, encoding=encoding)
        return pd.concat([read(columns={**columns, "output": h}).assign(system=h) for h in headers], ignore_index=True)
    named = (
        list(sources.items()) if isinstance(sources, Mapping) else [("", source) for source in listed_sources(sources)]
    )
    if inputs is None and len(named) > 1:
        inputs = next((s for _, s in named if _may_be_lines(s) and Path(str(s)).stem.lower() in _INPUT_STEMS), None)
        named = [(name, source) for name, source in named if source is not inputs]
    system = split_headers(system)
    tables = [
        _table(s, "output", (*(system or ["system", "shots"]), *optional), columns, encoding, system) for _, s in named
    ]
    loose = [source for (_, source), table in zip(named, tables, strict=True) if table is None]
    lines = _aligned([*loose, inputs] if loose and inputs is not None else loose, encoding)
    frames = []
    for (name, source), table, stem in zip(named, tables, source_names([source for _, source in named]), strict=True):
        frame = _numbered(lines[str(source)], "output") if table is None else _one_per_row(table, "output")
        if table and (parts := system or usual_system_columns(table)):
            table.filled(parts[0])
            frame["system"] = name_systems(frame, parts)
        frames.append(frame.assign(system=name or stem) if name or "system" not in frame else frame)
    outputs = pd.concat(frames, ignore_index=True)
    outputs = outputs.assign(item=one_spelling(outputs["item"]), system=one_spelling(outputs["system"]))
    if inputs is not None:
        known = _numbered(lines[str(inputs)], "input") if loose else read_items(inputs, encoding=encoding)
        outputs["input"] = outputs["item"].map(known.set_index("item", drop=False).iloc[:, -1]).astype("str")
    return outputs[["item", "system", "output", *(c for c in ("input", *optional) if c in outputs)]].fillna("")


def read_references(
    sources: Sources, *, optional: Sequence[str] = (), columns: Columns = None, encoding: str | None = None
) -> pd.DataFrame:
    """Return `item` and `reference`, with the `optional` columns and `count`, how many wrote each, where there are any.

    In a text file without a header, line N is a reference for item "N", unless the file is SemEval-2013 gold data.
    Columns `ref1`, `ref2` and so on are all read, unless one is chosen. Repeats are kept and empty references dropped.
    """
    listed = listed_sources(sources)
    wanted = ("count", *optional, *(() if "reference" in (columns or ()) else _NUMBERED_REFERENCES))
    tables = [_table(source, "reference", wanted, columns, encoding, headerless=_SEMEVAL_GOLD) for source in listed]
    loose = [source for source, table in zip(listed, tables, strict=True) if table is None]
    frames = [_numbered(lines, "reference") for lines in _aligned(loose, encoding).values()]
    for table in filter(None, tables):
        counts = {"count": table.numbers("count")} if "count" in table.frame else {}
        frames.append(_one_per_row(replace(table, frame=table.frame.assign(**counts)), "reference"))
        frames += [
            table.frame.assign(**counts, reference=table.frame[c]) for c in _NUMBERED_REFERENCES if c in table.frame
        ]
    found = pd.concat(frames, ignore_index=True)
    references = found.filter(["item", "reference", *optional]).fillna("").assign(item=one_spelling(found["item"]))
    if "count" in found:
        references = references.assign(count=found["count"].fillna(1).astype(int))
    return references[references["reference"] != ""].reset_index(drop=True)


def read_items(source: Source, *, columns: Columns = None, encoding: str | None = None) -> pd.DataFrame:
    """Return each distinct `item` in order, with its `input` where there is one. A text file has an item per line."""
    table = _table(source, None, (), columns, encoding, headerless=_SEMEVAL_GOLD)
    frame = pd.DataFrame({"item": _aligned([source], encoding)[str(source)]}) if table is None else table.frame
    frame = frame[[column for column in ("item", "input") if column in frame]]
    return frame[frame["item"] != ""].drop_duplicates("item", ignore_index=True)


def check_aligned(outputs: Sequence[Source], references: Sequence[Source], encoding: str | None) -> None:
    """Refuse text files of outputs and of references whose lengths differ: one lost line shifts all the rest."""
    loose = [
        source
        for text, sources, headerless in (("output", outputs, ()), ("reference", references, _SEMEVAL_GOLD))
        for source in filter(_may_be_lines, sources)
        if _table(source, text, (), None, encoding, headerless=headerless) is None
    ]
    _aligned(loose, encoding)


def split_headers(choices: Sequence[str]) -> list[str]:
    """Return headers that were given one by one or joined by commas."""
    joined = choices if isinstance(choices, str) else ",".join(choices)
    return [name.strip() for name in joined.split(",") if name.strip()]


def usual_system_columns(table: Table) -> list[str]:
    """Return the columns that name a system unless the user says: one model run with different shots is several."""
    if "system" not in table.frame:
        return []
    runs = plain(table.headers["system"]) != "system" and "shots" in table.frame and table.frame["shots"].nunique() > 1
    return ["system", "shots"] if runs else ["system"]


def name_systems(frame: pd.DataFrame, parts: Sequence[str]) -> pd.Series:
    """Name each row's system by the columns `parts`: "gpt-4" by one, "gpt-4 (shots 3)" by two."""
    if len(parts) == 1:
        return frame[parts[0]]
    details = f"{parts[1]} " + frame[parts[1]]
    for part in parts[2:]:
        details += f", {part} " + frame[part]
    return frame[parts[0]] + " (" + details + ")"


def listed_sources(sources: Sources) -> list[Source]:
    """Return one source or several as a list, refusing none at all."""
    listed = [sources] if isinstance(sources, str | PathLike | pd.DataFrame) else list(sources)
    if not listed:
        raise InputError("No file was given. Name at least one.")
    return listed


def _may_be_lines(source: Source) -> bool:
    return not isinstance(source, pd.DataFrame) and not _TABLE_SUFFIX.search(str(source))


def source_names(sources: Sequence[Source]) -> list[str]:
    """Name each source by as little of its path as tells it from the others."""
    paths = [Path(f"system{n}" if isinstance(s, pd.DataFrame) else s) for n, s in enumerate(sources, 1)]
    for names in ([p.stem for p in paths], [p.name for p in paths], [p.absolute().parent.name for p in paths]):
        if len(set(names)) == len(names):
            return names
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("The same file is given twice, which would count its outputs twice. Name it once.")
    return [path.with_suffix("").as_posix() for path in paths]


def _table(
    source: Source,
    text: str | None,
    optional: Sequence[str],
    columns: Columns,
    encoding: str | None,
    required: Sequence[str] = (),
    headerless: Sequence[str] = (),
) -> Table | None:
    """Read a table that has items and the column `text`, or return None for a text file without a header."""
    needed = [*required, *([text] if text else [])]
    rest = [name for name in (*_ITEM_COLUMNS, *optional) if plain(name) not in map(plain, needed)]
    try:
        table = read_table(
            source, needed, rest, names=_NUMBERED_REFERENCES, columns=columns, headerless=headerless, encoding=encoding
        )
        frame = table.frame
        if "item" not in frame and "input" in frame:
            frame = frame.rename(columns={"input": "item"})
        elif "item" not in frame and {"modifier", "head"} <= set(frame):
            table.filled("modifier", "head")
            frame = frame.assign(item=frame["modifier"] + " " + frame["head"])
        elif "item" not in frame:
            read_table(source, ["item"], columns=columns, encoding=encoding)  # raises, listing the header
    except HeaderError:
        # With a tab on every line it is a table after all, and its header is what needs mending.
        if _may_be_lines(source) and {"\t" in line for line in read_lines(str(source), encoding) if line} != {True}:
            return None
        raise
    if frame.empty:
        raise InputError(f"{table.name} has a header but no rows. Add them or name another file.")
    table = replace(table, frame=frame, headers={"item": table.headers.get("input", "item"), **table.headers})
    table.filled("item")
    return table


def _one_per_row(table: Table, column: str) -> pd.DataFrame:
    if not table.frame[column].str.startswith("[").any():
        return table.frame.reset_index(drop=True)
    frame = table.frame.assign(**{column: table.lists(column)}).explode(column, ignore_index=True)
    return frame.dropna(subset=column).astype({column: "str"})


def _aligned(sources: Sequence[Source], encoding: str | None) -> dict[str, list[str]]:
    """Return each file's lines, up to the last one that is filled in any of them."""
    files = {str(source): read_lines(str(source), encoding) for source in sources}
    lengths = {name: max((n for n, line in enumerate(lines, 1) if line), default=0) for name, lines in files.items()}
    if empty := [name for name, length in lengths.items() if not length]:
        raise InputError(f"{empty[0]} is empty. Put one text on each line.")
    longest = max(lengths.values(), default=0)
    if any(len(lines) < longest for lines in files.values()):
        sizes = ", ".join(f"{name} has {len(lines):,}" for name, lines in files.items())
        raise InputError(f"Aligned files need the same number of lines, but {sizes}. Keep a line for every item.")
    return {name: lines[:longest] for name, lines in files.items()}


def _numbered(lines: list[str], column: str) -> pd.DataFrame:
    return pd.DataFrame({"item": [str(n) for n in range(1, len(lines) + 1)], column: lines}, dtype="str")
