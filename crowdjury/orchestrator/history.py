"""From a run's tables to the `Record` that the analysis reads."""

import dataclasses

import numpy as np
import pandas as pd

from crowdjury.analysis.record import Accounts, Protocol, Record
from crowdjury.money import Money, to_cents
from crowdjury.orchestrator.items import entries_in, stored_items
from crowdjury.orchestrator.people import names, roster
from crowdjury.orchestrator.quality import rules
from crowdjury.orchestrator.rounds import rating_range, written
from crowdjury.orchestrator.status import status_of
from crowdjury.orchestrator.store import Store
from crowdjury.orchestrator.tables import Amendment, Assignment
from crowdjury.orchestrator.tally import tally
from crowdjury.orchestrator.wages import earnings

_RECRUITERS = {"invite": "invitations to a self-hosted market", "prolific": "Prolific"}


def record_of(store: Store, *, recruited: pd.DataFrame | None = None, worker_ids: bool = False) -> Record:
    run, settings = store.run, store.design.settings
    named, earned = names(store, worker_ids=worker_ids), earnings(store, recruited)
    credits = _credits(store)
    columns = ["item", "system", "output", "text", "rank", *["input"] * any(credits["input"] != credits["item"])]
    latest = store.rows(Assignment, only="submitted_at")
    record = Record(
        title=settings.title,
        test_set=settings.test_set,
        task=settings.task,
        scale=settings.kind().scale,  # type: ignore[arg-type]
        run=run.target,
        origin=run.origin,  # type: ignore[arg-type]
        seed=settings.seed,
        votes_per_output=settings.collect.votes,
        outputs=credits[columns].drop_duplicates(columns[:3], ignore_index=True),
        votes=_votes(store, credits, named),
        workers=roster(store, earned, worker_ids=worker_ids),
        accounts=_accounts(store, earned),
        protocol=_protocol(store),
        started=run.started_at,
        last_answer=max((row.submitted_at for row in latest), default=None),
        finished=run.state == "done",
        synthetic_truth=run.synthetic,
        way=settings.collect.way,
        until=settings.collect.until,
        width=settings.collect.width,
        stopped_early=run.state == "done" and bool(run.note),
        rating_range=rating_range(settings),
        amendments=tuple(f"{row.at:%Y-%m-%d}: {row.text}" for row in store.rows(Amendment)),
        settings=settings.model_dump(mode="json", exclude={"storage", "live", "prolific"}),
    )
    if settings.task != "write":
        return record
    return dataclasses.replace(record, written=_written(store, named), human_system=settings.write.system)


def _credits(store: Store) -> pd.DataFrame:
    """A row for each output of each entry; `side` tells a pair's two apart."""
    rows = (
        (number, side, item.name, system, str(output), entry.texts[side % len(entry.texts)], item.rank, item.prompt)
        for item in stored_items(store, writing=False)
        for number, entry in entries_in(item).items()
        for side, (system, output) in enumerate(entry.credits)
    )
    credits = pd.DataFrame(rows, columns=["entry", "side", "item", "system", "output", "text", "rank", "input"])
    return credits.astype({"entry": int, "rank": int, "item": str, "system": str, "output": str, "text": str})


def _votes(store: Store, credits: pd.DataFrame, named: dict[int, str]) -> pd.DataFrame:
    settings = store.design.settings
    kind, counted = settings.kind(), tally(store, writing=False)
    votes = counted.votes[(counted.votes["nth"] > 0) | counted.votes["excluded"]]
    swapped = votes["swapped"]
    votes = votes.drop(columns="swapped").assign(worker=votes["worker"].map(named).astype(str))
    credits = credits[["entry", "side", "item", "system", "output"]]
    if kind.scale == "choice":
        votes = votes.assign(label=votes["label"].map({1: "a", 0: "b", 0.5: "tie"}), left=np.where(swapped, "b", "a"))
        first, second = (credits[credits["side"] == side].drop(columns="side") for side in (0, 1))
        return votes.merge(first.merge(second, on=["entry", "item"], suffixes=("_a", "_b")), on="entry")
    if kind.scale == "rating":
        fields = kind.fields(settings)
        values = counted.values[votes.index].astype(float)
        votes = pd.concat(votes.assign(criterion=field.name, label=values[:, n]) for n, field in enumerate(fields))
    else:
        votes = votes.astype({"label": int})
    return votes.merge(credits.drop(columns="side"), on="entry")


def _written(store: Store, named: dict[int, str]) -> pd.DataFrame:
    """Once judging has begun, the texts that went to it; before that, the valid ones so far."""
    if store.run.writing:
        texts = written(store)
        items = stored_items(store, writing=True)
        rows = [(item.name, named[worker], text) for item in items for worker, text in texts[item.rank]]
    else:
        rows = [
            (item.name, named[item.authors[number - 1]], entry.texts[0])
            for item in stored_items(store, writing=False)
            for entry in entries_in(item).values()
            for system, number in entry.credits
            if system == store.design.settings.write.system
        ]
    return pd.DataFrame(rows, columns=["item", "worker", "text"], dtype=str)


def _accounts(store: Store, earned: pd.DataFrame) -> Accounts:
    status, pay = status_of(store), store.design.settings.pay
    timed = earned[earned["seconds"] > 0]

    def hourly(cents_per_second: float) -> Money:
        return Money(round(cents_per_second * 3600), status.currency)

    return Accounts(
        rewards=status.rewards,
        bonuses=status.bonuses,
        fees=status.fees,
        cap=status.cap,
        reward_per_hit=Money(to_cents(pay.reward), status.currency),
        hits=status.hits,
        assignments=status.assignments,
        rejected=store.total(Assignment, 1, Assignment.status == "Rejected"),
        working_hours=float(earned["seconds"].sum()) / 3600,
        hourly_wage=hourly(timed["paid"].sum() / timed["seconds"].sum()) if len(timed) else None,
        median_hourly_wage=hourly((timed["paid"] / timed["seconds"]).median()) if len(timed) else None,
        target_hourly_wage=Money(to_cents(pay.hourly_target), status.currency),
    )


def _protocol(store: Store) -> Protocol:
    run, settings = store.run, store.design.settings
    recruiter = _RECRUITERS[settings.live.recruiter if run.origin != "sandbox" else "invite"]
    return Protocol(
        recruiter=recruiter if run.own_account else "a market with Mechanical Turk's API",
        countries=tuple(settings.workers.countries),
        min_approval=settings.workers.min_approval,
        min_approved_hits=settings.workers.min_approved_hits,
        test_questions=len(store.design.test),
        test_pass_percent=settings.workers.pass_percent,
        tests_passed=run.tests_passed,
        tests_failed=run.tests_failed,
        instructions=settings.page.instructions,
        question=settings.page.question,
        consent=settings.page.consent,
        exclusion_rules=rules(store.design),
    )
