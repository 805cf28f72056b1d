"""The copies of a study's files that workers get, and the index that saves making them again."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from crowdjury.errors import InputError
from crowdjury.files.state_folder import STATE_FOLDER, make_state_folder
from crowdjury.protocol.files import FILE_ID

FOLDER = Path(STATE_FOLDER, "files")
_INDEX = "index.json"


class ServedCopy(NamedTuple):
    format: str
    file_id: str
    seconds: float


def served_path(study_folder: Path, file_id: str) -> Path:
    """Return where the file with this id lies."""
    if not FILE_ID.fullmatch(file_id):
        raise InputError(f"{file_id[:80]!r} is not the id of a file.")
    return study_folder / FOLDER / file_id


def kept_files(study_folder: Path) -> list[Path]:
    """Return the served copies, their index and the user's files that they were made from, from the study's folder."""
    if not (index := study_folder / FOLDER / _INDEX).exists():
        return []
    named = map(Path, json.loads(index.read_bytes())["digests"])
    inside = (path for path in named if not path.anchor and ".." not in path.parts)  # the index may be a stranger's
    originals = [path for path in inside if (study_folder / path).is_file()]
    copies = [FOLDER / path.name for path in index.parent.iterdir() if FILE_ID.fullmatch(path.name)]
    return [FOLDER / _INDEX, *copies, *originals]


class ServedCopies:
    """Makes each file's copy once. A file is read again only when its size or its times have changed.

    The index also keeps a copy's id the same when a newer library would code the same picture in other bytes.
    """

    def __init__(self, study_folder: Path) -> None:
        self._folder, self._changed = study_folder, False
        index = study_folder / FOLDER / _INDEX
        stored = json.loads(index.read_bytes()) if index.exists() else {"digests": {}, "copies": {}}
        self._digests: dict[str, list[str]] = stored["digests"]  # each file's size and times, and its SHA-256
        self._copies = {key: ServedCopy(*copy) for key, copy in stored["copies"].items()}

    def of(self, path: Path, format: str, *, padded: bool, low_pass: int = 0) -> ServedCopy:
        """Return the copy of a file in the study's folder. The arguments and errors are those of `clean`."""
        key = f"{self._digest(path)} {'padded' if padded else low_pass}"
        if key not in self._copies or not served_path(self._folder, self._copies[key].file_id).exists():
            from crowdjury.files.media.cleaning import clean  # the decoders are slow to import

            cleaned = clean(path, format, padded=padded, low_pass=low_pass)
            file_id = f"{hashlib.sha256(cleaned.data).hexdigest()}.{cleaned.suffix}"
            self._write(file_id, cleaned.data)
            self._copies[key], self._changed = ServedCopy(cleaned.format, file_id, cleaned.seconds), True
        return self._copies[key]

    def save_index(self) -> None:
        if self._changed:
            self._write(_INDEX, json.dumps({"digests": self._digests, "copies": self._copies}).encode())
            self._changed = False

    def _digest(self, path: Path) -> str:
        status, name = path.stat(), path.relative_to(self._folder).as_posix()
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if name not in self._digests or self._digests[name][0] != stamp:
            with path.open("rb") as file:
                self._digests[name], self._changed = [stamp, hashlib.file_digest(file, "sha256").hexdigest()], True
        return self._digests[name][1]

    def _write(self, name: str, data: bytes) -> None:
        from crowdjury.files.writing import write_bytes  # it imports pandas, which publishing does not need

        make_state_folder(self._folder)
        write_bytes(self._folder / FOLDER / name, data)
