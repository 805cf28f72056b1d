"""Operations on the files that pages show."""

from crowdjury.market.refusals import Invalid
from crowdjury.market.requester.call import Call
from crowdjury.market.work import files
from crowdjury.protocol import Json
from crowdjury.protocol.files import FILE_ID, MEDIA_TYPES


def upload_file_part(call: Call) -> None:
    given = call.given
    if not FILE_ID.fullmatch(given["FileId"]):
        raise Invalid(f"FileId must be the file's SHA-256 in hexadecimal, a dot, and one of {', '.join(MEDIA_TYPES)}.")
    files.store_part(call.tx, call.requester_id, given["FileId"], given["Size"], given["PartNumber"], given["Data"])


def list_missing_files(call: Call) -> Json:
    return {"FileIds": files.missing(call.tx, call.requester_id, call.given["FileIds"])}
