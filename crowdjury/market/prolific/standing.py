"""Where recruiting stands, from the database alone."""

from dataclasses import dataclass

from crowdjury.market.prolific import books
from crowdjury.market.prolific.books import Books
from crowdjury.market.store import Market
from crowdjury.money import Money


@dataclass(frozen=True)
class Study:
    """`charged` is with fees and VAT. It is `reconciled` when it is the total in Prolific's own accounts."""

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
class Attendance:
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
class Standing:
    studies: list[Study]
    sittings: list[Attendance]

    @property
    def waiting(self) -> list[Attendance]:
        """The sittings that will settle by themselves."""
        return [sitting for sitting in self.sittings if sitting.step not in ("settled", "operator")]

    @property
    def unresolved(self) -> list[Attendance]:
        return [sitting for sitting in self.sittings if sitting.step == "operator"]

    @property
    def out_of_funds(self) -> bool:
        """Whether money is lacking, and nothing under way could free some."""
        lacking = any(books.OUT_OF_FUNDS in problem for problem in self.problems)
        return lacking and all(sitting.step == "bonus" for sitting in self.waiting)

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(study.problem for study in self.studies if study.problem))


def standing(market: Market) -> Standing:
    with market.transaction(write=False) as tx:
        campaigns = tx.all("SELECT id FROM market_prolific_campaign ORDER BY created, id")
        everything = [books.read(tx, campaign.id) for campaign in campaigns]
    return Standing(list(map(_study, everything)), [row for current in everything for row in _attendances(current)])


def _study(current: Books) -> Study:
    campaign = current.campaign
    return Study(
        study=campaign.study_id,
        title=campaign.title,
        state=campaign.state,
        status=campaign.status,
        places=campaign.places,
        taken=current.taken,
        charged=Money(current.charged, current.account.currency),
        reconciled=current.certain and campaign.reconciled_pay == current.paid_by_prolific,
        problem=campaign.problem,
    )


def _attendances(current: Books) -> list[Attendance]:
    rows = []
    for sitting in current.sittings:
        row = sitting.row
        paid, owed = (Money(max(0, n), current.account.currency) for n in (sitting.paid, sitting.earned - sitting.paid))
        facts = (row.id, row.worker_id, row.status, row.outcome, row.hits, sitting.seconds)
        rows.append(Attendance(*facts, paid, owed, *sitting.next_step(current.now)))
    return rows
