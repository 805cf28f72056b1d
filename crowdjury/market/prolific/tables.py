"""The recruiter's tables. They hold no address, no demographics and no Prolific id of a person."""

from sqlmodel import Field

from crowdjury.market.tables import Big, MarketTable, RequesterId, Time


class Campaign(MarketTable, table=True):
    """One study on Prolific: sittings at one price, for the HITs of one requester that ask for one audience."""

    __tablename__ = "market_prolific_campaign"
    id: str = Field(primary_key=True)  # the study's internal name
    requester_id: RequesterId
    audience: str
    created: Big
    state: str = "recruiting"  # or paused, finished, or stopped on Prolific's site
    api: str
    public_url: str
    workspace: str
    project: str
    signed: bool
    title: str
    description: str
    filters: str  # JSON, as Prolific takes them
    pay: Big
    minutes: int
    worth: Big  # the most that one sitting's HITs may add up to in rewards
    minimum_hourly: int
    markup: int  # fee and VAT, in hundredths of a percent
    study_id: str | None = None
    status: str = "UNPUBLISHED"  # as last read from Prolific, like `places`
    places: int = 0
    open_places: int = 0  # how many people might take a place now
    may_restart: bool = False  # whether a pause is ours to end, and not the researcher's
    debited: Big = 0  # from the requester's account, beyond the rewards and bonuses of the HITs
    reconciled_pay: Big = 0  # what participants had received when `adjustment` was last worked out
    adjustment: Big = 0  # Prolific's total less ours: its rounding, and payments made on its site
    checked: Big = 0
    problem: str | None = None
    filled: bool = False  # whether it closed by itself, since every place was submitted
    first_id: str | None = None  # the campaign whose quoted price this one follows, if it replaces another
    other_pay: Big = 0  # what participants received on Prolific's site, without our knowing


class StoredSitting(MarketTable, table=True):
    """One submission on Prolific. Its assignments are its worker's with `after_seq` < seq <= `last_seq`."""

    __tablename__ = "market_prolific_sitting"
    id: str = Field(primary_key=True)  # the submission's
    campaign_id: str = Field(foreign_key="market_prolific_campaign.id", index=True)
    person: str = Field(index=True)  # a keyed hash of their Prolific id
    status: str  # on Prolific
    code: str | None = None
    worker_id: str | None = Field(default=None, foreign_key="market_worker.id", index=True)  # none until they arrive
    arrived: Time = None
    seen: Time = None
    ended: Time = None
    outcome: str | None = None
    after_seq: int = 0
    last_seq: int | None = None
    asked: Time = None  # when Prolific took our approval, rejection or request to return
    refusal: str | None = None  # why Prolific would not; only the operator tries again
    released: bool = False  # the operator said to pay
    settled: Big = 0  # the part of the worker's earnings that the ledger knows to be paid
    started: Time = None  # on Prolific, whose time limit counts from here
    to_reject: bool = False  # the operator said not to pay


class BonusPayment(MarketTable, table=True):
    """A bonus. It is committed before the call that pays it, and that call is never repeated."""

    __tablename__ = "market_prolific_bonus"
    id: str = Field(primary_key=True)
    sitting_id: str = Field(foreign_key="market_prolific_sitting.id", index=True)
    cents: Big
    cost: Big  # with fee and VAT
    earlier: int = 0  # bonuses of this amount that the submission already had
    # Then "paid" once it is read back, "outside" if the operator paid by other means, or "waived" if not to be paid.
    state: str = "sent"
    created: Big
