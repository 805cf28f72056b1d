"""MP3 files that do not say how long they are, of which libsndfile would decode only the start.

That is so of a file with a variable bit rate and no Xing header, and of pieces that were joined end to end.
"""

import re
import struct
from collections.abc import Iterator

_FRAME_OR_TAG = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]..|ID3[\2-\4]\0.([\0-\x7f]{4})", re.DOTALL)
_MPEG_1 = 3
_RATES = {_MPEG_1: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
_KILOBITS_MPEG_1 = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_KILOBITS_MPEG_2 = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_LENGTH_HEADER = re.compile(rb"(?:Xing|Info)\0\0\0[\1\3\5\7\x09\x0b\x0d\x0f](....)", re.DOTALL)
_SPARE_FRAMES = 2


def with_true_length(data: bytes) -> bytes:
    """Return the file, or its frames behind a new Xing header if it has more than its own header counts."""
    frames = list(_frames(data))
    declared = _LENGTH_HEADER.search(frames[0][:48]) if frames else None
    if not frames or (declared and int.from_bytes(declared[1]) >= len(frames) - _SPARE_FRAMES):
        return data
    first, frames = frames[0], [frame for frame in frames if not _LENGTH_HEADER.search(frame[:48])]
    header = bytes([0xFF, first[1] | 1, 0x90 | first[2] & 0x0C, first[3]])  # no checksum, and room enough
    is_mono = first[3] >> 6 == 3
    side_bytes = (17 if is_mono else 32) if first[1] >> 3 & 3 == _MPEG_1 else (9 if is_mono else 17)
    xing = header + bytes(side_bytes) + b"Xing" + struct.pack(">II", 1, len(frames))
    return b"".join([xing.ljust(_frame_bytes(header), b"\0"), *frames])


def _frames(data: bytes) -> Iterator[bytes]:
    position = 0
    while found := _FRAME_OR_TAG.search(data, position):
        if found[1]:  # a tag, whose size has seven bits to a byte
            position = found.end() + sum(byte << 7 * place for place, byte in enumerate(reversed(found[1])))
        elif size := _frame_bytes(found[0]):
            position = found.start() + size
            yield data[found.start() : position]
        else:
            position = found.start() + 1


def _frame_bytes(header: bytes) -> int:
    """Return the size of a Layer III frame (ISO/IEC 11172-3, section 2.4.3.1), or 0 if this is no frame's header."""
    version, rate, padding = header[1] >> 3 & 3, header[2] >> 2 & 3, header[2] >> 1 & 1
    kilobits = (_KILOBITS_MPEG_1 if version == _MPEG_1 else _KILOBITS_MPEG_2)[header[2] >> 4]
    if rate == 3 or not kilobits:
        return 0
    return (144_000 if version == _MPEG_1 else 72_000) * kilobits // _RATES[version][rate] + padding
