"""The forecast of `plan`: what a study can detect, what each way of collecting would cost, and what to choose."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from crowdjury.analysis.inference.prediction_powered import FEWEST_ITEMS
from crowdjury.analysis.planning import power
from crowdjury.analysis.planning.designs import CostedDesign, Planner, cheapest
from crowdjury.analysis.planning.outlook import CORRELATION, Outlook, assumed, measured
from crowdjury.analysis.planning.scale import PlannedQuestion
from crowdjury.analysis.planning.size import StudySize, extra_readings
from crowdjury.analysis.record import Measure
from crowdjury.analysis.results import Results
from crowdjury.errors import InputError
from crowdjury.hits.settings import Collect
from crowdjury.wording import counted

WORKERS = 30
_SCORE, _GAP = 0.8, 0.2  # shares of the scale, where neither the user nor a pilot says
_JUDGE_CORRELATION = 0.8
_WIDER = 1.25  # than the whole study's interval: the width at which a judge's saving is shown, unless one is asked for
_USEFUL_CHANCE = 0.5  # a way that is right less often is not matched with a smaller design that fails as often


@dataclass(frozen=True, eq=False)
class Forecast:
    """Differences and widths are in the score's own units. Money includes fees, and no refills.

    - `ways` has `way`, `items`, `votes`, `cost`, `note`, `baseline` (the cost of the smallest fixed design that is
      right as often) and `saving` (percent of that, or 0).
    - `needs` has a row for each question asked, and for what a judge would save: `goal`, and the `items`, `votes` and
      `cost` that reach it with the study's fixed votes, which are missing where no number of items would.
    - `advice` has the cheapest design for each question asked that the study's items allow: `goal`, `settings` (values
      for the [collect] table), `items`, `votes`, `cost` and `note`.
    """

    width: float  # of the widest system's 95% interval, with fixed votes on every item
    detectable: float | None  # the difference found four times in five; None with one system
    power: float | None  # the percent chance of finding the difference that was asked about
    needs: pd.DataFrame
    ways: pd.DataFrame
    advice: pd.DataFrame
    basis: str
    too_small: bool = False  # not even a difference of the whole scale is found four times in five


@dataclass(frozen=True)
class Savings:
    """The ways of spending less that the study's form allows."""

    thrifty_share: float = 0.0  # of the units, those on which votes can be cut short
    adaptive: bool = False
    until: frozenset[str] = frozenset()
    judge: bool = False
    judges_explain: float | None = None  # the share of the variance between items, where a pilot has shown it


def forecast(
    size: StudySize,
    collect: Collect,
    question: Measure,
    savings: Savings,
    *,
    difference: float | None = None,
    width: float | None = None,
    score: float | None = None,
    workers: int = WORKERS,
    pilot: Results | None = None,
) -> Forecast:
    """Look ahead for one question of the form, which must have a scale with known ends.

    `difference` and `width` ask how large a study it takes. The answers rest on `pilot`, or else on assumptions, of
    which `score` is the best system's.
    """
    planned = PlannedQuestion.of(question, size)
    span, gap_span = planned.span, planned.gap_span
    _check_goals(planned, difference, width, score, workers, has_pilot=pilot is not None)
    gap = difference / gap_span if difference else None
    if pilot is None:
        outlook, basis = _assumptions(planned, question, score, gap or _GAP, collect.votes)
    else:
        outlook, basis = measured(pilot, planned, collect.votes), f"votes like the pilot's on {pilot.items:,} items"
    outlook = replace(outlook, gap_noise=outlook.gap_noise.divided_by(planned.indirect))
    size = replace(size, systems=planned.systems)
    planner = Planner(size, outlook, workers, collect.wave, planned, savings.thrifty_share)
    tables, spread = _Tables(planner, collect, savings, span, gap_span), outlook.gap_noise.at(size.items, workers)
    detectable = power.detectable(spread, planner.pairs) if planner.pairs else 0
    return Forecast(
        width=span * min(power.width(outlook.noise.at(size.items, workers)), 1),
        detectable=gap_span * min(detectable, 1) if planner.pairs else None,
        power=100 * power.power(gap, spread, planner.pairs) if gap else None,
        needs=_table(tables.needs(difference, width), "goal items votes cost"),
        ways=pd.DataFrame(tables.ways(gap or outlook.gap or _GAP, width or collect.width)),
        advice=_table(tables.advice(difference, width), "goal settings items votes cost note"),
        basis=_basis(basis, workers, outlook, savings),
        too_small=detectable >= 1,
    )


def _check_goals(
    planned: PlannedQuestion,
    difference: float | None,
    width: float | None,
    score: float | None,
    workers: int,
    *,
    has_pilot: bool,
) -> None:
    _check("difference", difference, 0, planned.gap_span)
    _check("width", width, 0, planned.span)
    _check("score", score, *planned.bounds)
    _check("workers", workers, 1, 10**7)
    if difference and planned.systems < 2:
        raise InputError("A difference takes two systems, and this question has one score. Ask for a width instead.")
    if score is not None and (has_pilot or planned.scorer.comparative):
        raise InputError("score has no effect where outputs are compared, or with a pilot. Leave it out.")


def _assumptions(
    planned: PlannedQuestion, question: Measure, score: float | None, gap: float, votes: int
) -> tuple[Outlook, str]:
    """Return the outlook without a pilot, and what it assumes. `score` is the best system's, if the user gave it."""
    worst, best = planned.bounds[::-1] if question.lower_is_better else planned.bounds
    if score is None:
        score = worst + _SCORE * (best - worst)
    level = "" if planned.scorer.comparative else f"a best score of {score:g}, "
    outlook = assumed(planned, (score - worst) / (best - worst), gap, votes)
    return outlook, f"{level}a correlation of {CORRELATION} within an item"


def _basis(assumption: str, workers: int, outlook: Outlook, savings: Savings) -> str:
    basis = f"Assumes {assumption}, and {workers:,} workers"
    if outlook.disagreement is not None:
        basis += f", any two of whom differ on {outlook.disagreement:.0%} of outputs"
    if savings.judges_explain is not None:
        basis += (
            f". The pilot's judges foresee {savings.judges_explain:.0%} of the variance between items that they were "
            "not fitted to, and so save at most that share of the votes"
        )
    return f"{basis}."


@dataclass(frozen=True)
class _Tables:
    """The rows of a forecast, in the units of the score."""

    planner: Planner
    collect: Collect
    savings: Savings
    span: float
    gap_span: float

    def needs(self, difference: float | None, width: float | None) -> Iterator[dict[str, object]]:
        planner, goals = self.planner, {}
        if difference:
            noise, gap = planner.outlook.gap_noise, difference / self.gap_span
            goals[_gap_goal(difference)] = power.fewest(
                lambda items: power.detectable(noise.at(items, planner.workers), planner.pairs) <= gap
            )
        # A judge stands in for some items, so its saving shows only at a width that needs fewer than all.
        usual = power.width(planner.outlook.noise.at(planner.size.all_items, planner.workers))
        goal = width or _WIDER * self.span * usual
        explained, judges = self.savings.judges_explain, "the pilot's judges"
        if explained is None:
            explained = _JUDGE_CORRELATION**2
            judges = f"an automatic judge that correlates {_JUDGE_CORRELATION} with people"
        alone, helped = (self._items_for_width(goal, share) for share in (0, explained))
        saves = self.savings.judge and alone and helped and FEWEST_ITEMS <= helped < alone
        if width or saves:
            goals[_width_goal(goal)] = alone
        if saves:
            goals[f"do so with {judges}"] = helped
        for name, items in goals.items():
            bill = self._bill(planner.fixed(items, self.collect.votes)) if items else {}
            yield {"goal": name, "items": None, "votes": None, "cost": None} | bill

    def ways(self, gap: float, width: float | None) -> Iterator[dict[str, object]]:
        planner, votes, size = self.planner, self.collect.votes, self.planner.size
        fixed = planner.fixed(size.items, votes)

        def row(design: CostedDesign, note: str, baselines: list[CostedDesign]) -> dict[str, object]:
            way = design.way if design.until == "all" else f"until {design.until}"
            if design.way == "thrifty" and design.until != "all":
                way = f"thrifty, {way}"
            baseline = fixed.cost
            if design.chance >= _USEFUL_CHANCE and (smallest := cheapest(baselines)):
                baseline = smallest.cost
            saving = max(100 * (1 - design.cost.cents / baseline.cents), 0.0) if baseline.cents else 0.0
            return {"way": way, **self._bill(design), "saving": saving, "note": note, "baseline": baseline}

        yield row(fixed, f"{counted(votes, 'vote')} on everything", [])
        if self.savings.thrifty_share:
            yield row(replace(planner.thrifty(fixed), way="thrifty"), "the same verdicts", [])
        if self.savings.adaptive:
            budget = self.collect.budget
            rereadings = extra_readings(budget - 1, self.collect.max_votes - 1, size.units_per_page)
            cost = size.cost(size.items, budget, rereadings=rereadings)
            adaptive = replace(fixed, way="adaptive", each=budget, cost=cost)
            yield row(adaptive, "at its budget; the worker model's verdicts", [])
        if planner.pairs and "decided" in self._until:
            design = planner.thrifty(planner.until_decided(gap, votes))
            note = f"for a gap of {gap * self.gap_span:.3g}, found {design.chance:.0%} of the time"
            yield row(design, note, planner.fixed_for_gap(gap, design.chance))
        if size.systems > 2 and "best" in self._until:
            design = planner.thrifty(planner.until_best(gap, votes))
            note = f"for a lead of {gap * self.gap_span:.3g}, first {design.chance:.0%} of the time"
            yield row(design, note, planner.fixed_for_best(gap, design.chance))
        if width and "width" in self._until:
            design = planner.thrifty(planner.until_width(width / self.span, votes))
            note = f"{'reaches' if design.chance else 'falls short of'} {width:g}"
            yield row(design, note, planner.fixed_for_width(width / self.span))

    def advice(self, difference: float | None, width: float | None) -> Iterator[dict[str, object]]:
        planner = self.planner
        if difference:
            gap = difference / self.gap_span
            allowed = {"all", *self._until}
            if design := cheapest([each for each in planner.for_gap(gap) if each.until in allowed]):
                yield self._advised(_gap_goal(difference), design)
            if planner.size.systems > 2 and "best" in allowed and (design := cheapest(planner.for_best(gap))):
                yield self._advised(f"rank first a system that leads by {difference:g}, 19 times in 20", design)
        if width:
            designs = [planner.thrifty(each) for each in planner.fixed_for_width(width / self.span)]
            if design := cheapest(designs):
                yield self._advised(_width_goal(width), design)

    @property
    def _until(self) -> frozenset[str]:
        """The ways of stopping early that could save anything. A small study's first look is its last."""
        if len(self.planner.looks) < 2:
            return frozenset()
        if self.planner.question.scorer.about == "set":  # no system leaves, so it costs about what "decided" does
            return self.savings.until - {"best"}
        return self.savings.until

    def _advised(self, goal: str, design: CostedDesign) -> dict[str, object]:
        settings: dict[str, object] = {"votes": design.votes, "way": design.way, "until": design.until}
        if design.sample:
            settings["sample"] = design.sample
        note = ""
        if design.votes < self.collect.votes and self.planner.outlook.disagreement is not None:
            note = "Verdicts from fewer votes are wrong more often, so the scores will lie nearer to 50."
        if design.votes == 1:
            note = f"{note} One vote shows neither agreement nor guessing, so use hidden checks.".strip()
        return {"goal": goal, "settings": settings, **self._bill(design), "note": note}

    def _bill(self, design: CostedDesign) -> dict[str, object]:
        votes = self.planner.size.votes(design.items, design.each)
        return {"items": round(design.items), "votes": votes, "cost": design.cost}

    def _items_for_width(self, width: float, explained: float) -> int | None:
        """Return the items that people must judge, where a judge who scores the whole study explains some variance."""
        planner = self.planner

        def enough(items: int) -> bool:
            spread = planner.outlook.noise.at(items, planner.workers)
            left = 1 - explained * max(1 - items / planner.size.all_items, 0)
            return self.span * power.width(replace(spread, item=spread.item * left)) <= width

        return power.fewest(enough)


def _gap_goal(difference: float) -> str:
    return f"find a difference of {difference:g} four times in five"


def _width_goal(width: float) -> str:
    return f"keep every interval within a width of {width:.3g}"


def _table(rows: Iterator[dict[str, object]], columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns.split(), dtype=object)


def _check(name: str, value: float | None, above: float, below: float) -> None:
    if value is not None and not above < value < below:
        raise InputError(f"{name} is {value:g}, but must lie above {above:g} and below {below:,}.")
