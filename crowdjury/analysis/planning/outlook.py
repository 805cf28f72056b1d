"""What a study's votes are expected to be like, from assumptions or a pilot. Scores here run from 0 to 1."""

from dataclasses import dataclass, replace
from math import comb, sqrt

import numpy as np
from scipy.special import bdtrc

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.quantities import Family, Quantity
from crowdjury.analysis.intervals import Variance
from crowdjury.analysis.planning.scale import PlannedQuestion
from crowdjury.analysis.results import Results
from crowdjury.analysis.scorers.choice import FOR_A
from crowdjury.errors import InputError

CORRELATION = 0.25  # between the outputs of one item
DISAGREEMENT = 0.25  # how often two workers differ on an output
_LENIENCY = 0.5  # SD among workers, in logits
_RATING_SPREAD = 0.4  # a mean rating's variance, as a share of a yes-or-no verdict's at the same level
_RATER_NOISE = 0.5  # the share of one rating's variance that comes from the rater and not from the output
_LEAST_PILOT, _TRUSTED_PILOT = 5, 100  # items
_CLAIM = Claim(new_documents=False)


@dataclass(frozen=True)
class Noise:
    """The variance that one item, and one worker, would bring to an estimate if they were the only one.

    `votes` is the part of `item` that comes from the luck of single votes, and that more votes would average out.
    """

    item: float
    worker: float
    votes: float = 0.0

    def at(self, items: float, workers: int) -> Variance:
        return Variance(self.item / items, self.worker / workers, items, workers)

    def divided_by(self, factor: float) -> "Noise":
        """Return the noise where each item holds `factor` times the information."""
        return Noise(self.item / factor, self.worker, self.votes / factor)

    def with_votes(self, ratio: float) -> "Noise":
        """Return the noise with `ratio` times the votes on each unit."""
        return Noise(self.item + self.votes * (1 / ratio - 1), self.worker, self.votes / ratio)


@dataclass(frozen=True)
class Outlook:
    """The expected noise with `votes` votes on each unit."""

    noise: Noise  # of the score whose interval is widest
    gap_noise: Noise  # of the difference between two systems
    votes: int
    outputs: float  # of each system on an item
    gap: float | None = None  # between the two closest systems, where a pilot shows it
    disagreement: float | None = None  # how often two workers differ, where scores count verdicts

    def with_votes(self, votes: int) -> tuple["Outlook", float]:
        """Return the outlook with fewer votes on each unit, and the share of a gap that is then left.

        A verdict from fewer votes is wrong more often, which adds noise and draws all scores toward the middle.
        """
        if self.disagreement is None:
            ratio = votes / self.votes
            noise, gap_noise = self.noise.with_votes(ratio), self.gap_noise.with_votes(ratio)
            return replace(self, noise=noise, gap_noise=gap_noise, votes=votes), 1.0
        before, after = (1 - 2 * _wrong_verdicts(count, self.disagreement) for count in (self.votes, votes))
        kept = after / before if before > 0 else 1.0
        flipped = (1 - kept**2) / 4 / self.outputs

        def noisier(noise: Noise, systems: int) -> Noise:
            return Noise(kept**2 * noise.item + systems * flipped, noise.worker)

        return replace(self, noise=noisier(self.noise, 1), gap_noise=noisier(self.gap_noise, 2), votes=votes), kept


def assumed(question: PlannedQuestion, score: float, gap: float, votes: int) -> Outlook:
    """Expect the best system to have `score`, and the next `gap` less."""
    per_item, systems = question.per_item, question.systems
    if question.scorer.pairwise:
        own = _comparison_noise(1 / 4, per_item * max(systems - 1, 1), votes)
        return Outlook(own, _comparison_noise(1, per_item, votes), votes, per_item)
    if question.scorer.comparative:  # a set's scores have a fixed sum, so two systems' errors run against each other
        own = _comparison_noise(question.vote_variance, per_item, votes)
        return Outlook(own, own.divided_by((systems - 1) / systems / 2), votes, per_item)

    first = _output_noise(question, score, votes)
    second = _output_noise(question, max(score - gap, 0), votes) if systems > 1 else first
    leniency = (sqrt(first.worker) - sqrt(second.worker)) ** 2  # mostly cancels, since each worker judges both
    gap_noise = Noise(first.item + second.item, leniency, first.votes + second.votes)
    widest = max(first, second, key=lambda each: each.item)
    return Outlook(widest, gap_noise, votes, per_item, disagreement=DISAGREEMENT if question.counts_verdicts else None)


def _comparison_noise(variance: float, per_item: float, votes: int) -> Noise:
    """Return the noise of a mean of comparisons. One system's win is another's loss, so no worker is lenient."""
    item = variance * _design_effect(max(per_item, 1) * votes) / min(per_item, 1)
    return Noise(item, 0, variance * (1 - CORRELATION) / per_item / votes)


def _output_noise(question: PlannedQuestion, score: float, votes: int) -> Noise:
    """Return the noise of a system whose outputs are judged one by one."""
    variance, worker = score * (1 - score), _leniency(score) ** 2
    if question.counts_verdicts:
        return Noise(variance * _design_effect(question.per_item), worker)
    variance *= _RATING_SPREAD
    of_votes = _RATER_NOISE / (_RATER_NOISE + votes * (1 - _RATER_NOISE))
    return Noise(variance * _design_effect(question.per_item), worker, variance * of_votes / question.per_item)


def measured(pilot: Results, question: PlannedQuestion, votes: int) -> Outlook:
    """Return the outlook from a pilot: its smallest gap, and its largest variances of a score and of a gap.

    `votes` is the study's number on each unit, which may differ from the pilot's.
    """
    family, scorer, span = _pilot_family(pilot), pilot.scorer, question.span
    cast = scorer.votes.per_unit()
    pilot_votes = max(round(float(cast[cast > 0].mean())), 1)
    of_votes = 0.0 if question.counts_verdicts else _vote_variance(pilot, family) / pilot_votes / question.per_item

    def noise(quantity: Quantity, span: float, of_votes: float, usual_worker: float = 0) -> Noise:
        spread = quantity.variance(_CLAIM)
        # A small pilot cannot tell workers' habits from chance, so it shares the say with the usual assumption.
        trust = spread.items / (spread.items + _TRUSTED_PILOT)
        worker = trust * spread.worker * spread.workers / span**2 + (1 - trust) * usual_worker
        # A comparison that only some items hold needs the others to be bought too.
        item = spread.item * (pilot.items if scorer.comparative else spread.items) / span**2
        return Noise(item, worker, min(of_votes / span**2, item))

    widest = max(family.scores, key=lambda score: score.variance(_CLAIM).total)
    if scorer.pairwise:
        own = noise(widest, span, of_votes / max(len(family.scores) - 1, 1))
    elif scorer.comparative:
        own = noise(widest, span, of_votes)
    else:
        own = noise(widest, span, of_votes, _leniency((widest.value - family.bounds[0]) / span) ** 2)

    order = np.argsort([score.value for score in family.scores]).tolist()
    contrast = family.best_contrast if scorer.about == "set" else family.contrast
    gaps = [gap for gap in map(contrast, order, order[1:]) if gap and gap.variance(_CLAIM).item > 0]
    noises = [noise(gap, question.gap_span, of_votes if scorer.pairwise else 2 * of_votes) for gap in gaps]
    gap_noise = max(noises, key=lambda each: each.item, default=Noise(2 * own.item, 0))
    closest = min((abs(gap.value) / question.gap_span for gap in gaps), default=None)
    if not question.counts_verdicts:
        return Outlook(own, gap_noise, pilot_votes, question.per_item, closest).with_votes(votes)[0]
    agreed = pilot.agreement["observed"].dropna().tolist()
    return Outlook(own, gap_noise, votes, question.per_item, closest, 1 - agreed[0] if agreed else DISAGREEMENT)


def _pilot_family(pilot: Results) -> Family:
    """Return the systems' scores: on the noisiest label, where each label has one."""
    family = max(pilot.families if pilot.scorer.per_label else pilot.families[:1], key=_spread, default=None)
    if family is None or not all(map(_shows_noise, family.scores)):
        raise InputError(
            f"A pilot needs at least {_LEAST_PILOT} judged items for each system, with scores that differ between "
            "items. Collect more votes, or plan from assumptions."
        )
    return family


def _shows_noise(score: Quantity) -> bool:
    return score.variance(_CLAIM).items >= _LEAST_PILOT and np.ptp(score.by_item().to_numpy()) > 0


def thrifty_votes(quorum: int, disagreement: float) -> float:
    """Return the mean number of votes until one label has a majority of `quorum`."""
    slip = _slip(disagreement)
    return sum(
        comb(cast, slips) * slip**slips * (1 - slip) ** (cast - slips)
        for cast in range(quorum)
        for slips in range(cast + 1)
        if max(slips, cast - slips) <= quorum // 2
    )


def _slip(disagreement: float) -> float:
    """Return the chance that one vote is wrong, from the chance that two workers disagree."""
    return (1 - sqrt(max(1 - 2 * disagreement, 0))) / 2


def _wrong_verdicts(votes: int, disagreement: float) -> float:
    """Return the share of the decided units whose majority is wrong."""
    slip = _slip(disagreement)
    wrong, right = (bdtrc(votes // 2, votes, chance) for chance in (slip, 1 - slip))
    return float(wrong / (wrong + right))


def _design_effect(count: float) -> float:
    """Return the variance of the mean of `count` values from one item, relative to that of one value."""
    return (1 + (count - 1) * CORRELATION) / count


def _leniency(score: float) -> float:
    """Return the SD among workers of the score that each would give."""
    return _LENIENCY * score * (1 - score)


def _spread(family: Family) -> float:
    return max(score.variance(Claim()).total for score in family.scores)


def _vote_variance(pilot: Results, family: Family) -> float:
    """Return the variance of the votes on one unit, in the units of the score."""
    votes = pilot.scorer.votes
    if pilot.scorer.about == "set":  # a system's output on an item stands for the unit
        samples = [score.terms[0] for score in family.scores]
        value = np.concatenate([sample.value for sample in samples])
        unit = np.concatenate([n * len(votes.item_names) + sample.item.astype(int) for n, sample in enumerate(samples)])
    else:
        value, unit = FOR_A[votes.label] if pilot.scorer.pairwise else votes.value, votes.unit
    cast = np.bincount(unit)
    if not (freedom := len(value) - np.count_nonzero(cast)):
        return _RATER_NOISE * float(value.var())
    return float(((value - np.bincount(unit, value)[unit] / cast[unit]) ** 2).sum() / freedom)
