"""Small audio files and images, each of which differs from the rest and has a tag that names its system."""

import zlib
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image, PngImagePlugin

DATA = Path(__file__).parent / "data"
RATE = 16_000


def write_clip(path, seconds=0.3, rate=RATE, subtype=None, channels=1):
    """Write quiet noise that depends on the file's name and folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draw = np.random.default_rng(zlib.crc32(f"{path.parent.name}/{path.stem}".encode()))
    with soundfile.SoundFile(path, "w", rate, channels, subtype) as sound:
        sound.title = f"SECRETSYS {path.parent.name}"
        sound.write(draw.uniform(-0.1, 0.1, (round(seconds * rate), channels)))
    return path


def write_image(path, colour, size=(640, 480)):
    path.parent.mkdir(parents=True, exist_ok=True)
    tags = PngImagePlugin.PngInfo()
    tags.add_text("parameters", f"SECRETSYS {path.parent.name}")
    Image.new("RGB", size, colour).save(path, pnginfo=tags)
    return path


def clip_folders(root, systems=("ref", "codec_a", "codec_b"), items=("s1", "s2"), seconds=0.3):
    for system in systems:
        for item in items:
            write_clip(root / system / f"{item}.wav", seconds)
    return root
