"""Publish items in waves, drop the systems that cannot win, and stop when the items so far answer the question."""

import json
from collections.abc import Mapping

import numpy as np
import pandas as pd

from crowdjury.analysis.inference import race
from crowdjury.analysis.inference.looks import waves
from crowdjury.analysis.inference.sequential import StoppingPlan, deciding_questions
from crowdjury.analysis.record import Measure
from crowdjury.analysis.results import Results, evaluate
from crowdjury.orchestrator.policies.frames import answers_to, item_places
from crowdjury.orchestrator.policies.settings import Decision, Policy

_NAMES = {"output": ["system"], "pair": ["system_a", "system_b"], "set": ["systems"], "item": []}


def stopping_plan(policy: Policy, items: int) -> StoppingPlan:
    collect = policy.collect
    return StoppingPlan(
        until=collect.until,
        items=items,
        wave=collect.wave,
        width=collect.width,
        margin=collect.margin or 0.0,
        top=collect.top,
        rule=policy.stopping_rule,
        claim=policy.claim,
    )


def in_waves(
    policy: Policy, wanted: np.ndarray, units: pd.DataFrame, credits: pd.DataFrame, votes: pd.DataFrame
) -> Decision:
    """Hold back from `wanted` the items whose wave has not come, and the systems that have left.

    It looks only when every published item is finished. Disputed items finish last, so those that happen to be
    ready are no random sample. And with nothing outstanding, the report shows just what the study stopped on.
    """
    units = units.assign(item=item_places(units))
    item = units["item"].to_numpy()
    ordered = units["ordered"].to_numpy() > 0
    plan = stopping_plan(policy, int(item.max()) + 1)
    touched = item[ordered].max(initial=-1) + 1
    ends = _wave_ends(policy, plan, units)
    coming = (end for end in ends if end >= touched)
    out = next(coming)
    short = (units["held"].to_numpy() < wanted) & ~units["full"].to_numpy(bool)
    questions = deciding_questions(policy.questions, plan.until)

    def results(items: int, left_after: Mapping[str, int]) -> list[Results]:
        return [_results(policy, question, units, credits, votes, items, left_after) for question in questions]

    left_after: dict[str, int] = {}
    needed = np.ones(len(units), bool)
    reached = out
    if plan.until == "best":
        # The race is run again from its start, so that replacing a worker's votes can bring a system back.
        left_after = plan.leaving_points(results(out, {}), pd.RangeIndex(plan.items), out) if touched else {}
        needed = _in_the_race(units, credits, plan, left_after) | ordered
        gap = int(item[short & needed].min(initial=out))
        reached = next(end for end in ends if end > gap or end == out)
        left_after = {system: items for system, items in left_after.items() if items <= gap}

    if out < plan.items and not (short & needed)[item < out].any():
        if ends[out] and all(
            plan.reached(plan.applied(each, out, left_after), _systems(question, credits))
            for question, each in zip(questions, results(out, left_after), strict=True)
        ):
            reason = f"Stopped after {out:,} of {plan.items:,} items: {plan.goal}."
            return Decision(np.where(needed & (item < out), wanted, 0), stopped=reason)
        reached = next(coming)
    return Decision(np.where(needed & ((item < reached) | ordered), wanted, 0))


def _wave_ends(policy: Policy, plan: StoppingPlan, units: pd.DataFrame) -> dict[int, bool]:
    """Return the number of items that are out after each wave, and whether the study then looks at its results.

    Where a page holds a document, a wave runs on to the end of the document that it has begun.
    """
    whole = np.arange(1, plan.items + 1)
    if policy.holds == "document" and "document" in units:
        whole = np.unique(units.groupby("document")["item"].max()) + 1
    ends: dict[int, bool] = {}
    for planned in waves(plan.items, plan.wave):
        end = int(whole[np.searchsorted(whole, planned)])
        ends[end] = ends.get(end, False) or planned in plan.looks
    return ends


def _in_the_race(
    units: pd.DataFrame, credits: pd.DataFrame, plan: StoppingPlan, left_after: Mapping[str, int]
) -> np.ndarray:
    """Mark the units that concern a system which had not left by their item. Items and sets always do."""
    item = units["item"].to_numpy()
    needed = units["about"].isin(["item", "set"]).to_numpy().copy()
    if "system" in credits:
        own = credits[credits["system"].notna()]
        unit = own["unit"].to_numpy(int)
        needed[unit[~(item[unit] >= own["system"].astype(object).map(left_after).to_numpy(float))]] = True
    if "system_a" in credits and len(own := credits[credits["system_a"].notna()]):
        unit = own["unit"].to_numpy(int)
        (a, names_a), (b, names_b) = pd.factorize(own["system_a"]), pd.factorize(own["system_b"])
        systems = pd.Index(sorted({*names_a, *names_b}))
        a = systems.get_indexer(names_a)[a]
        b = systems.get_indexer(names_b)[b]
        left = np.array([left_after.get(system, plan.items) for system in systems])
        start = 0
        for end in sorted({*left.tolist(), plan.items}):
            rows = np.flatnonzero((start <= item[unit]) & (item[unit] < end))
            needed[unit[rows[race.scheduled(item[unit[rows]], a[rows], b[rows], left >= end)]]] = True
            start = end
    return needed


def _systems(question: Measure, credits: pd.DataFrame) -> int:
    """Return how many systems should have a score on this question."""
    names = {name for column in credits.filter(_NAMES[question.about]) for name in credits[column].dropna().unique()}
    if question.about == "set":
        names = {system for systems in names for system in json.loads(systems)}
    return len(names)


def _results(
    policy: Policy,
    question: Measure,
    units: pd.DataFrame,
    credits: pd.DataFrame,
    votes: pd.DataFrame,
    items: int,
    left_after: Mapping[str, int],
) -> Results:
    """Score one question on the first `items` items by the report's own code, each system up to where it left."""
    answers = answers_to(question, votes)[["unit", "worker", "label"]]
    answers = answers.assign(
        **{name: units[name].to_numpy()[answers["unit"]] for name in units.filter(["item", "document"])}
    )
    answers = answers[answers["item"] < items]
    if names := _NAMES[question.about]:
        own = credits.reindex(columns=["unit", *names]).dropna()
        answers = answers.merge(_with_output_numbers(own), on="unit")
    if left_after and "system" in answers:
        answers = answers[~(answers["item"] >= answers["system"].astype(object).map(left_after).astype(float))]
    quorum = policy.collect.votes if question.required else None
    return evaluate(answers, question.scale, quorum=quorum, way=policy.collect.way, question=question)


def _with_output_numbers(credits: pd.DataFrame) -> pd.DataFrame:
    """Number each row's outputs by the row, since the scorers tell outputs apart by their numbers."""
    if "systems" in credits:
        sizes = (len(json.loads(systems)) for systems in credits["systems"])
        return credits.assign(outputs=[json.dumps([row] * size) for row, size in enumerate(sizes)])
    names = [name.replace("system", "output") for name in credits.columns.drop("unit")]
    return credits.assign(**dict.fromkeys(names, np.arange(len(credits))))
