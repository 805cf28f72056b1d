"""The metrics' names, apart from their code so that a setting can be checked without loading it."""

from collections.abc import Iterable

from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.wording import did_you_mean

METRICS = ("meteor", "rouge-l", "bertscore", "semeval")
LEXICAL = ("meteor", "rouge-l")

# A metric's column has the metric's name. SemEval has two scores, of which "semeval" is the non-isomorphic one.
ISOMORPHIC = "semeval-isomorphic"
TITLES = {
    "meteor": "METEOR",
    "rouge-l": "ROUGE-L",
    "bertscore": "BERTScore",
    ISOMORPHIC: "SemEval isomorphic",
    "semeval": "SemEval non-isomorphic",
}


def metric_names(names: Iterable[str]) -> tuple[str, ...]:
    """Return each named metric once, under its own spelling: `rougeL` and `ROUGE_L` are `rouge-l`."""
    spellings = {plain(metric): metric for metric in METRICS}
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if plain(name) not in spellings:
            raise InputError(
                f"There is no metric {name!r}.{did_you_mean(name, METRICS)} Choose from: {', '.join(METRICS)}."
            )
    return tuple(dict.fromkeys(spellings[plain(name)] for name in names))
