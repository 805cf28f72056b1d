"""The methods text's sentences about the workers: their recruitment, test, exclusion and pay."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from crowdjury.analysis.conduct import LabFacts, PageRewards, RecruitedPay
from crowdjury.analysis.formatting import figure
from crowdjury.analysis.record import Record
from crowdjury.analysis.report.evaluation import Evaluation
from crowdjury.analysis.report.prose.phrases import blank, either, joined, people, were
from crowdjury.analysis.report.tables.cost import fees_include_pay, reward_range
from crowdjury.wording import counted, listed

_COUNTRIES = {"US": "the US", "GB": "the UK", "CA": "Canada", "AU": "Australia", "IE": "Ireland"}


def voters(evaluation: Evaluation) -> set[str]:
    """Return the workers who cast a vote that counts."""
    cast = [results.scorer.votes for results in evaluation.collected if results.scorer.scored]
    return {worker for votes in cast for worker in votes.workers[np.bincount(votes.worker).nonzero()[0]]}


def recruitment(evaluation: Evaluation) -> str:
    if (record := evaluation.record) is None:
        return blank("where the workers were recruited, and what was required of them")
    if record.lab:
        who = "simulated colleagues" if record.origin == "simulated" else "colleagues, invited by name"
        return f"The workers were {who}."
    protocol, demands = record.protocol, []
    if protocol.countries:
        demands.append(f"live in {either([_COUNTRIES.get(code, code) for code in protocol.countries])}")
    if protocol.min_approval:
        demands.append(f"have at least {protocol.min_approval}% of any earlier work there approved")
    if protocol.min_approved_hits:
        demands.append(f"have at least {counted(protocol.min_approved_hits, 'approved task')} there")
    who = "were simulated" if record.origin == "simulated" else f"came through {protocol.recruiter}"
    required = f"By the platform's records, they had to {' and to '.join(demands)}." if demands else ""
    return joined(f"The workers {who}.", required)


def screening(evaluation: Evaluation) -> str:
    if evaluation.record is None:
        return ""
    protocol = evaluation.record.protocol
    if not protocol.test_questions:
        return "There was no qualification test."
    test = f"a qualification test of {counted(protocol.test_questions, 'question')}"
    needed = f"They needed {protocol.test_pass_percent}% on {test}."
    passed, failed, retried = protocol.tests_passed, protocol.tests_failed, protocol.tests_passed_on_retry
    if passed is None or failed is None or not passed + failed:
        return needed
    if retried is None:
        outcomes = [f"{passed:,} passed in the end (their tries were not recorded)"]
    else:
        outcomes = [f"{passed - retried:,} passed at the first try"]
        if retried:
            outcomes.append(f"{retried:,} at a later try")
    if failed:
        outcomes.append(f"{failed:,} did not pass")
    return f"{needed} Of the {people(passed + failed)} who completed it, {listed(outcomes)}."


def practice(evaluation: Evaluation) -> str:
    if evaluation.record is None or (facts := evaluation.record.protocol.practice) is None:
        return ""
    pages = counted(facts.pages, "unscored practice page")
    done = "" if facts.people is None else f"; {people(facts.people)} completed the practice"
    return f"The study opened with {pages}, which gave the expected answers and the reasons for them{done}."


def sharing(evaluation: Evaluation) -> str:
    """Say how a lab study's pages were shared out, and that answers could be changed."""
    if evaluation.record is None or (lab := evaluation.record.lab) is None:
        return ""
    changes = f"did so {counted(lab.revised_answers, 'time')}" if lab.revised_answers else "never did"
    return f"{_shares(lab)} People could change their answers to a page, and {changes}. The latest answer counts."


def exclusion(evaluation: Evaluation) -> str:
    """Say how many took part and what became of each, so that the numbers add up."""
    screens = dict.fromkeys(results.screening.sentence for results in evaluation.scored if results.screening)
    record = evaluation.record
    counts = _fates(evaluation, record) if record else _excluded_from_file(evaluation)
    return joined(counts, *screens, _effect_of_exclusion(evaluation))


def pay(evaluation: Evaluation) -> str:
    if (record := evaluation.record) is None:
        measured = "; ".join(f"{name[0].lower()}{name[1:]}: {value}" for name, value in evaluation.facts.items())
        return f"The results file gives {measured}." if measured else blank("what workers were paid, and per hour")
    if record.lab:
        return ""
    accounts, wage, rejected = record.accounts, "", ""
    if accounts.hourly_wage:
        wage = f"The measured wage was {accounts.hourly_wage} an hour (median worker: {accounts.median_hourly_wage})."
    if accounts.rejected:
        rejected = f"We rejected {counted(accounts.rejected, 'page')}, which earned no reward."
    total = f"The study cost {accounts.total}{' in play money' if evaluation.stamp else ''}"
    if fees_include_pay(record):
        unknown = blank("what a sitting paid, from the recruiter's own records")
        return joined("Workers were paid through a recruiter, by the sitting.", unknown, wage, rejected, f"{total}.")
    fees = f", of which {accounts.fees} was fees" if accounts.fees.cents else ""
    earned = _by_the_sitting(record, accounts.recruited) if accounts.recruited else _by_the_page(record)
    return joined(earned, wage, rejected, f"{total}{fees}.")


def _excluded_from_file(evaluation: Evaluation) -> str:
    """Say how many workers the file or the options excluded, apart from any listener screen."""
    if excluded := int(evaluation.workers["excluded"].sum()) - len(evaluation.screened_out):
        return f"We excluded {excluded:,} of {counted(len(evaluation.workers), 'worker')}."
    return blank("whether any workers were excluded beforehand")


def _fates(evaluation: Evaluation, record: Record) -> str:
    workers = record.workers[record.workers["pages"] > 0]
    if workers.empty:
        return "Nobody has submitted a page."
    withdrew, screened_out = workers["reason"] == "withdrew", workers["worker"].isin(evaluation.screened_out)
    grounds = dict(record.protocol.excluded_for)
    if screened_out.any():
        grounds["by the listener screen"] = int(screened_out.sum())
    excluded = workers["excluded"] | screened_out
    fates = [_excluded(int((excluded & ~withdrew).sum()), grounds)]
    if withdrew.any():
        fates.append(f"{withdrew.sum():,} withdrew and had their answers erased")
    without_votes = workers.loc[~excluded & ~workers["worker"].isin(voters(evaluation)), "worker"]
    writers = 0 if record.written is None else int(without_votes.isin(record.written["worker"]).sum())
    if writers:
        fates.append(f"{writers:,} only wrote")
    if len(without_votes) > writers and evaluation.scored:
        fates.append(f"{len(without_votes) - writers:,} cast no vote that counts")
    return f"In all, {counted(len(workers), 'worker')} took part, of whom {listed(fates)}."


def _excluded(count: int, grounds: Mapping[str, int]) -> str:
    if not count:
        return "none was excluded"
    if not grounds:
        return f"{were(count)} excluded"
    if list(grounds.values()) == [count]:
        return f"{were(count)} excluded {next(iter(grounds))}"
    return f"{were(count)} excluded ({listed([f'{number:,} {ground}' for ground, number in grounds.items()])})"


def _shares(lab: LabFacts) -> str:
    pages = counted(lab.pages, "page")
    if lab.shared_pages == lab.pages:
        return f"Each of {people(lab.people)} was given all {pages}."
    shared = f"{were(lab.shared_pages)} given to everyone, and the rest" if lab.shared_pages else "all were given"
    rest = "to some of them" if lab.people_per_page is None else f"to {people(lab.people_per_page)} each"
    return f"{people(lab.people)} shared {pages}: {shared} {rest}."


def _effect_of_exclusion(evaluation: Evaluation) -> str:
    shift = evaluation.gathered(lambda results: results.exclusions)["shift"].abs().max()
    if pd.isna(shift):
        return ""
    bound = math.ceil(round(100 * shift, 6)) / 100
    return f"Counting the excluded votes moves no score by more than {figure(bound)}."


def _by_the_page(record: Record) -> str:
    accounts = record.accounts
    stages = ((accounts.writing, "text written"), (accounts.judging, "page judged"))
    rates = [_rate(rewards, work) for rewards, work in stages if rewards]
    bonuses = f", plus {accounts.bonuses} in bonuses" if accounts.bonuses.cents else ""
    return f"Workers earned {listed(rates) or f'{accounts.rewards} in rewards'}{bonuses}."


def _rate(rewards: PageRewards, work: str) -> str:
    return f"{reward_range(rewards)} for each {work}"


def _by_the_sitting(record: Record, recruited: RecruitedPay) -> str:
    if not recruited.prices:
        return "Nobody has begun a sitting."
    prices = either([f"{price.pay} for {counted(price.minutes, 'minute')}" for price in recruited.prices])
    parts = []
    if record.accounts.bonuses.cents:
        parts.append(f"{record.accounts.bonuses} in bonuses")
    if recruited.people_without_work:
        parts.append(f"{recruited.pay_without_work} for {people(recruited.people_without_work)} who submitted no page")
    including = f", including {listed(parts)}" if parts else ""
    owed = f"Of that, {recruited.owed} is still owed." if recruited.owed.cents else ""
    earned = f"Together, {people(recruited.people)} earned {record.accounts.pay}{including}."
    return joined(f"Workers were paid by the sitting, and a full one was offered at {prices}.", earned, owed)
