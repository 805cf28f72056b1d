"""The MTurk Requester API through boto3: concurrent calls, retries, and its errors as ours."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

import botocore.exceptions

from crowdjury.batches import batched
from crowdjury.errors import InputError, ServiceError
from crowdjury.orchestrator.mturk.features import Features
from crowdjury.orchestrator.mturk.pacing import Backoff, Pace
from crowdjury.progress import Progress, silent
from crowdjury.protocol import BRIEF_REPLIES, BULK_REVIEW, MAX_BULK_IDS, Json, add_extensions

if TYPE_CHECKING:
    from botocore.client import BaseClient
    from botocore.loaders import Loader

_CLOSED = (
    " Amazon closed Mechanical Turk on 2026-09-30. Leave out --endpoint to use crowdjury's own market, "
    "with invited workers or Prolific's."
)
_THREADS = 32
_BATCH = 256
_READ_TIMEOUT = 20
_CONNECTION_FAULTS = (
    botocore.exceptions.ConnectionError,
    botocore.exceptions.HTTPClientError,
    botocore.exceptions.IncompleteReadError,
)

Job = TypeVar("Job")
Result = TypeVar("Result")


class RefusedError(ServiceError):
    """The market understood a call and said no."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self._said = f"{code} {message}".lower()

    def says(self, *fragments: str) -> bool:
        """MTurk's error codes are not all documented, so this looks in the code and the message alike."""
        return any(fragment.lower() in self._said for fragment in fragments)


class OutOfFundsError(ServiceError):
    """The requester account cannot cover a call."""


def is_amazon(endpoint: str) -> bool:
    return (urlsplit(endpoint).hostname or "").endswith(".amazonaws.com")


def make_client(endpoint: str, keys: tuple[str, str] | None = None) -> "BaseClient":
    """Return a boto3 client. Without `keys` it takes AWS's usual variables or profile, never a metadata service's."""
    import boto3  # slow to import, and a report needs no client
    from botocore.config import Config
    from botocore.session import get_session

    # botocore fails on a profile that no longer exists, even where it has no use for one.
    own_keys = keys or (os.environ.get("AWS_ACCESS_KEY_ID") and os.environ.get("AWS_SECRET_ACCESS_KEY"))
    session = get_session({"profile": (None, None, None, None)} if own_keys else None)
    session.register_component("data_loader", _service_models())
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_utc_time)
    if keys:
        session.set_credentials(*keys)
    try:
        for provider in ("iam-role", "container-role"):
            session.get_component("credential_provider").remove(provider)
        if session.get_credentials() is None:
            raise InputError(
                f"There is no key for {endpoint}. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; a market's "
                f"operator makes them with `crowdjury market key`.{_CLOSED if is_amazon(endpoint) else ''}"
            )
        config = Config(
            retries={"total_max_attempts": 1},  # `Requester.call` retries, and paces all threads together
            max_pool_connections=_THREADS,
            connect_timeout=5,
            read_timeout=_READ_TIMEOUT,
            parameter_validation=False,
            proxies={} if urlsplit(endpoint).hostname in ("127.0.0.1", "localhost") else None,
        )
        return boto3.Session(botocore_session=add_extensions(session)).client(
            "mturk", "us-east-1", endpoint_url=endpoint, config=config
        )
    except (botocore.exceptions.BotoCoreError, ValueError) as error:
        raise InputError(f"Cannot make a client for {endpoint}: {error}") from error


def _utc_time(seconds: float) -> datetime:
    """botocore's own parser looks up the local time zone for each value, which is most of the cost of a list."""
    return datetime.fromtimestamp(seconds, UTC)


@cache
def _service_models() -> "Loader":
    """One loader serves every client, since finding and parsing botocore's models is most of the cost of making one."""
    from botocore.loaders import create_loader

    return create_loader()


class Requester:
    """A client that retries. So each call must be safe to repeat: it reads, sets a state, or has a request token."""

    def __init__(self, client: "BaseClient", *, threads: int = _THREADS, progress: Progress = silent) -> None:
        self.client, self.progress = client, progress
        self._threads = threads
        self._endpoint = client.meta.endpoint_url
        self._pace = Pace()

    @cached_property
    def features(self) -> Features:
        if is_amazon(self._endpoint):
            return Features()
        try:
            reply = self.call("get_market_features")
        except RefusedError as error:
            if not error.says("UnknownOperation", "InvalidAction", "not supported", "NotImplemented"):
                raise
            return Features()
        return Features(frozenset(reply["Extensions"]), reply["MaxQuestionBytes"])

    @property
    def brief(self) -> dict[str, bool]:
        """The parameter that leaves pages out of a reply about HITs, where the market has it."""
        return {"OmitQuestion": True} if BRIEF_REPLIES in self.features.extensions else {}

    def hit(self, hit_id: str | None) -> Json:
        return self.call("get_hit", HITId=hit_id, **self.brief)["HIT"]

    def call(self, operation: str, **parameters: object) -> Json:
        """Call the boto3 method `operation`, and try again while the market throttles, fails or cannot be reached."""
        backoff = Backoff(self._pace)
        while True:
            sent_at = self._pace.wait()
            try:
                reply = getattr(self.client, operation)(**parameters)
            except botocore.exceptions.ClientError as error:
                fault, status = error.response["Error"], error.response["ResponseMetadata"]["HTTPStatusCode"]
                cause = f"{fault.get('Code')}: {fault.get('Message')}"
                throttled = status == 429 or "Throttl" in fault.get("Code", "")
                if not throttled and status < 500 and fault.get("Code") != "ServiceFault":
                    raise self._refusal(operation, cause, error.response.get("TurkErrorCode", "")) from error
            except _CONNECTION_FAULTS as error:
                cause, throttled = str(error), False
            else:
                self._pace.speed_up()
                return reply
            if not backoff.wait_to_retry(sent_at, throttled=throttled):
                advice = " Nothing is lost: run the command again when the market is back."
                raise ServiceError(self._describe(operation, cause, advice))

    def listing(self, operation: str, key: str, *, enough: float = math.inf, **parameters: object) -> Iterator[Json]:
        """Yield the rows of a paged list. Its last page still carries a token, so knowing `enough` saves a call."""
        while True:
            page = self.call(operation, MaxResults=100, **parameters)
            yield from page.get(key, ())
            enough -= len(page.get(key, ()))
            if enough <= 0 or not page.get("NextToken"):
                return
            parameters["NextToken"] = page["NextToken"]

    def each(
        self,
        what: str,
        jobs: Sequence[Job],
        do: Callable[[Job], Result],
        before: Callable[[Sequence[Job]], None] | None = None,
        in_bulk: Callable[[Sequence[Job]], list[Result]] | None = None,
        threads: int = _THREADS,
    ) -> Iterator[list[tuple[Job, Result]]]:
        """Run `do` on every job, and yield the results a batch at a time for the caller to commit.

        `before` is given each batch first. A failure is raised after its batch's successes have been yielded.

        `in_bulk` does several jobs through the extension `bulk-review`. It is used where there are more jobs than can
        be sent at once. Jobs for which it is refused are done singly, since `do` knows what each refusal means.
        """
        failures: list[Exception] = []
        halt = threading.Event()

        def attempt(group: Sequence[Job]) -> list[tuple[Job, Result]]:
            done = []
            try:
                if in_bulk and len(group) > 1 and not halt.is_set():
                    with suppress(RefusedError):
                        return list(zip(group, in_bulk(group), strict=True))
                for job in group:
                    if not halt.is_set():
                        done.append((job, do(job)))
            except Exception as error:
                failures.append(error)
                halt.set()
            return done

        grouped = in_bulk and len(jobs) > _THREADS and BULK_REVIEW in self.features.extensions
        threads = min(threads, self._threads)
        with ThreadPoolExecutor(threads) as pool:
            map_groups = pool.map if threads > 1 else map
            try:
                for number, batch in enumerate(batched(jobs, _BATCH)):
                    if before:
                        before(batch)
                    groups = batched(batch, MAX_BULK_IDS if grouped else 1)
                    yield [pair for done in map_groups(attempt, groups) for pair in done]
                    if failures:
                        raise failures[0]
                    if len(jobs) > _BATCH:
                        self.progress(what, number * _BATCH + len(batch), len(jobs))
            finally:
                halt.set()

    def _refusal(self, operation: str, cause: str, code: str) -> ServiceError:
        refusal = RefusedError(self._describe(operation, cause), code)
        return OutOfFundsError(cause) if refusal.says("InsufficientFunds", "insufficient funds") else refusal

    def _describe(self, operation: str, cause: str, advice: str = "") -> str:
        name = self.client.meta.method_to_api_mapping[operation]
        return (
            f"{name} failed at {self._endpoint}. {cause.rstrip('.')}.{_CLOSED if is_amazon(self._endpoint) else advice}"
        )
