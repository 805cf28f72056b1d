"""The Prolific stand-in on loopback: its API, and the pages on which a person takes a place and hands in a code."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socket import socket
from socketserver import BaseServer
from urllib.parse import parse_qsl, urlsplit

from jinja2 import Template

from crowdjury.rehearsal.prolific.api import Api
from crowdjury.rehearsal.prolific.state import COUNTRIES, StandInParticipant

_COOKIE = "stand_in_submission"
_PAGE = Template(
    """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Stand-in</title>
<body style="font: 1.1rem/1.5 system-ui; max-width: 40rem; margin: 2rem auto; padding: 0 1rem">
<h1>A stand-in for Prolific</h1><p>This is not Prolific, and no money here is real.</p>
{% if mine %}<p role="status">Your submission is {{ mine.status }}{{ " with code " + mine.code if mine.code }}.
{% if mine.status == "ACTIVE" %}<a href="{{ state.link(mine) }}">Open the study again</a>{% endif %}</p>
{% if mine.status == "ACTIVE" or mine.status == "AWAITING REVIEW" and mine.return_requested %}
<form method="post" action="/return"><button>Return it</button></form>{% endif %}{% endif %}
{% for study in state.studies.values() %}<h2>{{ study.fields.name }}</h2>
<p>{{ study.status }}: {{ study.free }} of {{ study.fields.total_available_places }} places free.
{{ "%.2f" % (study.fields.reward / 100) }} {{ state.currency }} for {{ study.fields.estimated_completion_time }} min.
{% if study.status in ("ACTIVE", "PAUSED") %}<form method="post" action="/stop">
<button name="study" value="{{ study.id }}">Stop it, as its researcher</button></form>{% endif %}
{% else %}<p>There is no study yet.</p>{% endfor %}
<form method="post" action="/join"><label>A new participant from <select name="country">
{% for code, (_, name) in countries.items() %}<option value="{{ code }}">{{ name }}{% endfor %}</select></label>
<button>Take part</button></form>{% if refused %}<p role="alert">No study has a place for them.</p>{% endif %}""",
    autoescape=True,
)


@contextmanager
def serving(api: Api, port: int = 0) -> Iterator[str]:
    """Serve the stand-in on loopback from a thread, and give its URL."""
    with ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, api)) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, api: Api, request: socket, address: tuple[str, int], server: BaseServer) -> None:
        self.api = api
        super().__init__(request, address, server)

    def _handle(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not url.path.startswith(("/api/", "/.well-known/")):
            self._page(url.path, query | dict(parse_qsl(body.decode())))
            return
        try:
            status, reply = self.api.answer(
                self.command, url.path, query, json.loads(body or "null"), self.headers.get("Authorization", "")
            )
        except ConnectionError:  # how a subclass of Api loses a reply
            return
        self._send(status, json.dumps(reply), {"Content-Type": "application/json"})

    do_GET = do_POST = do_PATCH = _handle

    def _page(self, path: str, fields: dict[str, str]) -> None:
        state = self.api.state
        cookie = SimpleCookie(self.headers.get("Cookie", "")).get(_COOKIE)
        mine = state.submissions.get(cookie.value) if cookie else None
        if path == "/join" and (place := state.join(StandInParticipant(fields.get("country", "GB")))):
            self._send(303, "", {"Location": place[1], "Set-Cookie": f"{_COOKIE}={place[0].id}; Path=/"})
            return
        if mine and path == "/submissions/complete":
            state.complete(mine, fields.get("cc", "NOCODE"))
        if mine and path == "/return":
            state.give_back(mine)
        if path == "/stop" and (study := state.studies.get(fields.get("study", ""))):
            state.stop(study)
        with state.lock:
            state.catch_up()
            page = _PAGE.render(state=state, mine=mine, countries=COUNTRIES, refused=path == "/join")
        self._send(200, page, {"Content-Type": "text/html; charset=utf-8"})

    def _send(self, status: int, body: str, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body.encode()))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: object) -> None:
        """Keep quiet: only the command line prints."""
