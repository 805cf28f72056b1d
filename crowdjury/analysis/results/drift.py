"""Scores of systems that joined a study later, put on the scale of the crowd that judged the others.

Some earlier outputs are judged again beside the new ones, as anchor items are in test equating. The change in their
score is the drift, which is taken off the new outputs' score. Its error counts toward every interval and test.

The two judgings of the anchors, and each system's late outputs, are scored as if they were systems of their own. So
this works for any scale.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import hypot, isfinite, nan

import numpy as np
import pandas as pd

from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.quantities import Family, Quantity, Sample
from crowdjury.analysis.intervals import Variance
from crowdjury.analysis.votes import Name

_SEPARATOR = "\x1f"
_LATE, _BEFORE, _AFTER = "late", "before", "after"


@dataclass(frozen=True, eq=False)
class CorrectedScore(Quantity):
    """A score with the drift taken out. Its sample's `shift` is the doubt about how the drift bears on this system."""

    def _variance(self, claim: Claim) -> Variance:
        return super()._variance(claim).plus(self.terms[0].shift)


def with_anchors(votes: pd.DataFrame, rejudged: pd.DataFrame) -> pd.DataFrame:
    """Return the votes on one question with the late outputs and both judgings of the anchors named as systems.

    An output is late if others of its item came with an earlier `addition`. Those of a new item are not, since one
    crowd judged them all.
    """
    late = votes["addition"] > votes.groupby("item")["addition"].transform("min")
    own = _part(_LATE, votes["addition"]) + votes["system"].astype(str)
    once = votes[votes["unit"].isin(rejudged["unit"])].drop_duplicates(["unit", "worker"])
    after = rejudged[rejudged["unit"].isin(once["unit"][~once["excluded"]])]
    before = once.drop(columns="addition").merge(after.loc[~after["excluded"], ["unit", "addition"]].drop_duplicates())
    again = after["unit"].astype(str) + _part(_AFTER, after["addition"])
    parts = [
        votes.assign(system=own.where(late, votes["system"].astype(str))),
        before.assign(system=_part(_BEFORE, before["addition"]), output=before["unit"]),
        after.assign(system=_part(_AFTER, after["addition"]), output=after["unit"], unit=again),
    ]
    return pd.concat(parts, ignore_index=True)


def corrected(families: Iterable[Family], anchored: Iterable[Family]) -> Iterator[Family]:
    """Yield the `families` with the drift taken out. `anchored` are the same, from the votes `with_anchors`."""
    by_name = {tuple(family.name.items()): _parts(family) for family in anchored}
    for family in families:
        parts = by_name.get(tuple(family.name.items()), {})
        late = [any(key[0] == _LATE and key[2] == score.systems[0] for key in parts) for score in family.scores]
        if not any(late):
            yield family
            continue
        scores: list[Quantity] = []
        for score, is_late in zip(family.scores, late, strict=True):
            facts = score.facts | {"raw_score": score.value if is_late else nan}
            if is_late:
                scores.append(CorrectedScore(score.systems, (_corrected(score, parts),), score.bounds, facts=facts))
            else:
                scores.append(replace(score, facts=facts))
        # A z-score is relative to what its worker saw, which in a later crowd was mostly the new system.
        companions = {
            name: [_unknown(each) if is_late else each for each, is_late in zip(theirs, late, strict=True)]
            for name, theirs in family.companions.items()
            if name in family.also_compared
        }
        yield Family(
            family.name, scores, family.bounds, family.lower_is_better, family.ranked, family.paired, companions
        )


def drift_rows(anchored: Iterable[Family], claim: Claim) -> Iterator[Name]:
    """Yield, for each addition, the anchors' score `before` and `after`, and the `drift` between these two crowds."""
    for family in anchored:
        parts, span = _parts(family), family.bounds[1] - family.bounds[0]
        for addition in sorted(number for kind, number, _ in parts if kind == _AFTER):
            if (_BEFORE, addition, "") not in parts:
                continue
            before, after = parts[_BEFORE, addition, ""], parts[_AFTER, addition, ""]
            drift = Quantity((_AFTER, _BEFORE), (after.terms[0], before.terms[0]), (-span, span))
            low, high = drift.interval(replace(claim, new_raters=False))
            systems = [system for kind, number, system in parts if (kind, number) == (_LATE, addition)]
            figures = {"before": before.value, "after": after.value, "drift": drift.value, "low": low, "high": high}
            yield {
                "addition": addition,
                **family.name,
                **figures,
                "n": after.facts["n"],
                "corrects": ", ".join(systems),
            }


def _part(kind: str, additions: pd.Series) -> pd.Series:
    """Return the start of the name under which a part of the votes is scored as a system."""
    return _SEPARATOR + kind + _SEPARATOR + additions.astype(int).astype(str) + _SEPARATOR


def _parts(family: Family) -> dict[tuple[str, int, str], Quantity]:
    """Return the scores that have votes, by kind, addition and system. Those of the first crowd have no kind."""
    parts = {}
    for score in family.scores:
        if len(score.terms[0].items):
            name = str(score.systems[0])
            if name.startswith(_SEPARATOR):
                _, kind, number, system = name.split(_SEPARATOR, 3)
                parts[kind, int(number), system] = score
            else:
                parts["", 0, name] = score
    return parts


def _corrected(score: Quantity, parts: dict[tuple[str, int, str], Quantity]) -> Sample:
    samples = []
    for (kind, addition, system), part in parts.items():
        if system != score.systems[0]:
            continue
        before, after = (parts.get((when, addition, "")) for when in (_BEFORE, _AFTER))
        if kind != _LATE:
            samples.append(part.terms[0])
        elif before and after and len(after.terms[0].items) > 1:
            samples.append(_equated(score, part.terms[0], before.terms[0], after.terms[0]))
        else:  # the drift is unknown, and so is the interval
            samples.append(replace(part.terms[0], shift=nan))
    shift = np.average([sample.shift for sample in samples], weights=[sample.weight.sum() for sample in samples])
    return replace(Sample.joined(samples), shift=float(shift))


def _equated(score: Quantity, own: Sample, before: Sample, after: Sample) -> Sample:
    """Take the drift off `own`, and join the anchors to it with no weight, so that they count only toward its variance.

    A rating is moved by the whole drift. A lenient crowd can only turn a no into a yes, so a share is moved in
    proportion to the room that it has left (as in Rogan and Gladen 1978). Neither rule need be exact, so half the gap
    between the two is added to the standard error.
    """
    drift, (bottom, top) = after.mean - before.mean, score.bounds
    moved, doubt = np.full(len(own.value), drift), 0.0
    own_slope = after_slope = before_slope = 1.0  # how far the corrected score moves with each of the three means
    if isfinite(top - bottom):
        end = top if drift > 0 else bottom
        one_anchor = (top - bottom) / len(after.items)
        room = abs(end - after.mean) + one_anchor  # never 0, even if the later crowd gave only top marks
        own_room, stretch = (abs(end - own.mean) + one_anchor) / room, 1 + abs(drift) / room
        doubt = hypot(drift * (own_room - 1) / 2, (stretch - 1) * one_anchor)
        if score.share:
            moved = drift * (np.abs(end - own.value) + one_anchor) / room
            own_slope, after_slope, before_slope = stretch, own_room * stretch, own_room
            # Few changed verdicts look too sure, so suppose two more, as Agresti and Coull (1998) do.
            doubt = hypot(doubt, 2 * own_room * one_anchor)
    # An anchor's own quality cancels between its two judgings, and must not pass for its workers' habits.
    quality = (before.by_item() - before.mean).reindex(np.intersect1d(before.items, after.items))
    anchors = []
    for each, slope in ((before, before_slope), (after, -after_slope)):
        common = before_slope * each.weight * quality.reindex(each.item).fillna(0).to_numpy() / each.weight.sum()
        push = own.weight.sum() * (slope * each.influence - np.sign(slope) * common)
        anchors.append(replace(each, weight=np.zeros(len(push)), push=push))
    joined = Sample.joined([replace(own, value=own.value - moved, push=own_slope * own.push), *anchors])
    return replace(joined, shift=hypot(own.shift, doubt))


def _unknown(score: Quantity) -> Quantity:
    (sample,) = score.terms
    return Quantity(score.systems, (sample.where(np.zeros(len(sample.value), bool)),))
