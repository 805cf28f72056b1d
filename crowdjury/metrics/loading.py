"""The table of metrics that score each output on its own. SemEval, which scores an item's list of them, is apart."""

from collections.abc import Callable, Mapping

from crowdjury.metrics.bertscore import BertScore
from crowdjury.metrics.interface import Metric, ModelChoice
from crowdjury.metrics.rouge import RougeL


def _meteor(_model: ModelChoice) -> Metric:
    from crowdjury.metrics.meteor import Meteor  # NLTK takes a second to import

    return Meteor()


LOADERS: Mapping[str, Callable[[ModelChoice], Metric]] = {
    "meteor": _meteor,
    "rouge-l": lambda _model: RougeL(),
    "bertscore": BertScore,
}
