"""The tables of `study.toml` that describe a preset's questions."""

from typing import Literal, Self

from pydantic import model_validator

from crowdjury.hits.keys import TomlTable, key
from crowdjury.hits.questions.category import CategoryTable
from crowdjury.hits.questions.rank import TIES_HELP
from crowdjury.hits.questions.set_question import LARGEST_SET, SETS_HELP, SIZE_HELP
from crowdjury.hits.units import SMALLEST_SET
from crowdjury.language import default_wording


class Likert(TomlTable):
    """The rating scale. One of more than 11 points is shown as a slider."""

    low: int = key(1, "The lowest rating.", ge=-1000)
    high: int = key(5, "The highest rating.", le=1000)
    low_label: str = key(default_wording("very poor"), "What the lowest rating means.")
    high_label: str = key(default_wording("excellent"), "What the highest rating means.")
    criteria: dict[str, str] = key(
        {"quality": default_wording("Overall quality")},
        "Each criterion's name in the tables, and its prompt.",
        min_length=1,
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high.")
        return self

    def questions(self) -> list[dict[str, object]]:
        ends = {self.low: self.low_label, self.high: self.high_label}
        scale = {"kind": "rating", "low": self.low, "high": self.high, "points": ends}
        return [{**scale, "name": name, "prompt": prompt} for name, prompt in self.criteria.items()]


class Pairwise(TomlTable):
    """Choices between two outputs, and which systems meet on each item."""

    ties: bool = key(True, "Whether a worker may call two outputs equally good.")
    design: Literal["auto", "all", "baseline", "sample"] = key(
        "all", "all pairs; baseline; a balanced sample; or auto (`init` writes it), which samples from five systems up."
    )
    baseline: str | None = key(None, "The system that each of the others meets.", "gpt-4")
    budget: int | None = key(
        None, "The most votes for a sample. Default: each system meets two rivals on each item.", 3000, ge=1
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.design == "baseline" and self.baseline is None:
            raise ValueError('design = "baseline" needs baseline, the name of a system.')
        if self.baseline is not None and self.budget is not None:
            raise ValueError("budget is for a sample, which has no baseline. Remove one of the two.")
        for name, value, design in (("baseline", self.baseline, "baseline"), ("budget", self.budget, "sample")):
            if value is not None and self.design not in ("auto", design):
                raise ValueError(f'{name} has no effect unless design = "{design}". Set that, or remove it.')
        return self

    def questions(self) -> list[dict[str, object]]:
        return [{"kind": "choice", "ties": self.ties}]


class CategoryTask(TomlTable):
    """The categories, of which a worker chooses one for each output."""

    categories: CategoryTable = key(
        {
            default_wording("correct"): default_wording("It is right and complete."),
            default_wording("partly correct"): default_wording("Some of it is wrong or missing."),
            default_wording("incorrect"): default_wording("It is wrong, or does not fit the input."),
        },
        "A list of names, or a table of names and what they mean.",
    )

    def questions(self) -> list[dict[str, object]]:
        return [{"kind": "category", "categories": self.categories}]


class RankTask(TomlTable):
    """Rankings of three or more outputs."""

    ties: bool = key(True, TIES_HELP)
    size: int = key(5, SIZE_HELP, ge=SMALLEST_SET, le=LARGEST_SET)
    sets: float | None = key(None, SETS_HELP, 2, ge=1, le=1000)

    def questions(self) -> list[dict[str, object]]:
        return [{"kind": "rank", **self.model_dump()}]


class BestWorstTask(TomlTable):
    """The best and the worst of three or more outputs."""

    size: int = key(4, SIZE_HELP, ge=SMALLEST_SET, le=LARGEST_SET)
    sets: float | None = key(None, SETS_HELP, 2, ge=1, le=1000)

    def questions(self) -> list[dict[str, object]]:
        return [{"kind": "best_worst", **self.model_dump()}]
