"""Calling a market's web application in the caller's own thread, with no socket. Rehearsals use it for speed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.client import BaseClient
from starlette.types import Message, Scope

from crowdjury.market.serving.app import create_app
from crowdjury.market.serving.gateway import Gateway
from crowdjury.market.store import Market, Tx
from crowdjury.market.work import deadlines

T = TypeVar("T")


@dataclass
class DirectReply:
    """An HTTP response. Its headers' names are in lower case."""

    status: int = 0
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: bytes = b""

    def stream(self) -> list[bytes]:
        """Return the body in the way that botocore reads one."""
        return [self.body]


class _InlineGateway(Gateway):
    """A gateway that does its work at once, so that no request ever waits for an event loop."""

    async def run(self, work: Callable[[Tx], T], *, write: bool) -> T:
        deadlines.sweep(self.market)
        with self.market.transaction(write=write) as tx:
            return work(tx)

    async def compute(self, work: Callable[[], T]) -> T:
        return work()


class DirectSite:
    """The same application, checks and signed protocol as a served market, without rate limits."""

    def __init__(self, market: Market) -> None:
        self.market = market
        self._app = create_app(_InlineGateway(market, rate_limits=False))

    def request(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> DirectReply:
        """Answer one request for an absolute URL. Redirects are not followed, and no cookie is kept."""
        reply = DirectReply()

        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        async def send(message: Message) -> None:
            if message["type"] == "http.response.start":
                reply.status = message["status"]
                reply.headers = [(name.decode(), value.decode("latin-1")) for name, value in message["headers"]]
            else:
                reply.body += message.get("body", b"")

        # The caller may be inside an event loop, as in a notebook, so a second one could not run here.
        for _ in self._app(_scope(method, url, headers, len(body)), receive, send).__await__():
            raise RuntimeError(f"{method} {urlsplit(url).path} needs an event loop. Request it from a served market.")
        return reply


def answer_directly(client: BaseClient, site: DirectSite) -> None:
    """Have a boto3 client's signed requests answered by `site`, in place of being sent."""

    def answer(request: AWSPreparedRequest, **_details: object) -> AWSResponse:
        headers = {name: text.decode() if isinstance(text, bytes) else text for name, text in request.headers.items()}
        reply = site.request(request.method, request.url, headers, request.body or b"")
        return AWSResponse(request.url, reply.status, dict(reply.headers), reply)

    client.meta.events.register("before-send.mturk", answer)


def _scope(method: str, url: str, headers: Mapping[str, str], length: int) -> Scope:
    address = urlsplit(url)
    sent = {"host": address.netloc, "content-length": str(length)}
    sent.update((name.lower(), value) for name, value in headers.items())
    return {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.4"},
        "method": method,
        "scheme": address.scheme,
        "path": unquote(address.path) or "/",
        "query_string": address.query.encode(),
        "headers": [(name.encode(), value.encode("latin-1")) for name, value in sent.items()],
    }
