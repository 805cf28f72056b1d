"""What all operations share: who is calling, paging and request tokens."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from crowdjury.market.refusals import Invalid, Refusal
from crowdjury.market.store import Row, Tx, new_id

Json = dict[str, Any]
_DEFAULT_PAGE = 10


@dataclass(frozen=True)
class Call:
    """One signed and validated request."""

    tx: Tx
    requester_id: str
    given: Json

    def page(self, name: str, sql: str, show: Callable[[Row], Json], **parameters: Any) -> Json:
        """List rows, oldest first. `sql` calls its main table `x` and ends in a WHERE clause; it may use :requester.

        As on MTurk, every page that has rows has a NextToken.
        """
        after = self.given.get("NextToken", "0")
        if not re.fullmatch("[0-9]{1,9}", after):
            raise Invalid("NextToken is not one that this market gave out.")
        rows = self.tx.all(
            f"{sql} AND x.seq > :after ORDER BY x.seq LIMIT :limit",
            requester=self.requester_id,
            after=int(after),
            limit=self.given.get("MaxResults", _DEFAULT_PAGE),
            **parameters,
        )
        return present(NextToken=str(rows[-1].seq) if rows else None, NumResults=len(rows)) | {name: [*map(show, rows)]}

    def claim_token(self, kind: str, result: str, *, lifetime: int | None = None) -> str | None:
        """Tie the call's UniqueRequestToken to `result`. If it was used before, return that call's result instead."""
        if "UniqueRequestToken" not in self.given:
            return None
        key = {"requester": self.requester_id, "kind": kind, "token": self.given["UniqueRequestToken"]}
        claimed = self.tx.run(
            "INSERT INTO market_request_token (requester_id, kind, token, result, expires)"
            " VALUES (:requester, :kind, :token, :result, :expires) ON CONFLICT (requester_id, kind, token)"
            " DO UPDATE SET result = :result, expires = :expires WHERE market_request_token.expires <= :now",
            result=result,
            expires=lifetime and self.tx.now + lifetime,
            now=self.tx.now,
            **key,
        )
        sql = "SELECT result FROM market_request_token WHERE (requester_id, kind, token) = (:requester, :kind, :token)"
        return None if claimed else self.tx.value(sql, **key)

    def once(self, kind: str) -> None:
        """Refuse a repeat of this call's token, however late it comes."""
        if first := self.claim_token(kind, new_id()):
            token = self.given["UniqueRequestToken"]
            raise Refusal(
                "DuplicateCall", f'The idempotency token "{token}" has already been used, by request {first}.'
            )


def present(**members: Any) -> Json:
    """Return a reply's members without those that are None, which the protocol leaves out."""
    return {name: value for name, value in members.items() if value is not None}
