"""Video, and audio in a video's container. The coded picture and sound are passed on as they are."""

import re
from pathlib import Path

from pymediainfo import MediaInfo, Track

from crowdjury.files.media import mp4, webm
from crowdjury.files.media.cleaned import Cleaned, UnplayableError

# What browsers play from each container, by MediaInfo's names.
_CODECS = {"mp4": ("AVC", "VP9", "AV1", "AAC", "MPEG Audio", "Opus"), "webm": ("VP8", "VP9", "AV1", "Opus", "Vorbis")}
_REMEDY = "Convert it with: ffmpeg -i FILE -pix_fmt yuv420p NEW.mp4"


def clean_video(path: Path, *, padded: bool = False) -> Cleaned:
    """Return an MP4 or a WebM without its tags. One that has no picture is audio."""
    data, info = bytearray(path.read_bytes()), MediaInfo.parse(path)
    container = info.general_tracks[0].format
    if container not in ("MPEG-4", "QuickTime", "WebM", "Matroska"):
        raise UnplayableError(f"is damaged, or is no MP4 or WebM. {_REMEDY}")
    if data.startswith(webm.SIGNATURE):
        suffix, padding = "webm", webm.padding()
        webm.blank_webm(data)
    else:
        suffix, padding = "mp4", mp4.padding()
        mp4.blank_mp4(data)
    if not (tracks := [*info.video_tracks, *info.audio_tracks]):
        raise UnplayableError("has neither picture nor sound")
    for track in tracks:
        _check_codec(track, suffix)
    milliseconds = max(float(track.duration or info.general_tracks[0].duration or 0) for track in tracks)
    if not milliseconds:
        raise UnplayableError(f"does not say how long it is. {_REMEDY}")
    if padded:
        data += padding
    if info.video_tracks:
        return Cleaned("video", suffix, bytes(data), milliseconds / 1000)
    return Cleaned("audio", "m4a" if suffix == "mp4" else suffix, bytes(data), milliseconds / 1000)


def _check_codec(track: Track, suffix: str) -> None:
    if track.format not in _CODECS[suffix]:
        raise UnplayableError(f"is coded as {track.format}, which not every browser plays from {suffix}. {_REMEDY}")
    if track.format == "AVC" and re.search(r"10|4:2:2|4:4:4", (track.format_profile or "").partition("@")[0]):
        raise UnplayableError(f"is H.264 of the profile {track.format_profile}, which phones cannot play. {_REMEDY}")
