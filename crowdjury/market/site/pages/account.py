"""A worker's own pages: earnings, messages and settings."""

from sqlalchemy import update
from sqlmodel import col, select
from starlette.responses import Response

from crowdjury.language import translatable
from crowdjury.market import people
from crowdjury.market.pay import payouts
from crowdjury.market.screening import eligibility
from crowdjury.market.site.pages import joining
from crowdjury.market.site.web import Visit, page, redirect
from crowdjury.market.tables import Entry, Message, RequesterAccount, StoredAssignment, StoredHITType, WorkerAccount

_SHOWN = 200  # rows of history on a page
_NOTICES = (
    translatable("Qualification granted: %(name)s"),
    translatable("Qualification refused: %(name)s"),
    translatable("Qualification revoked: %(name)s"),
)


def earnings(visit: Visit) -> Response:
    tx, worker = visit.tx, visit.signed_in
    work = (
        select(StoredAssignment, StoredHITType.title, RequesterAccount.currency)
        .join(StoredHITType, col(StoredHITType.id) == StoredAssignment.type_id)
        .join(RequesterAccount, col(RequesterAccount.id) == StoredAssignment.requester_id)
        .where(StoredAssignment.worker_id == worker.id, col(StoredAssignment.submitted).is_not(None))
    )
    payments = select(Entry).where(Entry.worker_id == worker.id, Entry.kind != "reward")
    return visit.show(
        "earnings.html",
        totals=payouts.earnings(tx, worker.id),
        work=tx.rows(work.order_by(col(StoredAssignment.seq).desc()).limit(_SHOWN)),
        payments=tx.rows(payments.order_by(col(Entry.seq).desc()).limit(_SHOWN)),
        shown=_SHOWN,
        approval_rate=eligibility.approval_rate(worker),
        link=people.link(visit.market, worker.token),
    )


def inbox(visit: Visit) -> Response:
    theirs = col(Message.worker_id) == visit.signed_in.id
    messages = visit.tx.rows(select(Message).where(theirs).order_by(col(Message.seq).desc()).limit(_SHOWN))
    visit.tx.execute(update(Message).where(theirs, ~col(Message.seen)).values(seen=True))
    return visit.show("inbox.html", messages=[(_subject(visit, message), message) for message in messages])


def _subject(visit: Visit, message: Message) -> str:
    """Translate a notice that the market wrote itself. It is stored before the reader's language is known."""
    kind, _, name = message.subject.partition(": ")
    notice = f"{kind}: %(name)s"
    return visit.catalogue.gettext(notice, name=name) if notice in _NOTICES else message.subject


def adult_content(visit: Visit) -> Response:
    visit.tx.update(WorkerAccount, visit.signed_in.id, adult_content=visit.field("agree") == "yes")
    return redirect("/")


ROUTES = [
    *joining.ROUTES,
    page("/earnings", earnings),
    page("/inbox", inbox),
    page("/adult-content", adult_content, method="POST"),
]
