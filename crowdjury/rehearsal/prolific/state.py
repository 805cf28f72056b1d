"""What the Prolific stand-in remembers, and what its participants can do. No money here is real."""

import secrets
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from crowdjury.clock import Clock

# Choice ids are not ISO codes, and a client has to look them up.
_LABELS = (files(__package__) / "countries.txt").read_text(encoding="utf-8").splitlines()[1:]
COUNTRIES = {line[:2]: (str(index), line[3:]) for index, line in enumerate(_LABELS)}
FEE, VAT = 1 / 3, 0.2  # the academic fee, and the VAT on it
_AUTO_APPROVAL = timedelta(days=21)


def new_id() -> str:
    return secrets.token_hex(12)


def costs(cents: int) -> tuple[int, int, int]:
    """Return an amount, its fee and the VAT."""
    return cents, round(cents * FEE), round(cents * FEE * VAT)


@dataclass(frozen=True)
class StandInParticipant:
    country: str = "GB"
    approval_rate: int = 100
    approvals: int = 500
    id: str = field(default_factory=new_id)

    def passes(self, filters: list[dict[str, Any]], studies: Collection[str] = ()) -> bool:
        """Whether they meet the filters, having taken part in `studies`."""

        def meets(rule: dict[str, Any]) -> bool:
            if rule["filter_id"] == "previous_studies_blocklist":
                return not set(studies) & set(rule["selected_values"])
            if "selected_values" in rule:
                return self.country in COUNTRIES and COUNTRIES[self.country][0] in rule["selected_values"]
            value = self.approval_rate if rule["filter_id"] == "approval_rate" else self.approvals
            return rule["selected_range"].get("lower", value) <= value <= rule["selected_range"].get("upper", value)

        return all(map(meets, filters))


@dataclass
class StandInSubmission:
    study: "StandInStudy"
    participant: str
    started: datetime
    status: str = "ACTIVE"
    code: str | None = None
    completed: datetime | None = None
    return_requested: datetime | None = None
    bonuses: list[int] = field(default_factory=list)
    id: str = field(default_factory=new_id)

    @property
    def pay(self) -> int:
        return self.study.fields["reward"] if self.status == "APPROVED" else 0


@dataclass
class StandInStudy:
    fields: dict[str, Any]
    status: str = "UNPUBLISHED"
    submissions: list[StandInSubmission] = field(default_factory=list, repr=False)
    id: str = field(default_factory=new_id)
    stopped: bool = False

    def end(self) -> None:
        """Take the status that both a full study and a stopped one have."""
        self.status = "AWAITING REVIEW" if self.count("ACTIVE", "AWAITING REVIEW") else "COMPLETED"

    def count(self, *statuses: str) -> int:
        return sum(submission.status in statuses for submission in self.submissions)

    @property
    def taken(self) -> int:
        return self.count("ACTIVE", "AWAITING REVIEW", "APPROVED")

    @property
    def free(self) -> int:
        return self.fields["total_available_places"] - self.taken

    @property
    def charged(self) -> int:
        bonuses = sum(sum(costs(bonus)) for submission in self.submissions for bonus in submission.bonuses)
        return sum(costs(sum(submission.pay for submission in self.submissions))) + bonuses

    @property
    def reserved(self) -> int:
        places = self.count("ACTIVE", "AWAITING REVIEW")
        if self.status in ("ACTIVE", "PAUSED"):
            places += self.free
        return sum(costs(places * self.fields["reward"]))


@dataclass
class StandIn:
    """One workspace. Approvals and bonuses land `delay` seconds late; every `throttle`th approval gets a 429.

    Prolific's documents disagree on three things, so each is a switch:

    - `pauses_itself`: a full study pauses when a submission is returned or rejected (the help centre), or else it stays
      AWAITING REVIEW (the API guide).
    - `stop_is_final`: a stopped study never opens again (the help centre), or else START or more places reopen it.
    - `page_links`: lists have `_links` and `meta` (Prolific's own client), or else only `results` (the OpenAPI file).
    """

    clock: Clock
    currency: str = "USD"
    funds: int = 100_000_000
    delay: float = 20
    throttle: int = 7
    pauses_itself: bool = True
    stop_is_final: bool = False
    page_links: bool = True
    token: str | None = None  # None accepts any
    workspaces: dict[str, str] = field(default_factory=lambda: {new_id(): "My workspace"})
    projects: dict[str, str] = field(default_factory=dict)
    studies: dict[str, StandInStudy] = field(default_factory=dict)
    submissions: dict[str, StandInSubmission] = field(default_factory=dict)
    lock: threading.RLock = field(default_factory=threading.RLock)
    _due: list[tuple[datetime, Callable[[], None]]] = field(default_factory=list)

    @cached_property
    def key(self) -> rsa.RSAPrivateKey:
        return rsa.generate_private_key(public_exponent=65537, key_size=2048)

    @property
    def charged(self) -> int:
        return sum(study.charged for study in self.studies.values())

    @property
    def available(self) -> int:
        return self.funds - self.charged - sum(study.reserved for study in self.studies.values())

    def later(self, effect: Callable[[], None]) -> None:
        self._due.append((self.clock.now() + timedelta(seconds=self.delay), effect))

    def catch_up(self) -> None:
        """Apply all that time alone brings about."""
        with self.lock:
            now = self.clock.now()
            while self._due and self._due[0][0] <= now:
                self._due.pop(0)[1]()
            for submission in self.submissions.values():
                allowed = timedelta(minutes=submission.study.fields["maximum_allowed_time"])
                if submission.status == "ACTIVE" and now > submission.started + allowed:
                    submission.status = "TIMED-OUT"
                if submission.status == "AWAITING REVIEW" and now > (submission.completed or now) + _AUTO_APPROVAL:
                    submission.status = "APPROVED"
            for study in self.studies.values():
                full = study.status in ("ACTIVE", "AWAITING REVIEW") and not study.count("ACTIVE") and not study.free
                if full or study.stopped:
                    study.end()
                elif study.status == "AWAITING REVIEW" and study.free and self.pauses_itself:
                    study.status = "PAUSED"

    def stop(self, study: StandInStudy) -> None:
        """Stop a study, as the button on Prolific's site does."""
        with self.lock:
            study.stopped = True
            study.end()

    def join(self, participant: StandInParticipant) -> tuple[StandInSubmission, str] | None:
        """Take a place in the first study open to this person. Return it with the link that they are sent to."""
        with self.lock:
            self.catch_up()
            earlier = {entry.study.id for entry in self.submissions.values() if entry.participant == participant.id}
            for study in self.studies.values():
                eligible = study.id not in earlier and participant.passes(study.fields["filters"], earlier)
                if study.status == "ACTIVE" and study.free > 0 and eligible:
                    submission = StandInSubmission(study, participant.id, self.clock.now())
                    study.submissions.append(submission)
                    self.submissions[submission.id] = submission
                    return submission, self.link(submission)
        return None

    def link(self, submission: StandInSubmission) -> str:
        study = submission.study
        url: str = study.fields["external_study_url"]
        ids = {"PROLIFIC_PID": submission.participant, "STUDY_ID": study.id, "SESSION_ID": submission.id}
        for name, value in ids.items():
            url = url.replace(f"{{{{%{name}%}}}}", value)
        if not study.fields.get("is_external_study_url_secure"):
            return url
        now = int(self.clock.now().timestamp())
        claims = {"iss": "https://www.prolific.com", "iat": now, "exp": now + 120, "aud": url, "sub": submission.id}
        claims["prolific"] = dict(parse_qsl(urlsplit(url).query), workspace_id=next(iter(self.workspaces)))
        return f"{url}&prolific_token={jwt.encode(claims, self.key, 'RS256', headers={'kid': 'stand-in'})}"

    def complete(self, submission: StandInSubmission, code: str) -> None:
        """Hand in a completion code. It is too late once the submission has timed out."""
        with self.lock:
            self.catch_up()
            if submission.status != "ACTIVE":
                return
            submission.status, submission.code, submission.completed = "AWAITING REVIEW", code, self.clock.now()
            for known in submission.study.fields["completion_codes"]:
                if known["code"] == code and any(action["action"] == "REQUEST_RETURN" for action in known["actions"]):
                    submission.return_requested = self.clock.now()
            self.catch_up()

    def give_back(self, submission: StandInSubmission) -> None:
        """Return a submission, as only its participant can."""
        with self.lock:
            self.catch_up()
            if submission.status in ("ACTIVE", "AWAITING REVIEW"):
                submission.status = "RETURNED"
            self.catch_up()
