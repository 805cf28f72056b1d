"""A simulated person's browser: it keeps their cookie, posts forms and follows no redirect by itself."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlencode, urljoin

from crowdjury.market.direct import DirectSite


class Reply(NamedTuple):
    status_code: int
    headers: Mapping[str, str]
    text: str


class Browser:
    """`link` is any address on the site. A path is taken to be on the same."""

    def __init__(self, site: DirectSite, link: str) -> None:
        self._site, self._origin = site, urljoin(link, "/").removesuffix("/")
        self._cookie = ""

    def get(self, address: str) -> Reply:
        return self._request("GET", address, b"")

    def post(self, address: str, data: Mapping[str, str | Sequence[str]] | None = None) -> Reply:
        return self._request("POST", address, urlencode(data or {}, doseq=True).encode())

    def _request(self, method: str, address: str, body: bytes) -> Reply:
        url = self._origin + address if address.startswith("/") else address
        sent = {"cookie": self._cookie, "content-type": "application/x-www-form-urlencoded"}
        reply = self._site.request(method, url, sent, body)
        headers = dict(reply.headers)
        if "set-cookie" in headers:
            self._cookie = headers["set-cookie"].partition(";")[0]
        return Reply(reply.status, headers, reply.body.decode())
