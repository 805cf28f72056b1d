"""A rehearsal on Prolific: the stand-in behind a market, and simulated people who come from it for one sitting each."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count

from crowdjury.market.pay import accounts
from crowdjury.market.prolific import campaigns, progress, recruiter
from crowdjury.market.prolific.pay import sittings
from crowdjury.market.prolific.progress import Settlement
from crowdjury.market.prolific.studies import drafts
from crowdjury.market.prolific.tables import Campaign
from crowdjury.market.serving.direct import DirectSite
from crowdjury.market.store import Market, Tx
from crowdjury.rehearsal.browser import Browser
from crowdjury.rehearsal.crowd import Crowd, Visitor
from crowdjury.rehearsal.person import Person
from crowdjury.rehearsal.prolific.api import Api
from crowdjury.rehearsal.prolific.server import serving
from crowdjury.rehearsal.prolific.state import StandIn, StandInParticipant, StandInStudy, StandInSubmission

_STEP_SECONDS = 120
_SETTLING_SECONDS = 60
_served: dict[Market, tuple[StandIn, str]] = {}


@contextmanager
def standing_in(market: Market) -> Iterator[tuple[StandIn, str]]:
    """Serve the stand-in for a simulated market, unless that is being done already, and give it with its URL.

    A stand-in ends with its process, so a later one takes up from the market's records.
    """
    if market in _served:
        yield _served[market]
        return
    state = StandIn(market.clock, accounts.balance(market).funded.currency)
    with serving(Api(state)) as url:
        with market.transaction() as tx:
            for campaign in campaigns.every(tx):
                with tx.editing(campaign) as moved:
                    moved.api, moved.public_url = url, market.url
                _restore(tx, state, moved)
        _served[market] = state, url
        try:
            yield state, url
        finally:
            del _served[market]


def settle(market: Market, *, finished: bool) -> Settlement:
    """Let virtual time pass until a rehearsal's participants are paid, or the money has run out."""
    with standing_in(market):
        while True:
            recruiter.step(market)
            result = progress.settlement(market, finished=finished)
            if result.out_of_funds or not result.waiting:
                return result
            market.clock.sleep(_SETTLING_SECONDS)


@dataclass
class Participants:
    """Simulated people who take every free place. Each is a copy of one of `people`, from the last to the first."""

    market: Market
    state: StandIn
    people: Sequence[Person]
    site: DirectSite
    _present: dict[Visitor, StandInSubmission] = field(default_factory=dict)
    _numbers: Iterator[int] = field(default_factory=count)

    def work(self, seconds: float) -> None:
        for start in range(0, round(seconds), _STEP_SECONDS):
            recruiter.step(self.market)
            while self._admit_one():
                pass
            Crowd(list(self._present), self.market.clock).work(min(_STEP_SECONDS, seconds - start))
            for visitor in [visitor for visitor in self._present if not visitor.due]:
                self._leave(visitor, self._present.pop(visitor))

    def _admit_one(self) -> bool:
        if not any(study.status == "ACTIVE" and study.free > 0 for study in self.state.studies.values()):
            return False
        for _ in self.people:
            number = next(self._numbers)
            pattern = self.people[-1 - number % len(self.people)]
            approved, rejected = pattern.history
            rate = 100 * approved // (approved + rejected) if rejected else 100
            if place := self.state.join(StandInParticipant(pattern.country, rate, approved)):
                submission, link = place
                browser = Browser(self.site, self.market.url)
                browser.get(link)
                browser.post("/consent", data={"consent": "yes"})
                self._present[Visitor(replace(pattern, name=f"{pattern.name}-{number}"), browser)] = submission
                return True
        return False

    def _leave(self, visitor: Visitor, submission: StandInSubmission) -> None:
        code = re.search(r'id="code">(\w+)', visitor.browser.get("/prolific/finish").text)
        if code:
            self.state.complete(submission, code[1])
        if submission.return_requested or not code:
            self.state.give_back(submission)


def _restore(tx: Tx, state: StandIn, campaign: Campaign) -> None:
    state.workspaces = {campaign.workspace: "My workspace"}
    state.projects[campaign.project] = "crowdjury"
    if campaign.study_id is None:
        return
    study = StandInStudy(drafts.form(tx.market, campaign, campaign.places), campaign.status, id=campaign.study_id)
    study.stopped = campaign.status in ("AWAITING REVIEW", "COMPLETED") and not campaign.filled
    state.studies[study.id] = study
    for sitting in sittings.of_campaign(tx, campaign):
        row, status = sitting.row, sitting.row.status
        if status in ("ACTIVE", "AWAITING REVIEW"):  # these people are gone, and what was on its way has landed
            if row.outcome != "done":
                status = "RETURNED"
            elif row.asked:
                status = "APPROVED"
            else:
                status = "AWAITING REVIEW"
        sent = [bonus.cents for bonus in sitting.bonuses if bonus.state in ("sent", "paid")]
        submission = StandInSubmission(study, row.person, state.clock.now(), status, row.code, bonuses=sent, id=row.id)
        study.submissions.append(submission)
        state.submissions[row.id] = submission
