"""The table of what a study cost, and of the wage that its workers earned."""

from collections.abc import Iterator

from crowdjury.analysis.conduct import PageRewards, RecruitedPay
from crowdjury.analysis.formatting import DASH, figure
from crowdjury.analysis.record import Record
from crowdjury.analysis.report.evaluation import Evaluation
from crowdjury.analysis.report.sheet import Sheet
from crowdjury.money import Money
from crowdjury.wording import counted

_PAGE_TIME = "Time runs from accepting a page to submitting it."
_BREAKS = "Pages held at once share their time, and a page counts for at most five times the usual."
_SITTING_TIME = "Time runs from a participant's arrival to their last activity, and includes consent and any test."


def cost(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield the table, unless the work was unpaid or a file does not say what it cost."""
    if (record := evaluation.record) is None:
        facts, notes = dict(evaluation.facts), [_PAGE_TIME]
    elif record.lab:
        return
    else:
        facts = {name: str(value) for name, value in _accounts(record).items()}
        timed_by_recruiter = record.accounts.recruited or record.protocol.recruiter == "Prolific"
        notes = [_SITTING_TIME] if timed_by_recruiter else [_PAGE_TIME, _BREAKS]
    if facts:
        title = f"Cost and measured wage ({evaluation.name})"
        yield Sheet("cost", title, ["Measure", "Value"], list(facts.items()), notes, stamp=evaluation.stamp)


def fees_include_pay(record: Record) -> bool:
    """Say whether part of the workers' pay is booked as fees, as it is in a Prolific study that 0.1.0 exported."""
    return record.accounts.fees_include_pay or (
        record.protocol.recruiter == "Prolific" and not record.accounts.recruited
    )


def reward_range(rewards: PageRewards) -> str:
    """Write "$0.10", or "$0.02 to $0.10 (mean $0.09)"."""
    if rewards.least == rewards.most:
        return str(rewards.most)
    mean = Money(round(rewards.total.cents / rewards.pages), rewards.total.currency)
    return f"{rewards.least} to {rewards.most} (mean {mean})"


def _accounts(record: Record) -> dict[str, object]:
    accounts = record.accounts
    facts: dict[str, object] = {
        "HITs": f"{accounts.hits:,}",
        "Assignments (rejected)": f"{accounts.assignments:,} ({accounts.rejected:,})",
    }
    if fees_include_pay(record):
        facts["Pay and the recruiter's fees, not known apart"] = accounts.total
    elif accounts.recruited:
        facts |= _sittings(accounts.recruited)
        facts |= {"Pay for sittings": accounts.rewards, "Bonuses": accounts.bonuses, "Fees and VAT": accounts.fees}
    else:
        if accounts.writing:
            facts["Reward for a text"] = reward_range(accounts.writing)
        if accounts.judging:
            facts["Reward for a page"] = reward_range(accounts.judging)
        facts |= {"Rewards": accounts.rewards, "Bonuses": accounts.bonuses, "Fees": accounts.fees}
    facts["Total (cap)"] = f"{accounts.total} ({accounts.cap})"
    if accounts.recruited:
        facts["Of the total, to people who submitted no page"] = accounts.recruited.pay_without_work
        facts["Of the total, still owed"] = accounts.recruited.owed
    return facts | {
        "Working hours": figure(accounts.working_hours),
        "Hourly wage, over all work": accounts.hourly_wage or DASH,
        "Hourly wage of the median worker": accounts.median_hourly_wage or DASH,
        "Hourly wage aimed for": accounts.target_hourly_wage,
    }


def _sittings(recruited: RecruitedPay) -> dict[str, object]:
    facts: dict[str, object] = {
        f"Sittings begun at {price.pay} for {counted(price.minutes, 'minute')}": f"{price.sittings:,}"
        for price in recruited.prices
    }
    return facts | {"People paid (who submitted no page)": f"{recruited.people:,} ({recruited.people_without_work:,})"}
