"""One verdict for each unit, by majority, plurality or the worker model."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crowdjury.analysis.votes import Votes

STATUSES = ("decided", "tied", "incomplete", "unjudged")
DECIDED, TIED, INCOMPLETE, UNJUDGED = range(4)


@dataclass(frozen=True, eq=False)
class Verdicts:
    """The verdicts on all units: each label's code or -1, its place in `STATUSES`, and the votes that `support` it."""

    label: np.ndarray
    status: np.ndarray
    support: np.ndarray
    confidence: np.ndarray | None = None
    plain: np.ndarray | None = None  # beside the model's label, the one with most votes, where there is one


def count(votes: Votes, quorum: int | None, *, plurality: bool = False) -> Verdicts:
    """Give each unit the label that holds more than half of its votes (Coil and Shwartz 2023, section 3.3).

    Votes still missing from `quorum` count against the leader, so a verdict stands whatever they turn out to be.
    Under `plurality` the leader needs only to be out of the runner-up's reach.
    """
    cast, support = votes.per_unit(), _most(votes, votes.alike)
    leader = np.full(len(cast), -1, np.int32)
    leads = votes.alike == support[votes.unit]
    leader[votes.unit[leads]] = votes.label[leads]
    missing = np.maximum((quorum or 0) - cast, 0)
    against = cast - support
    if plurality:
        against = _most(votes, np.where(votes.label == leader[votes.unit], 0, votes.alike))
    status = np.select([cast == 0, support > against + missing, missing > 0], [UNJUDGED, DECIDED, INCOMPLETE], TIED)
    return Verdicts(np.where(status == DECIDED, leader, -1), status.astype(np.int8), support)


def most_probable(votes: Votes, posterior: np.ndarray) -> Verdicts:
    """Give each unit its most probable label. `posterior` needs only the rows of the units that were shown."""
    shown = np.arange(len(votes.units))
    shown[votes.unit] = votes.shown
    leader, confidence = posterior.argmax(1)[shown], posterior.max(1, keepdims=True)
    tied = np.isclose(posterior, confidence, rtol=1e-9, atol=0).sum(1)[shown] > 1
    status = np.select([votes.per_unit() == 0, tied], [UNJUDGED, TIED], DECIDED)
    support = votes.per_unit(votes.label == leader[votes.unit]).astype(int)
    sureness = np.where(status == UNJUDGED, np.nan, confidence[shown, 0])
    plain = count(votes, None, plurality=True).label
    return Verdicts(np.where(status == DECIDED, leader, -1), status, support, sureness, plain)


def label_ties(verdicts: Verdicts, votes: Votes, label: Hashable | None) -> Verdicts:
    """Give `label`, if there is one, to the units whose votes are all in and decide nothing."""
    if label is None:
        return verdicts
    return replace(verdicts, label=np.where(verdicts.status == TIED, list(votes.labels).index(label), verdicts.label))


def adjudicated(verdicts: Verdicts, votes: Votes, labels: Mapping[int, Hashable]) -> Verdicts:
    """Give these units the researcher's labels. Their status goes on saying what the votes decided."""
    if not labels:
        return verdicts
    units, label = list(labels), verdicts.label.copy()
    label[units] = votes.labels.get_indexer(pd.Index(list(labels.values())))
    support, plain = verdicts.support.copy(), None if verdicts.plain is None else verdicts.plain.copy()
    support[units] = votes.per_unit(votes.label == label[votes.unit])[units]
    if plain is not None:  # the model has no part in these verdicts
        plain[units] = label[units]
    return replace(verdicts, label=label, support=support, plain=plain)


def table(votes: Votes, verdicts: Verdicts) -> pd.DataFrame:
    """Return a row for each unit, with its verdict."""
    frame = votes.units.assign(
        label=pd.Series(votes.labels).convert_dtypes().array.take(verdicts.label, allow_fill=True),
        status=status_column(verdicts.status),
        votes=votes.per_unit(),
        support=verdicts.support.astype(int),
    )
    return frame if verdicts.confidence is None else frame.assign(confidence=verdicts.confidence)


def status_column(status: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return pd.array(STATUSES, dtype="str").take(status)


def _most(votes: Votes, values: np.ndarray) -> np.ndarray:
    """Return the largest of each unit's `values`."""
    most = np.zeros(len(votes.units), values.dtype)
    np.maximum.at(most, votes.unit, values)
    return most
