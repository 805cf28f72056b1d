"""Operations on the requester's account, the market's features and the site's language."""

from sqlmodel import select

from crowdjury import protocol
from crowdjury.market.pay.accounts import Balance
from crowdjury.market.refusals import Refusal
from crowdjury.market.requester.call import Call
from crowdjury.market.site import languages
from crowdjury.market.statements import total
from crowdjury.market.tables import Entry, RequesterAccount
from crowdjury.money import from_cents
from crowdjury.protocol import Json
from crowdjury.protocol.files import MAX_FILE_BYTES


def get_market_features(call: Call) -> Json:
    return {
        "Extensions": list(protocol.EXTENSIONS),
        "MaxQuestionBytes": protocol.MAX_QUESTION_BYTES,
        "MaxFileBytes": MAX_FILE_BYTES,
    }


def update_site_language(call: Call) -> None:
    if call.shares_market():
        raise Refusal("SharedMarket", "On a market with several requesters, the operator chooses the site's language.")
    languages.request(call.tx, call.given["Language"], call.given.get("Catalogue"))


def get_account_balance(call: Call) -> Json:
    return _show_balance(call.tx.need(RequesterAccount, call.requester_id))


def get_account_statement(call: Call) -> Json:
    # One query, since on PostgreSQL a second could see a later moment.
    fees = (
        select(total(Entry.cents))
        .where(Entry.kind == "fee", Entry.requester_id == RequesterAccount.id)
        .scalar_subquery()
    )
    account, charges = call.tx.only(select(RequesterAccount, fees).where(RequesterAccount.id == call.requester_id))
    return _show_balance(account) | {
        "Currency": account.currency,
        "Funded": from_cents(account.funded),
        "Spent": from_cents(Balance.of(account).spent.cents),
        "RecruiterCharges": from_cents(charges),
    }


def _show_balance(account: RequesterAccount) -> Json:
    return {"AvailableBalance": from_cents(account.available), "OnHoldBalance": from_cents(account.held)}
