"""The forecast of `plan`, for a study's collection policy and any pilot."""

from collections.abc import Sequence
from dataclasses import replace

from crowdjury.analysis.judges.assistance import explained_share
from crowdjury.analysis.planning import forecast as planning
from crowdjury.analysis.planning.forecast import WORKERS, Forecast, Savings
from crowdjury.analysis.planning.size import StudySize
from crowdjury.analysis.record import Measure, Record
from crowdjury.analysis.results import Results, evaluate_question
from crowdjury.analysis.scorers import scorer_for
from crowdjury.api.analyze import analyze
from crowdjury.errors import InputError
from crowdjury.files.tables import Source
from crowdjury.orchestrator.policies.settings import Policy

__all__ = ["Forecast", "forecast"]


def forecast(
    size: StudySize,
    policy: Policy,
    *,
    difference: float | None = None,
    width: float | None = None,
    score: float | None = None,
    workers: int = WORKERS,
    pilot: Record | Source | None = None,
    judges: Sequence[Source] = (),
    question: str | None = None,
) -> Forecast | None:
    """Look ahead for one `question`, by default the first that decides. Return None if none has a score with a range.

    `difference` and `width` ask how large a study it takes. The answers rest on `pilot` (a run or a table of votes),
    or else on assumptions, of which `score` is the best system's. `judges` are files of automatic judges' answers
    on a table of votes.
    """
    scored = [each for each in policy.scored if scorer_for(each.scale).bounds(each)]
    if question is not None and not (scored := [each for each in scored if each.name == question]):
        names = ", ".join(repr(each.name) for each in policy.scored if each.name) or "none with a name"
        raise InputError(f"There is no scored question {question!r} to plan for. The form has {names}.")
    if not scored:
        return None
    asked = min(scored, key=lambda each: (not each.decides, not each.required, each.about == "item"))
    goals = () if policy.collect.judge_scores else ("decided", "best", "width")  # a judge needs a sample of fixed size
    results, explained = (None, None) if pilot is None else _pilot(pilot, judges, asked)
    cut_short = policy.cut_short if policy.holds == "outputs" else ()  # a whole page is seldom settled early
    savings = Savings(
        thrifty_share=sum(size.units.get(about, 0) for about in cut_short) / sum(size.units.values()),
        adaptive=policy.allows(way="adaptive"),
        until=frozenset(until for until in goals if policy.allows(until=until)),
        judge=asked.required and asked.about != "item",
        judges_explain=explained,
    )
    found = planning.forecast(
        size,
        policy.collect,
        asked,
        savings,
        difference=difference,
        width=width,
        score=score,
        workers=workers,
        pilot=results,
    )
    if len(policy.scored) > 1:
        return replace(found, basis=f"For the question {asked.name!r}; --question picks another. {found.basis}")
    return found


def _pilot(pilot: Record | Source, judges: Sequence[Source], question: Measure) -> tuple[Results, float | None]:
    """Return the pilot's results, and the share of their variance that its automatic judges explain."""
    if isinstance(pilot, Record):
        results = _like([evaluate_question(pilot, each) for each in pilot.questions], question)
        return results, explained_share(results, pilot.judge_answers, pilot.outputs)
    evaluation = analyze(pilot, scale=question.scale, judges=judges).evaluations[0]
    results = _like(evaluation.questions, question)
    return results, explained_share(results, evaluation.judge_answers, None)


def _like(found: Sequence[Results], question: Measure) -> Results:
    """Return the results for the question of the same name, or else for the first on the same scale."""
    alike = [results for results in found if results.scale == question.scale]
    if not alike:
        raise InputError(
            f"The pilot's votes are {found[0].scale}, and this study's {question.scale}. Use a pilot like the study."
        )
    return next((results for results in alike if results.question.name == question.name), alike[0])
