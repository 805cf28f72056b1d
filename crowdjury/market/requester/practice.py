"""The operations of the extension `practice`."""

from crowdjury.market.refusals import Invalid
from crowdjury.market.requester.call import Call, Json
from crowdjury.market.requester.qualifications import own_type
from crowdjury.market.work import practice


def set_practice(call: Call) -> None:
    kind, xml = own_type(call, call.given["QualificationTypeId"]), call.given["Question"]
    if call.checked_page("Question").html is None:
        raise Invalid("A practice page must be an HTMLQuestion.")
    practice.set_page(call.tx, kind.id, xml)


def count_practice(call: Call) -> Json:
    return {"NumFinished": practice.count_finished(call.tx, own_type(call, call.given["QualificationTypeId"]).id)}
