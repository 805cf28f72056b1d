"""Publish items in waves, and stop when those judged so far answer the question."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from crowdjury.analysis import sequential
from crowdjury.analysis.results import evaluate
from crowdjury.errors import StudyError
from crowdjury.orchestrator.policies.policy import Decision, Policy

# Few rankings can be settled on less than the first wave. Later ones overshoot the moment to stop by a sixteenth
# on average, and a study of 100,000 items still takes fewer than 80.
_FIRST, _LEAST, _GROWTH = 12, 3, 8
_CHOICES = {1.0: "a", 0.0: "b", 0.5: "tie"}


def looks(policy: Policy, items: int) -> Iterator[int]:
    """Yield the number of items that are out after each wave."""
    out = policy.wave or _FIRST
    while out < items:
        yield out
        out += policy.wave or max(_LEAST, out // _GROWTH)
    yield items


def reason_to_stop(policy: Policy, scores: np.ndarray) -> str | None:
    """Say what these item scores have achieved, if it is what the policy waits for."""
    if policy.until == "decided":
        return "the ranking was settled" if sequential.ranking_settled(scores) else None
    low, high = sequential.limits(policy.scale, policy.rating_range)
    narrow = sequential.widest(scores) * (high - low) <= (policy.width or 0)
    return f"every interval was at most {policy.width:g} wide" if narrow else None


def in_waves(
    policy: Policy, wanted: np.ndarray, entries: pd.DataFrame, credits: pd.DataFrame, votes: pd.DataFrame
) -> Decision:
    """Hold back from `wanted` the items whose wave has not come.

    It looks only when every published item is finished. Disputed items finish last, so those that happen to be
    ready are no random sample. And with nothing outstanding, the report shows just what the study stopped on.
    """
    if policy.until == "decided" and "system" in credits and credits["system"].nunique() < 2:
        raise StudyError('[collect] until = "decided" ranks systems, and there is only one. Use until = "width".')
    item = entries["item"].to_numpy(int)
    items = int(item.max(initial=-1)) + 1
    touched = item[entries["ordered"].to_numpy() > 0].max(initial=-1) + 1
    waves = (out for out in looks(policy, items) if out >= touched)
    out = next(waves)
    held = np.bincount(votes["entry"].to_numpy(int), minlength=len(item))
    if out < items and (held >= wanted)[item < out].all():
        if reason := reason_to_stop(policy, _scores(policy, item, credits, votes)):
            return Decision(wanted * (item < out), stopped=f"Stopped after {out:,} of {items:,} items: {reason}.")
        out = next(waves)
    return Decision(wanted * (item < out))


def _scores(policy: Policy, item: np.ndarray, credits: pd.DataFrame, votes: pd.DataFrame) -> np.ndarray:
    """Score the items by the report's own code."""
    names = ("output_a", "output_b") if policy.scale == "choice" else ("output",)
    outputs = credits.assign(**dict.fromkeys(names, np.arange(len(credits))))
    credited = votes[["entry", "worker", "label"]].merge(outputs, on="entry")
    credited["item"] = item[credited["entry"]]
    if policy.scale == "choice":
        credited["label"] = credited["label"].map(_CHOICES)
    results = evaluate(credited, policy.scale, quorum=policy.votes, rating_range=policy.rating_range)  # type: ignore[arg-type]
    return sequential.item_scores(results, results.samples.values())
