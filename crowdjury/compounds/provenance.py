"""The record kept beside whatever is generated: enough to make it again, and to report how it was made."""

import json
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from crowdjury import __version__
from crowdjury.errors import InputError
from crowdjury.files.writing import write_table, write_text
from crowdjury.models.cache import digest


def fingerprint(paraphrases: pd.DataFrame) -> str:
    """The SHA-256 of compounds and their paraphrases, whichever file format they came in."""
    return digest(paraphrases[["item", "reference"]].to_numpy().tolist())


def write_settings(path: Path, settings: Mapping[str, object]) -> Path:
    return write_text(path, json.dumps({"crowdjury": __version__, **settings}, indent=2) + "\n")


def check_destination(out: Path) -> None:
    """Refuse a bad place for outputs before any time or money goes into them."""
    if out.suffix.lower() not in (".csv", ".tsv", ".jsonl", ".json", ".xlsx") or out.is_dir():
        raise InputError(f"The outputs cannot go to {out}. Name a file that ends in .csv, .tsv, .jsonl or .xlsx.")
    if out.exists() and not _settings_path(out).exists():
        raise InputError(f"{out} exists and no generator wrote it, so it is left alone. Name another file.")


def write_outputs(out: Path, outputs: pd.DataFrame, settings: Mapping[str, object]) -> None:
    """Write `item`, `system` and `output` to the table NAME, and how they were made to NAME.settings.json."""
    write_settings(_settings_path(out), settings)
    write_table(out, outputs)


def _settings_path(out: Path) -> Path:
    return out.with_suffix(".settings.json")
