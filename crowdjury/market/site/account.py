"""A worker's own pages: joining, consent, earnings and messages."""

from starlette.responses import Response

from crowdjury.market import eligibility, payouts, people, tables
from crowdjury.market.refusals import Denied
from crowdjury.market.site.web import Visit, not_found, page, redirect, sign_in, sign_out
from crowdjury.market.site.work import scope_of
from crowdjury.market.store import Row

_SHOWN = 200  # rows of history on a page
_WORK = """
    SELECT a.*, t.title, r.currency FROM market_assignment a
    JOIN market_hit_type t ON t.id = a.type_id JOIN market_requester r ON r.id = a.requester_id
    WHERE a.worker_id = :worker AND a.submitted IS NOT NULL ORDER BY a.seq DESC LIMIT :limit
"""
_PAYMENTS = "SELECT * FROM market_entry WHERE worker_id = :worker AND kind != 'reward' ORDER BY seq DESC LIMIT :limit"


def invitation(visit: Visit) -> Response:
    """Opening a link changes nothing, as mail scanners and chat previews open them too."""
    invited = _invited(visit)
    if visit.worker and (invited is None or invited.id == visit.worker.id):
        return redirect("/")
    if invited and invited.consented:
        return visit.show("welcome_back.html", invited=invited)
    return _consent_form(visit, ask_name=not (invited and invited.name))


def join(visit: Visit) -> Response:
    worker = _invited(visit) or visit.worker
    if not (worker and worker.consented):
        if visit.field("consent") != "yes":
            return _declined(visit)
        worker = worker or people.join_group(visit.tx, visit.field("token"))
        if not worker:
            raise _full()
        name = worker.name or " ".join(visit.field("name").split())[:200]
        visit.tx.update(tables.Worker, worker.id, consented=visit.tx.now, name=name)
    response = redirect("/")
    sign_in(visit.request, visit.market, response, worker)
    return response


def consent(visit: Visit) -> Response:
    if visit.worker is None or visit.worker.consented:
        return redirect("/")
    if visit.request.method != "POST":
        return _consent_form(visit, ask_name=False)
    if visit.field("consent") == "yes":
        visit.tx.update(tables.Worker, visit.worker.id, consented=visit.tx.now)
        return redirect("/")
    leave_url = scope_of(visit).leave_url
    return redirect(leave_url) if leave_url else _declined(visit)


def earnings(visit: Visit) -> Response:
    tx, worker = visit.tx, visit.worker
    return visit.show(
        "earnings.html",
        totals=payouts.earnings(tx, worker.id),
        work=tx.all(_WORK, worker=worker.id, limit=_SHOWN),
        payments=tx.all(_PAYMENTS, worker=worker.id, limit=_SHOWN),
        shown=_SHOWN,
        approval_rate=eligibility.approval_rate(worker),
        link=people.link(visit.market, worker.token),
    )


def inbox(visit: Visit) -> Response:
    sql = "SELECT * FROM market_message WHERE worker_id = :worker ORDER BY seq DESC LIMIT :limit"
    messages = visit.tx.all(sql, worker=visit.worker.id, limit=_SHOWN)
    visit.tx.run("UPDATE market_message SET seen = TRUE WHERE worker_id = :worker AND NOT seen", worker=visit.worker.id)
    return visit.show("inbox.html", messages=messages)


def adult_content(visit: Visit) -> Response:
    visit.tx.update(tables.Worker, visit.worker.id, adult_content=visit.field("agree") == "yes")
    return redirect("/")


def leave(visit: Visit) -> Response:
    response = redirect("/")
    sign_out(visit.market, response)
    return response


def _invited(visit: Visit) -> Row:
    """Return a personal link's worker, or None for a group link that can be used."""
    token = visit.field("token")
    if worker := visit.tx.one("SELECT * FROM market_worker WHERE token = :token", token=token):
        return worker
    group = visit.tx.one("SELECT * FROM market_invite WHERE token = :token", token=token)
    if group is None:
        raise not_found("This link is incomplete or has been withdrawn. Ask whoever invited you for a new one.")
    if group.joined >= group.places and visit.worker is None:
        raise _full()
    return None


def _full() -> Denied:
    return Denied(410, "This group is full", "If you joined before, use your personal link or ask for a new one.")


def _consent_form(visit: Visit, *, ask_name: bool) -> Response:
    return visit.show("consent.html", text=visit.market.settings.consent, ask_name=ask_name)


def _declined(visit: Visit) -> Response:
    message = "You have not joined, and you can close this page. Open your link again if you change your mind."
    return visit.show("problem.html", title="Thank you for considering it", message=message)


ROUTES = [
    page("/join/{token}", invitation, public=True),
    page("/join/{token}", join, method="POST", public=True),
    page("/consent", consent, public=True),
    page("/consent", consent, method="POST", public=True),
    page("/earnings", earnings),
    page("/inbox", inbox),
    page("/adult-content", adult_content, method="POST"),
    page("/sign-out", leave, method="POST", public=True),
]
