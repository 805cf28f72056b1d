"""The finding: one sentence that says which system won, or that none clearly did."""

from collections.abc import Sequence
from dataclasses import replace
from math import isnan

import numpy as np

from crowdjury.analysis.formatting import estimate, figure
from crowdjury.analysis.record import Measure
from crowdjury.analysis.results.ranks import Ranking
from crowdjury.analysis.scorers import Scorer
from crowdjury.analysis.votes import Name
from crowdjury.wording import counted, listed


def findings_of(scorer: Scorer, rankings: Sequence[Ranking], given: str, *, cast: int) -> list[tuple[Name, str]]:
    """Return the name of each test set and criterion, with its finding.

    `given` is what the intervals take as given, such as "these 3 raters", or nothing. `cast` counts the votes,
    the excluded ones too.
    """
    question = scorer.question
    if not scorer.scored and (listing := scorer.listing()) is not None:
        sentence = f"{counted(len(listing), 'written answer')}, listed in the report and not scored."
        return [({"criterion": question.name}, sentence)]
    if not scorer.votes:
        sentence = "No vote counts yet: all are from workers who were excluded or screened out."
        return [({"criterion": question.name}, sentence if cast else "There are no votes yet.")]
    panels: dict[tuple, list[Ranking]] = {}  # a scale with labels has a ranking for each
    for ranking in rankings:
        name = tuple((key, value) for key, value in ranking.family.name.items() if key != "label")
        panels.setdefault(name, []).append(ranking)
    findings = []
    for name, own in panels.items():
        limits = _limits(question, given)
        if scorer.per_label:
            sentence = commonest_labels(own)
        else:
            contest = _without_reference(own[0], question)
            sentence = winner(contest, scorer.score_name, scorer.digits)
            if len(contest.order) < len(own[0].order):
                limits.insert(0, "leaving out the hidden reference")
        findings.append((dict(name), f"{sentence} ({'; '.join(limits)})." if limits else f"{sentence}."))
    return findings


def winner(ranking: Ranking, score_name: str, digits: int) -> str:
    """Say who is ahead, in a sentence with no full stop."""
    judged = [position for position in ranking.order if not isnan(ranking.scores[position].value)]
    if not judged:
        return "No score can be given yet"
    leader, *others = ranking.order
    name = ranking.name(leader)
    if not others:
        found, whose = ranking.scores[leader], "" if name == "all" else f" of {name}"
        return f"The {score_name}{whose} is {estimate(found.value, found.low, found.high, digits, digits)}"
    if not ranking.compared:
        return f"{name} ranks first of {len(ranking.order):,} systems, which are too many to test in pairs"
    rivals = [position for position in others if not ranking.ahead[leader, position]]
    if not rivals:
        return f"{name} is ahead of {'all others' if len(others) > 1 else ranking.name(others[0])}"

    left = [position for position in others if ranking.name(position) in ranking.dropped]
    early = f"{counted(len(left), 'system')} left early as unlikely to win"
    if stayed := [position for position in rivals if position not in left]:
        return f"No clear winner: {_undecided(ranking, leader, stayed)}" + (f"; {early}" if left else "")
    beaten = [position for position in others if position not in left]
    standing = f"is ahead of {_names(ranking, beaten)}" if beaten else "is the only system that stayed"
    return f"{name} {standing}; {early}, and not all were shown to be worse"


def _undecided(ranking: Ranking, leader: int, rivals: Sequence[int]) -> str:
    """Say why the leader is not ahead of these rivals."""
    name = ranking.name(leader)
    if better := [position for position in rivals if ranking.ahead[position, leader]]:
        return f"{name} ranks first, but is behind {_names(ranking, better)} in a direct comparison"
    tested = {frozenset((each.a, each.b)) for each in ranking.comparisons if not isnan(each.estimate.low)}
    close, parts = [position for position in rivals if frozenset((leader, position)) in tested], []
    if close and ranking.ahead[np.ix_(close, close)].any():
        parts.append(f"{name} cannot be told apart from {_names(ranking, close)}")
    elif close:
        parts.append(f"{_names(ranking, [leader, *close])} cannot be told apart")
    if untested := [position for position in rivals if position not in close]:
        parts.append(f"these votes cannot compare {name} with {_names(ranking, untested)}")
    return "; ".join(parts)


def commonest_labels(rankings: Sequence[Ranking]) -> str:
    """Say which label each system got most, and on which labels systems differ. There is a ranking for each label."""
    shares = np.array([[score.value for score in ranking.scores] for ranking in rankings])
    judged = np.flatnonzero(~np.isnan(shares).all(0)).tolist()
    if not judged:
        return "No score can be given yet"
    labels, tops = [str(ranking.family.name["label"]) for ranking in rankings], {}
    for position in judged:
        most = np.nanmax(shares[:, position])
        level = [label for label, share in zip(labels, shares[:, position], strict=True) if share == most]
        tops[rankings[0].name(position)] = f"{' or '.join(level[:3]) if most else 'none'} ({figure(most, 0)}%)"
    if list(tops) == ["all"]:
        return f"The most common label is {tops['all']}"
    common = listed([f"{top} for {system}" for system, top in tops.items()], 4)
    if not any(not isnan(each.estimate.low) for ranking in rankings for each in ranking.comparisons):
        return f"The most common label is {common}"
    differing = [label for label, ranking in zip(labels, rankings, strict=True) if ranking.ahead.any()]
    verdict = f"systems differ on {listed(differing, 5)}" if differing else "the systems cannot be told apart"
    return f"The most common label is {common}; {verdict}"


def _names(ranking: Ranking, positions: Sequence[int]) -> str:
    return listed([ranking.name(position) for position in positions], 6)


def _without_reference(ranking: Ranking, question: Measure) -> Ranking:
    """Take a hidden reference out of a contest of two systems or more, since it is no candidate."""
    if question.screen is None or len(ranking.order) < 3:
        return ranking
    return replace(ranking, order=[n for n in ranking.order if ranking.name(n) != question.screen.reference])


def _limits(question: Measure, given: str) -> list[str]:
    limits = [f"for {given}"] if given else []
    if question.condition:
        limits.append(f"asked only when {question.condition}")
    elif question.optional:
        limits.append("among the answers given")
    return limits
