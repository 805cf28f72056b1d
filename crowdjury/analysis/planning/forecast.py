"""The part of a plan that looks ahead: what a study can detect, what each way would cost, and what to choose."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from crowdjury.analysis.inference.prediction_powered import FEWEST_ITEMS
from crowdjury.analysis.planning import power
from crowdjury.analysis.planning.designs import CostedDesign, Planner, cheapest
from crowdjury.analysis.planning.outlook import CORRELATION, assumed, measured
from crowdjury.analysis.planning.size import StudySize
from crowdjury.analysis.record import Measure
from crowdjury.analysis.results import Results
from crowdjury.analysis.scorers import scorer_for
from crowdjury.errors import InputError
from crowdjury.hits.settings import Collect
from crowdjury.wording import counted

WORKERS = 30
_SCORE, _GAP = 0.8, 0.2  # shares of the scale, where neither the user nor a pilot says
_JUDGE_CORRELATION = 0.8
_WIDER = 1.25
_MOST_COMPARED_DIRECTLY = 10


@dataclass(frozen=True, eq=False)
class Forecast:
    """Differences and widths are in the score's own units. Money includes fees, and no refills.

    `ways` has `way`, `items`, `votes`, `cost`, `note`, `baseline` (the cost of the smallest fixed design that is right
    as often) and `saving` (percent of that). `needs` has a row for each question asked, and for what a judge would
    save: `goal`, and the `items`, `votes` and `cost` that reach it with the study's fixed votes, which are missing
    where no number of items would. `advice` has the cheapest design for each question asked that the study's items
    allow: `goal`, `settings` (values for the [collect] table), `items`, `votes`, `cost` and `note`.
    """

    width: float  # of the widest system's 95% interval, with fixed votes on every item
    detectable: float | None  # the difference found four times in five; None with one system
    power: float | None  # the percent chance of finding the difference that was asked about
    needs: pd.DataFrame
    ways: pd.DataFrame
    advice: pd.DataFrame
    basis: str


@dataclass(frozen=True)
class Savings:
    """What the study's form allows."""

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
    scorer = scorer_for(question.scale)
    bottom, top = scorer.bounds(question) or (0, 1)
    span = top - bottom
    gap_span = span / 2 if scorer.pairwise else span  # what a difference of 1 between scores from 0 to 1 is reported as
    if question.about != "output" and not scorer.pairwise:
        size = replace(size, systems=1)
    _check("difference", difference, 0, gap_span)
    _check("width", width, 0, span)
    _check("score", score, bottom, top)
    _check("workers", workers, 1, 10**7)
    if difference and size.systems < 2:
        raise InputError("A difference takes two systems, and this question has one score. Ask for a width instead.")
    if score is not None and (pilot is not None or scorer.pairwise):
        raise InputError("score has no effect on a pairwise study, or with a pilot. Leave it out.")

    gap = difference / gap_span if difference else None
    groups = size.systems * (size.systems - 1) / 2 if scorer.pairwise else size.systems
    outputs = max(size.units.get(question.about, 0), 1) / size.items / max(groups, 1)
    if not scorer.pairwise:  # two systems may meet on only some items, but systems that share a text still have it
        outputs = max(outputs, 1)
    if pilot is None:
        best = _SCORE if score is None else (top - score if question.lower_is_better else score - bottom) / span
        outlook = assumed(scorer, best, gap or _GAP, outputs=outputs, votes=collect.votes, systems=size.systems)
        shown = top - best * span if question.lower_is_better else bottom + best * span
        level = "" if scorer.pairwise else f"a best score of {shown:g}, "
        basis = f"Assumes {level}a correlation of {CORRELATION} within an item"
    else:
        outlook = measured(pilot, span, outputs=outputs, votes=collect.votes)
        basis = f"Assumes votes like the pilot's on {pilot.items:,} items"
    basis += f", and {workers:,} workers"
    if outlook.disagreement is not None:
        basis += f", any two of whom differ on {outlook.disagreement:.0%} of outputs"
    if savings.judges_explain is not None:
        basis += (
            f". The pilot's judges foresee {savings.judges_explain:.0%} of the variance between items that they were "
            "not fitted to, and so save at most that share of the votes"
        )

    # Systems that meet seldom are compared through Bradley-Terry, to which each of their other rivals adds half a pair.
    indirect = size.systems / 2 if scorer.pairwise and (size.systems > _MOST_COMPARED_DIRECTLY or outputs < 1) else 1
    outlook = replace(outlook, gap_noise=outlook.gap_noise.divided_by(indirect))
    planner = Planner(size, outlook, workers, collect.wave, scorer.pairwise, savings.thrifty_share, indirect)
    tables = _Tables(planner, collect, savings, span, gap_span)
    spread = outlook.gap_noise.at(size.items, workers)
    return Forecast(
        width=span * min(power.width(outlook.noise.at(size.items, workers)), 1),
        detectable=gap_span * min(power.detectable(spread, planner.pairs), 1) if planner.pairs else None,
        power=100 * power.power(gap, spread, planner.pairs) if gap else None,
        needs=_table(tables.needs(difference, width), "goal items votes cost"),
        ways=pd.DataFrame(tables.ways(gap or outlook.gap or _GAP, width or collect.width)),
        advice=_table(tables.advice(difference, width), "goal settings items votes cost note"),
        basis=f"{basis}.",
    )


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
            baseline = (cheapest(baselines) or fixed).cost
            saving = 100 * (1 - design.cost.cents / baseline.cents) if baseline.cents else 0.0
            return {"way": way, **self._bill(design), "saving": saving, "note": note, "baseline": baseline}

        yield row(fixed, f"{counted(votes, 'vote')} on everything", [])
        if self.savings.thrifty_share:
            yield row(replace(planner.thrifty(fixed), way="thrifty"), "the same verdicts", [])
        if self.savings.adaptive:
            budget = self.collect.budget
            adaptive = replace(fixed, way="adaptive", each=budget, cost=size.cost(size.items, budget))
            yield row(adaptive, "at most; the worker model's verdicts", [])
        if planner.pairs and "decided" in self.savings.until:
            design = planner.thrifty(planner.until_decided(gap, votes))
            note = f"for a gap of {gap * self.gap_span:.3g}, found {design.chance:.0%} of the time"
            yield row(design, note, planner.fixed_for_gap(gap, design.chance))
        if size.systems > 2 and "best" in self.savings.until:
            design = planner.thrifty(planner.until_best(gap, votes))
            note = f"for a lead of {gap * self.gap_span:.3g}, first {design.chance:.0%} of the time"
            yield row(design, note, planner.fixed_for_best(gap, design.chance))
        if width and "width" in self.savings.until:
            design = planner.thrifty(planner.until_width(width / self.span, votes))
            note = f"{'reaches' if design.chance else 'falls short of'} {width:g}"
            yield row(design, note, planner.fixed_for_width(width / self.span) if design.chance else [])

    def advice(self, difference: float | None, width: float | None) -> Iterator[dict[str, object]]:
        planner = self.planner
        if difference:
            gap = difference / self.gap_span
            allowed = {"all", *self.savings.until}
            if design := cheapest([each for each in planner.for_gap(gap) if each.until in allowed]):
                yield self._advised(_gap_goal(difference), design)
            if planner.size.systems > 2 and "best" in allowed and (design := cheapest(planner.for_best(gap))):
                yield self._advised(f"rank first a system that leads by {difference:g}, 19 times in 20", design)
        if width and (
            design := cheapest([planner.thrifty(each) for each in planner.fixed_for_width(width / self.span)])
        ):
            yield self._advised(_width_goal(width), design)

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
    return f"narrow every interval to a width of {width:.3g}"


def _table(rows: Iterator[dict[str, object]], columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns.split(), dtype=object)


def _check(name: str, value: float | None, above: float, below: float) -> None:
    if value is not None and not above < value < below:
        raise InputError(f"{name} is {value:g}, but must lie above {above:g} and below {below:,}.")
