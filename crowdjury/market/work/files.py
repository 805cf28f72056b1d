"""The files that pages show. They are kept in the database, in parts, so every process and every backup has them."""

from collections.abc import Iterable
from hashlib import sha256

from sqlalchemy import bindparam, delete
from sqlmodel import col, select

from crowdjury.market.refusals import Invalid, Refusal
from crowdjury.market.store import Tx
from crowdjury.market.tables import FilePart, StoredFile
from crowdjury.protocol.files import PART_BYTES, count_parts, files_named

_SIZE = select(StoredFile.size).where(
    StoredFile.requester_id == bindparam("requester"), StoredFile.file_id == bindparam("file")
)
_IS_PART = (
    col(FilePart.requester_id) == bindparam("requester"),
    col(FilePart.file_id) == bindparam("file"),
    col(FilePart.number) == bindparam("part"),
)
_PART = select(FilePart.data).where(*_IS_PART)
_DELETE_PART = delete(FilePart).where(*_IS_PART)


def size_of(tx: Tx, requester_id: str, file_id: str) -> int | None:
    """Return a file's size in bytes, or None unless it is stored whole."""
    return tx.first(_SIZE, requester=requester_id, file=file_id)


def read_part(tx: Tx, requester_id: str, file_id: str, number: int) -> bytes | None:
    return tx.first(_PART, requester=requester_id, file=file_id, part=number)


def missing(tx: Tx, requester_id: str, file_ids: Iterable[str]) -> list[str]:
    """Return those of the files that are not stored whole, once each."""
    return [file_id for file_id in dict.fromkeys(file_ids) if size_of(tx, requester_id, file_id) is None]


def check_named(tx: Tx, requester_id: str, html: str) -> None:
    """Refuse a page that names a file which its requester has not stored."""
    if absent := missing(tx, requester_id, files_named(html)):
        raise Refusal("FileDoesNotExist", f"The page names the file {absent[0]}. Send it with UploadFilePart first.")


def store_part(tx: Tx, requester_id: str, file_id: str, size: int, number: int, data: bytes) -> None:
    """Store one part of a file. With the last, the whole is checked against its id, and then never changes."""
    last = count_parts(size) - 1
    if number > last:
        raise Invalid(f"A file of {size:,} bytes has the parts 0 to {last}, so PartNumber cannot be {number}.")
    expected = min(PART_BYTES, size - number * PART_BYTES)
    if len(data) != expected:
        raise Invalid(f"Part {number} of a file of {size:,} bytes must hold {expected:,} bytes, not {len(data):,}.")
    if size_of(tx, requester_id, file_id) is not None:
        return
    tx.execute(_DELETE_PART, requester=requester_id, file=file_id, part=number)
    tx.add_if_new(FilePart(requester_id=requester_id, file_id=file_id, number=number, data=data))
    if number == last:
        _check_whole(tx, requester_id, file_id, last)
        tx.add_if_new(StoredFile(requester_id=requester_id, file_id=file_id, size=size))


def _check_whole(tx: Tx, requester_id: str, file_id: str, last: int) -> None:
    digest = sha256()
    for number in range(last + 1):
        data = read_part(tx, requester_id, file_id, number)
        if data is None or (number < last and len(data) != PART_BYTES):
            raise Refusal("FileIsIncomplete", f"Part {number} of {file_id} is missing. Send the parts in order.")
        digest.update(data)
    if digest.hexdigest() != file_id.partition(".")[0]:
        raise Refusal("FileIsDamaged", f"The bytes sent for {file_id} have the SHA-256 {digest.hexdigest()}.")
