"""A corpus as a stream of documents: text or JSON Lines, plain or compressed, of any size."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from glob import glob
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import zstandard

from crowdjury.errors import InputError
from crowdjury.progress import Progress, silent

SHARD_BYTES = 32 << 20
LONGEST_RECORD = 256 << 20
_BLOCK_BYTES = 256 << 10  # small enough for the counter's arrays to stay in the processor's cache
_JSON_LINES = {".jsonl", ".json", ".ndjson"}


@dataclass(frozen=True)
class Shard:
    """A unit of work: a file, or a run of whole lines from a large plain one."""

    path: Path
    start: int
    stop: int
    field: str  # where a JSON record keeps its text
    one_document: bool  # whether a text file is one document, not one a line

    @property
    def size(self) -> int:
        """Its bytes on disk."""
        return self.stop - self.start


def shards(sources: Iterable[str | Path], *, field: str = "text", document: str = "line") -> list[Shard]:
    """Divide files, folders and wildcard patterns into shards. A file named twice is read once.

    In a text file, `document` says what makes one: a "line" or the "file".
    """
    if document not in ("line", "file"):
        raise InputError(f"A document of a text file is a 'line' or the 'file', not {document!r}.")
    found = []
    for path in dict.fromkeys(path.resolve() for source in sources for path in _files(source)):
        one_document = document == "file" and not _holds_json(path)
        whole = one_document or path.suffix.lower() in _DECOMPRESSORS
        cuts = [0, *([] if whole else _line_starts(path)), path.stat().st_size]
        found += [Shard(path, start, stop, field, one_document) for start, stop in pairwise(cuts) if stop > start]
    if not found:
        raise InputError("The corpus is empty. Name at least one file that holds text or JSON Lines.")
    return found


def blocks(shard: Shard, advance: Callable[[int], None] = lambda _: None) -> Iterator[str]:
    """Yield a shard's text in blocks of bounded size, telling `advance` how many of its bytes on disk are read.

    A newline ends each document, and appears nowhere else. A block may end within a document, but not within a word.
    Bytes that are not UTF-8 become U+FFFD: one stray byte must not end a run of many hours.
    """
    try:
        with shard.path.open("rb") as file:
            file.seek(shard.start)
            data = _bytes(shard, file)
            for block in _json_blocks(shard, data) if _holds_json(shard.path) else _text_blocks(shard, data):
                yield block
                advance(file.tell() - shard.start)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
        raise InputError(f"{shard.path} cannot be read: {error}. Replace the file, or leave it out.") from error


def documents(sources: Iterable[str | Path], *, field: str = "text", progress: Progress = silent) -> Iterator[str]:
    """Yield each document that is not blank, in order: a line of a text file, or the `field` of a JSON record."""
    parts = shards(sources, field=field)
    unfinished: list[str] = []
    for shard, advance in metered(parts, progress):
        for block in blocks(shard, advance):
            *finished, rest = block.split("\n")
            if finished:
                finished[0], unfinished = "".join([*unfinished, finished[0]]), []
            unfinished.append(rest)
            yield from filter(str.strip, finished)


def metered(parts: list[Shard], progress: Progress) -> Iterator[tuple[Shard, Callable[[int], None]]]:
    """Pair each shard with an `advance` that reports progress through all of them."""
    total, before = sum(shard.size for shard in parts), 0
    for shard in parts:

        def advance(read: int, before: int = before) -> None:
            progress("Corpus, MB", (before + read) // 10**6, total // 10**6)

        yield shard, advance
        before += shard.size


def _files(source: str | Path) -> list[Path]:
    path = Path(source)
    if path.is_file():
        return [path]
    if path.is_dir():
        inside = (found for found in sorted(path.rglob("*")) if found.is_file())
        return [found for found in inside if not any(part.startswith(".") for part in found.relative_to(path).parts)]
    # Windows shells leave wildcards to the program.
    if matches := [match for match in sorted(glob(str(source))) if match != str(source)]:  # noqa: PTH207
        return [file for match in matches for file in _files(match)]
    raise InputError(f"{source} is not a file or a folder. Name the corpus's files, or the folder that holds them.")


def _holds_json(path: Path) -> bool:
    name = path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path
    return name.suffix.lower() in _JSON_LINES


def _line_starts(path: Path) -> Iterator[int]:
    with path.open("rb") as file:
        for offset in range(SHARD_BYTES, path.stat().st_size, SHARD_BYTES):
            file.seek(offset)
            if file.readline(SHARD_BYTES // 8).endswith(b"\n"):
                yield file.tell()


def _unzstd(file: BinaryIO) -> Iterator[bytes]:
    # zstandard's own reader takes a file that was cut short for a whole one.
    frame = None
    while packed := file.read(_BLOCK_BYTES // 64):
        while packed:
            if frame is None or frame.eof:
                frame = zstandard.ZstdDecompressor(max_window_size=1 << 31).decompressobj()
            yield frame.decompress(packed)
            packed = frame.unused_data
    if frame and not frame.eof:
        raise EOFError("it ends before its last frame does")


def _through(opener: Callable[[BinaryIO], Any]) -> Callable[[BinaryIO], Iterator[bytes]]:
    def read(file: BinaryIO) -> Iterator[bytes]:
        with opener(file) as plain:
            while data := plain.read(_BLOCK_BYTES):
                yield data

    return read


_DECOMPRESSORS = {
    ".gz": _through(gzip.open),
    ".dz": _through(gzip.open),
    ".bz2": _through(bz2.open),
    ".xz": _through(lzma.open),
    ".zst": _unzstd,
}


def _bytes(shard: Shard, file: BinaryIO) -> Iterator[bytes]:
    plain = (file.read(min(_BLOCK_BYTES, shard.stop - at)) for at in range(shard.start, shard.stop, _BLOCK_BYTES))
    decompress = _DECOMPRESSORS.get(shard.path.suffix.lower())
    data = filter(None, decompress(file) if decompress else plain)
    first = next(data, b"")
    if shard.start == 0 and b"\0" in first[:1024]:
        raise InputError(
            f"{shard.path} is not UTF-8 text: it may be UTF-16, Parquet or an archive. "
            f"Convert it to UTF-8 text or JSON Lines, plain or ending in {', '.join(_DECOMPRESSORS)}."
        )
    yield first.removeprefix(codecs.BOM_UTF8)
    yield from data


def _text_blocks(shard: Shard, data: Iterable[bytes]) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8")("replace"), translate=True)
    rest = ""
    for chunk in data:
        text = rest + decoder.decode(chunk)
        if shard.one_document:
            text = text.replace("\n", " ")
        cut = max(text.rfind(" "), text.rfind("\n"), text.rfind("\t")) + 1
        yield text[:cut]
        rest = text[cut:]
        if len(rest) > 16 * _BLOCK_BYTES:
            raise InputError(f"{shard.path} has over 4 MiB without a space, so it is not text. Leave it out.")
    yield rest + decoder.decode(b"", final=True) + "\n"


def _json_blocks(shard: Shard, data: Iterable[bytes]) -> Iterator[str]:
    unfinished, read = bytearray(), 0
    for chunk in _ending_in_newline(data):
        cut = chunk.rfind(b"\n") + 1
        if cut:
            lines = (unfinished + chunk[:cut]).decode(errors="replace").split("\n")[:-1]
            texts = [_text_of(line, shard, read + n) for n, line in enumerate(lines, 1) if line and not line.isspace()]
            yield "\n".join([*texts, ""])
            unfinished, read = bytearray(), read + len(lines)
        unfinished += chunk[cut:]
        if len(unfinished) > LONGEST_RECORD:
            _refuse(shard, read + 1, f"is longer than {LONGEST_RECORD >> 20} MiB. Put one JSON object on each line")


def _ending_in_newline(data: Iterable[bytes]) -> Iterator[bytes]:
    yield from data
    yield b"\n"


def _text_of(line: str, shard: Shard, number: int) -> str:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        _refuse(shard, number, f"is not JSON ({error}). Put one whole JSON object on each line")
    if not isinstance(record, dict):
        _refuse(shard, number, "is not a JSON object. Put one object on each line")
    text = record.get(shard.field)
    if not isinstance(text, str):
        others = ", ".join(repr(key[:40]) for key, value in record.items() if isinstance(value, str))[:200] or "none"
        _refuse(shard, number, f"has no text in {shard.field!r}. Name its field with --field (text fields: {others})")
    return text.replace("\n", " ")


def _refuse(shard: Shard, number: int, fault: str) -> NoReturn:
    with shard.path.open("rb") as file:
        starts = range(0, shard.start, _BLOCK_BYTES)
        earlier = sum(file.read(min(_BLOCK_BYTES, shard.start - at)).count(b"\n") for at in starts)
    raise InputError(f"{shard.path}, line {earlier + number:,}, {fault}.")
