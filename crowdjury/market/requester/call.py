"""A call to the Requester API, with its caller, paging and request tokens."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from sqlalchemy import bindparam, update
from sqlmodel import col, select
from sqlmodel.sql.expression import Select

from crowdjury.market.questions import question
from crowdjury.market.refusals import Invalid, Refusal
from crowdjury.market.store import Tx, new_id
from crowdjury.market.tables import RequesterAccount, RequestToken
from crowdjury.market.work import files
from crowdjury.protocol import Json

T = TypeVar("T")
_DEFAULT_PAGE = 10
FULL_REPLY = 8 * 2**20  # characters: more than 100 HITs of the size that MTurk allowed


@dataclass(frozen=True)
class Call:
    """One signed and validated request."""

    tx: Tx
    requester_id: str
    given: Json

    def page(self, name: str, query: Select[int, T], show: Callable[[T], Json], **parameters: object) -> Json:
        """List one page, oldest first. `query` selects a table's `seq`, and then what `show` takes.

        As on MTurk, every page that has rows has a NextToken. A page ends early once it holds `FULL_REPLY` characters,
        so where rows can be large, select their ids and let `show` read them.
        """
        after = self.given.get("NextToken", "0")
        if not re.fullmatch("[0-9]{1,9}", after):
            raise Invalid("NextToken is not one that this market gave out.")
        most = self.given.get("MaxResults", _DEFAULT_PAGE)
        shown: list[Json] = []
        next_token, size = None, 0
        for number, row in self.tx.rows(_paged(query), after=int(after), most=most, **parameters):
            shown.append(show(row))
            next_token = str(number)
            size += sum(len(value) for value in shown[-1].values() if isinstance(value, str))
            if size >= FULL_REPLY:
                break
        return present(NextToken=next_token, NumResults=len(shown)) | {name: shown}

    def shares_market(self) -> bool:
        """Whether the market has another requester."""
        return (
            self.tx.first(select(RequesterAccount.id).where(RequesterAccount.id != self.requester_id).limit(1))
            is not None
        )

    def checked_page(self, parameter: str) -> question.ParsedQuestion:
        """Read the call's Question or Test, and refuse one that workers could not answer or whose files are missing."""
        page = question.check(self.given[parameter], parameter)
        files.check_named(self.tx, self.requester_id, page.html or "")
        return page

    def claim_token(self, kind: str, result: str, *, lifetime: int | None = None) -> str | None:
        """Tie the call's UniqueRequestToken to `result`. If it was used before, return that call's result instead."""
        if "UniqueRequestToken" not in self.given:
            return None
        key = {"requester_id": self.requester_id, "kind": kind, "token": self.given["UniqueRequestToken"]}
        expires = None if lifetime is None else self.tx.now + lifetime
        if self.tx.add_if_new(RequestToken(**key, result=result, expires=expires)):
            return None
        lapsed = update(RequestToken).filter_by(**key).where(col(RequestToken.expires) <= self.tx.now)
        if self.tx.execute(lapsed.values(result=result, expires=expires)):
            return None
        return self.tx.only(select(RequestToken.result).filter_by(**key))

    def once(self, kind: str) -> None:
        """Refuse a repeat of this call's token, however late it comes."""
        if first := self.claim_token(kind, new_id()):
            token = self.given["UniqueRequestToken"]
            raise Refusal(
                "DuplicateCall", f'The idempotency token "{token}" has already been used, by request {first}.'
            )


@lru_cache(maxsize=64)
def _paged(query: Select[int, T]) -> Select[int, T]:
    seq = query.selected_columns[0]
    return query.where(seq > bindparam("after")).order_by(seq).limit(bindparam("most"))


def present(**members: object) -> Json:
    """Return a reply's members without those that are None, which the protocol leaves out."""
    return {name: value for name, value in members.items() if value is not None}
