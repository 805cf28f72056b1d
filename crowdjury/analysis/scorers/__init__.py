"""One scorer for each scale of answer, and the table of them."""

from crowdjury.analysis.scorers.base import Rules, Scorer
from crowdjury.analysis.scorers.binary import BinaryScorer
from crowdjury.analysis.scorers.categorical import CategoricalScorer
from crowdjury.analysis.scorers.choice import ChoiceScorer
from crowdjury.analysis.scorers.multiple import MultipleScorer
from crowdjury.analysis.scorers.rating import RatingScorer
from crowdjury.analysis.scorers.sets.best_worst import BestWorstScorer
from crowdjury.analysis.scorers.sets.ranking import RankingScorer
from crowdjury.analysis.scorers.spans.scorer import SpansScorer, UnscoredSpansScorer
from crowdjury.analysis.scorers.text import TextScorer
from crowdjury.errors import InputError

__all__ = ["SCORERS", "Rules", "Scorer", "register", "scorer_for"]

SCORERS: dict[str, type[Scorer]] = {
    scorer.scale: scorer
    for scorer in (
        BinaryScorer,
        CategoricalScorer,
        MultipleScorer,
        RatingScorer,
        ChoiceScorer,
        RankingScorer,
        BestWorstScorer,
        SpansScorer,
        UnscoredSpansScorer,
        TextScorer,
    )
}


def register(scorer: type[Scorer]) -> type[Scorer]:
    """Add a scorer under its `scale`, which must be new. This can be used as a class decorator."""
    if SCORERS.setdefault(scorer.scale, scorer) is not scorer:
        raise InputError(f"The scale {scorer.scale!r} already has a scorer. Give {scorer.__name__} another `scale`.")
    return scorer


def scorer_for(scale: str) -> type[Scorer]:
    if scale not in SCORERS:
        raise InputError(f"There is no scale {scale!r}. Choose one of {', '.join(SCORERS)}.")
    return SCORERS[scale]
