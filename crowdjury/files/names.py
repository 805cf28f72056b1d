"""The names that people give to columns, and which column of a header each wanted one is."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from crowdjury.errors import InputError

_LONGEST_NAME = 1000
# After a column's own name come its usual other names, then vaguer ones that count only when those are absent.
_OTHER_NAMES = {
    "item": (
        "nc compound noun_compound item_id task task_id example_id sample_id segment_id seg_id question_id",
        "items compounds id example sample segment question instance",
    ),
    "input": ("source prompt context src source_text input_text", "inputs"),
    "system": ("model system_name model_name system_id model_id sys", "systems method"),
    "shots": ("shot n_shots num_shots", ""),
    "output": (
        "paraphrase paraphrases outputs hypothesis hyp prediction predictions generation generations output_id "
        "system_output model_output",
        "response responses completion candidate translation summary text answer",
    ),
    "reference": ("references ref refs gold target ref_1 reference_1", "paraphrase paraphrases text output"),
    "count": ("frequency freq", "annotators n"),
    "modifier": ("w1 n1", ""),
    "head": ("w2 n2", ""),
    "worker": ("worker_id annotator annotator_id rater rater_id performer participant participant_id", "judge user"),
    "label": (
        "vote rating judgment judgement choice acceptable verdict preference winner annotation",
        "score answer response value",
    ),
    "document": ("doc document_id", "doc_id"),
    "criterion": ("criteria aspect dimension", ""),
    "test_set": ("dataset", ""),
    "system_a": ("model_a system_1 model_1 left", ""),
    "system_b": ("model_b system_2 model_2 right", ""),
}


@lru_cache(4096)
def plain(name: str) -> str:
    """Reduce a name to what identifies it, so that `Worker ID`, `worker_id` and `WorkerId` are one."""
    return re.sub(r"[\W_]+", "", name).casefold()


def parse_columns(choices: Iterable[str] | None, option: str = "--column") -> dict[str, str]:
    """Read the values of an option of the form `item=my column`."""
    pairs = [choice.partition("=") for choice in choices or ()]
    for name, _, value in pairs:
        if not name or not value:
            raise InputError(f"{option} {name!r} needs the form NAME=VALUE, with no space around the sign.")
    return {name.strip(): value.strip() for name, _, value in pairs}


@dataclass(frozen=True)
class Wanted:
    """The columns that a reader looks for. `chosen` has the headers that the user named, or is None if they cannot."""

    required: Sequence[str] = ()
    optional: Sequence[str] = ()
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    chosen: Mapping[str, str] | None = None

    def candidates(self, header: Sequence[str]) -> dict[str, list[int]]:
        """Return, for each wanted column that `header` has, the places that have the best claim to it."""
        if not self._spellings or self._spellings.isdisjoint(plain(cell[:_LONGEST_NAME]) for cell in header):
            return {}
        places: dict[str, list[int]] = {}
        for place, cell in enumerate(header):
            places.setdefault(plain(cell[:_LONGEST_NAME]), []).append(place)
        wanted, chosen = (*self.required, *self.optional), self.chosen or {}
        found = {}
        for name in (name for name in wanted if name in chosen):
            exact = [place for place, cell in enumerate(header) if cell.strip() == chosen[name]]
            found[name] = exact or places.get(plain(chosen[name][:_LONGEST_NAME]), [])
        taken = {place for claimed in found.values() for place in claimed}
        for tier in range(3):
            for name in wanted:
                if name not in found:
                    usual, vague = _OTHER_NAMES.get(name, ("", ""))
                    others = ([name], [*self.names.get(name, ()), *usual.split()], vague.split())[tier]
                    if claimed := {place for other in others for place in places.get(plain(other), ())} - taken:
                        found[name] = sorted(claimed)
                        taken |= claimed
        return {name: found[name] for name in wanted if found.get(name)}

    @cached_property
    def _spellings(self) -> set[str]:
        wanted = (*self.required, *self.optional)
        usual = " ".join(others for name in wanted for others in _OTHER_NAMES.get(name, ())).split()
        given = [other for name in wanted for other in self.names.get(name, ())]
        return {plain(name[:_LONGEST_NAME]) for name in (*wanted, *usual, *given, *(self.chosen or {}).values())}

    def remedy(self, name: str) -> str:
        """Say how the user can point at the column `name`."""
        option = "" if self.chosen is None else f", or pass --column {name}=HEADER"
        return f"Name the column you mean {name!r}{option}."
