"""Checking an audio, image or video file and removing its tags, by its kind."""

from pathlib import Path

from crowdjury.files.media.audio import clean_audio
from crowdjury.files.media.cleaned import Cleaned, UnplayableError
from crowdjury.files.media.images import clean_image
from crowdjury.files.media.paths import format_of
from crowdjury.files.media.video import clean_video
from crowdjury.protocol.files import MAX_FILE_BYTES

_CLEANERS = {"audio": clean_audio, "image": clean_image, "video": clean_video}
_AUDIO_IN_MP4 = (".m4a", ".m4b")


def clean(path: Path, format: str = "", *, padded: bool = False, low_pass: int = 0) -> Cleaned:
    """Return a file as workers get it, or raise `UnplayableError` if a browser could not show it.

    `format` is needed only where the file's suffix does not tell it. See `clean_audio` for `low_pass`.
    """
    too_large = f"is over the limit of {MAX_FILE_BYTES // 2**20} MiB"
    format = "video" if path.suffix.lower() in _AUDIO_IN_MP4 else format_of(path.name) or format
    if not (size := path.stat().st_size):
        raise UnplayableError("is empty")
    if size > MAX_FILE_BYTES:
        raise UnplayableError(too_large)
    if low_pass and format != "audio":
        raise UnplayableError("is no WAV, FLAC, MP3 or Ogg audio, so no anchor can be made of it (inputs.anchors)")
    cleaned = clean_audio(path, low_pass=low_pass) if low_pass else _CLEANERS[format](path, padded=padded)
    if len(cleaned.data) > MAX_FILE_BYTES:
        raise UnplayableError(f"{too_large} once it is converted")
    return cleaned
