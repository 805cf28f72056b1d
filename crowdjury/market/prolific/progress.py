"""Progress for a requester who is waiting: what holds recruiting up, and whether everyone is paid."""

from dataclasses import dataclass

from crowdjury.market.prolific import recruiter
from crowdjury.market.prolific.status import recruiting_status
from crowdjury.market.store import Market

_CLOSED = {
    "paused": "Recruiting on Prolific is paused; run the study again to resume.",
    "stopped": "The study was stopped on Prolific's site; run it again to recruit through a new one.",
}


@dataclass(frozen=True)
class Holdup:
    """Why nobody new can come. If `out_of_funds`, nobody is at work either, and waiting will not help."""

    message: str
    out_of_funds: bool


@dataclass(frozen=True)
class Settlement:
    """Whether people are `waiting` to be paid, and what to tell the requester.

    If `out_of_funds`, they will not be paid until the account has more, and `messages` say how much.
    """

    waiting: bool
    out_of_funds: bool
    messages: list[str]


def holdup(market: Market) -> Holdup | None:
    now = recruiting_status(market)
    closed = [message for state, message in _CLOSED.items() if any(study.state == state for study in now.studies)]
    message = " ".join(now.problems + closed)
    return Holdup(message, now.out_of_funds) if message else None


def settlement(market: Market, *, finished: bool) -> Settlement:
    """Say whether everyone is paid. If they are and the work is `finished`, end the study on Prolific."""
    now = recruiting_status(market)
    if now.out_of_funds:
        recruiter.step(market)  # the cap may have been raised a moment ago
        now = recruiting_status(market)
    if now.out_of_funds:
        return Settlement(True, True, [f"{len(now.waiting):,} people are still to be paid.", *now.problems])
    if now.waiting:
        return Settlement(True, False, ["Some sittings on Prolific are still open or unpaid.", *now.problems])
    if finished and not all(study.state == "finished" and study.reconciled for study in now.studies):
        recruiter.close(market, "finished")
        now = recruiting_status(market)
    messages = [f"Prolific submission {s.submission} is owed {s.owed} and needs you. {s.note}" for s in now.unresolved]
    if messages:
        messages.append(
            "Decide each with: crowdjury market recruit settle SUBMISSION DIR --live --pay, --paid or --no-pay"
        )
    return Settlement(bool(now.waiting), False, messages)
