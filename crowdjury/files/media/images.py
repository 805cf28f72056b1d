"""Images without their tags. The pixels, the orientation and the colour profile stay as they are."""

import io
import re
import struct
from pathlib import Path

from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, PngImagePlugin

from crowdjury.files.media.cleaned import PADDING_BYTES, Cleaned, UnplayableError

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "AVIF", "BMP", "TIFF")
_ANIMATED = ("PNG", "WEBP", "GIF", "AVIF")
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")
_CICP = re.compile(rb"\0\0\0\x04cICP(....)", re.DOTALL)  # a wide or HDR colour space, which Pillow does not read
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_START, _END, _JFIF, _EXIF, _ICC, _ADOBE, _COMMENT = 0xD8, 0xD9, 0xE0, 0xE1, 0xE2, 0xEE, 0xFE
_ICC_PART_BYTES = 65_000
_ICC_TEXT_TYPES = (b"desc", b"text", b"mluc", b"dict")


def clean_image(path: Path, *, padded: bool = False) -> Cleaned:
    """Return a PNG, so that all outputs have one type.

    A `padded` image is an input or a reference. If it is a JPEG it stays one, as a photograph is far larger as PNG.
    """
    try:
        with Image.open(path, formats=_FORMATS) as image:
            image.load()
            if padded and image.format in ("JPEG", "MPO") and image.mode != "CMYK":
                return Cleaned("image", "jpg", _jpeg_without_tags(path.read_bytes(), image))
            return Cleaned("image", "png", _png(image, _colour_chunks(image, path), padded))
    except UnplayableError:
        raise
    except Image.DecompressionBombError as error:
        raise UnplayableError("has too many pixels for a browser") from error
    except (OSError, SyntaxError, ValueError, RuntimeError, EOFError, struct.error) as error:
        raise UnplayableError("is damaged, or is no PNG, JPEG, WebP, GIF, AVIF, BMP or TIFF image") from error


def _png(image: Image.Image, chunks: PngImagePlugin.PngInfo, padded: bool) -> bytes:
    written, profile = io.BytesIO(), image.info.get("icc_profile")
    if padded:
        chunks.add(b"paDd", bytes(PADDING_BYTES))
    if image.mode == "CMYK":
        image, profile = _from_cmyk(ImageOps.exif_transpose(image), profile), None
    options = {"pnginfo": chunks, "icc_profile": profile and _profile_without_text(profile), "compress_level": 3}
    if image.format in _ANIMATED and getattr(image, "is_animated", False):
        first, *rest = (ImageOps.exif_transpose(frame).convert("RGBA") for frame in ImageSequence.Iterator(image))
        durations = [frame.info.get("duration") or 100 for frame in (first, *rest)]
        first.save(
            written, "PNG", save_all=True, append_images=rest, duration=durations, disposal=0, blend=0, **options
        )
    elif image.mode in _PNG_MODES:
        ImageOps.exif_transpose(image).save(written, "PNG", **options)
    else:
        raise UnplayableError(f"has pixels of the mode {image.mode}, which a browser cannot show")
    return written.getvalue()


def _colour_chunks(image: Image.Image, path: Path) -> PngImagePlugin.PngInfo:
    """Return the chunks by which a PNG without a profile describes its colours. Pillow does not write them again."""
    chunks, info = PngImagePlugin.PngInfo(), image.info
    if isinstance(gamma := info.get("gamma"), float):
        chunks.add(b"gAMA", struct.pack(">I", round(gamma * 100_000)))
    if isinstance(primaries := info.get("chromaticity"), tuple):
        chunks.add(b"cHRM", struct.pack(">8I", *(round(value * 100_000) for value in primaries)))
    if isinstance(intent := info.get("srgb"), int):
        chunks.add(b"sRGB", bytes([intent]))
    if image.format == "PNG" and (code_points := _CICP.search(path.read_bytes().partition(b"IDAT")[0])):
        chunks.add(b"cICP", code_points[1])
    return chunks


def _from_cmyk(image: Image.Image, profile: bytes | None) -> Image.Image:
    if not profile:
        return image.convert("RGB")
    source, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
    return ImageCms.applyTransform(image, ImageCms.buildTransform(source, srgb, "CMYK", "RGB")) or image


def _profile_without_text(profile: bytes) -> bytes:
    """Return an ICC profile whose description, copyright and other texts are empty (ICC.1:2022, sections 7 and 10)."""
    blank = bytearray(profile)
    blank[84:100] = bytes(16)  # its checksum, which may be left out
    (count,) = struct.unpack_from(">I", profile, 128)
    for _, start, size in struct.iter_unpack(">4sII", profile[132 : 132 + 12 * count]):
        kind = profile[start : start + 4]
        if kind in _ICC_TEXT_TYPES and size > 8 and start + size <= len(profile):
            blank[start + 8 : start + size] = bytes(size - 8)
            if kind == b"mluc" and size >= 16:
                struct.pack_into(">I", blank, start + 12, 12)  # no records, of 12 bytes each
    return bytes(blank)


def _jpeg_without_tags(data: bytes, image: Image.Image) -> bytes:
    """Copy the segments that hold the picture, and write the orientation and the profile afresh."""
    kept, position = [], 2
    while (marker := _JPEG_MARKER.search(data, position)) and (code := marker[0][1]) != _END:
        kept.append(data[position : marker.start()])  # the coded data of a scan
        position = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        if code == _ADOBE or not (_JFIF <= code <= 0xEF or code == _COMMENT):
            kept.append(data[marker.start() : position])
    kept.append(data[position : marker.start() if marker else None])
    return b"".join([bytes([0xFF, _START]), *_jpeg_header(image), *kept, bytes([0xFF, _END])])


def _jpeg_header(image: Image.Image) -> list[bytes]:
    segments = []
    if "jfif" in image.info:  # which says that the colours are coded as YCbCr
        segments.append((_JFIF, b"JFIF\0\1\1\0\0\1\0\1\0\0"))
    if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in range(2, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        segments.append((_EXIF, exif.tobytes()))
    if image.info.get("icc_profile"):
        profile = _profile_without_text(image.info["icc_profile"])
        parts = [profile[start : start + _ICC_PART_BYTES] for start in range(0, len(profile), _ICC_PART_BYTES)]
        segments += [(_ICC, b"ICC_PROFILE\0" + bytes([n, len(parts)]) + part) for n, part in enumerate(parts, 1)]
    return [struct.pack(">BBH", 0xFF, code, len(body) + 2) + body for code, body in segments]
