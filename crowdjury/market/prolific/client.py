"""Prolific's API. Its replies are translated here, once; money is in minor units everywhere but on the bonus wire."""

import os
import ssl
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import count
from typing import Any, NoReturn

import httpx

from crowdjury.clock import Clock
from crowdjury.errors import InputError, ServiceError
from crowdjury.market.prolific.addresses import has_token, is_loopback
from crowdjury.market.store import Market
from crowdjury.money import from_cents

_PAGE = 100  # the largest size that is known to work
_TIMEOUT_SECONDS = 15
_ONCE_TIMEOUT_SECONDS = 30  # giving up on a call that cannot be repeated leaves it in doubt
_IMPATIENT_SECONDS = 4


class Refused(ServiceError):
    """The call certainly had no effect. After any other ServiceError it may have had one."""


class NotFound(Refused):
    """Prolific knows no such thing."""


class NotSent(Refused):
    """No connection was made, so the call can be made again."""


class _TimedOut(ServiceError):
    """Prolific hangs. Asking again at once would only multiply the wait."""


# A 429 is not among these, since Prolific does not promise that a throttled call did nothing.
_ERRORS = {400: Refused, 403: Refused, 404: NotFound}


class _Reply(dict[str, Any]):
    """A JSON object in which a missing field is a clear error."""

    def __missing__(self, name: str) -> NoReturn:
        raise ServiceError(f"Prolific's reply has no {name!r}. Its API may have changed; try a newer crowdjury.")


@dataclass(frozen=True)
class ProlificSubmission:
    """One person's sitting as Prolific sees it. Only the detail reply names the study and the bonuses paid."""

    id: str
    participant: str
    status: str
    code: str | None
    study: str | None = None
    bonuses: tuple[int, ...] = ()
    started: int | None = None  # seconds since the epoch


@dataclass(frozen=True)
class StudyState:
    status: str
    places: int  # in all, taken or not


def connect(market: Market, api: str) -> "ProlificClient":
    """Return a client with the token in PROLIFIC_TOKEN. A sandbox market needs none, and gets only a stand-in."""
    if market.settings.sandbox:
        if not is_loopback(api):
            raise InputError("This market has play money, and Prolific charges real money. Use the live market.")
        return ProlificClient(_http(api, "rehearsal"), market.clock)
    if not has_token():
        raise InputError("Set the environment variable PROLIFIC_TOKEN to an API token from your Prolific settings.")
    return ProlificClient(_http(api, os.environ["PROLIFIC_TOKEN"].strip()), market.clock)


@lru_cache(maxsize=4)
def _http(api: str, token: str) -> httpx.Client:
    headers = {"Authorization": f"Token {token}"}
    return httpx.Client(base_url=f"{api}/api/v1/", headers=headers, trust_env=not is_loopback(api), verify=tls())


@cache
def tls() -> ssl.SSLContext:
    """Return httpx's usual TLS settings, loaded once: reading the root certificates is slow."""
    return httpx.create_ssl_context()


@dataclass(frozen=True)
class ProlificClient:
    http: httpx.Client
    clock: Clock
    timeout: float = _TIMEOUT_SECONDS
    pauses: tuple[float, ...] = (0.5, 1, 2)  # before each retry

    def impatient(self) -> "ProlificClient":
        """Return a client that gives up within seconds, for when a person is waiting."""
        return replace(self, timeout=_IMPATIENT_SECONDS, pauses=self.pauses[:1])

    def workspaces(self) -> dict[str, str]:
        return self._titles("workspaces/")

    def projects(self, workspace: str) -> dict[str, str]:
        return self._titles(f"workspaces/{workspace}/projects/")

    def create_project(self, workspace: str, title: str) -> str:
        return self._call("POST", f"workspaces/{workspace}/projects/", {"title": title}, once=True)["id"]

    def balance(self, workspace: str) -> tuple[int, str]:
        """Return what is not yet committed to studies, and its currency."""
        reply = self._call("GET", f"workspaces/{workspace}/balance/")
        return round(reply["available_balance"]), reply["currency_code"]

    def minimum_hourly(self, workspace: str, currency: str) -> int:
        current = self._call("GET", "reward-recommendations/", workspace_id=workspace, currency=currency)[0]
        return current["min_reward_per_hour"]

    def price(self, reward: int, places: int) -> int:
        """Return the cost with fee and VAT."""
        body = {"reward": reward, "total_available_places": places}
        return round(self._call("POST", "study-cost-calculator/", body)["total_cost"])

    def filters(self, workspace: str) -> dict[str, dict[str, Any]]:
        return {entry["filter_id"]: entry for entry in self._call("GET", "filters/", workspace_id=workspace)["results"]}

    def eligible(self, workspace: str, filters: list[dict[str, Any]]) -> int:
        """Count the people who pass `filters`. Anything under 25 reads 0."""
        return round(self._call("POST", "eligibility-count/", {"filters": filters, "workspace_id": workspace})["count"])

    def find_study(self, project: str, internal_name: str) -> str | None:
        studies = self._pages(f"projects/{project}/studies/", ordering="-date_created")
        return next((study["id"] for study in studies if study.get("internal_name") == internal_name), None)

    def create_study(self, draft: dict[str, Any]) -> str:
        return self._call("POST", "studies/", draft, once=True)["id"]

    def study(self, study: str) -> StudyState:
        reply = self._call("GET", f"studies/{study}/")
        return StudyState(reply["status"], round(reply["total_available_places"]))

    def move_study(self, study: str, action: str) -> None:
        self._call("POST", f"studies/{study}/transition/", {"action": action}, once=True)

    def set_places(self, study: str, total: int) -> None:
        """Set the number of places in all. Repeating this adds none."""
        self._call("PATCH", f"studies/{study}/", {"total_available_places": total})

    def cost(self, study: str) -> tuple[int, int]:
        """Return what participants have received, and that with fees and VAT."""
        reply = self._call("GET", f"studies/{study}/cost/")
        parts = [reply["rewards"], reply["bonuses"]]
        pay, fees, tax = (sum(part[name]["amount"] for part in parts) for name in ("rewards", "fees", "tax"))
        return round(pay), round(pay + fees + tax)

    def submissions(self, study: str) -> list[ProlificSubmission]:
        rows = self._pages("submissions/", study=study, ordering="started_at")
        return [
            ProlificSubmission(row["id"], row["participant_id"], row["status"], row.get("study_code")) for row in rows
        ]

    def submission(self, submission: str) -> ProlificSubmission:
        row = self._call("GET", f"submissions/{submission}/")
        return ProlificSubmission(
            row["id"],
            row.get("participant", ""),
            row["status"],
            row.get("entered_code"),
            study=row["study_id"],
            bonuses=tuple(map(round, row.get("bonus_payments") or ())),
            started=_seconds(row.get("started_at")),
        )

    def approve(self, submission: str) -> None:
        self._call("POST", f"submissions/{submission}/transition/", {"action": "APPROVE"})

    def reject(self, submission: str, message: str) -> None:
        body = {"action": "REJECT", "message": message, "rejection_category": "OTHER"}
        self._call("POST", f"submissions/{submission}/transition/", body)

    def request_return(self, submission: str, reason: str) -> None:
        self._call("POST", f"submissions/{submission}/request-return/", {"request_return_reasons": [reason]})

    def set_up_bonus(self, study: str, submission: str, cents: int) -> tuple[str, int]:
        """Prepare a bonus, which pays nothing. Return the payment's id and its cost with fee and VAT."""
        body = {"study_id": study, "csv_bonuses": f"{submission},{from_cents(cents)}"}
        reply = self._call("POST", "submissions/bonus-payments/", body)
        if round(reply.get("amount", cents)) != cents:
            raise Refused(f"Prolific read a bonus of {cents} in minor units as {reply['amount']}, so it was not paid.")
        return reply["id"], round(reply["total_amount"])

    def pay_bonus(self, payment: str) -> None:
        """Pay a prepared bonus. Every call pays again."""
        self._call("POST", f"bulk-bonus-payments/{payment}/pay/", once=True)

    def signing_keys(self) -> list[dict[str, Any]]:
        return self._call("GET", str(self.http.base_url.join("/.well-known/study/jwks.json")))["keys"]

    def _titles(self, path: str) -> dict[str, str]:
        return {entry["id"]: entry["title"] for entry in self._call("GET", path, limit=1000)["results"]}

    def _pages(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Yield each row of a list once. The OpenAPI file promises neither `_links` nor `meta`, nor a page size."""
        seen: set[str] = set()
        for page in count(1):
            try:
                reply = self._call("GET", path, page=page, page_size=_PAGE, **query)
            except NotFound:
                if page == 1:
                    raise
                return  # a page past the end
            new = [row for row in reply["results"] if row["id"] not in seen]
            seen.update(row["id"] for row in new)
            yield from new
            if not new or _is_last_page(reply, len(seen)):
                return

    def _call(self, method: str, path: str, body: Any = None, *, once: bool = False, **query: Any) -> Any:
        """Make a call, and again after a 429 or a fault unless a repeat could take effect twice (`once`)."""
        if once:
            return self._send(method, path, body, query, _ONCE_TIMEOUT_SECONDS)
        for pause in self.pauses:
            try:
                return self._send(method, path, body, query, self.timeout)
            except (Refused, _TimedOut):
                raise
            except ServiceError:
                self.clock.sleep(pause)
        return self._send(method, path, body, query, self.timeout)

    def _send(self, method: str, path: str, body: Any, query: dict[str, Any], timeout: float) -> Any:
        try:
            reply = self.http.request(method, path, json=body, params=query or None, timeout=timeout)
            if reply.is_success:
                return reply.json(object_hook=_Reply)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise NotSent(f"Prolific cannot be reached at {self.http.base_url}: {error}") from None
        except httpx.TimeoutException:
            raise _TimedOut(f"Prolific did not answer {method} {path} within {timeout:g} seconds.") from None
        except (httpx.HTTPError, ValueError) as error:
            raise ServiceError(f"Prolific's reply to {method} {path} was lost: {error}") from None
        if reply.status_code == 401:
            raise Refused("Prolific does not accept the token. Set PROLIFIC_TOKEN to one from your Prolific settings.")
        token = self.http.headers["Authorization"].removeprefix("Token ")
        message = f"Prolific answered {method} {path} with {reply.status_code}: {_reason(reply).replace(token, '...')}"
        raise _ERRORS.get(reply.status_code, ServiceError)(message[:500])


def _is_last_page(reply: dict[str, Any], rows_so_far: int) -> bool:
    links, total = reply.get("_links") or {}, (reply.get("meta") or {}).get("count")
    if "next" in links:
        return not (links["next"] or {}).get("href")
    return total is not None and rows_so_far >= total


def _seconds(time: str | None) -> int | None:
    try:
        moment = datetime.fromisoformat(time or "")
    except ValueError:
        return None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def _reason(reply: httpx.Response) -> str:
    """Errors come with or without an `error` wrapper, and their detail as text, a list or a map."""
    try:
        body = reply.json()
        return str(body.get("error", body)["detail"])
    except (ValueError, KeyError, TypeError, AttributeError):
        return reply.reason_phrase
