"""What the Prolific stand-in remembers, and what its participants can do. No money here is real."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from crowdjury.clock import Clock

# Choice ids are not ISO codes, and a client has to look them up.
COUNTRIES = {
    "GB": ("0", "United Kingdom"),
    "US": ("1", "United States"),
    "IE": ("2", "Ireland"),
    "DE": ("3", "Germany"),
    "FR": ("4", "France"),
    "ES": ("5", "Spain"),
    "AU": ("19", "Australia"),
    "CA": ("45", "Canada"),
    "IN": ("106", "India"),
    "NZ": ("160", "New Zealand"),
    "ZA": ("207", "South Africa"),
}
FEE, VAT = 1 / 3, 0.2  # the academic fee, and the VAT on it
_AUTO_APPROVAL = timedelta(days=21)


def new_id() -> str:
    return secrets.token_hex(12)


def costs(cents: int) -> tuple[int, int, int]:
    """Return an amount, its fee and the VAT."""
    return cents, round(cents * FEE), round(cents * FEE * VAT)


@dataclass(frozen=True)
class Participant:
    country: str = "GB"
    approval_rate: int = 100
    approvals: int = 500
    id: str = field(default_factory=new_id)

    def passes(self, filters: list[dict[str, Any]]) -> bool:
        def meets(rule: dict[str, Any]) -> bool:
            if "selected_values" in rule:
                return self.country in COUNTRIES and COUNTRIES[self.country][0] in rule["selected_values"]
            value = self.approval_rate if rule["filter_id"] == "approval_rate" else self.approvals
            return rule["selected_range"].get("lower", value) <= value <= rule["selected_range"].get("upper", value)

        return all(map(meets, filters))


@dataclass
class Submission:
    study: "Study"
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
class Study:
    fields: dict[str, Any]
    status: str = "UNPUBLISHED"
    submissions: list[Submission] = field(default_factory=list, repr=False)
    id: str = field(default_factory=new_id)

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
        places = self.count("ACTIVE", "AWAITING REVIEW") + self.free * (self.status in ("ACTIVE", "PAUSED"))
        return sum(costs(places * self.fields["reward"]))


@dataclass
class StandIn:
    """One workspace. Approvals and bonuses land `delay` seconds late; every `throttle`th approval gets a 429."""

    clock: Clock
    currency: str = "USD"
    funds: int = 100_000_000
    delay: float = 20
    throttle: int = 7
    token: str | None = None  # None accepts any
    workspaces: dict[str, str] = field(default_factory=lambda: {new_id(): "My workspace"})
    projects: dict[str, str] = field(default_factory=dict)
    studies: dict[str, Study] = field(default_factory=dict)
    submissions: dict[str, Submission] = field(default_factory=dict)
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
                if study.status in ("ACTIVE", "AWAITING REVIEW") and not study.count("ACTIVE") and not study.free:
                    study.status = "AWAITING REVIEW" if study.count("AWAITING REVIEW") else "COMPLETED"

    def join(self, participant: Participant) -> tuple[Submission, str] | None:
        """Take a place in the first study open to this person. Return it with the link that they are sent to."""
        with self.lock:
            self.catch_up()
            for study in self.studies.values():
                new = all(submission.participant != participant.id for submission in study.submissions)
                if study.status == "ACTIVE" and study.free > 0 and new and participant.passes(study.fields["filters"]):
                    submission = Submission(study, participant.id, self.clock.now())
                    study.submissions.append(submission)
                    self.submissions[submission.id] = submission
                    return submission, self.link(submission)
        return None

    def link(self, submission: Submission) -> str:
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

    def complete(self, submission: Submission, code: str) -> None:
        """Hand in a completion code. It is too late once the submission has timed out."""
        with self.lock:
            self.catch_up()
            if submission.status != "ACTIVE":
                return
            submission.status, submission.code, submission.completed = "AWAITING REVIEW", code, self.clock.now()
            for known in submission.study.fields["completion_codes"]:
                if known["code"] == code and any(action["action"] == "REQUEST_RETURN" for action in known["actions"]):
                    submission.return_requested = self.clock.now()

    def give_back(self, submission: Submission) -> None:
        """Return a submission, as only its participant can."""
        with self.lock:
            if submission.status in ("ACTIVE", "AWAITING REVIEW"):
                submission.status = "RETURNED"
