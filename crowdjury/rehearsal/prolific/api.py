"""The stand-in's API: the part of Prolific's that crowdjury uses, in the shapes of Prolific's OpenAPI file.

It keeps the awkward parts: pages of 20 with a 404 past the end, other field names in lists than in details, amounts as
floats, approvals and bonuses that land late, a bonus that is paid as often as it is sent, and 429s.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeVar

from jwt.algorithms import RSAAlgorithm

from crowdjury.market.prolific.work.pricing import MINIMUM_HOURLY
from crowdjury.rehearsal.prolific.state import COUNTRIES, StandIn, StandInStudy, StandInSubmission, costs, new_id

T = TypeVar("T")
Json = dict[str, Any]
Reply = tuple[int, Any]
_MOVES = {
    "PUBLISH": (("UNPUBLISHED",), "ACTIVE"),
    "PAUSE": (("ACTIVE",), "PAUSED"),
    "START": (("PAUSED", "AWAITING REVIEW"), "ACTIVE"),
    "STOP": (("ACTIVE", "PAUSED"), "COMPLETED"),
}
_ROUTES: list[tuple[str, re.Pattern[str], Callable[..., Reply]]] = []


class _Error(Exception):
    def __init__(self, detail: Any, status: int = 400) -> None:
        error = {"status": status, "error_code": 140_000 + status, "title": "Refused", "detail": detail}
        self.reply = status, {"error": error}


def _route(method: str, path: str) -> Callable[[Callable[..., Reply]], Callable[..., Reply]]:
    def add(handler: Callable[..., Reply]) -> Callable[..., Reply]:
        pattern = (path if path.startswith("/") else f"/api/v1/{path}").replace("ID", "([0-9a-f]{24})")
        _ROUTES.append((method, re.compile(pattern), handler))
        return handler

    return add


@dataclass
class Api:
    """The routes. Each handler takes the request's body, or for a GET its query, and then the ids in the path."""

    state: StandIn
    _payments: dict[str, list[tuple[StandInSubmission, int]]] = field(default_factory=dict)
    _approvals: int = 0

    def answer(self, method: str, path: str, query: Json, body: Any, authorization: str) -> Reply:
        try:
            if not authorization.startswith(f"Token {self.state.token or ''}"):
                raise _Error("Authentication credentials were not provided.", 401)
            for verb, pattern, handler in _ROUTES:
                if verb == method and (found := pattern.fullmatch(path)):
                    with self.state.lock:
                        self.state.catch_up()
                        return handler(self, query if method == "GET" else body, *found.groups())
            raise _Error("Not found.", 404)
        except _Error as error:
            return error.reply
        except (KeyError, TypeError, ValueError, ArithmeticError) as error:
            return _Error(f"A field is missing or malformed: {error}").reply

    @_route("GET", "workspaces/")
    def _workspaces(self, query: Json) -> Reply:
        return _titles(self.state.workspaces, query)

    @_route("GET", "workspaces/ID/projects/")
    def _projects(self, query: Json, _workspace: str) -> Reply:
        return _titles(self.state.projects, query, type="PRIVATE")

    @_route("POST", "workspaces/ID/projects/")
    def _create_project(self, body: Json, _workspace: str) -> Reply:
        self.state.projects[project := new_id()] = body["title"]
        return 201, {"id": project, "title": body["title"], "type": "PRIVATE"}

    @_route("GET", "workspaces/ID/balance/")
    def _balance(self, _query: Json, _workspace: str) -> Reply:
        state = self.state
        total = state.funds - state.charged
        return 200, {"currency_code": state.currency, "total_balance": total, "available_balance": state.available}

    @_route("GET", "reward-recommendations/")
    def _hourly(self, query: Json) -> Reply:
        least = MINIMUM_HOURLY[query["currency"]]
        rates = {"min_reward_per_hour": least, "recommended_reward_per_hour": least * 3 // 2}
        return 200, [{"currency": query["currency"], **rates}]

    @_route("POST", "study-cost-calculator/")
    def _calculate(self, body: Json) -> Reply:
        return 200, {"total_cost": float(sum(costs(body["reward"] * body["total_available_places"])))}

    @_route("GET", "filters/")
    def _filters(self, _query: Json) -> Reply:
        country = {"type": "select", "data_type": "ChoiceID", "choices": dict(COUNTRIES.values())}
        number = {"type": "range", "data_type": "integer", "min": 0}
        results = [
            {"filter_id": "current-country-of-residence", "title": "Country of residence", **country},
            {"filter_id": "approval_rate", "title": "Approval rate", **number, "max": 100},
            {"filter_id": "approval_numbers", "title": "Number of approvals", **number, "max": 100_000},
            {
                "filter_id": "previous_studies_blocklist",
                "title": "Exclude earlier studies",
                "type": "select",
                "data_type": "StudyID",
            },
        ]
        return 200, {"results": results}

    @_route("POST", "eligibility-count/")
    def _eligible(self, _body: Json) -> Reply:
        return 200, {"count": 1000}

    @_route("GET", "/.well-known/study/jwks.json")
    def _keys(self, _query: Json) -> Reply:
        key = RSAAlgorithm.to_jwk(self.state.key.public_key(), as_dict=True)
        return 200, {"keys": [{**key, "kid": "stand-in", "alg": "RS256", "use": "sig"}]}

    @_route("GET", "projects/ID/studies/")
    def _studies(self, query: Json, project: str) -> Reply:
        rows = [
            {"id": study.id, "status": study.status} | {key: study.fields[key] for key in ("name", "internal_name")}
            for study in reversed(self.state.studies.values())
            if study.fields["project"] == project
        ]
        return _page(rows, query, links=self.state.page_links)

    @_route("POST", "studies/")
    def _create_study(self, body: Json) -> Reply:
        minutes = body["estimated_completion_time"]
        if body["reward"] * 60 < MINIMUM_HOURLY[self.state.currency] * minutes:
            raise _Error({"reward": ["The reward is below the minimum hourly pay."]})
        if body["maximum_allowed_time"] < 2 + 2 * minutes + 2 * math.sqrt(minutes):
            raise _Error({"maximum_allowed_time": ["Too short for the estimated completion time."]})
        _find(self.state.projects, body["project"])
        study = StandInStudy({"internal_name": None, "filters": [], **body})
        self.state.studies[study.id] = study
        return 201, _study(study)

    @_route("GET", "studies/ID/")
    def _get_study(self, _query: Json, study: str) -> Reply:
        return 200, _study(_find(self.state.studies, study))

    @_route("PATCH", "studies/ID/")
    def _patch_study(self, body: Json, study_id: str) -> Reply:
        study = _find(self.state.studies, study_id)
        if study.status != "UNPUBLISHED":
            more = body["total_available_places"] - study.fields["total_available_places"]
            if more < 0 or set(body) != {"total_available_places"}:
                raise _Error("A published study can only be given more places.")
            self._afford(sum(costs(more * study.fields["reward"])))
            if more and study.status in ("COMPLETED", "AWAITING REVIEW") and not self._stopped_for_good(study):
                study.status, study.stopped = "ACTIVE", False
        study.fields |= body
        return 200, _study(study)

    @_route("POST", "studies/ID/transition/")
    def _move_study(self, body: Json, study_id: str) -> Reply:
        study = _find(self.state.studies, study_id)
        sources, target = _MOVES[body["action"]]
        if study.status not in sources or self._stopped_for_good(study):
            raise _Error([f"A study that is {study.status} cannot {body['action']}."])
        if body["action"] == "PUBLISH":
            self._afford(sum(costs(study.free * study.fields["reward"])))
        study.status, study.stopped = target, False
        if body["action"] == "STOP":
            self.state.stop(study)
        return 200, _study(study)

    @_route("GET", "studies/ID/cost/")
    def _cost(self, _query: Json, study_id: str) -> Reply:
        def breakdown(amounts: list[int]) -> Json:
            sums = (sum(costs(amount)[part] for amount in amounts) for part in range(3))
            parts = ({"amount": float(total), "currency": self.state.currency} for total in sums)
            return dict(zip(("rewards", "fees", "tax"), parts, strict=True))

        submissions = _find(self.state.studies, study_id).submissions
        bonuses = [bonus for submission in submissions for bonus in submission.bonuses]
        return 200, {"rewards": breakdown([sum(entry.pay for entry in submissions)]), "bonuses": breakdown(bonuses)}

    @_route("GET", "submissions/")
    def _submissions(self, query: Json) -> Reply:
        rows = [
            _submission(entry)
            | {"participant_id": entry.participant, "study_code": entry.code, "has_siblings": False, "ip": "192.0.2.7"}
            for entry in _find(self.state.studies, query["study"]).submissions
        ]
        return _page(rows, query, links=self.state.page_links)

    @_route("GET", "submissions/ID/")
    def _get_submission(self, _query: Json, submission: str) -> Reply:
        return 200, _detail(_find(self.state.submissions, submission))

    @_route("POST", "submissions/ID/transition/")
    def _decide(self, body: Json, submission_id: str) -> Reply:
        submission = _find(self.state.submissions, submission_id)
        status = {"APPROVE": "APPROVED", "REJECT": "REJECTED"}[body["action"]]
        self._approvals += 1
        if self.state.throttle and self._approvals % self.state.throttle == 0:
            raise _Error("Too many requests for this wallet.", 429)
        if submission.status not in ("AWAITING REVIEW", status):
            raise _Error(f"A submission that is {submission.status} cannot be reviewed.")
        if status == "REJECTED" and not (len(body["message"]) >= 100 and body["rejection_category"]):
            raise _Error({"message": ["A rejection needs a category and at least 100 characters."]})

        def land() -> None:
            if submission.status == "AWAITING REVIEW":
                submission.status = status

        self.state.later(land)
        return 200, _detail(submission)

    @_route("POST", "submissions/ID/request-return/")
    def _request_return(self, _body: Json, submission_id: str) -> Reply:
        submission = _find(self.state.submissions, submission_id)
        submission.return_requested = self.state.clock.now()
        return 200, _detail(submission)

    @_route("POST", "submissions/bonus-payments/")
    def _set_up_bonus(self, body: Json) -> Reply:
        study = _find(self.state.studies, body["study_id"])
        took_part = {key: entry for entry in study.submissions for key in (entry.id, entry.participant)}
        lines = (line.split(",") for line in body["csv_bonuses"].splitlines())
        self._payments[payment := new_id()] = [(took_part[who], int(Decimal(major) * 100)) for who, major in lines]
        amount, fees, vat = map(float, costs(sum(cents for _, cents in self._payments[payment])))
        totals = {"amount": amount, "fees": fees, "vat": vat, "total_amount": amount + fees + vat}
        return 201, {"id": payment, "study": study.id, **totals}

    @_route("POST", "bulk-bonus-payments/ID/pay/")
    def _pay_bonus(self, _body: None, payment: str) -> Reply:
        bonuses = _find(self._payments, payment)
        self._afford(sum(sum(costs(cents)) for _, cents in bonuses))

        def land() -> None:
            for submission, cents in bonuses:
                submission.bonuses.append(cents)

        self.state.later(land)
        return 202, "The bonuses will be paid shortly."

    def _stopped_for_good(self, study: StandInStudy) -> bool:
        return study.stopped and self.state.stop_is_final

    def _afford(self, cents: int) -> None:
        if cents > self.state.available:
            raise _Error("The workspace has insufficient funds.")


def _find(known: dict[str, T], key: str) -> T:
    if key not in known:
        raise _Error("Not found.", 404)
    return known[key]


def _titles(titles: dict[str, str], query: Json, **shared: str) -> Reply:
    rows = [{"id": key, "title": title, **shared} for key, title in titles.items()]
    return 200, {"results": rows[: int(query.get("limit", 20))]}


def _page(rows: list[Json], query: Json, *, links: bool) -> Reply:
    page, size = int(query.get("page", 1)), min(100, int(query.get("page_size", 20)))
    last = max(1, math.ceil(len(rows) / size))
    if not 1 <= page <= last:
        raise _Error("Invalid page.", 404)
    reply: Json = {"results": rows[(page - 1) * size : page * size]}
    if links:
        pages = {"self": page, "next": page + 1, "previous": page - 1, "last": last}
        hrefs = {name: {"href": f"?page={n}" if 1 <= n <= last else None, "title": name} for name, n in pages.items()}
        reply |= {"meta": {"count": len(rows)}, "_links": hrefs}
    return 200, reply


def _study(study: StandInStudy) -> Json:
    return study.fields | {"id": study.id, "status": study.status, "reward": float(study.fields["reward"])}


def _submission(entry: StandInSubmission) -> Json:
    def time(moment: datetime | None) -> str | None:
        return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ") if moment else None

    return {
        "id": entry.id,
        "status": entry.status,
        "started_at": time(entry.started),
        "completed_at": time(entry.completed),
        "return_requested": time(entry.return_requested),
        "bonus_payments": list(map(float, entry.bonuses)),
    }


def _detail(entry: StandInSubmission) -> Json:
    names = {"participant": entry.participant, "entered_code": entry.code, "study_id": entry.study.id}
    return _submission(entry) | names
