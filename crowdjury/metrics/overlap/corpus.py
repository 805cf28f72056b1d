"""A corpus as a stream of documents: text or JSON Lines, plain or compressed, of any size."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from glob import glob
from itertools import chain, pairwise
from os import PathLike
from pathlib import Path
from typing import BinaryIO, NoReturn

from crowdjury.errors import InputError
from crowdjury.progress import Progress, silent

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SHARD_BYTES = 32 << 20
BLOCK_BYTES = 256 << 10  # small enough for the counter's arrays to stay in the processor's cache
_LONGEST_RECORD = 128 << 20
_LONGEST_WORD = 4 << 20
_JSON_LINES = {".jsonl", ".json", ".ndjson"}
_DECOMPRESSORS: dict[str, Callable[[BinaryIO], io.BufferedIOBase]] = {
    ".gz": gzip.open,
    ".dz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    # Large corpora are often packed with a longer window than zstd accepts by default.
    ".zst": partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}),
}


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


def listed_paths(corpus: str | Path | Sequence[str | Path]) -> list[str | Path]:
    """Return a corpus that was given as one path or as several, as a list."""
    return [corpus] if isinstance(corpus, str | PathLike) else list(corpus)


def shards(sources: Iterable[str | Path], *, field: str = "text", document: str = "line") -> list[Shard]:
    """Divide files, folders and wildcard patterns into shards. A file named twice is read once.

    In a text file, `document` says what makes one: a "line" or the "file".
    """
    if document not in ("line", "file"):
        raise InputError(f"A document of a text file is a 'line' or the 'file', not {document!r}.")
    found = []
    # A link keeps its own name: in the Hugging Face cache, its target has no ending to tell the format by.
    distinct = {path.resolve(): path.absolute() for source in sources for path in _files(source)}
    for path in distinct.values():
        one_document = document == "file" and not _holds_json(path)
        whole = one_document or path.suffix.lower() in _DECOMPRESSORS
        inner_cuts = () if whole else _line_starts(path)
        cuts = [0, *inner_cuts, path.stat().st_size]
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
            to_blocks = _json_blocks if _holds_json(shard.path) else _text_blocks
            for block in to_blocks(shard, _bytes(shard, file)):
                yield block
                advance(file.tell() - shard.start)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
        raise InputError(f"{shard.path} cannot be read: {error}. Replace the file, or leave it out.") from error


def documents(sources: Iterable[str | Path], *, field: str = "text", progress: Progress = silent) -> Iterator[str]:
    """Yield each document that is not blank, in order: a line of a text file, or the `field` of a JSON record."""
    parts = shards(sources, field=field)
    unfinished: list[str] = []
    for shard, advance in with_progress(parts, progress):
        for block in blocks(shard, advance):
            *finished, rest = block.split("\n")
            if finished:
                finished[0], unfinished = "".join([*unfinished, finished[0]]), []
            unfinished.append(rest)
            yield from filter(str.strip, finished)


def with_progress(parts: list[Shard], progress: Progress) -> Iterator[tuple[Shard, Callable[[int], None]]]:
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


def _bytes(shard: Shard, file: BinaryIO) -> Iterator[bytes]:
    if decompress := _DECOMPRESSORS.get(shard.path.suffix.lower()):
        data = iter(partial(decompress(file).read, BLOCK_BYTES), b"")
    else:
        data = _span(file, shard.start, shard.stop)
    first = next(data, b"")
    if shard.start == 0 and b"\0" in first[:1024]:
        raise InputError(
            f"{shard.path} is not UTF-8 text: it may be UTF-16, Parquet or an archive. "
            f"Convert it to UTF-8 text or JSON Lines, plain or ending in {', '.join(_DECOMPRESSORS)}."
        )
    first = first.removeprefix(codecs.BOM_UTF8)
    if shard.start == 0 and first.startswith(b'{"') and not _holds_json(shard.path):
        raise InputError(f"{shard.path} holds JSON but is named as text. Rename it to end in .jsonl or .jsonl.gz.")
    yield first
    yield from data


def _span(file: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
    file.seek(start)
    return (file.read(min(BLOCK_BYTES, stop - at)) for at in range(start, stop, BLOCK_BYTES))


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
        if len(rest) > _LONGEST_WORD:
            raise InputError(
                f"{shard.path} has over {_LONGEST_WORD >> 20} MiB without a space, unlike text. Leave it out."
            )
    yield rest + decoder.decode(b"", final=True) + "\n"


def _json_blocks(shard: Shard, data: Iterable[bytes]) -> Iterator[str]:
    unfinished, read = bytearray(), 0
    for chunk in chain(data, [b"\n"]):
        cut = chunk.rfind(b"\n") + 1
        if cut:
            lines = (unfinished + chunk[:cut]).decode(errors="replace").split("\n")[:-1]
            texts = [_text_of(line, shard, read + n) for n, line in enumerate(lines, 1) if line and not line.isspace()]
            yield "\n".join([*texts, ""])
            unfinished, read = bytearray(), read + len(lines)
        unfinished += chunk[cut:]
        if len(unfinished) > _LONGEST_RECORD:
            _refuse(shard, read + 1, f"is longer than {_LONGEST_RECORD >> 20} MiB. Put one JSON object on each line")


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
        earlier = sum(chunk.count(b"\n") for chunk in _span(file, 0, shard.start))
    raise InputError(f"{shard.path}, line {earlier + number:,}, {fault}.")
