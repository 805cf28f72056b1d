"""Files that we write: whole or not at all, and safe to open in a spreadsheet."""

import io
import json
import math
import re
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.values import each_distinct, to_text

# Text that a spreadsheet would run, behind any number of apostrophes so that adding one can be undone.
_FORMULA = re.compile(r"'*(?![+-][0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?\Z)(\s*[=+\-@]|[\t\r])")
# What XML cannot hold, and text that already looks like xlsx's escape for it.
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-F]{4})")
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 50_000, 2**20


def guard(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. A signed number stays a number."""
    return "'" + cell if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_text(frame: pd.DataFrame, separator: str = ",", *, header: bool = True) -> str:
    """Return `frame` as CSV in which no cell is a formula, without its index."""
    safe = frame.rename(columns=lambda name: guard(str(name)))
    for place, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = each_distinct(frame.iloc[:, place], lambda cell: "" if pd.isna(cell) else guard(str(cell)), object)
            safe.isetitem(place, cells)
    return safe.to_csv(index=False, header=header, sep=separator, lineterminator="\r\n")


def csv_bytes(frame: pd.DataFrame, separator: str = ",") -> bytes:
    """Return CSV that a spreadsheet shows correctly and from which `read_table` gets the original text."""
    return b"".join(csv_parts(frame, separator))


def csv_parts(frame: pd.DataFrame, separator: str = ",") -> Iterator[bytes]:
    """Yield `csv_bytes` in parts, so that a large table's text is never all in memory."""
    marked = False
    with tempfile.SpooledTemporaryFile(_BYTES_AT_ONCE) as parts:
        for start in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
            text = csv_text(frame.iloc[start : start + _ROWS_AT_ONCE], separator, header=start == 0)
            # Excel reads UTF-8 only after a byte-order mark. Our reader also takes it as the sign to undo `guard`.
            if not text.isascii() or ("'" in text and re.search(r"""(^|[,\t\n])"?'+(\s*[=+\-@]|[\t\r])""", text)):
                marked = True
            parts.write(text.encode(errors="replace"))
        if marked:
            yield "\ufeff".encode()
        parts.seek(0)
        while part := parts.read(_BYTES_AT_ONCE):
            yield part


def write_table(path: str | PathLike[str], frame: pd.DataFrame) -> Path:
    """Write a table in the format of its suffix: xlsx, jsonl or json with the text unchanged, else guarded CSV."""
    suffix = Path(path).suffix.lower()
    if suffix == ".xlsx":
        return write_bytes(path, _workbook(frame, str(path)))
    if suffix in (".jsonl", ".ndjson", ".json"):
        header = list(map(str, frame.columns))
        records = [json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) for row in _plain_rows(frame)]
        text = "[\n" + ",\n".join(records) + "\n]\n" if suffix == ".json" else "".join(f"{r}\n" for r in records)
        return write_text(path, text)
    if suffix in (".xls", ".xlsm", ".ods", ".parquet"):
        raise InputError(f"{path}: tables are not written as {suffix}. Name a .csv, .tsv, .xlsx or .jsonl file.")
    return write_bytes(path, csv_bytes(frame, "\t" if suffix == ".tsv" else ","))


def _plain_rows(frame: pd.DataFrame) -> Iterator[list[object]]:
    """Yield the rows as values that JSON can hold, with None for a missing one."""

    def plain(cell: object) -> object:
        if isinstance(cell, np.generic | np.ndarray):
            cell = cell.tolist()
        if isinstance(cell, list | tuple | dict):
            return json.loads(to_text(cell))
        if isinstance(cell, str | int) or (isinstance(cell, float) and math.isfinite(cell)):
            return cell
        return None if pd.isna(cell) else str(cell)

    for row in frame.itertuples(index=False, name=None):
        yield list(map(plain, row))


def _workbook(frame: pd.DataFrame, name: str) -> bytes:
    from openpyxl import Workbook  # slow to import
    from openpyxl.cell import WriteOnlyCell

    if len(frame) >= limits.SHEET_ROWS or len(frame.columns) > 2**14:
        raise InputError(f"{name}: the table is too large for a sheet. Name a .csv or .jsonl file.")
    rows: list[list[object]] = [list(map(str, frame.columns)), *_plain_rows(frame)]
    for row in rows:
        for place, value in enumerate(row):
            if isinstance(value, str | list | dict):
                text = to_text(value).encode(errors="replace").decode()
                row[place] = text = _NOT_XML.sub(lambda char: f"_x{ord(char[0]):04X}_", text)
                if len(text) > limits.SHEET_CELL_CHARACTERS:
                    limit = f"{limits.SHEET_CELL_CHARACTERS:,} characters"
                    raise InputError(f"{name}: a text is over the {limit} that a cell holds. Name a .jsonl file.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        cells = [WriteOnlyCell(sheet, value) for value in row]
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # never a formula or an error code
        sheet.append(cells)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def write_csv(path: str | PathLike[str], frame: pd.DataFrame) -> Path:
    return write_bytes(path, csv_bytes(frame))


def write_text(path: str | PathLike[str], text: str) -> Path:
    """Write UTF-8 with the line ends as given."""
    return write_bytes(path, text.encode(errors="replace"))


def write_bytes(path: str | PathLike[str], data: bytes | Iterator[bytes]) -> Path:
    """Replace the file in one step, so that a crash leaves the old content or the new. Missing folders are made."""
    target, parts = Path(path), [data] if isinstance(data, bytes) else data
    with _writing(target):
        if target.is_char_device() or target.is_fifo():  # such as /dev/stdout, which must not be replaced
            target.write_bytes(b"".join(parts))
        else:
            _replace(target.resolve(), parts)
    return target


def write_folder(
    folder: Path, contents: Mapping[str, str | bytes | Iterator[bytes]], earlier: Collection[str]
) -> list[Path]:
    """Replace the `earlier` set of files with `contents`, and touch no other file.

    The first of `contents` should list the rest, so that a write that is cut short can be done again.
    """
    if foreign := [name for name in contents if name not in earlier and (folder / name).exists()]:
        raise InputError(f"{folder / foreign[0]} would be overwritten. Move it, or choose another folder with --out.")
    for stale in folder.glob("*"):
        if stale.name in earlier and stale.name not in contents:
            with _writing(stale):
                stale.unlink()
    return [
        write_text(folder / name, content) if isinstance(content, str) else write_bytes(folder / name, content)
        for name, content in contents.items()
    ]


def spare_inputs(target: str | PathLike[str] | None, sources: Iterable[object]) -> None:
    """Refuse to write a result over one of the files that it is made from."""
    if target and any(isinstance(s, str | PathLike) and Path(s).resolve() == Path(target).resolve() for s in sources):
        raise InputError(f"{target} is an input, which writing the results there would destroy. Choose another name.")


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Close it if another program has it open, or choose another place."
        raise InputError(f"{target} cannot be written: {error.strerror}. {remedy}") from error


def _replace(target: Path, parts: Iterable[bytes]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        with draft.open("wb") as file:
            file.writelines(parts)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
