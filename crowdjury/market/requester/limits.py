"""The limits that MTurk documented but left out of its model. Each holds for a parameter of that name anywhere."""

from crowdjury.errors import InputError
from crowdjury.market.refusals import Invalid, unsupported
from crowdjury.market.requester.model import check_range
from crowdjury.money import to_cents
from crowdjury.protocol import MAX_BULK_IDS, Json
from crowdjury.protocol.files import IDS_PER_CALL, MAX_FILE_BYTES, count_parts

YEAR = 31_536_000
MAX_APPROVAL_DELAY = 2_592_000
MAX_ASSIGNMENTS = 1_000_000_000
_NUMBERS = {
    "LifetimeInSeconds": (30, YEAR),
    "AssignmentDurationInSeconds": (30, YEAR),
    "AutoApprovalDelayInSeconds": (0, MAX_APPROVAL_DELAY),
    "TestDurationInSeconds": (1, YEAR),
    "RetryDelayInSeconds": (0, 100 * YEAR),
    "MaxAssignments": (1, MAX_ASSIGNMENTS),
    "NumberOfAdditionalAssignments": (1, MAX_ASSIGNMENTS),
    "Size": (1, MAX_FILE_BYTES),
    "PartNumber": (0, count_parts(MAX_FILE_BYTES) - 1),
}
_LENGTHS = {
    "Title": (1, 128),
    "Name": (1, 255),
    "Description": (1, 2000),
    "Keywords": (0, 1000),
    "RequesterAnnotation": (0, 255),
    "RequesterFeedback": (0, 4096),
    "Reason": (0, 4096),
    "Subject": (1, 200),
    "MessageText": (1, 4096),
    "QualificationRequirements": (0, 10),
    "WorkerIds": (1, 100),
    "HITIds": (1, MAX_BULK_IDS),
    "AssignmentIds": (1, MAX_BULK_IDS),
    "FileIds": (0, IDS_PER_CALL),
}
_MAX_CENTS = 10**9  # times MAX_ASSIGNMENTS, this still fits the database's integers
_INSTEAD = {
    "AssignmentReviewPolicy": "Review the work with ApproveAssignment and RejectAssignment.",
    "HITReviewPolicy": "Review the work with ApproveAssignment and RejectAssignment.",
    "HITLayoutId": "Send a Question, or publish the template with `crowdjury market batch`.",
    "HITLayoutParameters": "Send a Question, or publish the template with `crowdjury market batch`.",
}


def check(given: Json) -> None:
    for name, value in given.items():
        if name in _NUMBERS:
            check_range(name, value, *_NUMBERS[name])
        elif name in _LENGTHS:
            check_range(f"The length of {name}", len(value), *_LENGTHS[name])
        elif name in _INSTEAD and value:
            raise unsupported(name, _INSTEAD[name])


def cents(given: Json, name: str, *, least: int) -> int:
    try:
        amount = to_cents(given[name])
    except InputError as error:
        raise Invalid(f"{name}: {error}") from None
    check_range(f"{name}, in cents,", amount, least, _MAX_CENTS)
    return amount
