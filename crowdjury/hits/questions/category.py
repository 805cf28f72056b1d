"""One category of several."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from crowdjury.hits.keys import key
from crowdjury.hits.questions.base import Option, SingleOptionQuestion, Value

_MOST_SHORTCUTS = 9


def described_names(categories: Any) -> Any:
    """Take a list of names, or a table of names and what they mean."""
    if isinstance(categories, list):
        if len({str(name) for name in categories}) < len(categories):
            raise ValueError("A category is listed twice.")
        categories = dict.fromkeys(map(str, categories), "")
    if isinstance(categories, dict):
        for name in categories:
            if not name.isprintable() or not name or name != name.strip():
                raise ValueError(f"{name!r} cannot name a category. Use one line of text, with no space at its ends.")
    return categories


def _at_least_two(categories: dict[str, str]) -> dict[str, str]:
    if len(categories) < 2:
        raise ValueError('Name at least two, as ["fluency", "accuracy"].')
    return categories


CategoryTable = Annotated[dict[str, str], BeforeValidator(described_names), AfterValidator(_at_least_two)]


def categories_key() -> Any:
    description = "The categories: a list of names, or a table of names and what they mean."
    return key([], description, validate_default=True, max_length=200)


def category_options(categories: dict[str, str]) -> tuple[Option, ...]:
    return tuple(
        Option(name, name, description, str(number) if len(categories) <= _MOST_SHORTCUTS else "")
        for number, (name, description) in enumerate(categories.items(), 1)
    )


class Category(SingleOptionQuestion):
    """One of several categories. The majority decides, and a system gets a percent for each category."""

    scale = "categorical"
    answer_seconds = 5

    categories: CategoryTable = categories_key()

    @property
    def options(self) -> tuple[Option, ...]:
        return category_options(self.categories)

    def invent(self, merits: Sequence[float]) -> Value:
        """Categories are taken to be listed from the best, which is also the commonest."""
        place = int((1 - merits[0]) ** 2 * len(self.categories))
        return list(self.categories)[min(place, len(self.categories) - 1)]
