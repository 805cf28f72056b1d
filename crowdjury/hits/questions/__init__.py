"""The kinds of question. To add one, subclass `Question` and enter it in `KINDS`."""

from crowdjury.hits.questions.base import AnswerError, Option, Question, SingleOptionQuestion, Value
from crowdjury.hits.questions.best_worst import BestWorst
from crowdjury.hits.questions.categories import Categories
from crowdjury.hits.questions.category import Category
from crowdjury.hits.questions.choice import Choice
from crowdjury.hits.questions.rank import Rank
from crowdjury.hits.questions.rating import Rating
from crowdjury.hits.questions.spans import Spans
from crowdjury.hits.questions.text import Text
from crowdjury.hits.questions.yes_no import YesNo

__all__ = ["KINDS", "AnswerError", "Option", "Question", "SingleOptionQuestion", "Value"]

KINDS: dict[str, type[Question]] = {
    "yes_no": YesNo,
    "category": Category,
    "categories": Categories,
    "rating": Rating,
    "choice": Choice,
    "rank": Rank,
    "best_worst": BestWorst,
    "spans": Spans,
    "text": Text,
}
