"""A simulated person's browser: it keeps their cookie, posts forms and follows no redirect by itself."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlencode, urljoin

from crowdjury.market.serving.direct import DirectSite


class SiteReply(NamedTuple):
    """An HTTP response. The names of its headers are in lower case."""

    status_code: int
    headers: Mapping[str, str]
    text: str


class Browser:
    """A browser on the site that `link` leads to. An address is a whole URL, or a path on that site."""

    def __init__(self, site: DirectSite, link: str) -> None:
        self.site = site
        self._origin = urljoin(link, "/").removesuffix("/")
        self._cookie = ""

    def get(self, address: str) -> SiteReply:
        return self._request("GET", address, b"")

    def post(self, address: str, data: Mapping[str, str | Sequence[str]] | None = None) -> SiteReply:
        return self._request("POST", address, urlencode(data or {}, doseq=True).encode())

    def _request(self, method: str, address: str, body: bytes) -> SiteReply:
        url = self._origin + address if address.startswith("/") else address
        sent = {"cookie": self._cookie, "content-type": "application/x-www-form-urlencoded"}
        reply = self.site.request(method, url, sent, body)
        headers = dict(reply.headers)
        if "set-cookie" in headers:
            self._cookie = headers["set-cookie"].partition(";")[0]
        return SiteReply(reply.status, headers, reply.body.decode())
