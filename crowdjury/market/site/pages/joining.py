"""Joining by a personal link or a group's, giving consent, and signing in and out."""

import secrets

from sqlmodel import select
from starlette.responses import Response

from crowdjury.market import people
from crowdjury.market.site import web
from crowdjury.market.site.profiles import scope_of
from crowdjury.market.site.web import Visit, not_found, page, redirect
from crowdjury.market.tables import GroupInvite, WorkerAccount

_NAME_LENGTH = 200
_FORM_ID_LENGTH = 32


def invitation(visit: Visit) -> Response:
    """Show where a link leads. That changes nothing, as mail scanners and chat previews open links too."""
    invited = _invited(visit)
    if isinstance(invited, GroupInvite):
        if visit.worker and not visit.field("new"):  # the computer may be shared
            return visit.show("who.html")
        return _full(visit) if invited.joined >= invited.places else _consent_form(visit, invited)
    if visit.worker and invited.id == visit.worker.id and invited.consented:
        return redirect("/")
    return visit.show("welcome_back.html", invited=invited) if invited.consented else _consent_form(visit, invited)


def join(visit: Visit) -> Response:
    invited = _invited(visit)
    if isinstance(invited, WorkerAccount) and invited.consented:
        return _enter(visit, invited)
    if visit.field("consent") != "yes":
        return _declined(visit)
    if isinstance(invited, GroupInvite):
        return _join_group(visit, invited)
    name = invited.name or _name(visit)
    if not name and "name" in visit.fields and _name_required(visit, invited):
        return _consent_form(visit, invited, name_missing=True)
    visit.tx.update(WorkerAccount, invited.id, consented=visit.tx.now, name=name)
    return _enter(visit, invited)


def _join_group(visit: Visit, group: GroupInvite) -> Response:
    tx, name, form_id = visit.tx, _name(visit), visit.field("form_id")
    someone_else = bool(visit.field("someone_else"))
    is_signed_in = name and visit.worker and people.name_key(name) == people.name_key(visit.worker.name)
    if is_signed_in and not someone_else:
        return redirect("/?notice=joined")  # a member has sent the form again
    namesake = people.named_workers(tx).get(people.name_key(name))  # this also makes a second click wait
    # A double click posts one form twice, before any cookie is set. Both posts lead to the same personal link.
    token = visit.market.seal(f"join {group.token} {form_id} {name}") if len(form_id) == _FORM_ID_LENGTH else None
    worker = people.with_token(tx, token) if token else None
    if worker is None:
        if name and namesake and not someone_else:
            return visit.show_as_to_stranger("same_name.html", 409, name=name, form_id=form_id)
        if not name and group.joined < group.places:
            return _consent_form(visit, group, name_missing=True)
        worker = people.join_group(tx, group, name, token)
        if worker is None:
            return _full(visit)
        tx.update(WorkerAccount, worker.id, consented=tx.now)
    return _enter(visit, worker, "/?notice=joined")


def consent(visit: Visit) -> Response:
    """Ask for the consent of someone who is already signed in, as a recruiter's workers are."""
    if visit.worker is None or visit.worker.consented:
        return redirect("/")
    if visit.request.method != "POST":
        return _consent_form(visit, None)
    if visit.field("consent") == "yes":
        visit.tx.update(WorkerAccount, visit.worker.id, consented=visit.tx.now)
        return redirect("/")
    leave_url = scope_of(visit).leave_url
    return redirect(leave_url) if leave_url else _declined(visit)


def sign_in(visit: Visit) -> Response:
    if visit.request.method != "POST":
        return visit.show("sign_in.html")
    worker = people.with_token(visit.tx, visit.field("link").strip().rpartition("/")[2])
    if worker is None:
        return visit.show("sign_in.html", 404, unknown=True)
    return _enter(visit, worker) if worker.consented else redirect(f"/join/{worker.token}")


def sign_out(visit: Visit) -> Response:
    if visit.worker and visit.request.method != "POST":
        return visit.show("sign_out.html", link=people.link(visit.market, visit.worker.token))
    response = redirect("/sign-in")
    if visit.request.method == "POST":
        web.sign_out(visit.market, response)
    return response


def _invited(visit: Visit) -> WorkerAccount | GroupInvite:
    token = visit.field("token")
    found = people.with_token(visit.tx, token) or visit.tx.first(select(GroupInvite).where(GroupInvite.token == token))
    if found is None:
        raise not_found("This link is incomplete or has been withdrawn. Ask whoever invited you for a new one.")
    return found


def _name(visit: Visit) -> str:
    return " ".join(visit.field("name").split())[:_NAME_LENGTH]


def _name_required(visit: Visit, invited: WorkerAccount | GroupInvite) -> bool:
    """Whether a name is needed. It is, except with a personal link to a market that pays nobody."""
    return isinstance(invited, GroupInvite) or not visit.market.settings.sandbox


def _enter(visit: Visit, worker: WorkerAccount, url: str = "/") -> Response:
    response = redirect(url)
    web.sign_in(visit.request, visit.market, response, worker)
    return response


def _full(visit: Visit) -> Response:
    gettext = visit.catalogue.gettext
    message = gettext("Every place has been taken. If one of them is yours, come back with your personal link.")
    return visit.show("sign_in.html", 410, title=gettext("This group is full"), message=message)


def _consent_form(visit: Visit, invited: WorkerAccount | GroupInvite | None, *, name_missing: bool = False) -> Response:
    """Show the consent form as to a stranger, since whoever is signed in may have used this computer before."""
    group = isinstance(invited, GroupInvite)
    return visit.show_as_to_stranger(
        "consent.html",
        400 if name_missing else 200,
        text=visit.market.settings.consent,
        ask_name=invited is not None and (group or not invited.name),
        name_required=invited is not None and _name_required(visit, invited),
        name_missing=name_missing,
        form_id=secrets.token_hex(_FORM_ID_LENGTH // 2) if group else None,
    )


def _declined(visit: Visit) -> Response:
    return visit.show_as_to_stranger("declined.html", back=visit.request.url.path)


ROUTES = [
    page("/join/{token}", invitation, public=True),
    page("/join/{token}", join, method="POST", public=True),
    page("/consent", consent, public=True),
    page("/consent", consent, method="POST", public=True),
    page("/sign-in", sign_in, public=True),
    page("/sign-in", sign_in, method="POST", public=True),
    page("/sign-out", sign_out, public=True),
    page("/sign-out", sign_out, method="POST", public=True),
]
