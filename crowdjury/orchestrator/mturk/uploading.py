"""Sending the market the files that pages name, before the pages themselves.

The intent is the stored page, and the result is its HIT, since the market refuses a page whose files it lacks. A
file's id is its digest, so sending one again changes nothing, and a killed upload goes on with those still missing.
"""

from collections.abc import Iterable
from pathlib import Path

from crowdjury.batches import batched
from crowdjury.errors import StudyError
from crowdjury.hits.media.served import served_path
from crowdjury.orchestrator.mturk.client import RefusedError, Requester
from crowdjury.orchestrator.mturk.features import NO_FILES
from crowdjury.orchestrator.store.run import Store
from crowdjury.protocol import FILES
from crowdjury.protocol.files import IDS_PER_CALL, PART_BYTES, count_parts, files_named

_THREADS = 4  # each holds a part several times over, as it is encoded and signed


def upload_files(store: Store, requester: Requester, pages: Iterable[str]) -> None:
    """Make sure that the market holds every file that these pages name."""
    named = list(dict.fromkeys(file_id for page in pages for file_id in files_named(page)))
    if named and FILES not in requester.features.extensions:
        raise StudyError(NO_FILES)
    missing: list[str] = []
    for file_ids in batched(named, IDS_PER_CALL):
        missing += requester.call("list_missing_files", FileIds=file_ids)["FileIds"]
    paths = [served_path(store.database.study_folder, file_id) for file_id in missing]
    for _ in requester.each("Uploading files", paths, lambda path: _upload(requester, path), threads=_THREADS):
        pass


def _upload(requester: Requester, path: Path) -> None:
    damaged = StudyError(
        f"The study's copy of a file, {path}, is missing or has been changed. Delete what is left of it, and "
        "`crowdjury publish` or `run` makes it again from your own file."
    )
    size = path.stat().st_size if path.is_file() else 0
    if not size:
        raise damaged
    try:
        with path.open("rb") as file:
            for number in range(count_parts(size)):
                data = file.read(PART_BYTES)
                requester.call("upload_file_part", FileId=path.name, Size=size, PartNumber=number, Data=data)
    except RefusedError as error:
        if error.says("FileIsDamaged"):
            raise damaged from error
        raise
