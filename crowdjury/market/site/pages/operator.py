"""The operator's page: progress, people and money, behind a secret link."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from crowdjury.language.catalogue import ENGLISH
from crowdjury.market import overview
from crowdjury.market.serving.gateway import gateway_of
from crowdjury.market.site import web
from crowdjury.market.site.rendering import render


async def operator_page(request: Request) -> Response:
    gateway = gateway_of(request)
    web.check_seal(request, "operator")
    state = await gateway.run(overview.read, write=False)
    return render(ENGLISH, "operator.html", state=state, sandbox=gateway.market.settings.sandbox)


ROUTES = [Route("/operator/{seal}", operator_page)]
