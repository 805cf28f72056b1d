"""The Requester API over HTTP: one signed JSON request in, one JSON reply or error out."""

import json
import logging
import uuid
from collections.abc import Callable
from functools import cache

from botocore import xform_name
from botocore.model import Shape
from starlette.requests import Request
from starlette.responses import Response

from crowdjury.market.refusals import Denied, Invalid, Refusal
from crowdjury.market.requester import (
    account,
    assignments,
    files,
    hits,
    lab,
    limits,
    model,
    practice,
    qualifications,
    signature,
    workers,
)
from crowdjury.market.requester.call import Call
from crowdjury.market.serving.gateway import MAX_BODY_BYTES, gateway_of, read_body, stated_length
from crowdjury.market.store import Tx
from crowdjury.protocol import MAX_QUESTION_BYTES, Json

log = logging.getLogger("crowdjury.market")
# JSON can take three bytes to write one of a question's.
MAX_SIGNED_BODY_BYTES = 3 * MAX_QUESTION_BYTES + MAX_BODY_BYTES


@cache
def operations() -> dict[str, tuple[Shape, Callable[[Call], Json | None]]]:
    """Return each operation's input shape and its function, which has the name of boto3's method."""
    service = model.service()
    modules = (account, assignments, files, hits, lab, practice, qualifications, workers)
    functions = {name: member for module in modules for name, member in vars(module).items()}
    return {
        name: (service.operation_model(name).input_shape, functions[xform_name(name)])
        for name in service.operation_names
    }


def perform(tx: Tx, requester_id: str, operation: str, parameters: object) -> Json:
    """Validate and carry out one operation, such as "CreateHIT", for a requester who is already known."""
    shape, function = operations()[operation]
    given = model.validate(parameters, shape)
    limits.check(given)
    return function(Call(tx, requester_id, given)) or {}


async def answer(request: Request) -> Response:
    gateway = gateway_of(request)
    operation = request.headers.get("x-amz-target", "").removeprefix(f"{model.service().metadata['targetPrefix']}.")
    request.state.action = operation if operation in operations() else "unknown operation"

    def work(tx: Tx) -> Json:
        try:
            requester_id = signature.verify(tx, request, body)
        except Denied:
            gateway.count_stranger(request)
            raise
        gateway.count("requester", requester_id)
        if operation not in operations():
            raise Denied(400, "UnknownOperationException", "X-Amz-Target does not name an operation of this market.")
        try:
            parameters = json.loads(body or b"{}")
        except (ValueError, RecursionError):
            raise Denied(400, "SerializationException", "The body is not JSON.") from None
        return perform(tx, requester_id, operation, parameters)

    try:
        limit = MAX_BODY_BYTES
        if stated_length(request) > limit:  # only someone who holds a key's id may fill this much memory
            await gateway.run(lambda tx: signature.claimed_key(tx, request), write=False)
            limit = MAX_SIGNED_BODY_BYTES
        body = await read_body(request, limit)
        return _reply(200, await gateway.run(work, write=not operation.startswith(("Get", "List"))))
    except Refusal as error:
        details = {"TurkErrorCode": f"AWS.MechanicalTurk.{error.code}"}
        status, kind, message = 400, "RequestError", f"{error} ({gateway.market.now() * 1000})"
    except Invalid as error:
        status, kind, message, details = 400, "ParameterValidationError", str(error), {}
    except Denied as error:
        status, kind, message, details = error.status, error.kind, str(error), {}
    except Exception:
        log.exception("%s failed", request.state.action)
        status, kind, message, details = 500, "ServiceFault", "The market failed; its log says why. Try again.", {}
    request.state.action += f" {details.get('TurkErrorCode', kind)}"
    return _reply(status, {"__type": kind, "Message": message, **details})


def _reply(status: int, content: Json) -> Response:
    headers = {"x-amzn-RequestId": str(uuid.uuid4())}
    return Response(json.dumps(content), status, headers, "application/x-amz-json-1.1")
