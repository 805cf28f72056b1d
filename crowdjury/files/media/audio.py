"""Audio files, decoded and written again as WAV with nothing but their samples."""

import io
import re
import struct
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from crowdjury.files.media.cleaned import PADDING_BYTES, Cleaned, UnplayableError
from crowdjury.files.media.mp3 import with_true_length
from crowdjury.protocol.files import MAX_FILE_BYTES

_LOWEST_RATE, _HIGHEST_RATE = 8000, 192_000  # what every browser plays
_OGG_STREAM_START = b"OggS\0\2"
_REMEDY = "If it plays elsewhere, convert it with: ffmpeg -i FILE NEW.wav"
_DEEP_SUBTYPES = ("PCM_24", "PCM_32", "FLOAT", "DOUBLE")
_SHORT_DATA = re.compile(r"^\s*(?:data|SSND) : (\d+) \(should be \d+\)", re.MULTILINE)  # in libsndfile's log
_UNKNOWN_LENGTH = 0x7FF00000  # a WAV that was written to a pipe declares at least this many bytes
# ITU-R BS.1534-3, section 5.1: the anchor passes 3.5 kHz within 0.1 dB, and is 25 dB down at 4 kHz and 50 at 4.5 kHz.
_STOP_BAND, _ATTENUATION_DB = 4 / 3.5, 60


def clean_audio(path: Path, *, padded: bool = False, low_pass: int = 0) -> Cleaned:
    """Return the same samples at the same rate, in 24 bits if the file has more than 16.

    With `low_pass`, in Hz, return the MUSHRA anchor that is made from the file.
    """
    samples, rate, deep = _decode(path)
    if low_pass:
        samples = _low_passed(samples, rate, low_pass)
    written = io.BytesIO()
    soundfile.write(
        written, _whole_numbers(samples, 24 if deep else 16), rate, "PCM_24" if deep else "PCM_16", format="WAV"
    )
    data = written.getvalue()
    if padded:
        chunks = data[8:] + b"JUNK" + struct.pack("<I", PADDING_BYTES) + bytes(PADDING_BYTES)
        data = b"RIFF" + struct.pack("<I", len(chunks)) + chunks
    return Cleaned("audio", "wav", data, len(samples) / rate)


def _decode(path: Path) -> tuple[NDArray[np.float32], int, bool]:
    """Return the samples by frame and channel, their rate, and whether they have more than 16 bits."""
    try:
        with soundfile.SoundFile(_whole_stream(path)) as sound:
            _check_header(sound)
            samples = sound.read(dtype="float32", always_2d=True)
            declared, rate, deep = sound.frames, sound.samplerate, sound.subtype in _DEEP_SUBTYPES
    except soundfile.LibsndfileError as error:
        raise UnplayableError(f"is damaged, or is no WAV, FLAC, MP3, Ogg or AIFF audio. {_REMEDY}") from error
    if not len(samples):
        raise UnplayableError("holds no sound")
    if len(samples) < declared - rate / 10:
        raise UnplayableError("is cut short")
    if not np.isfinite(samples).all():
        raise UnplayableError("has samples that are NaN or infinite")
    return samples, rate, deep


def _whole_stream(path: Path) -> io.BytesIO:
    """Return the file in a form of which libsndfile decodes all, where it would stop early without a word."""
    data = path.read_bytes()
    if data.startswith(b"OggS") and data.count(_OGG_STREAM_START) > 1:
        raise UnplayableError(f"holds several Ogg streams. {_REMEDY}")
    if data.startswith((b"ID3", b"\xff")) and soundfile.info(io.BytesIO(data)).subtype == "MPEG_LAYER_III":
        data = with_true_length(data)
    return io.BytesIO(data)


def _check_header(sound: soundfile.SoundFile) -> None:
    if (short := _SHORT_DATA.search(sound.extra_info)) and 0 < int(short[1]) < _UNKNOWN_LENGTH:
        raise UnplayableError("is cut short")
    if not _LOWEST_RATE <= sound.samplerate <= _HIGHEST_RATE:
        raise UnplayableError(f"is sampled at {sound.samplerate:,} Hz, and browsers play 8,000 to 192,000")
    if sound.channels > 2:
        raise UnplayableError(f"has {sound.channels} channels, and a worker's headphones have two")
    if 2 * sound.frames * sound.channels > MAX_FILE_BYTES:
        raise UnplayableError(f"does not say how long it is, or is over {MAX_FILE_BYTES // 2**20} MiB as WAV")


def _whole_numbers(samples: NDArray[np.floating], bits: int) -> NDArray[np.int32]:
    """Round to `bits`, in the top bits of an int32. Samples that came with no more bits are unchanged."""
    full_scale = 2 ** (bits - 1)
    return np.rint(samples * full_scale).clip(-full_scale, full_scale - 1).astype(np.int32) << (32 - bits)


def _low_passed(samples: NDArray[np.float32], rate: int, cutoff: int) -> NDArray[np.float32]:
    """Filter without delay, so that the anchor stays in step with the other conditions."""
    from scipy import signal  # slow to import

    stop = cutoff * _STOP_BAND
    if stop > rate / 2:
        raise UnplayableError(f"is sampled at {rate:,} Hz, too low for an anchor at {cutoff:,} Hz (inputs.anchors)")
    length, beta = signal.kaiserord(_ATTENUATION_DB, (stop - cutoff) / (rate / 2))
    taps = signal.firwin(length | 1, (cutoff + stop) / 2, window=("kaiser", beta), fs=rate)
    return signal.oaconvolve(samples, taps[:, None], mode="same", axes=0).astype(np.float32)
