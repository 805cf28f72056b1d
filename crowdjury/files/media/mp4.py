"""Blanking the tags of an MP4 or QuickTime file (ISO/IEC 14496-12). Nothing moves, so every offset stays right."""

import itertools
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from crowdjury.files.media.cleaned import PADDING_BYTES, UnplayableError

# The boxes that playing needs, by the box that holds them. All others are blanked.
_NEEDED = {
    b"file": (b"ftyp", b"styp", b"moov", b"mdat", b"moof", b"mfra", b"sidx"),
    b"moov": (b"mvhd", b"trak", b"mvex"),
    b"trak": (b"tkhd", b"edts", b"mdia"),
    b"mdia": (b"mdhd", b"hdlr", b"minf"),
    b"minf": (b"vmhd", b"smhd", b"dinf", b"stbl"),
    b"moof": (b"mfhd", b"traf"),
}
_PICTURE, _SOUND = b"vide", b"soun"
_SEI_UNIT = re.compile(rb"(?=\0\0(..)\x06)", re.DOTALL)  # H.264's side information: the unit's length, and its type
_SEI_MESSAGE = re.compile(rb"(\xff*[^\xff])(\xff*[^\xff])")  # a message's type and size, each the sum of its bytes
_USER_DATA, _SEI_END = 5, b"\x80"
_AAC_ENCODER = re.compile(rb"Lavc\d+\.\d+\.\d+")  # in a frame's filling
_PRINTABLE = re.compile(rb"[!-~]")
_DAMAGED = "is damaged or cut short"


class _Box(NamedTuple):
    kind: bytes
    start: int
    body: int  # where its contents start
    end: int


def blank_mp4(data: bytearray) -> None:
    """Blank the metadata, the dates, the names of tracks and encoders, and any track of text or data."""
    try:
        _blank_within(data, _Box(b"file", 0, 0, len(data)))
    except (struct.error, IndexError) as error:
        raise UnplayableError(_DAMAGED) from error


def padding() -> bytes:
    return struct.pack(">I4s", PADDING_BYTES, b"free") + bytes(PADDING_BYTES - 8)


def _blank_within(data: bytearray, parent: _Box) -> None:
    for box in _boxes(data, parent.body, parent.end):
        if box.kind not in _NEEDED[parent.kind] or (box.kind == b"trak" and not _clean_track(data, box)):
            data[box.start + 4 : box.start + 8] = b"free"
            _zero(data, box.body, box.end)
        elif box.kind in _NEEDED:
            _blank_within(data, box)
        elif box.kind == b"mdat":
            _blank_encoder_notes(data, box)
        elif box.kind in (b"mvhd", b"tkhd", b"mdhd"):  # when it was made and changed, in 32 or 64 bits each
            _zero(data, box.body + 4, box.body + (20 if data[box.body] else 12))
        elif box.kind == b"hdlr":  # its maker and name
            _zero(data, box.body + 12, box.end)


def _blank_encoder_notes(data: bytearray, samples: _Box) -> None:
    """Blank the texts that encoders write among the frames, such as x264's name and settings."""
    for found in list(_SEI_UNIT.finditer(data, samples.body, samples.end)):
        messages = slice(found.start() + 5, found.start() + 4 + int.from_bytes(found[1]))
        data[messages] = _without_user_data(bytes(data[messages]))
    for found in list(_AAC_ENCODER.finditer(data, samples.body, samples.end)):
        data[found.start() : found.end()] = b" " * len(found[0])


def _without_user_data(unit: bytes) -> bytes:
    """Return a unit of side information with spaces for its texts. Any other bytes come back unchanged."""
    plain, position = bytearray(unit.replace(b"\0\0\3", b"\0\0")), 0
    while plain[position:] != _SEI_END:
        if not (message := _SEI_MESSAGE.match(bytes(plain[position : position + 300]))):
            return unit
        start = position + message.end()
        position = start + sum(message[2])
        if sum(message[1]) == _USER_DATA:
            plain[start:position] = _PRINTABLE.sub(b" ", plain[start:position])
    escaped = re.sub(rb"\0\0(?=[\0-\3])", b"\0\0\3", plain)
    return escaped if len(escaped) == len(unit) else unit


def _clean_track(data: bytearray, track: _Box) -> bool:
    """Check a track's samples, and return whether it is picture or sound. The samples of any other are blanked."""
    handler, table = _find(data, track, b"mdia", b"hdlr"), _find(data, track, b"mdia", b"minf", b"stbl")
    kind, samples = data[handler.body + 8 : handler.body + 12], list(_samples(data, table))
    if kind not in (_PICTURE, _SOUND):
        if not samples and any(box.kind == b"moof" for box in _boxes(data, 0, len(data))):
            raise UnplayableError("is a fragmented MP4 with a track of text or data")
        for start, end in samples:
            _zero(data, start, end)
        return False
    descriptions = _find(data, table, b"stsd")
    for entry in _boxes(data, descriptions.body + 8, descriptions.end) if kind == _PICTURE else ():
        _zero(data, entry.body + 12, entry.body + 16)  # the vendor
        _zero(data, entry.body + 42, entry.body + 74)  # the encoder's name
        if entry.kind == b"avc1":
            settings = _find(data, entry._replace(body=entry.body + 78), b"avcC")
            _check_h264(data, samples, length_bytes=(data[settings.body + 4] & 3) + 1)
    return True


def _samples(data: bytearray, table: _Box) -> Iterator[tuple[int, int]]:
    """Yield where each of a track's samples starts and ends. A fragmented file lists none here."""
    boxes = {box.kind: box for box in _boxes(data, table.body, table.end)}
    offsets = _rows(data, boxes[b"co64"], ">Q") if b"co64" in boxes else _rows(data, _find(data, table, b"stco"), ">I")
    per_chunk = {first: count for first, count, _ in _rows(data, _find(data, table, b"stsc"), ">III")}
    listed = _find(data, table, b"stsz")
    usual, total = struct.unpack_from(">II", data, listed.body + 4)
    each = (size for (size,) in _rows(data, listed._replace(body=listed.body + 4), ">I"))
    sizes, count = itertools.repeat(usual, total) if usual else each, 0
    for chunk, (start,) in enumerate(offsets, 1):
        count = per_chunk.get(chunk, count)
        for size in itertools.islice(sizes, count):
            if start + size > len(data):
                raise UnplayableError(_DAMAGED)
            yield start, start + size
            start += size


def _check_h264(data: bytearray, samples: list[tuple[int, int]], length_bytes: int) -> None:
    """Refuse a damaged track: in a sound one, the lengths of each frame's units add up to the frame's size."""
    for position, end in samples:
        while position < end and (length := int.from_bytes(data[position : position + length_bytes])):
            position += length_bytes + length
        if position != end:
            raise UnplayableError(_DAMAGED)


def _boxes(data: bytearray, start: int, end: int) -> Iterator[_Box]:
    while start + 8 <= end:
        (size, kind), body = struct.unpack_from(">I4s", data, start), start + 8
        if size == 1:
            (size,), body = struct.unpack_from(">Q", data, body), body + 8
        stop = start + size if size else end
        if not body <= stop <= end:
            raise UnplayableError(_DAMAGED)
        yield _Box(kind, start, body, stop)
        start = stop


def _find(data: bytearray, box: _Box, *kinds: bytes) -> _Box:
    for kind in kinds:
        if not (found := [child for child in _boxes(data, box.body, box.end) if child.kind == kind]):
            raise UnplayableError(_DAMAGED)
        box = found[0]
    return box


def _rows(data: bytearray, box: _Box, layout: str) -> Iterator[tuple[int, ...]]:
    """Read a table that follows a box's version and its number of rows."""
    (count,), start = struct.unpack_from(">I", data, box.body + 4), box.body + 8
    return struct.iter_unpack(layout, data[start : min(start + count * struct.calcsize(layout), box.end)])


def _zero(data: bytearray, start: int, end: int) -> None:
    data[start:end] = bytes(len(data[start:end]))
