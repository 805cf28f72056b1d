"""What every page shares: the signed-in worker, posted forms, and refusals."""

import hmac
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl

from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from crowdjury.language import translatable
from crowdjury.language.catalogue import Catalogue
from crowdjury.market import people
from crowdjury.market.questions.answers import Fields
from crowdjury.market.refusals import Denied
from crowdjury.market.serving.gateway import gateway_of, read_body
from crowdjury.market.site import languages
from crowdjury.market.site.rendering import render
from crowdjury.market.store import Market, Tx
from crowdjury.market.tables import WorkerAccount

MAX_FIELDS = 10_000
_COOKIE_SECONDS = 365 * 86_400
# The gateway words these refusals for the API's callers.
_FOR_WORKERS = {
    413: (translatable("Too much to send"), translatable("This is too large to send. Please shorten your answers.")),
    429: (translatable("Too many requests"), translatable("Please wait a few seconds, and then try again.")),
    507: (
        translatable("Not saved"),
        translatable(
            "The market's disk is full, so this was not saved. Tell whoever runs the market, and then try again."
        ),
    ),
}


class Redirect(Exception):
    """Send the visitor elsewhere. What the page has written so far is kept."""

    def __init__(self, url: str) -> None:
        self.url = url


@dataclass(frozen=True)
class Visit:
    request: Request
    tx: Tx
    worker: WorkerAccount | None  # None for a stranger
    fields: Fields  # from the query and the posted form

    @property
    def market(self) -> Market:
        return self.tx.market

    @cached_property
    def catalogue(self) -> Catalogue:
        return catalogue_of_request(self.request)

    @property
    def signed_in(self) -> WorkerAccount:
        """The worker, on a page that turns strangers away."""
        if self.worker is None:
            raise _signed_out(self.request, self.market)
        return self.worker

    @property
    def origin(self) -> str:
        return self.market.settings.public_url or str(self.request.base_url).rstrip("/")

    def field(self, name: str) -> str:
        """Return a part of the path, or a field's first value, or ""."""
        return (self.request.path_params.get(name) or self.fields.get(name, [""])[0]).replace("\0", "")

    def show(self, template: str, status: int = 200, **context: object) -> Response:
        return self.show_as_to_stranger(template, status, worker=self.worker, **context)

    def show_as_to_stranger(self, template: str, status: int = 200, **context: object) -> Response:
        settings = self.market.settings
        return render(self.catalogue, template, status, sandbox=settings.sandbox, lab=settings.lab, **context)


def catalogue_of_request(request: Request) -> Catalogue:
    return languages.catalogue_for(gateway_of(request).market, request.headers.get("accept-language", ""))


def redirect(url: str) -> Response:
    return RedirectResponse(url, 303)


def not_found(message: str = translatable("There is no such page.")) -> Denied:
    return Denied(404, "Not found", message)


def check_seal(request: Request, purpose: str) -> None:
    gateway = gateway_of(request)
    if not hmac.compare_digest(request.path_params["seal"].encode(), gateway.market.seal(purpose).encode()):
        gateway.count_stranger(request)
        raise not_found()


def sign_in(request: Request, market: Market, response: Response, worker: WorkerAccount) -> None:
    secure = request.url.scheme == "https" or market.url == f"https://{request.headers.get('host')}"
    token = worker.token or ""
    response.set_cookie(_cookie(market), token, _COOKIE_SECONDS, httponly=True, samesite="lax", secure=secure)


def sign_out(market: Market, response: Response) -> None:
    response.delete_cookie(_cookie(market))


def cross_site(request: Request, market: Market) -> bool:
    """Whether a browser says that a page other than ours, such as a task, made this request."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin not in (None, market.url, f"{request.url.scheme}://{request.headers.get('host')}")


def page(
    path: str,
    handler: Callable[[Visit], Response],
    *,
    method: str = "GET",
    public: bool = False,
    any_site: bool = False,
) -> Route:
    """Return a route that runs `handler` in one transaction.

    Unless it is `public` it is for workers who have consented, and unless `any_site` only our pages may post to it.
    """

    async def endpoint(request: Request) -> Response:
        gateway = gateway_of(request)

        def work(tx: Tx) -> Response:
            worker = people.with_token(tx, request.cookies.get(_cookie(tx.market), ""))
            if worker:
                gateway.count("worker", worker.id)
            else:
                gateway.count_stranger(request)
            visit = Visit(request, tx, worker, fields)
            if not public and not visit.signed_in.consented:
                return redirect("/consent")
            try:
                return handler(visit)
            except Redirect as elsewhere:
                return redirect(elsewhere.url)

        if method == "POST" and not any_site and cross_site(request, gateway.market):
            raise Denied(403, "Not allowed", "That form was sent from another site, so nothing was done.")
        fields = await _fields(request)
        return await gateway.run(work, write=True)

    endpoint.__name__ = handler.__name__  # for the log
    return Route(path, endpoint, methods=[method])


async def problem(request: Request, error: Denied) -> Response:
    """Show a `Denied` to a person, in their language."""
    catalogue = catalogue_of_request(request)
    title, message = map(catalogue.gettext, _FOR_WORKERS.get(error.status, (error.kind, str(error))))
    template = "sign_in.html" if error.status == 401 else "problem.html"
    lab = gateway_of(request).market.settings.lab
    return render(catalogue, template, error.status, title=title, message=message, lab=lab)


def _signed_out(request: Request, market: Market) -> Denied:
    if request.cookies.get(_cookie(market)) and market.settings.lab:
        return Denied(401, "Your access has ended", "Your link no longer works. Ask whoever invited you for a new one.")
    if request.cookies.get(_cookie(market)):
        return Denied(
            401,
            "Your access has ended",
            "Whoever runs this site has withdrawn or replaced your link, so it no longer works. Work that you"
            " submitted before is on record. Ask them about your pay, or for a new link.",
        )
    return Denied(401, "You are not signed in", "You are not signed in. Open your personal link to go on.")


def _cookie(market: Market) -> str:
    # Browsers share cookies between ports, and one machine may serve several markets.
    return f"crowdjury_{market.seal('cookie')[:8]}"


async def _fields(request: Request) -> Fields:
    body = await read_body(request) if request.method == "POST" else b""

    async def stream() -> AsyncGenerator[bytes]:
        yield body

    def read(text: bytes) -> list[tuple[str, str]]:
        return parse_qsl(text.decode(errors="replace"), keep_blank_values=True, max_num_fields=MAX_FIELDS)

    try:
        if request.headers.get("content-type", "").startswith("multipart/form-data"):
            form = await MultiPartParser(request.headers, stream(), max_files=0, max_fields=MAX_FIELDS).parse()
            posted = [(name, str(value)) for name, value in form.multi_items()]
        else:
            posted = read(body)
        names = {name for name, _ in posted}  # a posted field is what the worker gave, so it hides the address's
        pairs = [pair for pair in read(request.scope["query_string"]) if pair[0] not in names] + posted
    except (ValueError, MultiPartException):
        raise Denied(400, "Cannot read the form", "The form has too many fields, or holds a file.") from None
    fields: Fields = {}
    for name, value in pairs:
        fields.setdefault(name, []).append(value)
    return fields
