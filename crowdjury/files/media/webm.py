"""Blanking the tags of a WebM or Matroska file (RFC 9559). Nothing moves, so every offset stays right."""

from crowdjury.files.media.cleaned import PADDING_BYTES, UnplayableError

SIGNATURE = b"\x1a\x45\xdf\xa3"

_VOID = 0xEC
_ENTERED = {0x18538067: "Segment", 0x1549A966: "Info", 0x1654AE6B: "Tracks", 0xAE: "TrackEntry", 0x1F43B675: "Cluster"}
_EMPTIED = {0x4D80: "MuxingApp", 0x5741: "WritingApp"}  # which a file must have
_REMOVED = {
    0x1254C367: "Tags",
    0x1941A469: "Attachments",
    0x1043A770: "Chapters",
    0x7BA9: "Title",
    0x7384: "SegmentFilename",
    0x3C83AB: "PrevFilename",
    0x3E83BB: "NextFilename",
    0x4461: "DateUTC",
    0x536E: "Name",
    0x258688: "CodecName",
    0xBF: "CRC-32",
    _VOID: "Void",
}
_CODEC_SETUP, _VORBIS_COMMENTS = 0x63A2, b"\3vorbis"
_TRACK_TYPE, _PICTURE, _SOUND = 0x83, 1, 2
_DAMAGED = "is damaged or cut short"


def blank_webm(data: bytearray) -> None:
    """Blank the tags, title, date, chapters, attachments and the names of tracks and programs."""
    start = 0
    while start < len(data):
        size_at = _number_end(data, start)
        body = _number_end(data, size_at)
        element, unknown_size = int.from_bytes(data[start:size_at]), (1 << 7 * (body - size_at)) - 1
        size = int.from_bytes(data[size_at:body]) & unknown_size
        end = body + size
        if end > len(data) and not (element in _ENTERED and size == unknown_size):
            raise UnplayableError(_DAMAGED)
        if element == _TRACK_TYPE and int.from_bytes(data[body:end]) not in (_PICTURE, _SOUND):
            raise UnplayableError("has a track of subtitles or data")
        if element == _CODEC_SETUP and (comments := data.find(_VORBIS_COMMENTS, body, end)) >= 0:
            _blank_comments(data, comments + len(_VORBIS_COMMENTS), end)
        if element in _EMPTIED:
            data[body:end] = bytes(size)
        if element in _REMOVED:
            data[start:end] = _void(end - start)
        start = body if element in _ENTERED else end


def padding() -> bytes:
    return _void(PADDING_BYTES)


def _blank_comments(data: bytearray, position: int, end: int) -> None:
    """Blank Vorbis's name of the encoder, and then each of its comments."""
    position = _blank_text(data, position, end)
    count, position = int.from_bytes(data[position : position + 4], "little"), position + 4
    for _ in range(count):
        position = _blank_text(data, position, end)


def _blank_text(data: bytearray, position: int, end: int) -> int:
    """Blank a text that follows its length, and return where it ends."""
    length, start = int.from_bytes(data[position : position + 4], "little"), position + 4
    if start + length > end:
        raise UnplayableError(_DAMAGED)
    data[start : start + length] = b" " * length
    return start + length


def _number_end(data: bytearray, start: int) -> int:
    """Return where an id or a size ends. It has one byte more than its first has leading zeros."""
    if start >= len(data) or not data[start]:
        raise UnplayableError(_DAMAGED)
    return start + 9 - data[start].bit_length()


def _void(total: int) -> bytes:
    """Return an element of `total` bytes that players pass over."""
    width = min(total - 1, 8)
    size = total - 1 - width
    return bytes([_VOID]) + (1 << 7 * width | size).to_bytes(width) + bytes(size)
