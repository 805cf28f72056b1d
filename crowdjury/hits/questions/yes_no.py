"""Yes or no."""

from collections.abc import Sequence

from crowdjury.files.yes_no import yes_or_no
from crowdjury.hits.keys import key
from crowdjury.hits.questions.base import Option, SingleOptionQuestion, Value
from crowdjury.language import default_wording

_MADE_UP_GOOD = 0.75  # the share of outputs that get the good answer


class YesNo(SingleOptionQuestion):
    """Yes or no. The majority decides, and a system's score is its percent of yes."""

    scale = "binary"
    answer_seconds = 2.4

    yes: str = key(default_wording("Yes"), "What the button for yes says.", min_length=1)
    no: str = key(default_wording("No"), "What the button for no says.", min_length=1)
    lower_is_better: bool = key(False, "Set to true where yes is the bad answer.")

    @property
    def options(self) -> tuple[Option, ...]:
        return Option("yes", self.yes, key="y"), Option("no", self.no, key="n")

    @property
    def descending(self) -> bool:
        return self.lower_is_better

    def value_of(self, option: Option) -> Value:
        return option.value == "yes"

    def label(self, value: Value) -> int:
        return 1 if value else 0

    def known(self, label: str) -> tuple[Value, ...]:
        said = None if label in (self.yes, self.no) else yes_or_no(label)
        return super().known(label) if said is None else (said,)

    def invent(self, merits: Sequence[float]) -> Value:
        is_good = merits[0] > 1 - _MADE_UP_GOOD
        return not is_good if self.lower_is_better else is_good
