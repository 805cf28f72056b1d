"""Find the workers whose votes say no more than guessing, or one fixed answer, would.

Agreeing with the others is no test: where most outputs are good, always saying yes agrees with most. The test is
whether a worker's answers *depend* on what they were shown. Each answer is reduced to high or low, and set against
that of the others on the same unit in a two-by-two table. A Bayes factor then weighs no dependence against dependence
of any kind, strict, lenient or contrary. It is a likelihood ratio, so it may be looked at after every poll (Ville's
inequality). The others who count are the *witnesses*: workers who are themselves seen to agree with their peers.

In a large crowd each worker casts too few votes to reach high odds alone. So the crowd is tested too, by a mixture of
its members' Bayes factors, and once it is shown to hold guessers the odds that are needed for each one fall.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdjury.analysis.record import Measure
from crowdjury.orchestrator.policies.frames import answers_to
from crowdjury.orchestrator.policies.settings import Policy

_ODDS = 100
_ODDS_AMONG_GUESSERS = 10
_GUESSER_SHARES = np.linspace(0.05, 0.5, 10)  # of a crowd that holds some; each is as likely
_FEWEST_WITNESSES = 3  # workers who are known to agree with others, without whom nobody is judged
_FEWEST_VOTES = 20  # that can be compared with a witness's
_DEPENDENT = 2.5  # the z-score from which a worker's answers are taken to depend on something
# The least that honest answers depend on the others': a share of what the witnesses' do, but never more than a limit.
_LOG_ODDS_SHARE, _LOG_ODDS_LIMIT = 0.5, 1.4
_GAP_SHARE, _GAP_LIMIT = 0.3, 0.15  # halved for a worker who has varied, and so may be very strict or very lenient
_MOST_LABELS = 50
_ORDERED, _UNORDERED = ("rating", "choice", "ranking", "best_worst"), ("binary", "categorical", "multiple")
_FOR_A = {"a": 1.0, "tie": 0.5, "b": 0.0}
_CHANCES = np.sin((np.arange(48) + 0.5) * np.pi / 96) ** 2  # of a high answer; equally likely under Jeffreys' prior

RULE = (
    f"A worker was excluded once their answers were {_ODDS} times likelier to come from guessing, or from one fixed "
    "answer, than to depend on the outputs in any way that other workers' answers could show, whether by agreeing "
    "with them, by being stricter or more lenient, or by opposing them. Once the crowd as a whole was "
    f"{_ODDS} times likelier to hold such workers than none, odds of {_ODDS_AMONG_GUESSERS} were enough."
)


@dataclass(frozen=True, eq=False)
class _Answers:
    """The votes on one question. Each array has an element per vote, in order of arrival."""

    unit: np.ndarray
    worker: np.ndarray
    label: np.ndarray  # codes from 0
    high: np.ndarray  # 1 or 0
    system: np.ndarray  # a code for the system, or the pair of systems, behind the unit
    late: np.ndarray  # bought because of what the earlier votes said
    workers: int
    ordered: bool  # whether the labels' codes run from low to high

    @property
    def lean(self) -> np.ndarray:
        """1 for a high answer and -1 for a low one."""
        return 2 * self.high - 1


def guessers(policy: Policy, votes: pd.DataFrame, credits: pd.DataFrame, *, found: int = 0) -> dict[int, str]:
    """Return the workers to exclude, each with the reason.

    `votes` and `credits` are as for `decide`, but `votes` may also hold those of workers who are excluded already,
    marked in a column `excluded`. These are ignored. `found` is how many workers this rule has excluded
    before. Comments and conditional questions are not used.
    """
    if "excluded" in votes:
        votes = votes[~votes["excluded"].to_numpy(bool)]
    if votes.empty:
        return {}
    workers = int(votes["worker"].max()) + 1
    system = _system_codes(credits, int(votes["unit"].max()) + 1)
    asked = []
    log_odds = []
    witnesses = np.zeros(workers, bool)
    for question in telling_questions(policy):
        own = answers_to(question, votes)
        if own.empty:
            continue
        answers = _coded(question, own, system, workers, _unconditional_votes(policy))
        agreeing = _z_scores(_tables(answers, _consensus(answers, np.ones(workers, bool), answers.lean))) >= _DEPENDENT
        asked.append((answers, agreeing))
        witnesses |= agreeing
        if agreeing.sum() >= _FEWEST_WITNESSES:
            log_odds.append(_log_odds_of_guessing(answers, agreeing))
    if not log_odds:
        return {}
    # Answers to the questions of a form go together, so their odds are averaged and not multiplied.
    evidence = np.logaddexp.reduce(log_odds) - np.log(len(log_odds))
    suspect = evidence >= np.log(_ODDS_AMONG_GUESSERS)
    if not suspect.any():
        return {}
    has_a_view = np.zeros(workers, bool)
    for answers, agreeing in asked:
        has_a_view |= _holds_a_view(answers, agreeing, suspect & ~has_a_view)
    evidence[has_a_view] = -np.inf
    tested = np.isfinite(evidence) | witnesses | has_a_view
    if not _holds_guessers(evidence[tested], found):
        suspect = evidence >= np.log(_ODDS)
    suspect &= ~has_a_view
    return _reasons([answers for answers, _ in asked], suspect)


def telling_questions(policy: Policy) -> list[Measure]:
    """Return the form's questions on which a guesser can be told from an honest worker."""
    return [
        question for question in policy.scored if not question.condition and question.scale in _ORDERED + _UNORDERED
    ]


def _holds_guessers(log_odds: np.ndarray, found: int) -> bool:
    """Test whether a share of the crowd guesses, against that none does, from each worker's log Bayes factor.

    Each of the `found` guessers, whose votes are gone, counts with the least odds at which they were excluded.
    """
    log_odds = np.concatenate([log_odds, np.full(found, np.log(_ODDS_AMONG_GUESSERS))])
    shares = _GUESSER_SHARES[:, None]
    by_share = np.logaddexp(np.log(1 - shares), np.log(shares) + log_odds).sum(1)
    return bool(_log_mean(by_share) >= np.log(_ODDS))


def _unconditional_votes(policy: Policy) -> int | None:
    """Return how many of a unit's votes are compared with one another, or None for all.

    A later vote exists because of what these said, so it may be compared with them, but not they with it. An adaptive
    second vote depends on the first alone, which leaves their odds ratio as it is.
    """
    if policy.collect.way == "fixed":
        return None
    if policy.collect.way == "thrifty":
        return max(policy.collect.votes // 2 + 1, 2)
    return 2


def _system_codes(credits: pd.DataFrame, units: int) -> np.ndarray:
    """Number the system or pair behind each unit, from 1. A text that several systems share goes to the last."""
    codes = np.zeros(units, int)
    names = [name for name in ("system", "system_a", "system_b") if name in credits]
    if names and len(credits):
        own = credits[credits["unit"] < units]
        codes[own["unit"].to_numpy(int)] = own.groupby(names, dropna=False, sort=False, observed=True).ngroup() + 1
    return codes


def _coded(question: Measure, votes: pd.DataFrame, system: np.ndarray, workers: int, first: int | None) -> _Answers:
    unit = votes["unit"].to_numpy(int)
    worker = votes["worker"].to_numpy(int)
    label, labels = pd.factorize(votes["label"])
    if question.scale in _ORDERED:
        label = np.unique(_as_numbers(question, labels), return_inverse=True)[1][label]
        high = _above_own_middle(label, worker, workers)
    else:
        high = _in_upper_half(label, unit)
    late = np.zeros(len(unit), bool) if first is None else votes.groupby("unit").cumcount().to_numpy() >= first
    unit, worker, label, high, system = (part.astype(np.int32) for part in (unit, worker, label, high, system[unit]))
    return _Answers(unit, worker, label, high, system, late, workers, question.scale in _ORDERED)


def _as_numbers(question: Measure, labels: Iterable[str]) -> np.ndarray:
    """Return ordered answers as numbers. One about a set is how far it follows the stored order, which is random."""
    if question.about == "set":
        from crowdjury.analysis.scorers.sets.answers import concordance, padded, parsed_list  # SciPy is slow to import

        numbers = padded([parsed_list(label) for label in labels])
        return concordance(numbers, np.broadcast_to(np.arange(numbers.shape[1]), numbers.shape))
    if question.scale == "choice":
        return np.array([_FOR_A[label] for label in labels])
    return np.asarray(labels, float)


def _above_own_middle(level: np.ndarray, worker: np.ndarray, workers: int) -> np.ndarray:
    """Cut each worker's ordered answers where that splits them most evenly, so that their leniency plays no part."""
    if level.max() > 100:
        level = level * 100 // level.max()
    levels = level.max() + 1
    up_to = np.bincount(worker * levels + level, minlength=workers * levels).reshape(workers, levels).cumsum(1)
    return level > np.abs(2 * up_to - up_to[:, -1:]).argmin(1)[worker]


def _in_upper_half(label: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Split the labels into two groups of about equal votes, keeping together those that workers confuse.

    They are ordered by a correspondence analysis of successive votes on a unit. The rarest labels count as one.
    """
    counts = np.bincount(label)
    if len(counts) <= 2:
        return label
    label = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _MOST_LABELS - 1)[label]
    counts = np.bincount(label)
    kinds = len(counts)
    previous = pd.Series(label).groupby(unit).shift(fill_value=-1).to_numpy()
    together = np.bincount((previous * kinds + label)[previous >= 0], minlength=kinds**2).reshape(kinds, kinds)
    together = together + together.T + 1 / kinds
    expected = np.outer(together.sum(0), together.sum(0)) / together.sum()
    axis = np.linalg.eigh((together - expected) / np.sqrt(expected))[1][:, -1] / np.sqrt(together.sum(0))
    order = np.argsort(axis)
    cut = np.abs(2 * counts[order].cumsum() - len(label)).argmin()
    return np.argsort(order)[label] > cut


def _consensus(answers: _Answers, heard: np.ndarray, lean: np.ndarray) -> np.ndarray:
    """Return, for each vote, the summed `lean` of the other `heard` workers' votes that it may be compared with."""
    lean = np.where(heard[answers.worker], lean, 0)
    if not answers.late.any():
        return np.bincount(answers.unit, lean)[answers.unit] - lean
    early = np.bincount(answers.unit, np.where(answers.late, 0, lean))[answers.unit]
    late = pd.Series(lean[answers.late]).groupby(answers.unit[answers.late]).cumsum()
    early[answers.late] += late.to_numpy()
    return early - lean


def _tables(answers: _Answers, consensus: np.ndarray) -> np.ndarray:
    """Count the votes by worker, the others' answer and the worker's own: an array of workers x 2 x 2."""
    cell = 4 * answers.worker + 2 * (consensus > 0) + answers.high
    return np.bincount(cell, consensus != 0, 4 * answers.workers).reshape(-1, 2, 2)


def _z_scores(tables: np.ndarray) -> np.ndarray:
    """Return the signed root of each table's G statistic: above 0 where the worker goes with the others."""
    sign = np.sign(tables[:, 0, 0] * tables[:, 1, 1] - tables[:, 0, 1] * tables[:, 1, 0])
    return sign * np.sqrt(_g_statistics(tables))


def _g_statistics(tables: np.ndarray) -> np.ndarray:
    """Return the likelihood-ratio statistic against independence of each table's rows and columns."""
    margins = tables.sum(2, keepdims=True) * tables.sum(1, keepdims=True)
    ratio = np.divide(tables * tables.sum((1, 2), keepdims=True), margins, np.ones(tables.shape), where=tables > 0)
    return np.maximum(2 * (tables * np.log(ratio)).sum((1, 2)), 0)


def _log_odds_of_guessing(answers: _Answers, witnesses: np.ndarray) -> np.ndarray:
    """Return each worker's log Bayes factor for no dependence on the witnesses, against that of an honest worker."""
    consensus = _consensus(answers, witnesses, answers.lean)
    tables = _tables(answers, consensus)
    usual_log_odds, usual_gap = _usual_dependence(answers, consensus, witnesses)
    log_chances = np.log([1 - _CHANCES, _CHANCES])
    logits = log_chances[1] - log_chances[0]
    log_odds, gaps = np.abs(logits[:, None] - logits), np.abs(_CHANCES[:, None] - _CHANCES)
    highs, cast = (np.bincount(answers.worker, weight, answers.workers) for weight in (answers.high, None))

    found = np.full(answers.workers, -np.inf)
    for worker in np.flatnonzero(~witnesses & (tables.sum((1, 2)) >= _FEWEST_VOTES) & (usual_log_odds > 0)):
        when_low, when_high = tables[worker] @ log_chances
        likelihood = when_low[:, None] + when_high
        least_gap = min(_GAP_SHARE * usual_gap[worker], _GAP_LIMIT)
        if 0 < highs[worker] < cast[worker]:
            least_gap /= 2
        honest = (log_odds >= min(_LOG_ODDS_SHARE * usual_log_odds[worker], _LOG_ODDS_LIMIT)) & (gaps >= least_gap)
        found[worker] = _log_mean(likelihood.diagonal()) - _log_mean(likelihood[honest])
    return found


def _usual_dependence(answers: _Answers, consensus: np.ndarray, witnesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the log odds ratio, and the gap between two chances, that a witness would show in each worker's place.

    Someone who saw only the best systems, or only disputed units, had less to tell apart. So the witnesses' chance of
    a high answer is taken within such groups of votes. The log odds ratio is lowered by two standard errors.
    """
    compared = consensus != 0
    worker = answers.worker[compared]
    high = answers.high[compared]
    side = (consensus[compared] > 0).astype(np.int32)
    group = 2 * answers.system[compared] + answers.late[compared]
    witnessed = witnesses[worker]
    cell = 2 * group + side
    cells = 2 * group.max(initial=0) + 2
    highs, seen = (np.bincount(cell, weight, cells).reshape(-1, 2) for weight in (witnessed * high, witnessed))
    overall = (highs.sum(1, keepdims=True) + 0.5) / (seen.sum(1, keepdims=True) + 1)
    chance = ((highs + overall) / (seen + 1)).ravel()

    def mean(values: np.ndarray) -> np.ndarray:
        totals, counts = (np.bincount(2 * worker + side, weight, 2 * answers.workers) for weight in (values, None))
        return np.divide(totals, counts, np.full(len(counts), np.nan), where=counts > 0).reshape(-1, 2)

    usual = mean(chance[cell])
    logits = np.log(usual / (1 - usual))
    pooled = np.bincount(2 * side + high, witnessed, 4) + 0.5
    return logits[:, 1] - logits[:, 0] - 2 * np.sqrt((2 / pooled).sum()), usual[:, 1] - usual[:, 0]


def _holds_a_view(answers: _Answers, witnesses: np.ndarray, suspects: np.ndarray) -> np.ndarray:
    """Mark the suspects whose answers depend on something: the witnesses', other dissenters', or the system.

    Answers are read in full here, since a view may not show once they are reduced to high and low.
    """
    from scipy.special import chdtrc, ndtr  # slow to import, and most polls have no suspect

    of_witnesses = _consensus(answers, witnesses, answers.lean)
    with_dissenters = _z_scores(_tables(answers, _consensus(answers, ~witnesses, answers.lean)))
    if answers.ordered:
        centred = answers.label - pd.Series(answers.label).groupby(answers.worker).transform("mean").to_numpy()
        of_witnesses = _consensus(answers, witnesses, centred)
    found = np.zeros(answers.workers, bool)
    for worker, own in _votes_of(answers, suspects).items():
        compared = own[np.abs(of_witnesses[own]) > 1e-9]
        tests = [_chi_square(answers.system[own], answers.high[own])]
        if answers.ordered:
            tests.append(_trend(of_witnesses[compared], answers.label[compared]))
        else:
            tests.append(_chi_square(of_witnesses[compared] > 0, answers.label[compared]))
        # With very many votes any real dependence is plain, so the bar rises as Schwarz's criterion does.
        bar = max(_DEPENDENT, np.sqrt(np.log(len(own))))
        least_p = min(chdtrc(freedom, statistic) for statistic, freedom in tests)
        found[worker] = with_dissenters[worker] >= bar or least_p < 2 * ndtr(-bar)
    return found


def _votes_of(answers: _Answers, chosen: np.ndarray) -> dict[int, np.ndarray]:
    """Return the positions of the votes of each chosen worker who has any."""
    theirs = np.flatnonzero(chosen[answers.worker])
    groups = pd.Series(theirs).groupby(answers.worker[theirs]).indices
    return {int(worker): theirs[places] for worker, places in groups.items()}


def _trend(x: np.ndarray, y: np.ndarray) -> tuple[float, int]:
    """Return Mantel's chi-square statistic against a correlation of 0, and its one degree of freedom."""
    if len(x) < 2 or not np.ptp(x) or not np.ptp(y):
        return 0.0, 1
    return (len(x) - 1) * float(np.corrcoef(x, y)[0, 1]) ** 2, 1


def _chi_square(rows: np.ndarray, columns: np.ndarray) -> tuple[float, int]:
    """Return Pearson's statistic against the independence of two series of codes, and its degrees of freedom."""
    (row, row_names), (column, column_names) = pd.factorize(rows), pd.factorize(columns)
    shape = len(row_names), len(column_names)
    if min(shape) < 2:
        return 0.0, 1
    counts = np.bincount(row * shape[1] + column, minlength=shape[0] * shape[1]).reshape(shape)
    expected = np.outer(counts.sum(1), counts.sum(0)) / len(row)
    return float(((counts - expected) ** 2 / expected).sum()), (shape[0] - 1) * (shape[1] - 1)


def _log_mean(logs: np.ndarray) -> float:
    return float(logs.max() + np.log(np.exp(logs - logs.max()).mean()))


def _reasons(asked: list[_Answers], excluded: np.ndarray) -> dict[int, str]:
    count, varied = np.zeros(len(excluded), int), np.zeros(len(excluded), bool)
    for answers in asked:
        for worker, own in _votes_of(answers, excluded).items():
            count[worker] += len(own)
            varied[worker] |= np.ptp(answers.label[own]) > 0
    return {
        worker: f"gave {count[worker]:,} answers that say no more than guessing would"
        if varied[worker]
        else f"never varied in {count[worker]:,} answers, though other workers told the same outputs apart"
        for worker in np.flatnonzero(excluded).tolist()
    }
