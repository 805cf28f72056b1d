"""What workers are told."""

from dataclasses import dataclass
from typing import Literal

from crowdjury.hits.keys import Table

Holds = Literal["outputs", "item", "document"]  # what is on one page


class Example(Table):
    item: str
    output: str
    answer: str
    why: str = ""


@dataclass(frozen=True)
class Brief:
    """The words around a stage's questions. `template` is the text of the user's own page, named `template_name`."""

    title: str
    instructions: str
    question: str
    examples: tuple[Example, ...]
    consent: str
    briefed: bool = False  # the practice or the test has shown these instructions
    template: str | None = None
    template_name: str | None = None
    holds: Holds = "outputs"
