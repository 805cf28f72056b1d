"""How far a judge's answers lie from people's votes, by the distance that the question's scorer uses for agreement."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crowdjury.analysis.scorers import Scorer
from crowdjury.analysis.votes import Votes

_MOST_LABELS = 300  # of each side, for the distance by chance; past it, evenly spaced ones stand for all


@dataclass(frozen=True, eq=False)
class Distances:
    """Each of a judge's answers is paired with each of people's votes on its unit. Distances run from 0 to 1."""

    people: Votes  # the votes on units that the judge answered
    to_others: np.ndarray  # for each vote, its mean distance from the other people's on its unit; NaN if alone
    people_by_chance: np.ndarray  # for each vote, its mean distance from any person's vote
    vote: np.ndarray  # for each pairing, its place in `people`
    answer: np.ndarray  # and among the judge's answers
    weight: np.ndarray  # 1, or a half where a pair was asked in both orders
    apart: np.ndarray
    identical: np.ndarray
    answer_by_chance: np.ndarray  # the answer's mean distance from any vote
    vote_by_chance: np.ndarray  # the vote's mean distance from any answer


def distances(people: Votes, judge: Votes, scorer: Scorer) -> Distances | None:
    """Compare one judge with `people`, who have one vote each on a unit. Return None if they share no unit."""
    answers_on = judge.per_unit()
    people = people.where(answers_on[people.unit] > 0)
    if not people:
        return None
    pairings = pd.merge(
        pd.DataFrame({"unit": people.unit, "vote": np.arange(len(people))}),
        pd.DataFrame({"unit": judge.unit, "answer": np.arange(len(judge))}),
    )
    vote, answer = pairings["vote"].to_numpy(), pairings["answer"].to_numpy()
    weight, voted, answered = 1 / answers_on[people.unit[vote]], people.label[vote], judge.label[answer]
    of_people, of_judge = _frequencies(voted, weight, people.labels), _frequencies(answered, weight, people.labels)

    # A scorer may scale its distances by the labels that it meets, so all are measured in one call. Each two labels
    # whose distance is wanted become the only two votes on a unit of their own.
    used = np.union1d(voted, answered)
    grids = [(np.repeat(used, len(labels)), np.tile(labels, len(used))) for labels, _ in (of_people, of_judge)]
    shared = np.flatnonzero(people.cast > 1)
    pairs = [np.column_stack(pair).ravel() for pair in ((voted, answered), *grids)]
    paired = np.concatenate(pairs)
    unit = np.concatenate([people.unit[shared], len(people.units) + np.arange(len(paired)) // 2])
    found = scorer.distances(_bare_votes(people, unit, np.concatenate([people.label[shared], paired])))
    among_people, apart, from_people, from_judge = np.split(found, np.cumsum([len(shared), *map(len, pairs[:2])]))

    to_others = np.full(len(people), np.nan)
    from_any_vote, from_any_answer = np.zeros((2, len(people.labels)))
    to_others[shared] = among_people
    from_any_vote[used] = from_people[::2].reshape(len(used), -1) @ of_people[1]
    from_any_answer[used] = from_judge[::2].reshape(len(used), -1) @ of_judge[1]
    return Distances(
        people=people,
        to_others=to_others,
        people_by_chance=from_any_vote[people.label],
        vote=vote,
        answer=answer,
        weight=weight,
        apart=apart[::2],
        identical=voted == answered,
        answer_by_chance=from_any_vote[answered],
        vote_by_chance=from_any_answer[voted],
    )


def _frequencies(label: np.ndarray, weight: np.ndarray, labels: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    """Return the codes of the labels given, and each one's share."""
    shares = np.bincount(label, weight) / weight.sum()
    if np.count_nonzero(shares) <= _MOST_LABELS:
        return np.flatnonzero(shares), shares[shares > 0]
    order = labels[: len(shares)].argsort()
    places = shares[order].cumsum().searchsorted((np.arange(_MOST_LABELS) + 0.5) / _MOST_LABELS)
    return order[places], np.full(_MOST_LABELS, 1 / _MOST_LABELS)


def _bare_votes(like: Votes, unit: np.ndarray, label: np.ndarray) -> Votes:
    """Return votes that have only a unit and a label."""
    units = pd.DataFrame(index=pd.RangeIndex(unit.max() + 1))
    return replace(like.where(np.zeros(len(unit), int)), units=units, unit=unit, shown=unit, label=label)
