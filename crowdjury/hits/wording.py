"""What workers are told."""

from dataclasses import dataclass
from typing import Literal

from crowdjury.hits.keys import TomlTable
from crowdjury.language.catalogue import ENGLISH, Catalogue

Holds = Literal["outputs", "item", "document"]  # what is on one page


class Example(TomlTable):
    item: str
    output: str
    answer: str
    why: str = ""

    def translated(self, catalogue: Catalogue) -> "Example":
        return self.model_copy(update={"answer": catalogue.wording(self.answer), "why": catalogue.wording(self.why)})


@dataclass(frozen=True)
class Brief:
    """The words around a stage's questions, translated. `template` is the user's own page, named `template_name`."""

    title: str
    instructions: str
    question: str
    examples: tuple[Example, ...]
    consent: str
    briefed: bool = False  # the practice or the test has shown these instructions
    template: str | None = None
    template_name: str | None = None
    holds: Holds = "outputs"
    catalogue: Catalogue = ENGLISH
