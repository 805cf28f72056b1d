"""What workers get has no tag, and sounds or looks as the user's file does."""

import io

import numpy as np
import pytest
import soundfile
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from pymediainfo import MediaInfo

from crowdjury.files.media.cleaned import UnplayableError
from crowdjury.files.media.cleaning import clean
from tests.media.samples import DATA, write_clip, write_image


def decoded(cleaned, dtype="float64"):
    return soundfile.read(io.BytesIO(cleaned.data), dtype=dtype)


@pytest.mark.parametrize(
    ("name", "subtype"), [("a.wav", "PCM_16"), ("a.wav", "PCM_24"), ("a.flac", "PCM_24"), ("a.aiff", "PCM_16")]
)
def test_lossless_audio_keeps_every_sample_and_loses_its_tags(tmp_path, name, subtype):
    path = write_clip(tmp_path / name, rate=22_050, subtype=subtype, channels=2)
    assert b"SECRETSYS" in path.read_bytes()
    plain, padded = clean(path), clean(path, padded=True)
    assert len(plain.data) != len(padded.data)
    for cleaned in (plain, padded):
        samples, rate = decoded(cleaned, "int32")
        assert (cleaned.suffix, rate, cleaned.seconds) == ("wav", 22_050, 0.3)
        assert np.array_equal(samples, soundfile.read(path, dtype="int32")[0])
        assert b"SECRETSYS" not in cleaned.data


def test_audio_beyond_full_scale_is_clipped_and_does_not_wrap(tmp_path):
    soundfile.write(tmp_path / "a.wav", [0.5, 1.5, -1.5], 16_000, "FLOAT")
    assert decoded(clean(tmp_path / "a.wav"))[0] == pytest.approx([0.5, 1, -1], abs=1e-6)


def test_an_mp3_is_heard_to_its_end_whatever_its_header_says(tmp_path):
    (tmp_path / "joined.mp3").write_bytes((DATA / "tagged.mp3").read_bytes() * 3)
    assert clean(DATA / "tagged.mp3").seconds == 1
    assert clean(DATA / "no_length.mp3").seconds == pytest.approx(1, abs=0.08)
    assert clean(tmp_path / "joined.mp3").seconds == pytest.approx(3, abs=0.24)


def test_the_anchor_meets_the_filter_of_bs_1534(tmp_path):
    impulse = np.zeros(48_000)
    impulse[24_000] = 0.9
    soundfile.write(tmp_path / "a.wav", impulse, 48_000, "PCM_24")
    response, _ = decoded(clean(tmp_path / "a.wav", low_pass=3500))
    decibels = 20 * np.log10(np.abs(np.fft.rfft(response)) / 0.9 + 1e-12)  # one for each Hz
    assert np.abs(decibels[:3501]).max() < 0.1
    assert decibels[4000:].max() < -25
    assert decibels[4500:].max() < -50
    assert response.argmax() == 24_000


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_an_image_keeps_its_pixels_orientation_and_colours(tmp_path, suffix, padded):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({0x0112: 6, 0x0131: "SECRETSYS"})
    text.add_text("parameters", "SECRETSYS")
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    named, secret = "sRGB buil".encode("utf-16-be"), "SECRETSYS".encode("utf-16-be")
    # With red and green exchanged, the profile changes every colour.
    profile = srgb.replace(named, secret).replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")
    assert secret in profile
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (24, 40, 3), dtype=np.uint8))
    path = tmp_path / f"a.{suffix}"
    noise.save(
        path, exif=exif, icc_profile=profile, pnginfo=text, comment="SECRETSYS", xmp=b"SECRETSYS", progressive=True
    )
    path.write_bytes(path.read_bytes() + b"SECRETSYS")

    def as_seen(file):
        with Image.open(file) as image:
            own = io.BytesIO(image.info["icc_profile"])
            return ImageCms.profileToProfile(ImageOps.exif_transpose(image), own, io.BytesIO(srgb)), own.getvalue()

    cleaned = clean(path, padded=padded)
    seen, kept_profile = as_seen(io.BytesIO(cleaned.data))
    assert cleaned.suffix == ("jpg" if padded and suffix == "jpg" else "png")
    assert seen.size == (24, 40)
    assert seen.tobytes() == as_seen(path)[0].tobytes()
    assert b"SECRETSYS" not in cleaned.data
    assert secret not in kept_profile


def test_a_png_keeps_the_chunks_that_describe_its_colours(tmp_path):
    colours, chunks = {b"gAMA": (100_000).to_bytes(4), b"cICP": bytes([12, 13, 0, 1])}, PngImagePlugin.PngInfo()
    for name, body in colours.items():
        chunks.add(name, body)
    Image.new("RGB", (8, 8), "teal").save(tmp_path / "a.png", pnginfo=chunks)
    assert all(name + body in clean(tmp_path / "a.png").data for name, body in colours.items())


def test_an_animation_keeps_its_frames_and_their_times(tmp_path):
    first, second = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    first.save(tmp_path / "a.gif", save_all=True, append_images=[second], duration=[50, 200], comment="SECRETSYS")
    cleaned = clean(tmp_path / "a.gif")
    with Image.open(io.BytesIO(cleaned.data)) as image:
        image.seek(1)
        assert (image.n_frames, image.info["duration"], image.getpixel((0, 0))) == (2, 200, (0, 0, 255, 255))
    assert b"SECRETSYS" not in cleaned.data


@pytest.mark.parametrize("name", ["tagged.mp4", "tagged.webm", "vorbis.mkv", "tagged.m4a"])
def test_video_loses_its_tags_its_date_and_the_names_of_its_encoders(name):
    assert b"SECRETSYS" in (DATA / name).read_bytes()
    cleaned = clean(DATA / name)
    assert not [word for word in (b"SECRETSYS", b"x264", b"Lavf", b"Lavc") if word in cleaned.data]
    assert "2020-01-02" not in MediaInfo.parse(io.BytesIO(cleaned.data)).to_json()
    format, seconds = ("audio", 1) if name.endswith("m4a") else ("video", 0.5)
    assert (cleaned.format, cleaned.seconds) == (format, pytest.approx(seconds, abs=0.03))


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.png", "a.jpg", "tagged.mp3", "tagged.mp4", "tagged.webm"])
def test_a_file_that_is_cut_short_empty_or_something_else_is_refused(tmp_path, name):
    path = tmp_path / name
    if name.startswith("a."):
        whole = (write_image(path, "red") if name in ("a.png", "a.jpg") else write_clip(path)).read_bytes()
    else:
        whole = (DATA / name).read_bytes()
    for damaged in (whole[: len(whole) * 2 // 3], whole[:30], b"", b"<html>404 Not Found</html>"):
        path.write_bytes(damaged)
        with pytest.raises(UnplayableError):
            clean(path)


def test_what_a_browser_cannot_play_is_refused_with_its_cause(tmp_path):
    video = (DATA / "tagged.mp4").read_bytes()
    (tmp_path / "hole.mp4").write_bytes(video[:48] + bytes(2000) + video[2048:])
    soundfile.write(tmp_path / "nan.wav", [0, np.nan], 16_000, "FLOAT")
    (tmp_path / "a.svg").write_text("<svg/>")
    for path, cause in (
        (DATA / "hevc.mp4", "coded as HEVC.*ffmpeg"),
        (DATA / "yuv444.mp4", "4:4:4.*yuv420p"),
        (tmp_path / "hole.mp4", "damaged"),
        (tmp_path / "nan.wav", "NaN"),
        (tmp_path / "a.svg", "no PNG"),
        (write_clip(tmp_path / "none.wav", seconds=0), "no sound"),
        (write_clip(tmp_path / "slow.wav", rate=1000), "1,000 Hz"),
        (write_clip(tmp_path / "surround.wav", channels=6), "6 channels"),
    ):
        with pytest.raises(UnplayableError, match=cause):
            clean(path)
