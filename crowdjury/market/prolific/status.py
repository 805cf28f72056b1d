"""Where recruiting stands, from the database alone."""

from dataclasses import dataclass

from crowdjury.market.prolific.pay import books
from crowdjury.market.prolific.pay.books import Books
from crowdjury.market.store import Market
from crowdjury.money import Money


@dataclass(frozen=True)
class CampaignStatus:
    """One study. `charged` includes fees and VAT, and is `reconciled` once it is the total in Prolific's accounts."""

    study: str | None
    title: str
    state: str
    status: str
    places: int
    taken: int
    charged: Money
    reconciled: bool
    problem: str | None


@dataclass(frozen=True)
class SittingStatus:
    """One submission. `step` is "settled", "operator" if it needs a decision, and otherwise on its way."""

    submission: str
    worker: str | None
    status: str
    outcome: str | None
    hits: int
    seconds: int
    paid: Money
    owed: Money
    step: str
    note: str


@dataclass(frozen=True)
class RecruitingStatus:
    studies: list[CampaignStatus]
    sittings: list[SittingStatus]

    @property
    def waiting(self) -> list[SittingStatus]:
        """The sittings that will settle by themselves."""
        return [sitting for sitting in self.sittings if sitting.step not in ("settled", "operator")]

    @property
    def unresolved(self) -> list[SittingStatus]:
        return [sitting for sitting in self.sittings if sitting.step == "operator"]

    @property
    def out_of_funds(self) -> bool:
        """Whether money is lacking, and nothing under way could free some."""
        lacking = any(books.OUT_OF_FUNDS in problem for problem in self.problems)
        return lacking and all(sitting.step == "bonus" for sitting in self.waiting)

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(study.problem for study in self.studies if study.problem))


def recruiting_status(market: Market) -> RecruitingStatus:
    with market.transaction(write=False) as tx:
        everything = books.read_all(tx)
    studies = [
        _study(current) for current in everything if current.campaign.study_id or current.campaign.state != "finished"
    ]
    return RecruitingStatus(studies, [row for current in everything for row in _sittings(current)])


def _study(current: Books) -> CampaignStatus:
    campaign = current.campaign
    return CampaignStatus(
        study=campaign.study_id,
        title=campaign.title,
        state=campaign.state,
        status=campaign.status,
        places=campaign.places,
        taken=current.taken,
        charged=current.money(current.charged),
        reconciled=current.reconciled,
        problem=campaign.problem,
    )


def _sittings(current: Books) -> list[SittingStatus]:
    return [
        SittingStatus(
            sitting.row.id,
            sitting.row.worker_id,
            sitting.row.status,
            sitting.row.outcome,
            sitting.tally.hits,
            sitting.seconds,
            current.money(sitting.paid),
            current.money(sitting.owed),
            *sitting.next_step(current.now),
        )
        for sitting in current.sittings
    ]
