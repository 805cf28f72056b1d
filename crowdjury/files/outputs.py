"""Systems' outputs, references and lists of items, from tables or from aligned text files."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Self, TypeAlias

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files.formats.line_files import (
    DOCUMENTS_SUFFIX,
    aligned_files,
    check_line_for_each,
    document_columns,
    is_aligned_folder,
    numbered,
    read_aligned,
    without_canary,
)
from crowdjury.files.headers import Headerless
from crowdjury.files.names import Wanted, plain
from crowdjury.files.oddities import remark_on_doubled_rows, remark_on_lookalikes
from crowdjury.files.tables import HeaderError, Source, Table, read_table
from crowdjury.files.text import read_lines
from crowdjury.files.values import one_spelling, printable

Sources: TypeAlias = Source | Sequence[Source]
Columns = Mapping[str, str] | None

_TABLE_SUFFIX = re.compile(r"\.(csv|tsv|jsonl?|ndjson|xls[xm]?)(#.+)?$", re.IGNORECASE)
_INPUT_STEMS = ("source", "sources", "src", "input", "inputs", "items")
_ITEM_COLUMNS = ("item", "input", "modifier", "head")
_TEXTS = ("output", "input", "reference")  # kept exactly, whereas names are trimmed
_NUMBERED_REFERENCES = {f"further {n}": (f"ref_{n}", f"reference_{n}") for n in range(51)}


def read_outputs(
    sources: Sources | Mapping[str, Source],
    *,
    system: Sequence[str] = (),
    inputs: Source | None = None,
    optional: Sequence[str] = (),
    others: bool = False,
    columns: Columns = None,
    encoding: str | None = None,
    items: Sequence[str] = (),
) -> pd.DataFrame:
    """Return `item`, `system` and `output` (the text), with `input` and the `optional` columns where there are any.

    `system` lists the columns that together name a system. A file without such a column is one system, named after
    the file or by its key in `sources`. In a text file without a header, line N is the output for item "N", whose
    input is line N of `inputs` or of source.txt, and whose `domain` and `document` are on line N of a .docs file.
    Where the outputs are for known `items`, a text file that comes without inputs needs a line for each of them.
    A folder stands for its .txt and .docs files. Repeated and empty outputs are kept.
    With a column for each system, choose them all in `columns`, as in {"output": "t5,gpt"}.
    `others` adds the remaining columns under their own headers.
    Outputs, inputs and references keep their exact text, unless it is only white space; other cells are trimmed.
    """
    if columns and len(headers := split_headers(columns.get("output", ""))) > 1:
        read = partial(read_outputs, sources, inputs=inputs, optional=optional, others=others, encoding=encoding)
        each = [read(columns={**columns, "output": header}).assign(system=header) for header in headers]
        systems = {plain(header) for header in headers} - {"item", "system", "output", "input"}
        joined = pd.concat(each, ignore_index=True)
        return joined[[column for column in joined if plain(column) not in systems or column in optional]].fillna("")
    files = _OutputFiles.among(sources, inputs)
    system = split_headers(system)
    sought = (*(system or ["system", "shots"]), *optional)
    tables = [_table(source, "output", sought, columns, encoding, system, others=others) for source in files.outputs]
    headerless = [source for source, table in zip(files.outputs, tables, strict=True) if not table]
    lines = files.lines(headerless, encoding, items)

    frames = []
    for source, table, key, stem in zip(files.outputs, tables, files.keys, source_names(files.outputs), strict=True):
        frame = _output_rows(table, system) if table else numbered(lines[str(source)], "output")
        frames.append(frame.assign(system=key or stem) if key or "system" not in frame else frame)
    outputs = pd.concat(frames, ignore_index=True)
    outputs = outputs.assign(item=one_spelling(outputs["item"]), system=printable(one_spelling(outputs["system"])))
    remark_on_lookalikes(outputs["system"], "systems")
    remark_on_lookalikes(outputs["item"], "items")

    if files.inputs is not None:
        known = numbered(lines[str(files.inputs)], "input") if lines else read_items(files.inputs, encoding=encoding)
        items = one_spelling(pd.concat([outputs["item"], known["item"]], ignore_index=True)).iloc[len(outputs) :]
        outputs["input"] = outputs["item"].map(dict(zip(items, known.iloc[:, -1], strict=True))).astype("str")
    if files.documents:
        documents = document_columns(lines[files.documents], files.documents)
        outputs = outputs.drop(columns=["document", "domain"], errors="ignore").merge(documents, on="item", how="left")
    return _selected(outputs, ["item", "system", "output", "input", *optional], others, system or ["shots"])


@dataclass(frozen=True)
class _OutputFiles:
    """The files that were given as outputs, sorted by what they hold. `keys` are the user's names for `outputs`."""

    outputs: list[Source]
    keys: list[str]
    inputs: Source | None
    documents: str | None

    @classmethod
    def among(cls, sources: Sources | Mapping[str, Source], inputs: Source | None) -> Self:
        if isinstance(sources, Mapping):
            named = list(sources.items())
        else:
            named = [("", file) for source in listed_sources(sources) for file in _files_in(source)]
        texts = [Path(str(source)) for _, source in named if _may_be_lines(source)]
        documents = [path for path in texts if path.suffix == DOCUMENTS_SUFFIX]
        if len(documents) > 1:
            raise InputError(f"{documents[0]} and {documents[1]} both list documents. Give one language pair's files.")
        if inputs is None and len(named) > 1:
            inputs = next((path for path in texts if path.stem.lower() in _INPUT_STEMS), None)
        if len(named) > 1:
            set_apart = [*documents, *([Path(inputs)] if isinstance(inputs, str | PathLike) else [])]
            named = [(key, file) for key, file in named if not _may_be_lines(file) or Path(str(file)) not in set_apart]
        if not named or (documents and named[0][1] in (documents[0], str(documents[0]))):
            raise InputError("None of the files holds outputs. Add a file for each system.")
        return cls([file for _, file in named], [key for key, _ in named], inputs, next(map(str, documents), None))

    def lines(self, headerless: Sequence[Source], encoding: str | None, items: Sequence[str]) -> dict[str, list[str]]:
        """Return the lines of the outputs that have no header, and of the inputs and documents that go with them."""
        if not headerless:
            if self.documents:
                raise InputError(f"{self.documents} goes with text files. In a table, add a column document instead.")
            return {}
        paths = [str(source) for source in (*headerless, self.inputs, self.documents) if source is not None]
        lines = read_aligned(paths, encoding, expected=len(items))
        if self.documents:
            lines = without_canary(lines, self.documents)
        if items and self.inputs is None:
            check_line_for_each(items, paths[0], len(lines[paths[0]]))
        return lines


def _files_in(source: Source) -> Sequence[Source]:
    return aligned_files(source) if not isinstance(source, pd.DataFrame) and is_aligned_folder(source) else [source]


def _output_rows(table: Table, system: Sequence[str]) -> pd.DataFrame:
    """Return a row for each output in a table, with `system` if the table names any."""
    frame = _one_per_row(table, "output")
    if parts := system or usual_system_columns(table):
        table.filled(parts[0])
        frame["system"] = name_systems(frame, parts)
    remark_on_doubled_rows(table.name, table.frame)
    return frame


def read_references(
    sources: Sources, *, optional: Sequence[str] = (), columns: Columns = None, encoding: str | None = None
) -> pd.DataFrame:
    """Return `item` and `reference`, with the `optional` columns and `count`, how many wrote each, where there are any.

    In a text file without a header, line N is a reference for item "N", unless the file is SemEval-2013 gold data.
    Columns `ref1`, `ref2` and so on are all read, unless one is chosen. Repeats are kept and empty references dropped.
    """
    listed = listed_sources(sources)
    wanted = ("count", *optional, *(() if "reference" in (columns or ()) else _NUMBERED_REFERENCES))
    tables = [_table(source, "reference", wanted, columns, encoding, headerless=_semeval_gold) for source in listed]
    loose = [source for source, table in zip(listed, tables, strict=True) if table is None]
    frames = [numbered(lines, "reference") for lines in read_aligned(map(str, loose), encoding).values()]
    for table in filter(None, tables):
        counts = {"count": table.numbers("count")} if "count" in table.frame else {}
        frames.append(_one_per_row(replace(table, frame=table.frame.assign(**counts)), "reference"))
        frames += [
            table.frame.assign(**counts, reference=table.frame[c]) for c in _NUMBERED_REFERENCES if c in table.frame
        ]
    found = pd.concat(frames, ignore_index=True)
    references = found.filter(["item", "reference", *optional]).fillna("").assign(item=one_spelling(found["item"]))
    references["reference"] = references["reference"].str.strip()
    if "count" in found:
        references = references.assign(count=found["count"].fillna(1).astype(int))
    return references[references["reference"] != ""].reset_index(drop=True)


def read_items(
    source: Source,
    *,
    optional: Sequence[str] = (),
    others: bool = False,
    columns: Columns = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Return each distinct `item` in order, with its `input` where there is one. A text file has an item per line.

    `optional` and `others` add columns as in `read_outputs`.
    """
    table = _table(source, None, optional, columns, encoding, headerless=_semeval_gold, others=others)
    if table is None:
        frame = _named_by_input(
            pd.DataFrame({"input": read_aligned([str(source)], encoding)[str(source)]}, dtype="str")
        )
    else:
        frame = table.frame
    frame = _selected(frame, ["item", "input", *optional], others, ())
    frame = frame[frame["item"] != ""].drop_duplicates("item", ignore_index=True)
    remark_on_lookalikes(frame["item"], "items")
    return frame


def check_aligned(outputs: Sequence[Source], references: Sequence[Source], encoding: str | None) -> None:
    """Refuse text files of outputs and of references whose lengths differ: one lost line shifts all the rest."""
    loose = [
        source
        for text, sources, headerless in (("output", outputs, None), ("reference", references, _semeval_gold))
        for source in filter(_may_be_lines, sources)
        if _table(source, text, (), None, encoding, headerless=headerless) is None
    ]
    read_aligned(map(str, loose), encoding)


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
    headerless: Headerless | None = None,
    *,
    others: bool = False,
) -> Table | None:
    """Read a table that has items and the column `text`, or return None for a text file without a header."""
    needed = [*required, *([text] if text else [])]
    rest = [name for name in (*_ITEM_COLUMNS, *optional) if plain(name) not in map(plain, needed)]
    read = partial(read_table, source, columns=columns, encoding=encoding)
    try:
        table = read(needed, rest, names=_NUMBERED_REFERENCES, others=others, strip=False, headerless=headerless)
        frame = table.frame.assign(**{column: _trimmed(cells, column) for column, cells in table.frame.items()})
        if "item" in frame:
            _check_task_is_item(table, columns, lambda: read(["item"], others=True))
        if "item" not in frame and "input" in frame:
            frame = _named_by_input(frame)
        elif "item" not in frame and {"modifier", "head"} <= set(frame):
            replace(table, frame=frame).filled("modifier", "head")
            frame = frame.assign(item=frame["modifier"] + " " + frame["head"])
        elif "item" not in frame:
            read(["item"])  # raises, listing the header
    except HeaderError:
        # With a tab on every line it is a table after all, and its header is what needs mending.
        if _may_be_lines(source) and {"\t" in line for line in read_lines(str(source), encoding) if line} != {True}:
            return None
        raise
    if frame.empty:
        raise InputError(f"{table.name} has a header but no rows. Add them or name another file.")
    frame = frame.assign(item=printable(frame["item"], keep="\t\n\r"))
    table = replace(table, frame=frame, headers={"item": table.headers.get("input", "item"), **table.headers})
    table.filled("item")
    return table


def _check_task_is_item(table: Table, columns: Columns, whole: Callable[[], Table]) -> None:
    """Refuse to take `task` for the item where it may be a kind of task, such as "QA", that holds many items."""
    if plain(table.headers["item"]) != "task" or "item" in (columns or ()):
        return
    every = whole()
    rest = [column for column in every.frame if column != "item"]
    for places in Wanted(["item", "input"]).candidates([every.headers[column] for column in rest]).values():
        tasks, rival = table.frame["item"].nunique(), every.frame[rest[places[0]]]
        if tasks < rival.nunique() and (tasks == 1 or not rival.is_unique):
            raise InputError(
                f"{table.name}: {table.headers['item']!r} and {every.headers[rest[places[0]]]!r} could each be "
                f"the item column. {Wanted(chosen=columns).remedy('item')}"
            )


def _trimmed(cells: pd.Series, column: str) -> pd.Series:
    return cells.mask(cells.str.isspace(), "") if column in _TEXTS else cells.str.strip()


def _named_by_input(frame: pd.DataFrame) -> pd.DataFrame:
    """Name each item by its input. The input stays too where a name cannot hold it exactly."""
    named = frame.assign(item=printable(frame["input"].str.strip(), keep="\t\n\r"))
    return named.drop(columns="input") if named["item"].equals(named["input"]) else named


def _selected(frame: pd.DataFrame, first: Sequence[str], others: bool, spent: Sequence[str]) -> pd.DataFrame:
    """Return the columns `first` that exist and, with `others`, all that did not go into a name."""
    rest = [column for column in frame if others and column not in (*spent, "modifier", "head")]
    return frame[[column for column in dict.fromkeys([*first, *rest]) if column in frame]].fillna("")


def _semeval_gold(row: Sequence[str]) -> list[str] | None:
    cells = list(filter(None, row))
    if len(cells) == 4 and re.fullmatch(r"\d[\d.,eE+]*", cells[-1]):
        return ["modifier", "head", "reference", "count"]
    return None


def _one_per_row(table: Table, column: str) -> pd.DataFrame:
    if not table.frame[column].str.lstrip().str.startswith("[").any():
        return table.frame.reset_index(drop=True)
    frame = table.frame.assign(**{column: table.lists(column)}).explode(column, ignore_index=True)
    return frame.dropna(subset=column).astype({column: "str"})
