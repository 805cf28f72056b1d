"""The requests that judging a study takes: one for each unit, and a second with a comparison's outputs reversed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from crowdjury.analysis.scorers import scorer_for
from crowdjury.hits.comparisons.designs import with_added_comparisons
from crowdjury.hits.content import PlainText
from crowdjury.hits.items import Item, Output
from crowdjury.hits.questions import Question
from crowdjury.hits.study import Study
from crowdjury.hits.units import SMALLEST_SET, Subject, Unit, units_of
from crowdjury.judging.prompts import Part, parts_of
from crowdjury.models.cache import digest


@dataclass(frozen=True, eq=False)
class RunContents:
    """The written texts and the comparisons of a run, which the study's files do not hold.

    `written` has the `item`, `system`, `output` and `text` of what they wrote in an earlier stage. `comparisons` has
    the systems of each pair and set, by their item's name.
    """

    written: pd.DataFrame | None = None
    comparisons: Mapping[str, Sequence[tuple[str, ...]]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Request:
    unit: Unit
    swapped: bool  # its outputs are shown in reverse
    parts: Sequence[Part]

    @property
    def subject(self) -> Subject:
        return self.unit.subject

    @cached_property
    def content_hash(self) -> str:
        """A hash of the texts that are shown, under which the reply is stored."""
        return digest(self.parts)


def compares(question: Question) -> bool:
    """Say whether an answer can be translated from one order of the outputs to another."""
    return scorer_for(question.scale).comparative


def requests_of(study: Study, run: RunContents, limit: int | None = None) -> list[Request]:
    """Return the requests for the first `limit` items, or for all: those that people see come first."""
    settings = study.settings
    both_ways = {question.about for question in settings.form.questions if compares(question)}
    return [
        Request(unit, swapped, parts_of(unit, swapped=swapped, reference=settings.page.show_reference))
        for item in _with_comparisons(study, run)[:limit]
        for unit in units_of(item, settings.form.subjects, settings.seed)
        for swapped in ((False, True) if unit.subject in both_ways else (False,))
    ]


def items_of(study: Study, written: pd.DataFrame | None) -> Iterator[Item]:
    """Yield every item, with what people wrote for it among its outputs."""
    added: dict[str, list[Output]] = {}
    if written is not None:
        for item, system, number, text in written[["item", "system", "output", "text"]].itertuples(index=False):
            added.setdefault(item, []).append(Output(system, int(number), PlainText(text)))
    for item in (*study.items, *study.unseen):
        yield replace(item, outputs=(*item.outputs, *added.get(item.name, ())))


def _with_comparisons(study: Study, run: RunContents) -> list[Item]:
    """Return every item with the run's pairs and sets. Where the run has none, the study's design goes on."""
    items = list(items_of(study, run.written))
    everyone, seen = [item.by_system().keys() for item in items], items[: len(study.items)]
    designed = with_added_comparisons(items, everyone, study.settings, first_items=seen, earlier={})
    return [_as_stored(item, run.comparisons[item.name]) if item.name in run.comparisons else item for item in designed]


def _as_stored(item: Item, comparisons: Sequence[tuple[str, ...]]) -> Item:
    systems = set(item.by_system())
    known = [compared for compared in comparisons if systems.issuperset(compared)]
    pairs = tuple((compared[0], compared[1]) for compared in known if len(compared) == 2)
    return replace(item, pairs=pairs, subsets=tuple(compared for compared in known if len(compared) >= SMALLEST_SET))
