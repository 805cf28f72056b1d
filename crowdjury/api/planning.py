"""Looking at a study before spending anything: its cost, its pay and its pages."""

import itertools
from dataclasses import dataclass, replace
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crowdjury.api.recruiting import estimated_cost
from crowdjury.api.targets import Target, target_of
from crowdjury.files.writing import write_text
from crowdjury.hits.pages import Layout
from crowdjury.hits.study import Study, judge_scores, load_study
from crowdjury.money import Money, to_cents
from crowdjury.orchestrator.budget import CAP_MARGIN
from crowdjury.orchestrator.estimate import Round, estimate, first_pages, rounds_of
from crowdjury.orchestrator.rounds import renderer_of

if TYPE_CHECKING:
    from crowdjury.api.forecast import Forecast

_ENOUGH_CHECKS = 20
_WAGE_TOLERANCE = 0.98


@dataclass(frozen=True)
class Plan:
    """The most that a study asks for before refills. Thrifty and early-stopping ways spend less."""

    target: str
    items: int
    systems: list[str]
    hits: int
    assignments: int
    people: int  # the fewest who can finish it
    rewards: Money
    fees: Money
    cost: Money
    cap: Money
    currency: str
    hourly_wage: Money  # in the worst-paid round, at the times that the study file expects
    target_hourly_wage: Money
    rounds: list[Round]
    warnings: list[str]
    forecast: "Forecast | None" = None

    def __str__(self) -> str:
        fees = f" ({self.rewards} in rewards, {self.fees} in fees and overhead)" if self.fees.cents else ""
        return (
            f"{self.items:,} items, {self.hits:,} HITs, {self.assignments:,} assignments; "
            f"needs at least {self.people} people.\n"
            f"Cost: {self.cost}{fees}. With refills and bonuses, never more than the cap of {self.cap}.\n"
            f"Expected pay: {self.hourly_wage} an hour (target {self.target_hourly_wage})."
        )


def plan(folder: str | PathLike[str], *, endpoint: str | None = None, **questions: Any) -> Plan:
    """Return the cost with fees, the expected wage and the power of the live run, or of one at `endpoint`.

    `questions` go to `forecast`: `difference`, `width`, `score`, `workers` and `pilot`.
    """
    from crowdjury.api.forecast import forecast

    study = load_study(Path(folder))
    planned = plan_of(study, target_of(study.settings, live=endpoint != "amazon-sandbox", endpoint=endpoint))
    return replace(planned, forecast=forecast(study, planned.rounds, planned.cost, **questions))


def plan_of(study: Study, target: Target) -> Plan:
    settings, rounds = study.settings, estimate(study)
    if settings.collect.judge_scores:
        judge_scores(study)
    rewards = sum(round_.assignments * round_.reward for round_ in rounds)
    fees = sum(round_.fee(amazon=target.amazon) for round_ in rounds)
    if uses_prolific(study, target):
        fees = estimated_cost(study, rounds) - rewards
    cap = to_cents(settings.pay.cap) if settings.pay.cap is not None else round((rewards + fees) * CAP_MARGIN)
    worst = min(rounds, key=lambda round_: round_.reward / round_.seconds)

    def money(cents: float) -> Money:
        return Money(round(cents), settings.live.currency)

    wage, goal = money(worst.reward * 3600 / worst.seconds), money(to_cents(settings.pay.hourly_target))
    key, fair = "write.reward" if worst.writing else "pay.reward", money(-(-goal.cents * worst.seconds // 3600))
    checks, empty = len(study.design.checks), sum(not o.text for item in study.items for o in item.outputs)
    warnings = {
        f"At {worst.seconds:.0f} s a page, workers earn {wage} an hour, under the target of {goal}. "
        f"Raise {key} to {fair.amount}.": wage.cents < goal.cents * _WAGE_TOLERANCE,
        f"The cap of {money(cap)} is below the cost of {money(rewards + fees)}.": cap < rewards + fees,
        "There is no qualification test. A live run needs workers.test: a file of questions, or false.": (
            settings.workers.test is None
        ),
        f"With only {checks} checks, a guessing worker may pass them all. {_ENOUGH_CHECKS} or more catch most.": (
            0 < checks < _ENOUGH_CHECKS
        ),
        f"{empty:,} outputs are empty. Workers will see and judge them as such.": empty > 0,
    }
    return Plan(
        target=target.name,
        items=len(study.items),
        systems=study.systems,
        hits=sum(round_.hits for round_ in rounds),
        assignments=sum(round_.assignments for round_ in rounds),
        people=sum(settings.write.writers if round_.writing else settings.collect.votes for round_ in rounds),
        rewards=money(rewards),
        fees=money(fees),
        cost=money(rewards + fees),
        cap=money(cap),
        currency=settings.live.currency,
        hourly_wage=wage,
        target_hourly_wage=goal,
        rounds=rounds,
        warnings=[warning for warning, applies in warnings.items() if applies],
    )


def uses_prolific(study: Study, target: Target) -> bool:
    return study.settings.live.recruiter == "prolific" and target.origin != "sandbox" and not target.endpoint


def preview(folder: str | PathLike[str], *, pages: int = 5) -> list[Path]:
    """Write the first `pages` pages of each round into `preview/`, and return them with their index first."""
    study, written, links = load_study(Path(folder)), [], []
    out = study.folder / "preview"
    for writing in rounds_of(study):
        renderer, layout = renderer_of(study.design, writing=writing), Layout(study.design, writing=writing)
        for number, entries in enumerate(itertools.islice(first_pages(study, writing=writing), pages)):
            name = f"{'write' if writing else 'judge'}-{number + 1}.html"
            rows = layout.page(dict(enumerate(entries)), number)
            written.append(write_text(out / name, renderer.html(list(rows.values()))))
            links.append(
                f"<li>{escape(entries[0].prompt[:80])}: <a href='{name}'>before accepting</a>, "
                f"<a href='{name}?assignmentId=TRYING'>after accepting</a></li>"
            )
    head = "<!DOCTYPE html><meta charset=utf-8><title>Preview</title><h1>Pages as workers see them</h1>"
    return [write_text(out / "index.html", f"{head}<ul>{''.join(links)}</ul>"), *written]
